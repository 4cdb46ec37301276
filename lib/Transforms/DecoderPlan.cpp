//===- DecoderPlan.cpp - Splits a model that predicts tokens in turn ------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DecoderPlan.h"

#include "stan/Dialect/Stan/Sequences.h"
#include "stan/Dialect/Stan/TensorBuilder.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;

/// Whether a step of the layer's result follows from that step of its operands
/// in the decoder, and perhaps from a state.
static bool goesStepByStep(Operation *layer, const DecoderPlan &plan) {
  auto follows = [&](Value value) {
    return plan.followsTargets.contains(value.getDefiningOp());
  };
  if (isa<TargetsOp>(layer))
    return true;
  if (isa<LengthsOp, PreviousOp>(layer))
    return layer->getOperand(0).getDefiningOp<TargetsOp>() != nullptr;
  const ArrayRef<int64_t> shape = getShape(layer->getResult(0));
  if (shape.size() != 3 || shape[1] != plan.length ||
      llvm::any_of(layer->getOperands(), [](Value operand) {
        return operand.getDefiningOp<TargetsOp>() != nullptr;
      }))
    return false;
  if (const auto recurrent = RecurrentLayer::match(layer))
    return !recurrent->isReversed && follows(recurrent->input) &&
           llvm::none_of(recurrent->state, follows);
  if (layer->hasTrait<Pointwise>())
    return llvm::all_of(layer->getOperands(), [&](Value operand) {
      const ArrayRef<int64_t> own = getShape(operand);
      return follows(operand) ? own.size() == 3
                              : own.size() < 2 || own.end()[-2] == 1;
    });

  const bool isFirstAlone =
      llvm::none_of(layer->getOperands().drop_front(), follows);
  return TypeSwitch<Operation *, bool>(layer)
      .Case<DropoutOp, EmbeddingOp, LinearOp, MatmulOp>(
          [&](auto) { return isFirstAlone; })
      .Case([&](AttentionOp op) { return isFirstAlone && !op.getCausal(); })
      .Case([&](ConcatOp op) {
        return resolveAxis(op.getAxis(), 3) == 2 &&
               llvm::all_of(op.getInputs(), follows);
      })
      .Case<LayerNormOp, LogSoftmaxOp, SoftmaxOp>([&](auto op) {
        return resolveAxis(op.getAxis(), 3) == 2 && isFirstAlone &&
               llvm::all_of(op->getOperands().drop_front(),
                            [](Value parameter) {
                              return getShape(parameter).size() < 2;
                            });
      })
      .Default([](Operation *) { return false; });
}

/// Those of `layers` that are a `Source`, or depend on one.
template <class Source>
static DenseSet<Operation *> findFollowers(ArrayRef<Operation *> layers) {
  DenseSet<Operation *> found;
  for (Operation *layer : layers)
    if (isa<Source>(layer) ||
        llvm::any_of(layer->getOperands(), [&](Value operand) {
          return found.contains(operand.getDefiningOp());
        }))
      found.insert(layer);
  return found;
}

std::optional<DecoderPlan> DecoderPlan::make(ArrayRef<Operation *> layers,
                                             Value prediction) {
  const auto *targets = llvm::find_if(layers, llvm::IsaPred<TargetsOp>);
  if (targets == layers.end())
    return std::nullopt;
  const Value tokens = (*targets)->getResult(0);
  const std::optional<int64_t> classes = countTokens(tokens);
  if (!classes || getShape(prediction).drop_front() !=
                      ArrayRef<int64_t>{getShape(tokens)[1], *classes})
    return std::nullopt;

  DecoderPlan plan;
  plan.prediction = prediction;
  plan.isPadded = getTargetPadding(tokens) == TargetPadding::All;
  plan.length = getShape(tokens)[1];
  plan.followsTargets = findFollowers<TargetsOp>(layers);
  const DenseSet<Operation *> followsInput = findFollowers<InputOp>(layers);
  for (Operation *layer : layers) {
    const bool follows = plan.followsTargets.contains(layer);
    if (!follows)
      plan.encoder.push_back(layer);
    if (follows || !followsInput.contains(layer))
      plan.decoder.push_back(layer);
    if (!follows)
      continue;
    plan.isIncremental &= goesStepByStep(layer, plan);
    for (const Value operand : layer->getOperands())
      if (followsInput.contains(operand.getDefiningOp()) &&
          !plan.followsTargets.contains(operand.getDefiningOp()))
        plan.passed.insert(operand);
  }
  return plan;
}
