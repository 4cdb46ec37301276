//===- MemoizeSamples.cpp - Guard whole samples by their losses -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_MEMOIZESAMPLESPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static void recordLosses(MinimizeOp minimize) {
  TensorBuilder b(minimize.getLoc(), minimize);
  const int64_t batchSize = getShape(minimize.getLoss())[0];
  const Value table = b.table(
      "samples.loss", "entries", {1},
      b.getDictionaryAttr(b.getNamedAttr("guard", b.getStringAttr("samples"))));
  const Value rows = b.feed("entry_rows", b.integers({batchSize}));
  const Value isMeasuring = b.isPositive(b.feed("memo_measuring"));

  const Value loss = b.reshape(minimize.getLoss(), {batchSize, 1});
  const Value earlier =
      GatherOp::create(b, loss.getType(), table, rows, isMeasuring);
  const Value hasEarlier = b.isPositive(b.feed("memo_count"));
  const Value entry =
      b.select(hasEarlier, b.scale(b.add(earlier, loss), 0.5), loss);
  const Value isUsed = b.isPositive(minimize.getWeights());
  ScatterOp::create(b, table, TensorBuilder::named(entry, "loss.record"), rows,
                    b.apply<BothOp>(isMeasuring, isUsed));

  // Batch normalisation goes on counting all samples alike.
  minimize.getWeightsMutable().assign(
      b.feed("loss_weights", b.floats({batchSize})));
}

namespace {
struct MemoizeSamples : stan::impl::MemoizeSamplesPassBase<MemoizeSamples> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!requireSteps(model))
      return signalPassFailure();

    auto minimizes = (*model.getOps<StepOp>().begin()).getOps<MinimizeOp>();
    const bool hasEntries =
        llvm::any_of(model.getOps<TableOp>(), [](TableOp table) {
          return table.getRole() == "entries";
        });
    if (hasEntries || minimizes.empty()) {
      emitError(model.getLoc(), "samples can be guarded only before "
                                "--stan-differentiate, and if nothing else is "
                                "memoized");
      return signalPassFailure();
    }
    recordLosses(*minimizes.begin());
  }
};
} // namespace
