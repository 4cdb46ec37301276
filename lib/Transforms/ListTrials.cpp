//===- ListTrials.cpp - A program that times the likely plans -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CostModel.h"
#include "PartialSums.h"
#include "PassDetail.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::stan {
#define GEN_PASS_DEF_LISTTRIALSPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// Each of our own plans takes seconds to compile, and the cost model is seldom
/// wrong by more than this.
static constexpr double MostError = 2;
static constexpr int MostOfOneMethod = 4;

static Plans listLikelyPlans(ProductOp product, TargetAttr target,
                             int64_t batchSize) {
  const Plans ranked = ProductCosts(target, product, batchSize).rank(1);
  DenseMap<Method, int> counts;
  Plans likely;
  for (const Plan &plan : ranked) {
    if (++counts[plan.method] <= MostOfOneMethod &&
        (plan.isLibrary() ||
         plan.cycles <= MostError * (ranked.front().cycles + LaunchCycles)))
      likely.push_back(plan);
  }
  return likely;
}

/// The operands are parameters, so that they are converted ahead of the step.
static void addTrials(TensorBuilder &b, ProductOp product, const Plans &plans) {
  Operation *step = b.getInsertionBlock()->getParentOp();
  const std::string prefix = nameTrial(product, plans.front());
  auto declare = [&](Value like, StringRef side) {
    OpBuilder before(step);
    return TensorBuilder::named(
        ParameterOp::create(
            before, step->getLoc(), TypeRange(like.getType()), {},
            b.getNamedAttr("shape", b.getI64ArrayAttr(getShape(like)))),
        prefix + side);
  };
  const Value lhs = declare(product.getLhs(), ".lhs");
  const Value rhs = declare(product.getRhs(), ".rhs");
  const Value result = declare(product.getResult(), ".result");
  for (const Plan &plan : plans) {
    const std::string name = nameTrial(product, plan);
    b.setLoc(NameLoc::get(b.getStringAttr(name)));
    auto trial = ProductOp::create(
        b, product.getType(), lhs, rhs, product.getRole(),
        product.getWindowAttr(),
        AlgorithmAttr::get(b.getContext(), plan.method, plan.tiles),
        StringAttr());
    setLayerName(trial, name);
    AssignOp::create(b, result, trial);
    if (plan.parts > 1)
      splitIntoParts(trial, plan.parts);
  }
}

namespace {

struct ListTrials : stan::impl::ListTrialsPassBase<ListTrials> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!requireSteps(model) || !requireTarget(model))
      return signalPassFailure();
    llvm::StringSet<> known;
    if (auto timings = model->getParentOp()->getAttrOfType<DictionaryAttr>(
            TimingsAttrName))
      for (const NamedAttribute timing : timings)
        known.insert(timing.getName());

    SmallVector<Operation *> old;
    for (StepOp step : model.getOps<StepOp>())
      llvm::append_range(old, llvm::make_pointer_range(*step.getBody()));

    const int64_t batchSize = getBatchSize(model);
    // All trials go to the step that is timed, which is the first.
    StepOp train = *model.getOps<StepOp>().begin();
    TensorBuilder b(train.getLoc(), train.getBody(), train.getBody()->end());
    for (Operation *op : old) {
      auto product = dyn_cast<ProductOp>(op);
      if (!product || cast<StepOp>(op->getParentOp()).getTitle() == "evaluate")
        continue;
      Plans plans = listLikelyPlans(product, model.getTargetAttr(), batchSize);
      llvm::erase_if(plans, [&](const Plan &plan) {
        return !known.insert(nameTrial(product, plan)).second;
      });
      if (!plans.empty())
        addTrials(b, product, plans);
    }
    for (Operation *op : llvm::reverse(old))
      op->erase();
  }
};

} // namespace
