//===- Decoding.cpp - Steps that predict tokens in turn -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../DecoderPlan.h"
#include "../LayerExpander.h"
#include "../PassDetail.h"
#include "Beam.h"
#include "stan/Dialect/Stan/Sequences.h"

using namespace mlir;
using namespace mlir::stan;

/// The state and the carry that `layer` left after the last token.
static SmallVector<Value> declareState(TensorBuilder &b, Operation *layer,
                                       size_t number) {
  const ArrayRef<int64_t> shape = getShape(layer->getResult(0));
  const int64_t units = alignUp(shape[2], RecurOp::UnitMultiple);
  return llvm::map_to_vector(
      ArrayRef<StringRef>{"hidden", "carry"}, [&](StringRef part) {
        return b.variable("decoder." + Twine(number) + "." + part, "decoder",
                          {shape[0], units, 1, 1});
      });
}

static bool carriesState(Operation *layer, const DecoderPlan &plan) {
  return plan.isIncremental && plan.followsTargets.contains(layer) &&
         isa<LstmOp, GruOp>(layer);
}

/// Returns the variables that hold `plan.passed`.
SmallVector<Value> LayerExpander::expandEncoder(const DecoderPlan &plan) {
  expandAll(plan.encoder);
  SmallVector<Value> variables;
  for (const Value passed : plan.passed) {
    const Value value =
        getShape(passed).size() == 3 ? getSteps(passed) : values.lookup(passed);
    variables.push_back(b.variable("encoded." + Twine(variables.size()),
                                   "decoder", getShape(value)));
    AssignOp::create(b, variables.back(), value);
  }
  for (auto [number, layer] : llvm::enumerate(plan.decoder)) {
    if (!carriesState(layer, plan))
      continue;
    const SmallVector<Value> first = getFirstState(layer);
    for (auto [variable, value] :
         llvm::zip(declareState(b, layer, number), first))
      AssignOp::create(b, variable, b.reshape(value, getShape(variable)));
  }
  return variables;
}

/// Returns [slots, classes] logits. Nothing reads the layers after this, so an
/// incremental decoder's are shortened to one step where they stand.
Value LayerExpander::expandDecoder(const DecoderPlan &plan, Beam &beam) {
  const Value tokens = beam.recordTokens();
  const int64_t length = plan.isIncremental ? 1 : plan.length;
  for (auto [number, layer] : llvm::enumerate(plan.decoder)) {
    b.setLoc(layer->getLoc());
    Value result = layer->getResult(0);
    const bool follows = plan.followsTargets.contains(layer);
    SmallVector<int64_t> shape(getShape(result));
    if (follows && plan.isIncremental && shape.size() > 1) {
      shape[1] = 1;
      result.setType(b.floats(shape));
    }
    if (isa<TargetsOp>(layer)) {
      values.map(result, tokens);
    } else if (follows && isa<LengthsOp>(layer)) {
      values.map(result, b.broadcast(b.constant(static_cast<double>(length)),
                                     shape, {}));
    } else if (follows && plan.isIncremental && isa<PreviousOp>(layer)) {
      values.map(result, beam.getLastTokens());
    } else if (carriesState(layer, plan)) {
      const SmallVector<Value> state = declareState(b, layer, number);
      const Value hidden = beam.inherit(state[0]);
      values.map(result,
                 expandRecurrent(layer, {hidden, beam.inherit(state[1])}));
      for (auto [variable, next] :
           llvm::zip(state, recurrences.at(layer).getResults()))
        AssignOp::create(b, variable, b.reshape(next, getShape(variable)));
    } else {
      expandOne(layer);
    }
  }

  const Value logits = getSteps(plan.prediction);
  if (plan.isIncremental)
    return b.reshape(logits, getShape(logits).take_front(2));
  const Value isCurrent = b.mask(beam.isCurrent(), b.constant(1));
  return b.sum(b.mul(logits, b.broadcast(isCurrent, getShape(logits), {0, 3})),
               {2, 3});
}

void LayerExpander::expandDecoding(const DecoderPlan &plan,
                                   function_ref<StepOp(StringRef)> addStep) {
  training = false;
  // These steps start from the inputs.
  storedTables.clear();
  facing = Facing::AsStored;
  Beam beam(b, batchSize, plan.length, getShape(plan.prediction)[2]);
  auto start = [&](StringRef title) {
    b.setInsertionPointToEnd(addStep(title).getBody());
  };

  start("encode");
  const SmallVector<Value> variables = expandEncoder(plan);
  beam.begin();

  start("decode");
  values.clear();
  for (auto [passed, variable] : llvm::zip(plan.passed, variables))
    values.map(passed, getShape(passed).size() == 3 ? fromSteps(b, variable, "")
                                                    : variable);
  const Value logits = expandDecoder(plan, beam);
  beam.extend(logits, plan.isPadded ? nullptr
                                    : b.isPositive(b.feed("zero_is_padding")));

  start("pick");
  beam.pick();
}
