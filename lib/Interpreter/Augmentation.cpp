//===- Augmentation.cpp - The input layer, and `stan.augment` -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Augmentation.h"
#include "LayerRun.h"

#include <algorithm>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

static int64_t choose(double draw, int64_t choices) {
  return static_cast<int64_t>(static_cast<float>(draw) *
                              static_cast<float>(choices));
}

/// `outside` is given the index of the nearest pixel, within one image.
static Tensor pad(const Tensor &x, int64_t padding,
                  function_ref<double(Index)> outside) {
  const int64_t height = x.getSize(2);
  const int64_t width = x.getSize(3);
  return Tensor::generate(
      {x.getSize(0), x.getSize(1), height + 2 * padding, width + 2 * padding},
      [&](Index i) {
        const int64_t row = i[2] - padding;
        const int64_t column = i[3] - padding;
        if (x.contains({i[0], i[1], row, column}))
          return x[{i[0], i[1], row, column}];
        return outside({i[1], std::clamp<int64_t>(row, 0, height - 1),
                        std::clamp<int64_t>(column, 0, width - 1)});
      });
}

/// From the centre, if there are no draws. It starts at a multiple of `scale`.
static Tensor crop(const Tensor &x, Shape shape, const Tensor *draws,
                   int64_t scale = 1) {
  return Tensor::generate(shape, [&](Index i) {
    SmallVector<int64_t> from(i);
    for (const int64_t axis : {0, 1}) {
      const int64_t slack = (x.getSize(2 + axis) - shape[2 + axis]) / scale;
      from[2 + axis] +=
          scale * (draws ? choose((*draws)[{i[0], AugmentOp::CropDraws + axis}],
                                  slack + 1)
                         : slack / 2);
    }
    return x[from];
  });
}

static Tensor flipAndErase(const Tensor &x, const Tensor &draws, bool flip,
                           int64_t side) {
  return Tensor::generate(x.getShape(), [&](Index i) {
    auto isCovered = [&](int64_t axis) {
      const int64_t first = choose(draws[{i[0], AugmentOp::CutoutDraws + axis}],
                                   x.getSize(2 + axis)) -
                            side / 2;
      return first <= i[2 + axis] && i[2 + axis] < first + side;
    };
    if (isCovered(0) && isCovered(1))
      return 0.0;
    const bool mirrors = flip && draws[{i[0], AugmentOp::FlipDraw}] >= 0.5;
    return x[{i[0], i[1], i[2], mirrors ? x.getSize(3) - 1 - i[3] : i[3]}];
  });
}

Tensor mlir::stan::interpreter::evaluateAugment(AugmentOp op,
                                                Evaluation &state) {
  const Tensor &x = state[op.getInput()];
  const Shape shape = getShape(op.getResult());
  const int64_t scale = op.getScale().value_or(1);
  if (!op.getDraws())
    return crop(x, shape, nullptr, scale);
  const Tensor &draws = state[op.getDraws()];
  const Tensor padded =
      pad(x, scale * static_cast<int64_t>(state[op.getPadding()][{}]),
          [&](Index nearest) { return state[op.getBorder()][nearest]; });
  return flipAndErase(crop(padded, shape, &draws, scale), draws, op.getFlip(),
                      static_cast<int64_t>(state[op.getCutout()][{}]));
}

/// The position of a pixel's channel in its sample. `i` is (n, c, y, x).
static int64_t getOffset(ImageLayout layout, Index i) {
  return layout.isChannelsLast
             ? (i[2] * layout.width + i[3]) * layout.channels + i[1]
             : (i[1] * layout.height + i[2]) * layout.width + i[3];
}

static SmallVector<int64_t> getPlanarShape(int64_t count, ImageLayout layout) {
  return {count, layout.channels, layout.height, layout.width};
}

static Tensor toPlanar(const Tensor &batch, ImageLayout layout) {
  return Tensor::generate(
      getPlanarShape(batch.getSize(0), layout),
      [&](Index i) { return batch.getRow(i[0])[getOffset(layout, i)]; });
}

