//===- LayerRun.cpp - Data and metrics of layers --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerRun.h"

#include "stan/Dialect/Stan/BinaryOutput.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

Tensor LayerRun::evaluate(LabelsOp op) {
  labels = op.getResult();
  return state.gather(state.readTable("labels", {}), getRows());
}

Tensor LayerRun::getParameter(Operation *layer, unsigned index, StringRef role,
                              Shape shape, double absent) {
  if (index < layer->getNumOperands())
    return state[layer->getOperand(index)];
  auto flag = layer->getAttrOfType<BoolAttr>(role);
  if (layer->getNumOperands() > 1 || (flag && !flag.getValue()))
    return Tensor::filled(shape, absent);
  return state.readParameter(getLayerName(layer) + "." + role, shape);
}

Tensor LayerRun::getJudged(Value value) const {
  const Tensor &own = state[value];
  const auto other = ofMirrorImages.find(value);
  if (other == ofMirrorImages.end())
    return own;
  auto model = value.getDefiningOp()->getParentOfType<ModelOp>();
  const auto layout =
      findAlignedLayout(*model.getOps<InputOp>().begin(), value);
  const Tensor aligned =
      layout ? mirrorImages(other->second, *layout) : other->second;
  return Tensor::generate(own.getShape(),
                          [&](Index i) { return (own[i] + aligned[i]) / 2; });
}

void LayerRun::accumulate(StringRef metric,
                          function_ref<double(int64_t)> ofSample) {
  Tensor total = state.readVariable(metric, batchSize);
  const Tensor weights = getWeights();
  for (int64_t n = 0; n < batchSize; ++n)
    if (weights[n] > 0)
      total[n] += ofSample(n);
  state.getNextStore().variables[metric.str()] = total;
}

void LayerRun::finish(OutputOp output) {
  Store &next = state.getNextStore();
  const Tensor &loss = state[output.getLoss()];
  accumulate("loss", [&](int64_t n) { return loss[n]; });
  if (isTraining) {
    if (guardedTerms > 0)
      accumulate("skipped",
                 [&](int64_t n) { return reusedTerms[n] / guardedTerms; });
    const Tensor weights = getWeights();
    next.objective = 0;
    for (int64_t n = 0; n < batchSize; ++n)
      next.objective += weights[n] * loss[n];
    return;
  }

  const Tensor prediction = getJudged(output.getPrediction());
  next.variables["output"] = prediction;
  if (labels && prediction.getShape().size() >= 2 &&
      std::ssize(prediction.getRow(0)) == prediction.getSize(1))
    accumulate("correct", [&](int64_t n) {
      const ArrayRef<double> row = prediction.getRow(n);
      return static_cast<double>(llvm::max_element(row) - row.begin()) ==
             state[labels][n];
    });

  const auto binary = BinaryOutput::find(cast<ModelOp>(output->getParentOp()));
  if (!binary)
    return;
  const Tensor &targets = state[binary->targets->getResult(0)];
  accumulate("correct", [&](int64_t n) {
    double correctCount = 0;
    for (auto [score, target] :
         llvm::zip_equal(prediction.getRow(n), targets.getRow(n)))
      correctCount +=
          (score > binary->getThreshold()) == (target > 0.5) ? 1 : 0;
    return correctCount / static_cast<double>(targets.getRow(n).size());
  });
  if (binary->allowsOneHotTargets())
    accumulate("top_correct", [&](int64_t n) {
      const ArrayRef<double> row = prediction.getRow(n);
      return targets.getRow(n)[llvm::max_element(row) - row.begin()];
    });
}

Tensor LayerRun::evaluate(Operation *op) {
  return TypeSwitch<Operation *, Tensor>(op)
      .Case<AvgPoolOp, BatchNormOp, ConcatOp, ConvOp, ConvTransposeOp,
            CrossEntropyOp, DenseOp, DropoutOp, InputOp, LabelsOp, LayerNormOp,
            LogSoftmaxOp, LrnOp, MatmulOp, MaxPoolOp, PadOp, ParameterOp,
            SigmoidCrossEntropyOp, SliceOp, SoftmaxOp, SquaredErrorOp,
            TargetsOp>([&](auto layer) {
        return evaluate(layer).reshape(getShape(layer.getResult()));
      })
      .Case<AttentionOp, EmbeddingOp, LastCellOp, LastHiddenOp, LengthsOp,
            LinearOp, PreviousOp, SequenceCrossEntropyOp>(
          [&](auto layer) { return evaluate(layer); })
      .Case<GruOp, LstmOp>([&](auto) { return evaluateRecurrent(op); })
      .Case<ReduceLogSumExpOp, ReduceMaxOp, ReduceMeanOp, ReduceMinOp,
            ReduceSumOp>(
          [&](auto layer) { return reduce(op, layer.getAxes()); })
      .Default([&](Operation *) { return evaluateArithmetic(op, state); });
}

FailureOr<Values> LayerRun::run(ModelOp model) {
  state.forEachOp(*model.getBody(), [&](Operation *op) {
    if (auto output = dyn_cast<OutputOp>(op))
      finish(output);
    else if (!isa<RecipeOp>(op))
      state.define(op->getResult(0), evaluate(op));
  });
  return state.finish();
}

FailureOr<Values> mlir::stan::interpreter::runLayers(ModelOp model, Mode mode,
                                                     Store &store) {
  auto outputs = model.getOps<OutputOp>();
  if (outputs.empty())
    return emitError(model.getLoc(), "the model's layers are expanded already");
  const Value loss = (*outputs.begin()).getLoss();
  const bool isShaped = llvm::none_of(*model.getBody(), [](Operation &op) {
    return llvm::any_of(op.getResultTypes(), llvm::IsaPred<PendingType>);
  });
  if (!loss || !isShaped)
    return emitError(model.getLoc(), "run --stan-infer-shapes first");
  if (mode != Mode::Train && mode != Mode::Evaluate)
    return emitError(model.getLoc(), "run --stan-expand-layers first");

  LayerRun layers(store, mode, getShape(loss)[0]);
  if (mode == Mode::Evaluate &&
      (*model.getOps<InputOp>().begin()).getTestFlip()) {
    Store scratch = store;
    LayerRun mirrored(scratch, mode, getShape(loss)[0]);
    mirrored.mirrors = true;
    FailureOr<Values> values = mirrored.run(model);
    if (failed(values))
      return failure();
    layers.ofMirrorImages = std::move(*values);
  }
  return layers.run(model);
}
