//===- Sequences.cpp - Layers on tokens and sequences ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A sequence is computed as *steps*: images of [batch, features, 1, time],
// which are in memory as the layer's [batch, time, features] would be. Each
// layer turns its result back last, and the next one's own turn cancels that.
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Sequences.h"
#include "../LayerExpander.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

static constexpr int64_t TimeLast[] = {0, 2, 1};

bool stan::isComputedAsSteps(Value value) {
  auto transpose = value.getDefiningOp<TransposeOp>();
  return transpose && hasHeightOne(transpose.getInput()) &&
         ArrayRef(resolveAxes(transpose.getOrder(), 3)) == ArrayRef(TimeLast);
}

Value stan::toSteps(TensorBuilder &b, Value sequence) {
  SmallVector<int64_t> shape(3 - getShape(sequence).size(), 1);
  llvm::append_range(shape, getShape(sequence));
  if (getShape(sequence).size() < 2)
    return getShape(sequence).empty() ? sequence
                                      : b.reshape(sequence, {shape[2], 1, 1});
  const Value turned = b.transpose(b.reshape(sequence, shape), TimeLast);
  return b.reshape(turned, asImages(getShape(turned)));
}

Value stan::fromSteps(TensorBuilder &b, Value steps, const Twine &name) {
  const ArrayRef<int64_t> shape = getShape(steps);
  if (!name.str().empty())
    TensorBuilder::named(steps, name);
  return b.transpose(b.reshape(steps, {shape[0], shape[1], shape[3]}),
                     TimeLast);
}

Value LayerExpander::getSteps(Value sequence) {
  return toSteps(b, values.lookup(sequence));
}

Value LayerExpander::mapSteps(Value steps, function_ref<Value(Value)> project) {
  auto lookup = steps.getDefiningOp<LookupOp>();
  if (!lookup)
    return project(steps);
  // In multiply-adds for each output: three products on either side, and for
  // the table one more, which sums the gradient by token.
  const int64_t rows = getShape(lookup.getTable())[0];
  const int64_t width = getShape(steps)[1];
  const int64_t tokens = countElements(getShape(lookup.getTokens()));
  constexpr double WorthwhileShare = 2.0 / 3;
  if (static_cast<double>(rows * (3 * width + tokens)) >
      WorthwhileShare * static_cast<double>(3 * tokens * width))
    return project(steps);

  const Value table = project(lookup.getTable());
  SmallVector<int64_t> shape(getShape(steps));
  shape[1] = getShape(table)[1];
  return TensorBuilder::named(
      LookupOp::create(b, b.floats(shape), table, lookup.getTokens()),
      getLayerName(table.getDefiningOp()) + ".of_tokens");
}

Value LayerExpander::projectSteps(Value steps, Value weight, Value bias,
                                  const Twine &name) {
  SmallVector<int64_t> shape(getShape(steps));
  shape[1] = getShape(weight)[0];
  const Value dots =
      TensorBuilder::named(b.product(ProductRole::Forward, steps, weight, shape,
                                     getPixelWindow(b.getContext())),
                           name);
  return bias ? b.add(dots, b.broadcast(bias, shape, {1})) : dots;
}

//===----------------------------------------------------------------------===//
// Tokens
//===----------------------------------------------------------------------===//

Value LayerExpander::expand(PreviousOp op) {
  return b.restride(values.lookup(op.getTokens()), 1,
                    {-1, getShape(op.getResult())[1]}, StartToken);
}

static Value measureLengths(TensorBuilder &b, Value tokens, const Twine &name) {
  const Value counts = b.add(b.iota(getShape(tokens)[1]), b.constant(1));
  const Value ends = TensorBuilder::named(b.mask(b.isPositive(tokens), counts),
                                          name + ".ends");
  return b.reduce(Combiner::Max, ends, {1});
}

Value LayerExpander::expand(LengthsOp op) {
  return measureLengths(b, values.lookup(op.getTokens()), getLayerName(op));
}

Value LayerExpander::expand(EmbeddingOp op) {
  const int64_t rows = *countTokens(op.getTokens());
  Value table = getParameter(op, {1,
                                  "weight",
                                  {rows, op.getUnits()},
                                  {rows, op.getUnits(), 1, 1},
                                  initially("normal", 1)});
  const std::optional<int64_t> paddingRow = op.getPaddingRow();
  if (paddingRow && op.getParameters().empty())
    table.getDefiningOp<ParameterOp>().setZeroRowAttr(
        b.getI64IntegerAttr(*paddingRow));
  if (paddingRow && training) {
    const Value isPadding =
        b.isSameWhole(b.broadcast(b.iota(rows), getShape(table), {0}),
                      b.constant(static_cast<double>(*paddingRow)));
    table = b.select(isPadding, b.apply<DetachOp>(table), table);
  }
  const Value tokens = values.lookup(op.getTokens());
  const Value steps = LookupOp::create(
      b, b.floats({batchSize, op.getUnits(), 1, getShape(tokens)[1]}), table,
      tokens);
  return fromSteps(b, steps, getLayerName(op));
}

Value LayerExpander::expand(LinearOp op) {
  const SmallVector<int64_t> stored = op.getWeightShape();
  const NamedAttribute start =
      initially("uniform", 1 / std::sqrt(static_cast<double>(stored[1])));
  const Value weight = getParameter(
      op, {1, "weight", stored, {stored[0], stored[1], 1, 1}, start});
  const Value bias = getParameter(op, {2, "bias", stored[0], stored[0], start});
  const StringRef name = getLayerName(op);
  auto project = [&](Value steps) {
    return TensorBuilder::named(projectSteps(steps, weight, bias, name), name);
  };
  return fromSteps(b, mapSteps(getSteps(op.getInput()), project), name);
}

