//===- MemoizeExact.cpp - Choose what to compute once a sample ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "TableCut.h"

namespace mlir::stan {
#define GEN_PASS_DEF_MEMOIZEEXACTPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

namespace {

struct MemoizeExact : stan::impl::MemoizeExactPassBase<MemoizeExact> {
  using Base::Base;

  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!model.getOps<StepOp>().empty())
      return;
    if (!requirePass(model, isShaped(model), "stan-infer-shapes"))
      return signalPassFailure();

    CutFinder finder(model);
    const TableCut cut = finder.findCheapestCut();
    const Location nowhere = UnknownLoc::get(&getContext());
    if (cut.savedWork == 0 && !isOptional) {
      emitError(nowhere) << "--memoize exact has nothing to store, as "
                         << finder.explainEnd()
                         << "; it needs frozen first layers (see --freeze), "
                            "and no augmentation but a flip";
      return signalPassFailure();
    }
    if (isOptional && (cut.savedWork == 0 || !finder.isWorthStoring(cut))) {
      emitRemark(nowhere) << "--memoize auto chose off: "
                          << (cut.savedWork == 0
                                  ? "there is nothing to store, as "
                                  : "a table would save too little, as ")
                          << finder.explainEnd();
      return;
    }

    if (isOptional)
      emitRemark(nowhere) << "--memoize auto chose exact: a table would save "
                             "at least a tenth of a step";
    finder.remarkOnFrozenLayers();
    for (Operation *layer : cut.stored)
      layer->setAttr(StoredAttrName, UnitAttr::get(&getContext()));
  }
};

} // namespace
