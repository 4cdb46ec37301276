//===- ReplaceHead.cpp - Give a model a new last layer --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerSelection.h"
#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_REPLACEHEADPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// What the product that `prediction` ends with is given; null if there is
/// none.
static Value findFeatures(Value prediction) {
  Operation *op = prediction.getDefiningOp();
  if (isa<DenseOp>(op) ||
      (isa<MatmulOp>(op) && findParameter(op->getOperand(1))))
    return op->getOperand(0);
  if (isa<FlattenOp, LogSoftmaxOp, ReshapeOp, SoftmaxOp>(op) ||
      (isa<SigmoidOp, TransposeOp>(op) &&
       !op->getParentOfType<ModelOp>().hasFirstDefaults()))
    return findFeatures(op->getOperand(0));
  if (isa<AddOp>(op))
    for (const unsigned bias : {0, 1})
      if (findParameter(op->getOperand(bias)))
        return findFeatures(op->getOperand(1 - bias));
  return nullptr;
}

namespace {

struct ReplaceHead : stan::impl::ReplaceHeadPassBase<ReplaceHead> {
  using Base::Base;

  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!model.getOps<StepOp>().empty() || units < 1 || units > MaxSize) {
      emitError(model.getLoc(),
                "a new head needs a model of layers, and 1 to 2^24 units");
      return signalPassFailure();
    }

    OutputOp output = *model.getOps<OutputOp>().begin();
    const Value features = findFeatures(output.getPrediction());
    OpBuilder b(output);
    auto head = DenseOp::create(
        b, output.getLoc(), TypeRange(PendingType::get(&getContext())),
        ValueRange(features ? features : output.getPrediction()),
        b.getNamedAttr("units", b.getI64IntegerAttr(units)));
    setLayerName(head, "head");
    output->setOperands(head.getResult());
    eraseDeadOps(*model.getBody());
  }
};

} // namespace
