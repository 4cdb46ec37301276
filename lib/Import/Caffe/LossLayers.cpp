//===- LossLayers.cpp - Losses, and the layers that only report -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Caffe's loss is a sum over the batch, divided by something. STAN's is a mean
// over the samples, of ops that take a mean over each sample's elements.
//
//===----------------------------------------------------------------------===//

#include "LayerRules.h"
#include "NetBuilder.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
using Normalization = proto::LossParameter::NormalizationMode;

static Normalization getNormalization(const Layer &layer, Normalization usual) {
  const proto::LossParameter &settings = layer->loss_param();
  if (settings.has_normalization())
    return settings.normalization();
  if (!settings.has_normalize())
    return usual;
  return settings.normalize() ? proto::LossParameter::VALID
                              : proto::LossParameter::BATCH_SIZE;
}

/// What turns the mean of all terms into the layer's loss.
static double getFactor(const NetBuilder &b, Normalization normalization,
                        int64_t termsInSample) {
  if (normalization == proto::LossParameter::NONE)
    return static_cast<double>(b.getBatchSize() * termsInSample);
  return normalization == proto::LossParameter::BATCH_SIZE
             ? static_cast<double>(termsInSample)
             : 1;
}

static int64_t countInSample(Value x) {
  return countElements(getShape(x).drop_front());
}

static LogicalResult setLoss(NetBuilder &b, Value loss, Value prediction) {
  b.setTopBlob(0, {Blob::Kind::Loss, loss, prediction});
  return success(loss != nullptr);
}

static LogicalResult translateSoftmaxLoss(NetBuilder &b, const Layer &layer) {
  const Value x = b.getBottom(0);
  if (!b.resolveSampleAxis(1, x))
    return failure();
  if (countInSample(x) != getShape(x)[1])
    return layer.emitError()
           << "needs one label for each sample, but its scores are "
           << formatShape(getShape(x));
  const Value logits = b.reshapeSamples(x, countInSample(x));
  const Value loss = b.affine(
      b.layerOp<CrossEntropyOp>({logits, b.getLabels(1)}),
      getFactor(b, getNormalization(layer, proto::LossParameter::VALID), 1));
  if (layer->top_size() > 1 && failed(b.setTop(b.op<SoftmaxOp>(x), 1)))
    return failure();
  return setLoss(b, loss, logits);
}

/// The first bottom, as a column if a sample is a single number.
static Value getPrediction(NetBuilder &b) {
  const Value x = b.getBottom(0);
  return x && getShape(x).size() == 1 ? b.reshapeSamples(x, 1) : x;
}

static LogicalResult translateSigmoidLoss(NetBuilder &b, const Layer &layer) {
  const Value x = getPrediction(b);
  if (!x)
    return failure();
  const Value mean = b.layerOp<SigmoidCrossEntropyOp>({x, b.getTarget(1, x)});
  const double factor =
      getFactor(b, getNormalization(layer, proto::LossParameter::BATCH_SIZE),
                countInSample(x));
  return setLoss(b, b.affine(mean, factor), x);
}

static LogicalResult translateEuclideanLoss(NetBuilder &b,
                                            const Layer & /*layer*/) {
  const Value x = getPrediction(b);
  if (!x)
    return failure();
  const Value mean = b.layerOp<SquaredErrorOp>({x, b.getTarget(1, x)});
  return setLoss(b, b.affine(mean, static_cast<double>(countInSample(x)) / 2),
                 x);
}

static LogicalResult translateLogged(NetBuilder &b, const Layer &layer) {
  for (int top = 0; top < layer->top_size(); ++top)
    b.setTopBlob(top, {Blob::Kind::Logged});
  return success();
}

ArrayRef<LayerRule> caffe::getLossRules() {
  static constexpr LayerRule Rules[] = {
      {"Accuracy", translateLogged, {2, 2}, {1, 2}},
      {"EuclideanLoss", translateEuclideanLoss, {2, 2}},
      {"SigmoidCrossEntropyLoss", translateSigmoidLoss, {2, 2}},
      {"Silence", translateLogged, LayerRule::Many, LayerRule::None},
      {"SoftmaxWithLoss", translateSoftmaxLoss, {2, 2}, {1, 2}}};
  return Rules;
}
