//===- LearnedLayers.cpp - The other layers that have blobs ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerRules.h"
#include "NetBuilder.h"
#include "stan/Dialect/Stan/TensorBuilder.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
using Shape = SmallVector<int64_t>;

static LogicalResult translateInnerProduct(NetBuilder &b, const Layer &layer) {
  const proto::InnerProductParameter &settings = layer->inner_product_param();
  const Value x = b.getBottom(0);
  if (!x)
    return failure();
  const int64_t units = settings.num_output();
  if (units == 0)
    return layer.emitError("inner_product_param")
           << "needs a positive 'num_output'";
  SmallVector<Learned> blobs = {
      {{units, countElements(getShape(x).drop_front())},
       settings.weight_filler()}};
  if (settings.bias_term())
    blobs.push_back({{units}, settings.bias_filler()});

  Parameters &parameters = b.getParameters();
  SmallVector<Value> operands = {x};
  NamedAttrList attributes(b.attr("units", units));
  if (settings.transpose()) {
    std::ranges::reverse(blobs.front().shape);
    for (const Learned &blob : blobs)
      operands.push_back(parameters.declare(layer, blob));
    operands[1] = b.op<TransposeOp>(operands[1], b.attr("order", {1, 0}));
  } else if (failed(parameters.attach(layer, blobs, operands, attributes))) {
    return failure();
  }
  return b.setTop(b.layerOp<DenseOp>(operands, attributes));
}

static LogicalResult translateBatchNorm(NetBuilder &b, const Layer &layer) {
  constexpr int Blobs = 3;
  const proto::BatchNormParameter &settings = layer->batch_norm_param();
  // Caffe zeroes the multipliers itself if all three are given.
  for (const proto::ParamSpec &spec : layer->param())
    if (layer->param_size() != Blobs && spec.lr_mult() != 0)
      return layer.emitError("param")
             << "has statistics, which are not learned; set 'lr_mult: 0'";
  b.getParameters().skip(Blobs);

  const auto momentum =
      static_cast<float>(1 - widen(settings.moving_average_fraction()));
  NamedAttrList attributes({b.attr("epsilon", widen(settings.eps())),
                            b.attr("momentum", widen(momentum)),
                            b.flag("debias"), b.flag("weight", false),
                            b.flag("bias", false)});
  if (settings.has_use_global_stats())
    attributes.push_back(
        b.flag(settings.use_global_stats() ? "use_running" : "use_batch"));
  return b.setTop(b.layerOp<BatchNormOp>(b.getBottom(0), attributes));
}

/// Lines up the dimensions of `factor` with those of `x` from `axis` on, for
/// NumPy's broadcasting, which lines up the last ones.
static Value alignAt(NetBuilder &b, Value factor, int64_t axis, Value x) {
  if (!factor || getShape(factor).empty())
    return factor;
  Shape shape(getShape(factor));
  shape.resize(getShape(x).size() - axis, 1);
  if (axis == 0)
    return b.reshapeSamples(factor, ArrayRef(shape).drop_front());
  if (getShape(factor) == ArrayRef(shape))
    return factor;
  return b.op<ReshapeOp>(factor, b.attr("shape", shape));
}

static proto::FillerParameter fillWith(float value) {
  proto::FillerParameter filler;
  filler.set_value(value);
  return filler;
}

/// The factor of a Scale or the term of a Bias, lined up with `x`: the second
/// bottom if there is one, or else a parameter. Sets `shape` to its own.
template <class Settings>
static Value
getOperand(NetBuilder &b, const Layer &layer, const Settings &settings,
           const proto::FillerParameter &filler, Value x, Shape &shape) {
  const ArrayRef<int64_t> input = getShape(x);
  const int64_t axis = resolveAxis(settings.axis(), input.size());
  if (layer->bottom_size() > 1) {
    const Value given = b.getBottom(1);
    if (!given)
      return nullptr;
    shape.assign(getShape(given).begin(), getShape(given).end());
    if (axis == 0 && input.take_front(shape.size()) == getShape(given))
      return alignAt(b, given, axis, x);
    layer.emitError() << "needs 'axis: 0' and a second bottom that is shaped "
                         "like the start of "
                      << formatShape(input) << ", but is given axis " << axis
                      << " and " << formatShape(shape);
    return nullptr;
  }

  if (settings.num_axes() != 0) {
    if (!b.resolveSampleAxis(settings.axis(), x))
      return nullptr;
    const int64_t left = std::ssize(input) - axis;
    const int64_t count =
        settings.num_axes() == -1 ? left : settings.num_axes();
    if (count < 0 || count > left) {
      layer.emitError() << "cannot span " << count << " axes of "
                        << formatShape(input) << " from axis " << axis;
      return nullptr;
    }
    llvm::append_range(shape, input.slice(axis, count));
  }
  return alignAt(b, b.getParameters().declare(layer, {shape, filler}), axis, x);
}

static LogicalResult translateScale(NetBuilder &b, const Layer &layer) {
  const proto::ScaleParameter &settings = layer->scale_param();
  const Value x = b.getBottom(0);
  if (!x)
    return failure();
  if (settings.bias_term() && layer->bottom_size() > 1)
    return layer.emitError("scale_param")
           << "would learn a bias for each place in the batch; that is not "
              "supported";
  Shape shape;
  const Value y = b.op<MulOp>(
      {x, getOperand(b, layer, settings,
                     settings.has_filler() ? settings.filler() : fillWith(1), x,
                     shape)});
  if (!y || !settings.bias_term())
    return b.setTop(y);
  const Value bias =
      b.getParameters().declare(layer, {shape, settings.bias_filler()});
  const int64_t axis = resolveAxis(settings.axis(), getShape(x).size());
  return b.setTop(b.op<AddOp>({y, alignAt(b, bias, axis, x)}));
}

static LogicalResult translateBias(NetBuilder &b, const Layer &layer) {
  const proto::BiasParameter &settings = layer->bias_param();
  const Value x = b.getBottom(0);
  if (!x)
    return failure();
  Shape shape;
  return b.setTop(b.op<AddOp>(
      {x, getOperand(b, layer, settings, settings.filler(), x, shape)}));
}

static LogicalResult translatePrelu(NetBuilder &b, const Layer &layer) {
  const proto::PReLUParameter &settings = layer->prelu_param();
  const Value x = b.getBottom(0);
  if (!b.resolveSampleAxis(1, x))
    return failure();
  const Shape shape =
      settings.channel_shared() ? Shape() : Shape{getShape(x)[1]};
  const Value slope = b.getParameters().declare(
      layer,
      {shape, settings.has_filler() ? settings.filler() : fillWith(0.25)});
  return b.setTop(b.op<PreluOp>({x, alignAt(b, slope, 1, x)}));
}

ArrayRef<LayerRule> caffe::getLearnedRules() {
  static constexpr LayerRule Rules[] = {{"InnerProduct", translateInnerProduct},
                                        {"BatchNorm", translateBatchNorm},
                                        {"Scale", translateScale, {1, 2}},
                                        {"Bias", translateBias, {1, 2}},
                                        {"PReLU", translatePrelu}};
  return Rules;
}
