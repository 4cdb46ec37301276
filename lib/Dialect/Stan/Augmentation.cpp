//===- Augmentation.cpp - Crops, flips and cutouts ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Augmentation.h"

#include "runtime/Shape.h"

using namespace mlir;
using namespace mlir::stan;

/// A dimension of a matrix that is no longer than this may hold coordinates.
static constexpr int64_t MaxCoordinateCount = 4;

static bool hasFirstDefaults(Operation *op) {
  auto model = op->getParentOfType<ModelOp>();
  return model && model.hasFirstDefaults();
}

ImageLayout ImageLayout::fromShape(ArrayRef<int64_t> shape,
                                   bool isChannelsLast) {
  return isChannelsLast ? ImageLayout{shape[2], shape[0], shape[1], true}
                        : ImageLayout{shape[0], shape[1], shape[2], false};
}

SmallVector<int64_t> ImageLayout::getShape() const {
  return isChannelsLast ? SmallVector<int64_t>{height, width, channels}
                        : SmallVector<int64_t>{channels, height, width};
}

//===----------------------------------------------------------------------===//
// The input
//===----------------------------------------------------------------------===//

ImageLayout mlir::stan::getImageLayout(InputOp input) {
  const SmallVector<int64_t> shape = input.getShape();
  return ImageLayout::fromShape(shape, ::stan::isChannelsLast(shape) &&
                                           !hasFirstDefaults(input));
}

ImageLayout mlir::stan::getStoredLayout(InputOp input, ImageLayout layout) {
  if (!input.getCrop() || !isPair(input.getCropAttr()))
    return layout;
  const ImageLayout cropped = getImageLayout(input);
  const auto [height, width] = toPair(input.getCropAttr());
  layout.height = layout.height * height / cropped.height;
  layout.width = layout.width * width / cropped.width;
  return layout;
}

SmallVector<int64_t> InputOp::getStoredShape() {
  return getShape().size() == 3
             ? getStoredLayout(*this, getImageLayout(*this)).getShape()
             : getShape();
}

bool InputOp::hasOpenCrop() {
  auto flag = dyn_cast_or_null<BoolAttr>(getCropAttr());
  return flag && flag.getValue();
}

bool InputOp::isShifted() {
  return getCropPadding() || getStoredShape() != getShape();
}

bool InputOp::isAugmented() { return isShifted() || getFlip() || getCutout(); }

LogicalResult mlir::stan::verifyAugmentation(InputOp op) {
  const Attribute crop = op.getCropAttr();
  const bool hasSize = crop && !isa<BoolAttr>(crop);
  if (hasSize && !isPair(crop))
    return emitLayerError(op)
           << "needs 'crop' to be true, or the [height, width] of the stored "
           << "images, but it is " << crop;
  if (!hasSize && !op.hasOpenCrop() && !op.isAugmented() && !op.getTestFlip())
    return success();

  const SmallVector<int64_t> shape = op.getShape();
  if (shape.size() != 3)
    return emitLayerError(op)
           << "has the shape " << formatShape(shape) << ", but only images can "
           << "be augmented; write it as [channels, height, width]";
  const ImageLayout cropped = getImageLayout(op);
  const ImageLayout stored = getStoredLayout(op, cropped);
  if (stored.height < cropped.height || stored.width < cropped.width)
    return emitLayerError(op)
           << "cannot crop " << formatShape(shape) << " from images of "
           << formatShape(stored.getShape())
           << "; 'crop' is the size before cropping";
  const int64_t side = std::max(cropped.height, cropped.width);
  for (const StringRef key : {"crop_padding", "cutout"})
    if (const Attribute amount = op->getAttr(key);
        amount && toInteger(amount) > side)
      return emitLayerError(op)
             << "has a '" << key << "' of " << toInteger(amount)
             << " pixels, which is more than its images' " << side;
  return success();
}

//===----------------------------------------------------------------------===//
// Targets and predictions
//===----------------------------------------------------------------------===//

namespace {
/// What a shape says about whether its samples are images.
struct LayoutGuess {
  ImageLayout layout;
  /// False if a vector or a small matrix could just as well have the shape.
  bool isCertain;
};
} // namespace

static bool isProportional(ImageLayout lhs, ImageLayout rhs) {
  return lhs.height * rhs.width == lhs.width * rhs.height;
}

static std::optional<LayoutGuess> guessLayout(ImageLayout input,
                                              ArrayRef<int64_t> shape) {
  const int64_t pixelCount = input.height * input.width;
  const int64_t count = countElements(shape);
  if (llvm::count_if(shape, [](int64_t size) { return size > 1; }) <= 1 &&
      shape != ArrayRef(input.getShape())) {
    if (count == 1 || count % pixelCount != 0)
      return std::nullopt;
    input.channels = count / pixelCount;
    return LayoutGuess{input, false};
  }
  if (shape.size() != 3) {
    const int64_t height = shape.end()[-2];
    const int64_t width = shape.back();
    const ImageLayout planes{count / (height * width), height, width, false};
    const bool isLarge = std::min(height, width) > MaxCoordinateCount;
    if (!isLarge && !isProportional(planes, input))
      return std::nullopt;
    return LayoutGuess{planes, height == input.height
                                   ? width == input.width
                                   : isLarge && isProportional(planes, input)};
  }
  const ImageLayout first = ImageLayout::fromShape(shape, false);
  const ImageLayout last = ImageLayout::fromShape(shape, true);
  if (isProportional(first, input) != isProportional(last, input))
    return LayoutGuess{isProportional(first, input) ? first : last, true};
  const bool isLast = ::stan::isChannelsLast(shape) ||
                      (input.isChannelsLast && shape.front() > 1);
  const ImageLayout layout = isLast ? last : first;
  if (!isProportional(layout, input) &&
      std::min(layout.height, layout.width) <= MaxCoordinateCount)
    return std::nullopt;
  return LayoutGuess{layout, true};
}

