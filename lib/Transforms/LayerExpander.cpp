//===- LayerExpander.cpp - Writes layers in terms of primitives -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerExpander.h"

#include "stan/Dialect/Stan/BinaryOutput.h"
#include "stan/Dialect/Stan/ReshapeLike.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;

LayerExpander::LayerExpander(ModelOp model)
    : b(model.getLoc(), model.getContext()),
      inputLayer(*model.getOps<InputOp>().begin()),
      batchSize(getShape(inputLayer.getResult())[0]) {}

void LayerExpander::expand(ArrayRef<Operation *> layers, OutputOp output,
                           StepOp step, bool isTraining) {
  training = isTraining;
  mirroredValues.clear();
  reused.clear();
  statistics.clear();
  labels = attentionShares = nullptr;
  b.setInsertionPointToEnd(step.getBody());

  if (!training && inputLayer.getTestFlip()) {
    facing = Facing::Mirrored;
    expandAll(layers);
    std::swap(values, mirroredValues);
  }
  facing =
      training && inputLayer.getFlip() ? Facing::AtRandom : Facing::AsStored;
  expandAll(layers);
  b.setLoc(output.getLoc());
  finish(output);
}

void LayerExpander::expandAll(ArrayRef<Operation *> layers) {
  values.clear();
  for (Operation *layer : layers)
    expandOne(layer);
}

void LayerExpander::expandOne(Operation *layer) {
  b.setLoc(layer->getLoc());
  const auto stored = storedTables.find(layer);
  const Value result =
      stored == storedTables.end() ? expand(layer) : recall(stored->second);
  if (const StringRef name = getLayerName(layer); !name.empty())
    TensorBuilder::named(result, name);
  values.map(layer->getResult(0),
             b.reshape(result, getShape(layer->getResult(0))));
}

Value LayerExpander::getJudged(Value result) {
  const Value own = values.lookup(result);
  Value other = mirroredValues.lookupOrNull(result);
  if (!other)
    return own;
  if (const auto layout = findAlignedLayout(inputLayer, result))
    other = mirrorImages(other, *layout);
  return b.scale(b.add(own, other), 0.5);
}

/// The result has the layer's elements, in any shape.
Value LayerExpander::expand(Operation *layer) {
  return TypeSwitch<Operation *, Value>(layer)
      .Case<AvgPoolOp, BatchNormOp, ConcatOp, ConvOp, ConvTransposeOp,
            CrossEntropyOp, DenseOp, DropoutOp, InputOp, LabelsOp, LayerNormOp,
            LogSoftmaxOp, LrnOp, MatmulOp, MaxPoolOp, PadOp,
            SigmoidCrossEntropyOp, SliceOp, SoftmaxOp, SquaredErrorOp,
            TargetsOp, TransposeOp>([&](auto op) { return expand(op); })
      .Case<AttentionOp, EmbeddingOp, LengthsOp, LinearOp, PreviousOp,
            SequenceCrossEntropyOp>([&](auto op) { return expand(op); })
      .Case<GruOp, LstmOp>(
          [&](auto op) { return expandRecurrent(op, getFirstState(op)); })
      .Case<LastCellOp, LastHiddenOp>(
          [&](auto op) { return expandLastState(op); })
      .Case<ReduceLogSumExpOp, ReduceMaxOp, ReduceMeanOp, ReduceMinOp,
            ReduceSumOp>(
          [&](auto op) { return expandReduction(op, op.getAxes()); })
      .Case<FlattenOp, ReshapeOp>([&](auto op) {
        return b.reshape(values.lookup(op.getInput()),
                         getShape(op.getResult()));
      })
      .Case([](ParameterOp op) { return op.getResult(); })
      .Case([&](ConstantOp op) { return b.clone(*op)->getResult(0); })
      .Default([&](Operation *op) { return expandPointwise(op); });
}

static Value meanOfEachSample(TensorBuilder &b, Value value, StringRef name) {
  const ArrayRef<int64_t> shape = getShape(value);
  const Value total = b.sum(value, otherDimensions(shape.size(), {0}));
  return b.scale(TensorBuilder::named(total, name),
                 1 / static_cast<double>(countElements(shape.drop_front())));
}

/// 1 where `value` exceeds `threshold`, and 0 elsewhere.
static Value binarize(TensorBuilder &b, Value value, double threshold) {
  return b.mask(b.less(b.constant(threshold), value), b.constant(1));
}