//===----------------------------------------------------------------------===//
// Attention and the loss
//===----------------------------------------------------------------------===//

/// Scores are [batch, keys, heads, queries], so that the keys are their lanes.
/// Both sums need only their own sample, and so a stack fuses all of it.
Value LayerExpander::expand(AttentionOp op) {
  const StringRef name = getLayerName(op);
  const int64_t heads = op.getHeads();
  const int64_t queries = getShape(op.getQuery())[1];
  const int64_t keys = getShape(op.getKey())[1];
  auto getTerms = [&](Value sequence) {
    return SmallVector<int64_t>{batchSize, keys, heads,
                                getShape(sequence)[2] / heads, queries};
  };
  auto byKey = [&](Value sequence) {
    const SmallVector<int64_t> terms = getTerms(sequence);
    return b.broadcast(
        b.reshape(values.lookup(sequence), ArrayRef(terms).drop_back()), terms,
        {0, 1, 2, 3});
  };

  const SmallVector<int64_t> terms = getTerms(op.getQuery());
  const Value query = b.broadcast(
      b.reshape(getSteps(op.getQuery()), {batchSize, heads, terms[3], queries}),
      terms, {0, 2, 3, 4});
  Value scores = b.scale(
      TensorBuilder::named(b.sum(b.mul(query, byKey(op.getKey())), {3}),
                           name + ".scores"),
      op.getScale().value_or(1 / std::sqrt(static_cast<double>(terms[3]))));
  const Shape shape = getShape(scores);

  Value limit;
  if (op.getLengths())
    limit = b.broadcast(values.lookup(op.getLengths()), shape, {0});
  if (op.getCausal()) {
    const Value seen = b.add(b.iota(queries), b.constant(1));
    limit = limit ? b.apply<MinOp>(limit, seen) : seen;
  }
  auto whereSeen = [&](Value value, double otherwise) {
    if (!limit)
      return value;
    const Value key = b.broadcast(b.iota(keys), shape, {1});
    return b.select(b.less(key, limit), value, b.constant(otherwise));
  };
  constexpr double Unseen = -1e30;
  scores = subtractLargest(whereSeen(scores, Unseen), 1, name);
  const Value weights = TensorBuilder::named(
      whereSeen(b.apply<ExpOp>(scores), 0), name + ".weights");
  // The total is at least 1, unless the query sees no key.
  const Value total = TensorBuilder::named(
      b.apply<MaxOp>(b.sum(weights, {1}), b.constant(0.5)), name + ".total");
  const Value shares = TensorBuilder::named(
      b.div(weights, b.spread(total, shape, {1})), name + ".shares");

  attentionShares = shares;
  const Value value = byKey(op.getValue());
  const Value context = TensorBuilder::named(
      b.sum(b.mul(value, b.broadcast(shares, getShape(value), {0, 1, 2, 4})),
            {1}),
      name);
  return fromSteps(
      b,
      b.reshape(context, {batchSize, getShape(op.getValue())[2], 1, queries}),
      name + ".heads");
}

Value LayerExpander::getLargestPaddingToken(Value tokens) {
  const TargetPadding padding = getTargetPadding(tokens);
  if (padding == TargetPadding::All)
    return nullptr;
  const Value largest = b.sub(b.feed("zero_is_padding"), b.constant(1));
  if (padding == TargetPadding::None)
    return largest;
  const Shape shape = getShape(tokens);
  const Value lengths = TensorBuilder::named(
      measureLengths(b, values.lookup(inputLayer.getResult()), "input_lengths"),
      "input_lengths");
  return b.mask(b.less(b.iota(shape[1]), b.broadcast(lengths, shape, {0})),
                largest);
}

Value LayerExpander::expand(SequenceCrossEntropyOp op) {
  const StringRef name = getLayerName(op);
  const Value logits = getSteps(op.getLogits());
  const Value tokens = values.lookup(op.getTokens());
  const int64_t classes = getShape(logits)[1];
  auto overClasses = [&](Combiner combiner, Value value, StringRef what) {
    return TensorBuilder::named(b.reduce(combiner, value, {1, 2}), name + what);
  };
  const Value padding = getLargestPaddingToken(op.getTokens());
  auto overTokens = [&](Value value, StringRef what) {
    const Value isCounted =
        padding ? b.less(padding, tokens) : b.isPositive(tokens);
    return TensorBuilder::named(b.sum(b.mask(isCounted, value), {1}),
                                name + what);
  };

  Value wanted = spreadTokens(b, tokens, classes);
  if (training &&
      getRecipeEntry(op->getParentOfType<ModelOp>(), "label_smoothing")) {
    const Value even = b.constant(1 / static_cast<double>(classes));
    wanted =
        b.add(wanted, b.mul(b.feed("label_smoothing"), b.sub(even, wanted)));
  }
  const Value picked =
      overClasses(Combiner::Sum, b.mul(wanted, logits), ".picked");
  const Value total = overClasses(Combiner::LogSumExp, logits, ".total");
  if (!training) {
    const Value isWrong =
        b.less(picked, overClasses(Combiner::Max, logits, ".largest"));
    const Value wrong = overTokens(b.mask(isWrong, b.constant(1)), ".wrong");
    accumulate("correct", b.mask(b.less(wrong, b.constant(1)), b.constant(1)));
  }

  const Value own = overTokens(b.constant(1), ".tokens");
  const Value mean = b.sumOverRanks(TensorBuilder::named(
      b.sum(b.mul(own, sampleWeights()), {0}), name + ".mean_tokens"));
  // A batch of nothing but padding has no loss.
  constexpr double Tiny = 1e-30;
  return b.div(overTokens(b.sub(total, picked), ""),
               b.apply<MaxOp>(mean, b.constant(Tiny)));
}
