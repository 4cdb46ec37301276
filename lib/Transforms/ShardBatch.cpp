//===- ShardBatch.cpp - Give each rank a share of the batch ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fingerprint.h"
#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_SHARDBATCHPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

namespace {
struct ShardBatch : stan::impl::ShardBatchPassBase<ShardBatch> {
  using Base::Base;

  LogicalResult run(ModelOp model) {
    if (!model.getOps<StepOp>().empty() || model.getSharding())
      return emitError(model.getLoc(), "a batch can be sharded only once, and "
                                       "before --stan-expand-layers");
    if (!requirePass(model, isShaped(model), "stan-infer-shapes") ||
        !requireChoice(model, "scheme", scheme, {"data", "model", "hybrid"}))
      return failure();
    OutputOp output = *model.getOps<OutputOp>().begin();
    const int64_t batchSize = getShape(output.getLoss()).front();
    const auto sharding = ShardingAttr::getChecked(
        [&] { return emitError(model.getLoc()); }, &getContext(),
        symbolizeScheme(scheme).value_or(Scheme::Data), ranks.getValue(),
        batchSize);
    if (!sharding)
      return failure();

    // A run may be resumed on any number of ranks.
    eraseDeadOps(*model.getBody());
    setFingerprint(model);
    model.setShardingAttr(sharding);
    const int64_t slots =
        llvm::divideCeilSigned(batchSize, sharding.getRanks());
    for (ShapeRule layer : model.getOps<ShapeRule>()) {
      const RankedTensorType type = layer.inferType(slots);
      if (!type)
        return failure();
      layer->getResult(0).setType(type);
    }
    return success();
  }

  void runOnOperation() override {
    if (ranks != 0 && failed(run(getOperation())))
      signalPassFailure();
  }
};
} // namespace