/// None unless the model may have images as its results.
static std::optional<LayoutGuess> guessLayout(InputOp input, Value batch) {
  auto model = input->getParentOfType<ModelOp>();
  if (input.getShape().size() != 3 || input.getAugmentTargets() == false ||
      (model.hasFirstDefaults() && !input.getAugmentTargets()) ||
      !model.getOps<LabelsOp>().empty() ||
      llvm::any_of(model.getOps<TargetsOp>(),
                   [](TargetsOp op) { return op.getTokens().has_value(); }))
    return std::nullopt;
  return guessLayout(getImageLayout(input), getShape(batch).drop_front());
}

std::optional<ImageLayout> mlir::stan::findAlignedLayout(InputOp input,
                                                         Value batch) {
  const std::optional<LayoutGuess> guess = guessLayout(input, batch);
  if (guess && (guess->isCertain || input.getAugmentTargets()))
    return guess->layout;
  return std::nullopt;
}

SmallVector<int64_t> mlir::stan::getStoredShape(InputOp input,
                                                TargetsOp targets) {
  SmallVector<int64_t> shape = targets.getShape();
  if (input.getStoredShape() == input.getShape())
    return shape;
  const std::optional<ImageLayout> layout = findAlignedLayout(input, targets);
  if (!layout)
    return shape;
  const ImageLayout stored = getStoredLayout(input, *layout);
  if (shape == layout->getShape())
    return stored.getShape();
  if (llvm::is_contained(shape, countElements(shape)))
    return {countElements(stored.getShape())};
  llvm::copy(Pair{stored.height, stored.width}, shape.end() - 2);
  return shape;
}

/// `what` is "targets" or "predictions".
static LogicalResult verifyAlignment(InputOp input, Value batch, StringRef what,
                                     bool isShifted) {
  const std::string shape = formatShape(getShape(batch).drop_front());
  const std::optional<LayoutGuess> guess = guessLayout(input, batch);
  if (!guess && input.getAugmentTargets() == true)
    return emitLayerError(input)
           << "has --augment-targets, but the model's " << what << " of "
           << shape << " are not images; give them the shape [channels, "
           << "height, width]";
  if (!guess)
    return success();
  if (!guess->isCertain && !input.getAugmentTargets())
    return emitLayerError(input)
           << "is flipped or cropped, and the " << what << " of " << shape
           << " may be images that must move with it; give --augment-targets "
              "if they are, or --no-augment-targets";
  const ImageLayout image = getImageLayout(input);
  const ImageLayout layout = guess->layout;
  if (isShifted &&
      (!isProportional(layout, image) || layout.height % image.height != 0))
    return emitLayerError(input)
           << "is cropped at random, but the " << what << " of "
           << formatShape({layout.height, layout.width})
           << " pixels cannot shift with it, as they are not a whole multiple "
           << "of its " << formatShape({image.height, image.width})
           << "; remove the crop, or give --no-augment-targets if they are "
              "not images";
  return success();
}

LogicalResult mlir::stan::verifyImageResults(ModelOp model) {
  InputOp input = *model.getOps<InputOp>().begin();
  for (TargetsOp targets : model.getOps<TargetsOp>())
    if ((input.isShifted() || input.getFlip()) &&
        failed(verifyAlignment(input, targets, "targets", input.isShifted())))
      return failure();
  OutputOp output = *model.getOps<OutputOp>().begin();
  return input.getTestFlip()
             ? verifyAlignment(input, output.getPrediction(), "predictions",
                               /*isShifted=*/false)
             : success();
}

//===----------------------------------------------------------------------===//
// The primitive
//===----------------------------------------------------------------------===//

LogicalResult AugmentOp::verify() {
  const ArrayRef<int64_t> stored = getShape(getInput());
  const ArrayRef<int64_t> cropped = getShape(getResult());
  if (cropped.size() != stored.size() ||
      cropped.take_front(2) != stored.take_front(2) || cropped[2] > stored[2] ||
      cropped[3] > stored[3])
    return emitOpError("needs a result that fits in its input");
  if (getShape(getBorder()) != stored.drop_front())
    return emitOpError("needs a border with the shape of one image");
  if (getDraws() ? getShape(getDraws()) != ArrayRef({stored[0], NumDraws})
                 : getFlip())
    return emitOpError("needs ") << NumDraws << " draws for each image";
  return success();
}
