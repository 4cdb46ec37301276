//===- WindowShapes.cpp - Shapes of convolutions and pools ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A window is always 2-D. Over a 1-D input it has height 1.
//
//===----------------------------------------------------------------------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::stan;

/// Keeps a window's coordinates, and loops over its taps, within 32 bits.
static constexpr int64_t MaxTaps = int64_t{1} << 20;

/// 1 or 2.
static size_t countSides(Operation *op) {
  return getShape(op->getOperand(0)).size() - 2;
}

static Pair getImage(Operation *op) {
  const ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  return {countSides(op) == 1 ? 1 : shape[2], shape.back()};
}

static SmallVector<int64_t> withSides(Operation *op, Pair front,
                                      ArrayRef<int64_t> sides) {
  SmallVector<int64_t> shape = {front[0], front[1]};
  llvm::append_range(shape, sides.take_back(countSides(op)));
  return shape;
}

static bool isSignalsOrImages(Operation *op, int64_t batchSize) {
  if (!isBatch(op, batchSize, 2, 3,
               "images (batch x channels x height x width, or x length)"))
    return false;
  for (const NamedAttribute attribute : op->getAttrs()) {
    auto list = dyn_cast<ArrayAttr>(attribute.getValue());
    const size_t most = attribute.getName() == "padding" ? 2 : 1;
    if (list && countSides(op) == 1 && list.size() > most) {
      blame(emitLayerError(op) << "has a 2-D '" << attribute.getName().strref()
                               << "', but its input is 1-D",
            op->getOperand(0));
      return false;
    }
  }
  return true;
}

template <class Op>
static WindowAttr makeWindow(Op op, Pair defaultStride, int64_t groups) {
  Pair kernel = op.getKernel();
  Pair stride = op.getStride().value_or(defaultStride);
  Pair dilation = op.getDilation().value_or(Pair{1, 1});
  const size_t rank = countSides(op);
  if (rank == 1)
    kernel[0] = stride[0] = dilation[0] = 1;

  Pair before{};
  Pair after{};
  const Attribute padding = op.getPaddingAttr();
  auto word = dyn_cast_or_null<StringAttr>(padding);
  for (const size_t side : llvm::seq(rank)) {
    const size_t i = 2 - rank + side;
    const int64_t reach = (kernel[i] - 1) * dilation[i];
    if (word && word == "full") {
      before[i] = after[i] = reach;
    } else if (word && word == "same") {
      const int64_t slack = std::is_same_v<Op, ConvTransposeOp>
                                ? stride[i] - 1
                                : (getImage(op)[i] - 1) % stride[i];
      const int64_t total = std::max<int64_t>(reach - slack, 0);
      before[i] = total / 2;
      after[i] = total - before[i];
    } else if (padding && !word) {
      const SmallVector<int64_t> sides = toIntegers(padding);
      before[i] = sides[side % sides.size()];
      after[i] = sides[(rank + side) % sides.size()];
    }
  }
  return WindowAttr::get(op.getContext(), kernel, stride, dilation, before,
                         after, groups);
}

WindowAttr ConvOp::getWindow() {
  return makeWindow(*this, {1, 1}, getGroups());
}
WindowAttr MaxPoolOp::getWindow() { return makeWindow(*this, getKernel(), 1); }
WindowAttr AvgPoolOp::getWindow() { return makeWindow(*this, getKernel(), 1); }
WindowAttr ConvTransposeOp::getWindow() {
  return makeWindow(*this, {1, 1}, getGroups());
}

static int64_t getSpan(WindowAttr window, size_t i) {
  return (window.getKernel()[i] - 1) * window.getDilation()[i] + 1;
}

static bool isWithinLimits(Operation *op, WindowAttr window, Pair padded) {
  if (window.getNumTaps() <= MaxTaps &&
      std::max(padded[0], padded[1]) <= MaxSize)
    return true;
  blame(
      emitLayerError(op) << "is too large: the limits are 2^20 taps, and 2^24 "
                            "pixels along a padded side",
      op->getOperand(0));
  return false;
}

