//===- InferShapes.cpp - Types every layer, and adds the loss -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BatchAxes.h"
#include "FinalActivation.h"
#include "PassDetail.h"
#include "stan/Dialect/Stan/Augmentation.h"
#include "stan/Dialect/Stan/Sequences.h"

namespace mlir::stan {
#define GEN_PASS_DEF_INFERSHAPESPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static constexpr int64_t DefaultBatchSize = 64;

/// Kernels index with 32 bits. Lowering checks again, with padding.
static constexpr int64_t MaxElements = std::numeric_limits<int32_t>::max();

static LogicalResult checkSize(Operation *op, StringRef what,
                               ArrayRef<int64_t> shape) {
  if (countElements(shape) <= MaxElements)
    return success();
  return emitLayerError(op) << "has " << what << " of " << formatShape(shape)
                            << ", but the limit is 2^31 elements";
}

static LogicalResult infer(Operation *op, int64_t batchSize) {
  const RankedTensorType type = cast<ShapeRule>(op).inferType(batchSize);
  if (!type || failed(checkSize(op, "a result", type.getShape())))
    return failure();
  op->getResult(0).setType(type);
  if (auto conv = dyn_cast<ConvOp>(op))
    return checkSize(op, "a weight", conv.getWeightShape());
  if (auto conv = dyn_cast<ConvTransposeOp>(op))
    return checkSize(op, "a weight", conv.getWeightShape());
  if (auto dense = dyn_cast<DenseOp>(op))
    return checkSize(op, "a weight", dense.getWeightShape());
  return success();
}

/// The batch size that the model's types or its recipe give.
static int64_t getOwnBatchSize(ModelOp model) {
  InputOp input = *model.getOps<InputOp>().begin();
  if (isa<RankedTensorType>(input.getType()))
    return getShape(input.getResult()).front();
  const Attribute entry = getRecipeEntry(model, "batch_size");
  return entry ? toInteger(entry) : DefaultBatchSize;
}

/// `value` with one sample of `sampleShape` in each row, at any batch size.
static Value reshapeSamples(TensorBuilder &b, Value value, int64_t batchSize,
                            ArrayRef<int64_t> sampleShape) {
  SmallVector<int64_t> shape = {batchSize};
  llvm::append_range(shape, sampleShape);
  if (getShape(value) == ArrayRef(shape))
    return value;
  shape.front() = -1;
  return ReshapeOp::create(b, PendingType::get(b.getContext()), value,
                           b.getI64ArrayAttr(shape));
}

/// The loss is still pending, as a model file would have it.
static Value buildLoss(OutputOp output, StringRef kind) {
  TensorBuilder b(output.getLoc(), output);
  const Type pending = PendingType::get(b.getContext());
  auto model = cast<ModelOp>(output->getParentOp());
  Value prediction = output.getPrediction();
  Value target;
  for (Operation &op : *model.getBody())
    if (isa<LabelsOp, TargetsOp>(op))
      target = op.getResult(0);

  const FinalActivation activation(prediction);
  const int64_t batchSize = getShape(prediction).front();
  SmallVector<int64_t> sample(getShape(prediction).drop_front());
  if (kind == "mse" || kind == "binary-cross-entropy") {
    if (sample.empty())
      sample.push_back(1);
    if (!target)
      target =
          TargetsOp::create(b, TypeRange(pending), ValueRange(),
                            b.getNamedAttr("shape", b.getI64ArrayAttr(sample)));
    if (kind != "mse" && activation.isSigmoid())
      prediction = activation.buildLogits(b);
    prediction = reshapeSamples(b, prediction, batchSize, sample);
    if (kind == "mse")
      return SquaredErrorOp::create(b, pending, prediction, target);
    return SigmoidCrossEntropyOp::create(b, pending, prediction, target);
  }
  const bool hasTokens = target && countTokens(target);
  if (activation.isSoftmaxAlong(hasTokens ? 2 : 1))
    prediction =
        reshapeSamples(b, activation.buildLogits(b), batchSize, sample);
  if (hasTokens)
    return SequenceCrossEntropyOp::create(b, pending, prediction, target);
  if (!target)
    target = LabelsOp::create(b, pending);
  return CrossEntropyOp::create(b, pending, prediction, target);
}

namespace {
struct InferShapes : stan::impl::InferShapesPassBase<InferShapes> {
  using Base::Base;

  LogicalResult run(ModelOp model) {
    if (!loss.empty() &&
        !requireChoice(model, "loss", loss,
                       {"cross-entropy", "binary-cross-entropy", "mse"}))
      return failure();
    if (batchSize < 0 || batchSize > MaxSize)
      return emitError(model.getLoc(), "the batch size must be from 1 to 2^24");
    const int64_t batch = batchSize > 0 ? batchSize : getOwnBatchSize(model);

    OutputOp output = *model.getOps<OutputOp>().begin();
    if (const Value own = output.getLoss(); own && !loss.empty()) {
      output.getLossMutable().clear();
      eraseIfUnused(own);
    }
    for (const ShapeRule layer : model.getOps<ShapeRule>())
      if (failed(infer(layer, batch)))
        return failure();

    if (failed(checkSamplesStayApart(model, batch)))
      return failure();
    const ArrayRef<int64_t> predicted = getShape(output.getPrediction());
    if (predicted.empty() || predicted.front() != batch)
      return emitLayerError(output)
             << "needs a prediction for each sample, "
             << "but is given " << formatShape(predicted);
    if (!output.getLoss()) {
      const Value added = TensorBuilder::named(buildLoss(output, loss), "loss");
      output.getLossMutable().assign(added);
      for (const ShapeRule layer : model.getOps<ShapeRule>())
        if (isa<PendingType>(layer->getResult(0).getType()) &&
            failed(infer(layer, batch)))
          return failure();
    }
    if (getShape(output.getLoss()) != ArrayRef(batch))
      return emitLayerError(output)
             << "needs one loss for each sample, but is given "
             << formatShape(getShape(output.getLoss()));

    for (const ShapeRule layer : model.getOps<ShapeRule>())
      if (layer->use_empty())
        emitWarning(layer->getLoc(), "nothing uses this layer's result");
    return verifyImageResults(model);
  }

  void runOnOperation() override {
    if (getOperation().getOps<StepOp>().empty() && failed(run(getOperation())))
      signalPassFailure();
  }
};
} // namespace
