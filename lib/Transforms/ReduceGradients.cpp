//===- ReduceGradients.cpp - Sum gradients over the ranks -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_REDUCEGRADIENTSPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static void sumOverRanks(GradientOp gradient) {
  auto parameter = gradient.getStorage().getDefiningOp<ParameterOp>();
  const Value own = gradient.getValue();
  // The gradient of a split weight has seen every rank's samples.
  if (parameter.getWholeRows() || own.getDefiningOp<AllReduceOp>())
    return;
  TensorBuilder b(gradient.getLoc(), gradient);
  if (own.getDefiningOp()->getBlock() == gradient->getBlock())
    b.setInsertionPointAfterValue(own);
  gradient.getValueMutable().assign(TensorBuilder::named(
      AllReduceOp::create(b, own.getType(), own, /*deferred=*/true),
      getLayerName(parameter) + ".grad.total"));
}

namespace {
struct ReduceGradients : stan::impl::ReduceGradientsPassBase<ReduceGradients> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!model.getSharding())
      return;
    if (!requireGradients(model))
      return signalPassFailure();
    model.walk(sumOverRanks);
  }
};
} // namespace
