//===- ShapingLayers.cpp - Layers that work along axes --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerRules.h"
#include "NetBuilder.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
using Shape = SmallVector<int64_t>;

static LogicalResult translateSplit(NetBuilder &b, const Layer &layer) {
  const Blob blob = b.getBottomBlob(0);
  for (int top = 0; top < layer->top_size(); ++top)
    b.setTopBlob(top, blob);
  return success();
}

static LogicalResult translateConcat(NetBuilder &b, const Layer &layer) {
  const proto::ConcatParameter &settings = layer->concat_param();
  if (settings.has_axis() && settings.has_concat_dim())
    return layer.emitError("concat_param")
           << "takes 'axis' or the older 'concat_dim', not both";
  SmallVector<Value> parts;
  for (int i = 0; i < layer->bottom_size(); ++i)
    parts.push_back(b.getBottom(i));
  const std::optional<int64_t> axis = b.resolveSampleAxis(
      settings.has_concat_dim() ? int64_t{settings.concat_dim()}
                                : settings.axis(),
      parts.front());
  return axis ? b.setTop(b.op<ConcatOp>(parts, b.attr("axis", *axis)))
              : failure();
}

static LogicalResult translateSlice(NetBuilder &b, const Layer &layer) {
  const proto::SliceParameter &settings = layer->slice_param();
  if (settings.has_axis() && settings.has_slice_dim())
    return layer.emitError("slice_param")
           << "takes 'axis' or the older 'slice_dim', not both";
  const Value x = b.getBottom(0);
  const std::optional<int64_t> axis = b.resolveSampleAxis(
      settings.has_slice_dim() ? int64_t{settings.slice_dim()}
                               : settings.axis(),
      x);
  if (!axis)
    return failure();

  const int64_t size = getShape(x)[*axis];
  const int tops = layer->top_size();
  Shape cuts = {0};
  llvm::append_range(cuts, settings.slice_point());
  if (settings.slice_point().empty() && size % tops == 0)
    for (int i = 1; i < tops; ++i)
      cuts.push_back(size / tops * i);
  cuts.push_back(size);
  if (std::ssize(cuts) != tops + 1 ||
      std::ranges::adjacent_find(cuts, std::greater_equal()) != cuts.end())
    return layer.emitError("slice_param")
           << "cannot cut " << size << " into " << tops
           << " parts; it needs a rising 'slice_point' between each two tops, "
              "or none if the parts are equal";
  for (int i = 0; i < tops; ++i) {
    const Value part =
        b.op<SliceOp>(x,
                      {b.attr("axis", *axis), b.attr("start", cuts[i]),
                       b.attr("stop", cuts[i + 1])},
                      layer->top(i));
    if (failed(b.setTop(part, i)))
      return failure();
  }
  return success();
}

/// `shape` with `sizes` in place of its axes from `first` up to `end`.
static Shape splice(ArrayRef<int64_t> shape, int64_t first, int64_t end,
                    ArrayRef<int64_t> sizes) {
  Shape spliced(shape.take_front(first));
  llvm::append_range(spliced, sizes);
  llvm::append_range(spliced, shape.drop_front(end));
  return spliced;
}

static LogicalResult translateFlatten(NetBuilder &b, const Layer &layer) {
  const proto::FlattenParameter &settings = layer->flatten_param();
  const Value x = b.getBottom(0);
  const std::optional<int64_t> first = b.resolveSampleAxis(settings.axis(), x);
  if (!first)
    return failure();
  const std::optional<int64_t> last =
      b.resolveSampleAxis(settings.end_axis(), x);
  if (!last)
    return failure();
  if (*last < *first)
    return layer.emitError("flatten_param")
           << "has an 'end_axis' before its 'axis'";
  const ArrayRef<int64_t> input = getShape(x);
  const Shape shape =
      splice(input, *first, *last + 1,
             countElements(input.slice(*first, *last + 1 - *first)));
  return b.setTop(b.reshapeSamples(x, ArrayRef(shape).drop_front()));
}

