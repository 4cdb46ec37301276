//===- AverageWeights.cpp - Evaluate with a moving average of weights -----===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_AVERAGEWEIGHTSPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// It is a parameter itself, so that products get their copies of it.
static ParameterOp declareAverage(ParameterOp parameter) {
  auto average = cast<ParameterOp>(OpBuilder(parameter).clone(*parameter));
  average.setFrozen(true);
  average.setAverageOf(getLayerName(parameter));
  setLayerName(average, getLayerName(parameter) + ".average");
  return average;
}

namespace {

struct AverageWeights : stan::impl::AverageWeightsPassBase<AverageWeights> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!requireSteps(model))
      return signalPassFailure();
    const bool isDone =
        llvm::any_of(model.getOps<ParameterOp>(), [](ParameterOp parameter) {
          return parameter.getAverageOf().has_value();
        });
    if (isDone || !getRecipeEntry(model, "average_decay"))
      return;

    TensorBuilder b(model.getLoc(), &getContext());
    for (StepOp step : model.getOps<StepOp>()) {
      if (!requirePass(model,
                       step.getOps<MinimizeOp>().empty() &&
                           step.getOps<GradientOp>().empty(),
                       "stan-apply-optimizer"))
        return signalPassFailure();

      for (AssignOp update : llvm::to_vector(step.getOps<AssignOp>())) {
        auto parameter = update.getStorage().getDefiningOp<ParameterOp>();
        if (!parameter)
          continue;
        const Value average = declareAverage(parameter);
        parameter.getResult().replaceUsesWithIf(average, [](OpOperand &use) {
          return llvm::is_contained(
              {"evaluate", "encode", "decode"},
              use.getOwner()->getParentOfType<StepOp>().getTitle());
        });
        b.setInsertionPointAfter(update);
        b.setLoc(update.getLoc());
        const Value gap = b.sub(update.getValue(), average);
        AssignOp::create(b, average,
                         b.add(average, b.mul(b.feed("average_rate"), gap)));
      }
    }
  }
};

} // namespace
