//===- Steps.cpp - Steps, stages and storage ------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

static Tensor readStorage(Operation *op, Evaluation &state) {
  const StringRef name = getLayerName(op);
  const Shape shape = getShape(op->getResult(0));
  return TypeSwitch<Operation *, Tensor>(op)
      .Case([&](ParameterOp weights) { return state.readParameter(weights); })
      .Case([&](VariableOp) { return state.readVariable(name, shape); })
      .Case([&](FeedOp feed) {
        const std::optional<double> own = feed.getValue();
        return own ? state.readSetting(name, *own)
                   : state.readFeed(name, shape);
      })
      .Case([&](TableOp table) {
        return table.getRole() == "entries"
                   ? state.readEntries(name, shape.drop_front())
                   : state.readTable(name, shape.drop_front());
      })
      .Default([&](Operation *) { return evaluatePrimitive(op, state); });
}

/// Writes `value` under the name, and in the stored shape, of `storage`.
static void write(NamedTensors &tensors, Value storage, const Tensor &value) {
  auto parameter = storage.getDefiningOp<ParameterOp>();
  tensors[getLayerName(storage.getDefiningOp()).str()] =
      parameter ? value.reshape(getStoredShape(parameter)) : value;
}

static void execute(Operation *op, Evaluation &state) {
  Store &next = state.getNextStore();
  TypeSwitch<Operation *>(op)
      .Case([&](StageOp stage) {
        state.forEachOp(*stage.getBody(),
                        [&](Operation *inner) { execute(inner, state); });
      })
      .Case([&](YieldOp yield) {
        for (auto [result, value] :
             llvm::zip(yield->getParentOp()->getResults(), yield.getValues()))
          state.define(result, state[value]);
      })
      .Case([&](AssignOp assign) {
        const Value storage = assign.getStorage();
        write(storage.getDefiningOp<ParameterOp>() ? next.parameters
                                                   : next.variables,
              storage, state[assign.getValue()]);
      })
      .Case([&](GradientOp gradient) {
        write(next.gradients, gradient.getStorage(),
              state[gradient.getValue()]);
      })
      .Case([&](ScatterOp scatter) {
        state.scatter(getLayerName(scatter.getStorage().getDefiningOp()),
                      state[scatter.getValue()], state[scatter.getIds()],
                      state[scatter.getCondition()]);
      })
      .Case([&](MinimizeOp minimize) {
        const ArrayRef<double> loss = state[minimize.getLoss()].getValues();
        next.objective = std::inner_product(
            loss.begin(), loss.end(),
            state[minimize.getWeights()].getValues().begin(), 0.0);
      })
      .Case([&](ReuseOp reuse) {
        state.define(reuse.getResult(), evaluateArithmetic(reuse, state));
        state.define(reuse.getReused(), state[reuse.getCondition()]);
      })
      .Case<RecurOp, RecurGradOp>([&](auto recurrence) {
        for (auto [result, value] : llvm::zip_equal(
                 op->getResults(), evaluateRecur(recurrence, state)))
          state.define(result, std::move(value));
      })
      .Case([&](WindowMaxOp pool) {
        auto [maxima, taps] = evaluateWindowMax(pool, state[pool.getInput()]);
        state.define(pool.getResult(), std::move(maxima));
        state.define(pool.getTaps(), std::move(taps));
      })
      .Default([&](Operation *) {
        if (op->getNumResults() != 1)
          state.fail() << "has no case in the interpreter";
        else if (op->hasTrait<Storage>())
          state.define(op->getResult(0), readStorage(op, state));
        else
          state.define(op->getResult(0), evaluatePrimitive(op, state));
      });
}

FailureOr<Values> mlir::stan::interpreter::runStep(ModelOp model, Mode mode,
                                                   Store &store,
                                                   Observer observer) {
  // Only a trainer has the first.
  const StringRef title = StepTitles[1 + static_cast<size_t>(mode)];
  auto steps = model.getOps<StepOp>();
  auto found = llvm::find_if(
      steps, [&](StepOp step) { return step.getTitle() == title; });
  if (found == steps.end())
    return emitError(model.getLoc(), "the model has no step '" + title +
                                         "'; run --stan-expand-layers first");
  StepOp step = *found;
  auto isInStep = [&](Operation *user) { return step->isAncestor(user); };

  Evaluation state(store, observer);
  state.forEachOp(*model.getBody(), [&](Operation *op) {
    if (op == step)
      state.forEachOp(*step.getBody(),
                      [&](Operation *inner) { execute(inner, state); });
    else if (llvm::any_of(op->getUsers(), isInStep))
      execute(op, state);
  });
  return state.finish();
}