/// In the layer's sizes, 0 copies the input's, and one -1 takes what is left.
static std::optional<Shape> getReshaped(const proto::ReshapeParameter &settings,
                                        ArrayRef<int64_t> input) {
  const int64_t rank = std::ssize(input);
  const int64_t first = settings.axis() + (settings.axis() < 0 ? rank + 1 : 0);
  const int64_t end =
      settings.num_axes() == -1 ? rank : first + settings.num_axes();
  if (first < 0 || end < first || end > rank)
    return std::nullopt;
  Shape sizes = llvm::to_vector(settings.shape().dim());
  for (auto [size, old] : llvm::zip(sizes, input.drop_front(first)))
    if (size == 0)
      size = old;

  Shape shape = splice(input, first, end, sizes);
  auto *rest = llvm::find(shape, -1);
  if (rest != shape.end())
    *rest = 1;
  if (llvm::any_of(shape, [](int64_t size) { return size < 1; }))
    return std::nullopt;
  if (rest != shape.end())
    *rest = countElements(input) / countElements(shape);
  if (countElements(shape) != countElements(input))
    return std::nullopt;
  return shape;
}

static LogicalResult translateReshape(NetBuilder &b, const Layer &layer) {
  const Value x = b.getBottom(0);
  if (!x)
    return failure();
  const std::optional<Shape> shape =
      getReshaped(layer->reshape_param(), getShape(x));
  if (!shape)
    return layer.emitError("reshape_param")
           << "has a shape that does not fit its input of "
           << formatShape(getShape(x));
  if (shape->empty() || shape->front() != b.getBatchSize())
    return layer.emitError("reshape_param")
           << "turns " << formatShape(getShape(x)) << " into "
           << formatShape(*shape) << ", but the batch must keep its size";
  return b.setTop(b.reshapeSamples(x, ArrayRef(*shape).drop_front()));
}

static LogicalResult translateSoftmax(NetBuilder &b, const Layer &layer) {
  const Value x = b.getBottom(0);
  const std::optional<int64_t> axis =
      b.resolveSampleAxis(layer->softmax_param().axis(), x);
  if (!axis)
    return failure();
  return b.setTop(*axis == 1 ? b.op<SoftmaxOp>(x)
                             : b.op<SoftmaxOp>(x, b.attr("axis", *axis)));
}

/// Reduces `axis` and all that follow. From axis 0, the result can be a loss.
static LogicalResult translateReduction(NetBuilder &b, const Layer &layer) {
  using Settings = proto::ReductionParameter;
  const Settings &settings = layer->reduction_param();
  Value x = b.getBottom(0);
  if (settings.operation() == Settings::ASUM)
    x = b.op<AbsOp>(x);
  else if (settings.operation() == Settings::SUMSQ)
    x = b.op<MulOp>({x, x});
  const std::optional<int64_t> axis =
      x && settings.axis() == 0 ? 0 : b.resolveSampleAxis(settings.axis(), x);
  if (!axis)
    return failure();

  const ArrayRef<int64_t> shape = getShape(x);
  double factor = widen(settings.coeff());
  if (settings.operation() == Settings::MEAN)
    factor /= static_cast<double>(countElements(shape.drop_front(*axis)));
  if (*axis > 0) {
    const auto axes = llvm::to_vector(llvm::seq(*axis, std::ssize(shape)));
    return b.setTop(
        b.affine(b.op<ReduceSumOp>(x, b.attr("axes", axes)), factor));
  }
  const Value loss =
      b.affine(b.sumSamples(x), factor * static_cast<double>(b.getBatchSize()));
  b.setTopBlob(0, {Blob::Kind::Loss, loss});
  return success(loss != nullptr);
}

ArrayRef<LayerRule> caffe::getShapingRules() {
  static constexpr LayerRule Rules[] = {
      {"Concat", translateConcat, LayerRule::Many},
      {"Flatten", translateFlatten},
      {"Reduction", translateReduction},
      {"Reshape", translateReshape},
      {"Slice", translateSlice, LayerRule::One, LayerRule::Many},
      {"Softmax", translateSoftmax},
      {"Split", translateSplit, LayerRule::One, LayerRule::Many}};
  return Rules;
}