void LayerExpander::finish(OutputOp output) {
  const Value loss = values.lookup(output.getLoss());
  accumulate("loss", loss);
  if (training) {
    Value skipped;
    for (auto [count, terms] : reused) {
      const Value share = b.scale(count, terms / guardedTerms);
      skipped = skipped ? b.add(skipped, share) : share;
    }
    if (skipped)
      accumulate("skipped", skipped);
    for (auto [running, next] : statistics)
      AssignOp::create(b, running, next);
    MinimizeOp::create(b, loss, sampleWeights());
    return;
  }

  const Value prediction = getJudged(output.getPrediction());
  AssignOp::create(b, b.variable("output", "output", getShape(prediction)),
                   prediction);
  if (attentionShares && inputLayer.getTokens())
    AssignOp::create(
        b, b.variable("attention", "decoder", getShape(attentionShares)),
        attentionShares);
  const ArrayRef<int64_t> shape = getShape(prediction);
  if (labels && shape.size() >= 2 && countElements(shape.drop_front(2)) == 1) {
    const Value scores = b.reshape(prediction, shape.take_front(2));
    const Value guess = TensorBuilder::named(
        ArgMaxOp::create(b, labels.getType(), scores), "accuracy");
    accumulate("correct",
               b.mask(b.apply<EqualOp>(guess, labels), b.constant(1)));
  } else if (const auto binary =
                 BinaryOutput::find(cast<ModelOp>(output->getParentOp()))) {
    const Value targets = values.lookup(binary->targets->getResult(0));
    const Value scores = b.reshape(prediction, getShape(targets));
    const Value errors =
        b.apply<AbsOp>(b.sub(binarize(b, scores, binary->getThreshold()),
                             binarize(b, targets, 0.5)));
    accumulate("correct",
               b.sub(b.constant(1), meanOfEachSample(b, errors, "accuracy")));
    if (binary->allowsOneHotTargets()) {
      const Value guess = TensorBuilder::named(
          ArgMaxOp::create(b, b.integers({batchSize}), scores), "top_accuracy");
      accumulate("top_correct",
                 PickOp::create(b, b.floats({batchSize}), targets, guess));
    }
  }
}

void LayerExpander::accumulate(StringRef metric, Value perSample) {
  const Value total = b.variable(metric, "metric", {batchSize});
  const Value isUsed = b.isPositive(sampleWeights());
  AssignOp::create(b, total, b.add(total, b.mask(isUsed, perSample)));
}

//===----------------------------------------------------------------------===//
// Data
//===----------------------------------------------------------------------===//

Value LayerExpander::sampleIds() {
  return b.feed("sample_ids", b.integers({batchSize}));
}

Value LayerExpander::sampleWeights() {
  return b.feed("sample_weights", b.floats({batchSize}));
}

Value LayerExpander::setting(Operation *layer, StringRef name, double value) {
  return b.feed(getLayerName(layer) + "." + name, b.floats({}), value);
}

Value LayerExpander::gather(Value table, Type type) {
  return GatherOp::create(b, type, table,
                          b.feed("sample_rows", b.integers({batchSize})),
                          /*needed=*/nullptr);
}

static bool predictsClassLogits(ModelOp model) {
  OutputOp output = *model.getOps<OutputOp>().begin();
  const Value prediction = findValueBeforeReshapes(output.getPrediction());
  return !prediction.getDefiningOp<SoftmaxOp>() &&
         llvm::any_of(model.getOps<CrossEntropyOp>(), [&](CrossEntropyOp loss) {
           return findValueBeforeReshapes(loss.getLogits()) == prediction;
         });
}

Value LayerExpander::expand(LabelsOp op) {
  int64_t classes = MaxSize;
  for (Operation *loss : op->getUsers())
    classes = std::min(classes, getShape(loss->getOperand(0))[1]);
  NamedAttrList details;
  details.set("classes", b.getI64IntegerAttr(classes));
  if (predictsClassLogits(op->getParentOfType<ModelOp>()))
    details.set("class_logits", b.getBoolAttr(true));
  labels = gather(b.table("labels", "labels", {}, b.getDictionaryAttr(details)),
                  op.getType());
  return labels;
}

//===----------------------------------------------------------------------===//
// Losses
//===----------------------------------------------------------------------===//

static Value asRows(TensorBuilder &b, Value scores) {
  return b.reshape(scores, getShape(scores).take_front(2));
}

Value LayerExpander::expand(CrossEntropyOp op) {
  const Value logits = asRows(b, getJudged(op.getLogits()));
  const Value total = TensorBuilder::named(
      b.reduce(Combiner::LogSumExp, logits, {1}), getLayerName(op));
  const Value picked = PickOp::create(b, total.getType(), logits, labels);
  const Value loss = b.sub(total, picked);
  if (!training ||
      !getRecipeEntry(op->getParentOfType<ModelOp>(), "label_smoothing"))
    return loss;
  const Value mean =
      meanOfEachSample(b, logits, (getLayerName(op) + ".mean").str());
  return b.add(loss, b.mul(b.feed("label_smoothing"), b.sub(picked, mean)));
}

Value LayerExpander::expand(SigmoidCrossEntropyOp op) {
  const Value logits = getJudged(op.getLogits());
  const Value rise = b.apply<SoftplusOp>(logits);
  return meanOfEachSample(
      b, b.sub(rise, b.mul(logits, values.lookup(op.getTarget()))),
      getLayerName(op));
}

Value LayerExpander::expand(SquaredErrorOp op) {
  Value prediction = getJudged(op.getPrediction());
  Value target = values.lookup(op.getTarget());
  if (target == labels) {
    prediction = asRows(b, prediction);
    target = OneHotOp::create(b, prediction.getType(), labels);
  }
  const Value error = b.sub(prediction, target);
  return meanOfEachSample(b, b.mul(error, error), getLayerName(op));
}
