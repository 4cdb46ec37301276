//===- ElementwiseLayers.cpp - Layers that work element by element --------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerRules.h"
#include "NetBuilder.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;

template <class Op>
static LogicalResult translatePlain(NetBuilder &b, const Layer & /*layer*/) {
  return b.setTop(b.op<Op>(b.getBottom(0)));
}

static LogicalResult translateRelu(NetBuilder &b, const Layer &layer) {
  const double slope = widen(layer->relu_param().negative_slope());
  if (slope == 0)
    return translatePlain<ReluOp>(b, layer);
  return b.setTop(b.op<LeakyReluOp>(b.getBottom(0), b.attr("slope", slope)));
}

static LogicalResult translateElu(NetBuilder &b, const Layer &layer) {
  return b.setTop(b.op<EluOp>(
      b.getBottom(0), b.attr("alpha", widen(layer->elu_param().alpha()))));
}

static LogicalResult translateSwish(NetBuilder &b, const Layer &layer) {
  const Value x = b.getBottom(0);
  const Value gate =
      b.op<SigmoidOp>(b.affine(x, widen(layer->swish_param().beta())));
  return b.setTop(b.op<MulOp>({x, gate}));
}

static LogicalResult translateClip(NetBuilder &b, const Layer &layer) {
  const proto::ClipParameter &settings = layer->clip_param();
  if (!settings.has_min() || !settings.has_max())
    return layer.emitError("clip_param") << "needs a 'min' and a 'max'";
  return b.setTop(
      b.op<ClipOp>(b.getBottom(0), {b.attr("min", widen(settings.min())),
                                    b.attr("max", widen(settings.max()))}));
}

static LogicalResult translateDropout(NetBuilder &b, const Layer &layer) {
  return b.setTop(b.layerOp<DropoutOp>(
      b.getBottom(0),
      b.attr("rate", widen(layer->dropout_param().dropout_ratio()))));
}

/// `scale * x + shift`, which Power, Exp and Log start with.
template <class Settings>
static Value getArgument(NetBuilder &b, const Settings &settings) {
  return b.affine(b.getBottom(0), widen(settings.scale()),
                  widen(settings.shift()));
}

static LogicalResult translatePower(NetBuilder &b, const Layer &layer) {
  const double power = widen(layer->power_param().power());
  const Value x = getArgument(b, layer->power_param());
  return b.setTop(!x || power == 1 ? x : b.op<PowOp>({x, b.constant(power)}));
}

static FailureOr<double> getLogOfBase(const Layer &layer, StringRef group,
                                      float base) {
  if (base == -1)
    return 1.0;
  if (base > 0 && base != 1)
    return std::log(widen(base));
  return layer.emitError(group)
         << "needs a positive 'base' other than 1, or -1 for e";
}

static LogicalResult translateExp(NetBuilder &b, const Layer &layer) {
  const proto::ExpParameter &settings = layer->exp_param();
  const auto factor = getLogOfBase(layer, "exp_param", settings.base());
  if (failed(factor))
    return failure();
  return b.setTop(b.op<ExpOp>(b.affine(getArgument(b, settings), *factor)));
}

static LogicalResult translateLog(NetBuilder &b, const Layer &layer) {
  const proto::ExpParameter &settings = layer->log_param();
  const auto divisor = getLogOfBase(layer, "log_param", settings.base());
  if (failed(divisor))
    return failure();
  return b.setTop(
      b.affine(b.op<LogOp>(getArgument(b, settings)), 1 / *divisor));
}

static LogicalResult translateEltwise(NetBuilder &b, const Layer &layer) {
  using Settings = proto::EltwiseParameter;
  const Settings &settings = layer->eltwise_param();
  const bool isWeighted = !settings.coeff().empty();
  if (isWeighted && (settings.operation() != Settings::SUM ||
                     settings.coeff_size() != layer->bottom_size()))
    return layer.emitError("eltwise_param")
           << "takes 'coeff' only for a sum, and then one for each bottom";

  Value y;
  for (int i = 0; i < layer->bottom_size(); ++i) {
    const Value x =
        b.affine(b.getBottom(i), isWeighted ? widen(settings.coeff(i)) : 1);
    if (!x)
      return failure();
    if (y && getShape(x) != getShape(y))
      return layer.emitError("bottom", i)
             << "needs bottoms of one shape, but is given "
             << formatShape(getShape(y)) << " and " << formatShape(getShape(x));
    if (!y)
      y = x;
    else if (settings.operation() == Settings::SUM)
      y = b.op<AddOp>({y, x});
    else if (settings.operation() == Settings::PROD)
      y = b.op<MulOp>({y, x});
    else
      y = b.op<MaxOp>({y, x});
  }
  return b.setTop(y);
}

ArrayRef<LayerRule> caffe::getElementwiseRules() {
  static constexpr LayerRule Rules[] = {
      {"AbsVal", translatePlain<AbsOp>},
      {"BNLL", translatePlain<SoftplusOp>},
      {"Clip", translateClip},
      {"Dropout", translateDropout},
      {"ELU", translateElu},
      {"Eltwise", translateEltwise, {2, LayerRule::Many.most}},
      {"Exp", translateExp},
      {"Log", translateLog},
      {"Power", translatePower},
      {"ReLU", translateRelu},
      {"Sigmoid", translatePlain<SigmoidOp>},
      {"Swish", translateSwish},
      {"TanH", translatePlain<TanhOp>}};
  return Rules;
}
