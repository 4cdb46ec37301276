//===- Input.cpp - Expands `stan.input` -----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"
#include "stan/Dialect/Stan/BinaryOutput.h"
#include "stan/Dialect/Stan/Sequences.h"

using namespace mlir;
using namespace mlir::stan;

static StringRef getInputName(InputOp op) {
  return getLayerName(op).empty() ? "input" : getLayerName(op);
}

static SmallVector<int64_t> prependBatch(int64_t batchSize,
                                         ArrayRef<int64_t> sampleShape) {
  SmallVector<int64_t> shape = {batchSize};
  llvm::append_range(shape, sampleShape);
  return shape;
}

/// `stan.augment` takes channels first. A channels-last net usually starts with
/// the transpose that cancels the one after it.
static Value toChannelsFirst(TensorBuilder &b, Value images,
                             ImageLayout layout) {
  return layout.isChannelsLast ? b.transpose(images, {0, 3, 1, 2}) : images;
}

static Value fromChannelsFirst(TensorBuilder &b, Value images,
                               ImageLayout layout) {
  return layout.isChannelsLast ? b.transpose(images, {0, 2, 3, 1}) : images;
}

Value LayerExpander::mirrorImages(Value batch, ImageLayout layout) {
  const Value images = toChannelsFirst(
      b, b.reshape(batch, prependBatch(batchSize, layout.getShape())), layout);
  const Value mirrored =
      b.restride(images, 3, {layout.width - 1, layout.width, -1});
  return b.reshape(fromChannelsFirst(b, mirrored, layout), getShape(batch));
}

Value LayerExpander::getAugmentationSize(StringRef key) {
  const Attribute pixels = inputLayer->getAttr(key);
  return training && pixels ? b.feed(getInputName(inputLayer) + "." + key,
                                     b.floats({}), toNumber(pixels))
                            : b.constant(0);
}

Value LayerExpander::drawAugmentation() {
  const Value key = b.feed(inputLayer.getSteady() ? "period_key" : "epoch_key",
                           b.integers({}));
  return RandomOp::create(b, b.floats({batchSize, AugmentOp::NumDraws}), key,
                          sampleIds(), AugmentOp::Salt);
}

Value LayerExpander::expand(InputOp op) {
  const SmallVector<int64_t> shape = op.getStoredShape();
  NamedAttrList details;
  for (const StringRef key : {"mean", "scale", "bgr", "tokens", "split"})
    if (const Attribute value = op->getAttr(key))
      details.set(key, value);
  if (op.hasOpenCrop())
    details.set("crop", op.getCropAttr());
  const StringRef name = getInputName(op);
  const Value table =
      b.table(name, "inputs", shape, b.getDictionaryAttr(details));

  const Value stored = gather(table, b.floats(prependBatch(batchSize, shape)));
  if (op.getTokens())
    return stored;
  const Value shift = b.variable("input_shift", "input_shift", shape);
  const Value scale = b.variable("input_scale", "input_scale", shape);
  const Value images =
      TensorBuilder::named(b.mul(b.sub(stored, shift), scale), name);
  auto mirror = [&](Value centre) {
    return facing == Facing::Mirrored ? mirrorImages(centre, getImageLayout(op))
                                      : centre;
  };
  const bool isDrawn = training ? op.isAugmented() : facing == Facing::AsFed;
  if (!isDrawn && shape == op.getShape())
    return mirror(images);

  Value draws;
  if (training)
    draws = drawAugmentation();
  else if (isDrawn)
    draws = b.broadcast(b.scale(b.feed("mirrors"), LeastMirroringDraw),
                        {batchSize, AugmentOp::NumDraws}, {});
  const ImageLayout layout = getImageLayout(op);
  Value zeros = b.mul(b.apply<NegOp>(shift), scale);
  if (layout.isChannelsLast)
    zeros = b.transpose(zeros, {2, 0, 1});
  const Value padding = getAugmentationSize("crop_padding");
  const Value cutout = getAugmentationSize("cutout");
  const bool flips = facing == Facing::AtRandom || facing == Facing::AsFed;
  const Value augmented = AugmentOp::create(
      b, b.floats({batchSize, layout.channels, layout.height, layout.width}),
      toChannelsFirst(b, images, layout), zeros, padding, cutout, draws, flips,
      /*scale=*/Attribute());
  return mirror(fromChannelsFirst(b, augmented, layout));
}

/// Images take the input's draws, and so its crop and flip, but no cutout.
Value LayerExpander::expand(TargetsOp op) {
  NamedAttrList details;
  for (const StringRef key : {"tokens", "split"})
    if (const Attribute value = op->getAttr(key))
      details.set(key, value);
  if (op.getTokens() && !op->getParentOfType<ModelOp>().hasFirstDefaults()) {
    const bool isPadded = getTargetPadding(op) == TargetPadding::All;
    details.set("padded", b.getBoolAttr(isPadded));
    details.set(
        "end_token",
        b.getBoolAttr(isPadded &&
                      llvm::any_of(op->getUsers(), llvm::IsaPred<PreviousOp>)));
  }
  if (const auto binary = BinaryOutput::find(op->getParentOfType<ModelOp>()))
    details.set(
        "binary",
        b.getStringAttr(binary->isProbability ? "probabilities" : "logits"));
  const SmallVector<int64_t> shape = getStoredShape(inputLayer, op);
  const Value stored =
      gather(b.table("targets", "values", shape,
                     details.empty() ? nullptr : b.getDictionaryAttr(details)),
             b.floats(prependBatch(batchSize, shape)));
  const bool isDrawn =
      training && (inputLayer.isShifted() || inputLayer.getFlip());
  if (!isDrawn && shape == op.getShape())
    return stored;
  const std::optional<ImageLayout> layout = findAlignedLayout(inputLayer, op);
  if (!layout)
    return stored;

  const int64_t scale = inputLayer.isShifted()
                            ? layout->height / getImageLayout(inputLayer).height
                            : 1;
  const ImageLayout uncropped = getStoredLayout(inputLayer, *layout);
  const Value images = toChannelsFirst(
      b, b.reshape(stored, prependBatch(batchSize, uncropped.getShape())),
      uncropped);
  const Value zero = b.constant(0);
  const Value border = b.broadcast(zero, getShape(images).drop_front(), {});
  const Value padding = getAugmentationSize("crop_padding");
  const Value draws = isDrawn ? drawAugmentation() : nullptr;
  const Value augmented = AugmentOp::create(
      b, b.floats({batchSize, layout->channels, layout->height, layout->width}),
      images, border, padding, zero, draws, facing == Facing::AtRandom,
      b.getI64IntegerAttr(scale));
  return fromChannelsFirst(b, augmented, *layout);
}