static Tensor fromPlanar(const Tensor &images, ImageLayout layout,
                         Shape shape) {
  Tensor batch = Tensor::filled(shape, 0);
  forEachIndex(images.getShape(), [&](Index i) {
    batch.getRow(i[0])[getOffset(layout, i)] = images[i];
  });
  return batch;
}

Tensor mlir::stan::interpreter::mirrorImages(const Tensor &batch,
                                             ImageLayout layout) {
  const Tensor images = toPlanar(batch, layout);
  const Tensor mirrored = Tensor::generate(images.getShape(), [&](Index i) {
    return images[{i[0], i[1], i[2], layout.width - 1 - i[3]}];
  });
  return fromPlanar(mirrored, layout, batch.getShape());
}

static StringRef getTableName(InputOp op) {
  return getLayerName(op).empty() ? "input" : getLayerName(op);
}

Tensor LayerRun::augment(InputOp input, const Tensor &stored,
                         const Tensor &border, Value result,
                         ImageLayout layout) {
  const ImageLayout storedLayout = getStoredLayout(input, layout);
  const int64_t scale =
      input.isShifted() ? layout.height / getImageLayout(input).height : 1;
  const SmallVector<int64_t> shape = getPlanarShape(batchSize, layout);
  const Tensor x = toPlanar(stored, storedLayout);
  if (!isTraining)
    return fromPlanar(crop(x, shape, nullptr, scale), layout, getShape(result));

  auto readSize = [&](StringRef key, std::optional<int64_t> own) {
    return own ? static_cast<int64_t>(
                     state.readSetting(getTableName(input) + "." + key,
                                       static_cast<double>(*own)))
               : 0;
  };
  const Tensor draws = drawRandom(
      {batchSize, AugmentOp::NumDraws},
      state.readFeed(input.getSteady() ? "period_key" : "epoch_key")[{}],
      AugmentOp::Salt, getIds());
  const Tensor padded =
      pad(x, scale * readSize("crop_padding", input.getCropPadding()),
          [&](Index i) {
            return border
                .getValues()[getOffset(storedLayout, {0, i[0], i[1], i[2]})];
          });
  const int64_t cutout =
      result == input.getResult() ? readSize("cutout", input.getCutout()) : 0;
  return fromPlanar(flipAndErase(crop(padded, shape, &draws, scale), draws,
                                 input.getFlip(), cutout),
                    layout, getShape(result));
}

Tensor LayerRun::evaluate(InputOp op) {
  const SmallVector<int64_t> stored = op.getStoredShape();
  Tensor raw =
      state.gather(state.readTable(getTableName(op), stored), getRows());
  if (op.getTokens())
    return raw;
  const Tensor shift = state.readVariable("input_shift", stored);
  const Tensor scale = state.readVariable("input_scale", stored);
  auto normalize = [&](double value, Index i) {
    return (value - shift[i]) * scale[i];
  };
  Tensor x = Tensor::generate(raw.getShape(), [&](Index i) {
    return normalize(raw[i], i.drop_front());
  });
  if (op.isAugmented()) {
    const Tensor border =
        Tensor::generate(stored, [&](Index i) { return normalize(0, i); });
    x = augment(op, x, border, op, getImageLayout(op));
  }
  return mirrors ? mirrorImages(x, getImageLayout(op)) : x;
}

Tensor LayerRun::evaluate(TargetsOp op) {
  InputOp input = *op->getParentOfType<ModelOp>().getOps<InputOp>().begin();
  const SmallVector<int64_t> stored = stan::getStoredShape(input, op);
  Tensor targets = state.gather(state.readTable("targets", stored), getRows());
  const std::optional<ImageLayout> layout = findAlignedLayout(input, op);
  if (!layout || !input.isAugmented())
    return targets;
  return augment(input, targets, Tensor::filled(stored, 0), op, *layout);
}
