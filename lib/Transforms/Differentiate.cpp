//===- Differentiate.cpp - Reverse-mode automatic differentiation ---------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_DIFFERENTIATEPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// The values of `step` that change when a trained parameter does.
static DenseSet<Value> findVarying(ModelOp model, StepOp step) {
  DenseSet<Value> varying;
  for (ParameterOp parameter : model.getOps<ParameterOp>())
    if (!parameter.getFrozen())
      varying.insert(parameter.getResult());
  for (Operation &op : *step.getBody())
    if (!isa<DetachOp, PredicatedOp>(op) &&
        llvm::any_of(op.getOperands(),
                     [&](Value operand) { return varying.contains(operand); }))
      for (const Value result : op.getResults())
        if (cast<ShapedType>(result.getType()).getElementType().isF32())
          varying.insert(result);
  return varying;
}

/// Stages and buffers take these names.
static void nameGradient(Value gradient, Operation *op, Value operand) {
  auto unwrap = [](Value &value) {
    if (auto reshape = value.getDefiningOp<ReshapeOp>())
      value = reshape.getInput();
  };
  unwrap(gradient);
  unwrap(operand);
  if (auto parameter = operand.getDefiningOp<ParameterOp>())
    TensorBuilder::named(gradient, getLayerName(parameter) + ".grad");
  else if (!getLayerName(op).empty())
    TensorBuilder::named(gradient, getLayerName(op) + ".input_grad");
}

/// Empty if there is no rule.
static SmallVector<Value> applyRule(TensorBuilder &b, Operation *op,
                                    ArrayRef<Value> gradients) {
  if (auto rule = dyn_cast<JointGradientRule>(op))
    return rule.differentiateAll(b, gradients);
  if (auto rule = dyn_cast<GradientRule>(op); rule && gradients.front())
    return rule.differentiate(b, gradients.front());
  return {};
}

static LogicalResult differentiate(ModelOp model, MinimizeOp minimize) {
  auto step = cast<StepOp>(minimize->getParentOp());
  const DenseSet<Value> varying = findVarying(model, step);
  if (!varying.contains(minimize.getLoss()))
    return emitError(minimize.getLoc(),
                     "the loss depends on no parameter that is not frozen or "
                     "detached, so there is nothing to train");

  DenseMap<Value, Value> gradients;
  gradients[minimize.getLoss()] = minimize.getWeights();
  TensorBuilder b(minimize.getLoc(), minimize);
  for (Operation *op = minimize->getPrevNode(); op; op = op->getPrevNode()) {
    const auto given = llvm::map_to_vector(op->getResults(), [&](Value result) {
      return gradients.lookup(result);
    });
    if (llvm::count(given, Value()) == std::ssize(given))
      continue;
    b.setLoc(op->getLoc());
    const SmallVector<Value> terms = applyRule(b, op, given);
    if (terms.empty())
      return emitLayerError(op) << "has no gradient rule";
    for (auto [operand, term] : llvm::zip(op->getOperands(), terms)) {
      if (!term || !varying.contains(operand))
        continue;
      const Value summed = b.sumTo(term, getShape(operand));
      if (summed != given.front())
        nameGradient(summed, op, operand);
      Value &total = gradients[operand];
      total = total ? b.add(total, summed) : summed;
    }
  }

  for (ParameterOp parameter : model.getOps<ParameterOp>())
    if (const Value gradient = gradients.lookup(parameter.getResult()))
      GradientOp::create(b, parameter.getLoc(), parameter, gradient);
  minimize.erase();
  eraseDeadOps(*step.getBody());
  return success();
}

namespace {
struct Differentiate : stan::impl::DifferentiatePassBase<Differentiate> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!requireSteps(model))
      return signalPassFailure();
    for (StepOp step : model.getOps<StepOp>())
      for (const MinimizeOp minimize :
           llvm::to_vector(step.getOps<MinimizeOp>()))
        if (failed(differentiate(model, minimize)))
          return signalPassFailure();
  }
};
} // namespace