static RankedTensorType slide(Operation *op, WindowAttr window,
                              int64_t channels, bool roundsUp) {
  const Value input = op->getOperand(0);
  const Pair image = getImage(op);
  Pair span;
  Pair padded;
  for (const size_t i : {0, 1}) {
    span[i] = getSpan(window, i);
    padded[i] = window.getBefore()[i] + image[i] + window.getAfter()[i];
  }
  if (span[0] > padded[0] || span[1] > padded[1])
    return blame(emitLayerError(op)
                     << "has a "
                     << formatShape(ArrayRef(span).take_back(countSides(op)))
                     << " kernel, but its padded input is only "
                     << formatShape(ArrayRef(padded).take_back(countSides(op))),
                 input);
  if (!isWithinLimits(op, window, padded))
    return nullptr;

  Pair sides;
  for (const size_t i : {0, 1}) {
    const int64_t stride = window.getStride()[i];
    int64_t last = (padded[i] - span[i] + (roundsUp ? stride - 1 : 0)) / stride;
    if (roundsUp && last * stride >= window.getBefore()[i] + image[i])
      --last;
    sides[i] = last + 1;
  }
  return floats(op, withSides(op, {getShape(input)[0], channels}, sides));
}

template <class Pool>
static RankedTensorType inferPoolType(Pool op, int64_t batchSize) {
  if (!isSignalsOrImages(op, batchSize))
    return nullptr;
  const WindowAttr window = op.getWindow();
  for (const size_t i : {0, 1}) {
    const int64_t padding =
        std::max(window.getBefore()[i], window.getAfter()[i]);
    const bool mayStepOver =
        window.getBefore()[i] > 0 && window.getDilation()[i] > getImage(op)[i];
    if (padding >= getSpan(window, i) || mayStepOver) {
      emitLayerError(op) << "needs less padding than its "
                         << formatShape(
                                window.getKernel().take_back(countSides(op)))
                         << " kernel, or some windows would be empty";
      return nullptr;
    }
  }
  return slide(op, window, getShape(op.getInput())[1], op.getCeil());
}

RankedTensorType MaxPoolOp::inferType(int64_t batchSize) {
  return inferPoolType(*this, batchSize);
}

RankedTensorType AvgPoolOp::inferType(int64_t batchSize) {
  return inferPoolType(*this, batchSize);
}

RankedTensorType LrnOp::inferType(int64_t batchSize) {
  if (!isBatch(*this, batchSize, 3, 3,
               "images (batch x channels x height x width)"))
    return nullptr;
  if (getSize() * (getWithinChannel() ? getSize() : 1) > MaxTaps)
    return blame(emitLayerError(*this) << "has a window of over 2^20 taps",
                 getInput());
  return floats(*this, getShape(getInput()));
}

SmallVector<int64_t> ConvOp::getWeightShape() {
  return withSides(*this, {getFilters(), getShape(getInput())[1] / getGroups()},
                   getKernel());
}

SmallVector<int64_t> ConvTransposeOp::getWeightShape() {
  return withSides(*this, {getShape(getInput())[1], getFilters() / getGroups()},
                   getKernel());
}

template <class Conv>
static bool operandsFit(Conv op, int64_t batchSize) {
  if (!isSignalsOrImages(op, batchSize))
    return false;
  const int64_t channels = getShape(op.getInput())[1];
  if (channels % op.getGroups() == 0)
    return parametersFit(op, op.getWeightShape(), op.getFilters());
  blame(emitLayerError(op) << "has " << op.getGroups()
                           << " groups, which do not divide its input's "
                           << channels << " channels",
        op.getInput());
  return false;
}

RankedTensorType ConvOp::inferType(int64_t batchSize) {
  if (!operandsFit(*this, batchSize))
    return nullptr;
  return slide(*this, getWindow(), getFilters(), /*roundsUp=*/false);
}

RankedTensorType ConvTransposeOp::inferType(int64_t batchSize) {
  if (!operandsFit(*this, batchSize))
    return nullptr;
  const WindowAttr window = getWindow();
  auto word = dyn_cast_or_null<StringAttr>(getPaddingAttr());
  Pair padded = {1, 1};
  Pair sides = {1, 1};
  for (const size_t i : llvm::seq<size_t>(2 - countSides(*this), 2)) {
    const int64_t stride = window.getStride()[i];
    const int64_t extra = getOutputPadding().value_or(Pair{})[i];
    if (extra >= std::max(stride, window.getDilation()[i])) {
      emitLayerError(*this) << "needs an 'output_padding' that is less than "
                               "its stride or its dilation";
      return nullptr;
    }
    const int64_t reach =
        std::max(getSpan(window, i), word && word == "same" ? stride : 1);
    padded[i] = (getImage(*this)[i] - 1) * stride + reach + extra;
    sides[i] = padded[i] - window.getBefore()[i] - window.getAfter()[i];
    if (sides[i] < 1)
      return blame(emitLayerError(*this)
                       << "has so much padding that no pixel is left",
                   getInput());
  }
  if (!isWithinLimits(*this, window, padded))
    return nullptr;
  return floats(*this, withSides(*this, {batchSize, getFilters()}, sides));
}
