//===- Memoize.cpp - Chooses the layers that reuse results ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerSelection.h"
#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_MEMOIZEPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static bool hasMemo(Operation *layer, bool value) {
  auto memo = layer->getAttrOfType<BoolAttr>("memo");
  return memo && memo.getValue() == value;
}

static LayerList selectByDefault(const LayerList &candidates) {
  LayerList marked = llvm::filter_to_vector<6>(
      candidates, [](Operation *layer) { return hasMemo(layer, true); });
  if (!marked.empty())
    return marked;
  const bool hasConv = llvm::any_of(candidates, llvm::IsaPred<ConvOp>);
  const DenseSet<Operation *> hidden = findUpstream(candidates);
  return llvm::filter_to_vector<6>(candidates, [&](Operation *layer) {
    return !hasMemo(layer, false) &&
           (hasConv ? isa<ConvOp>(layer) : hidden.contains(layer));
  });
}

namespace {
struct Memoize : stan::impl::MemoizePassBase<Memoize> {
  using Base::Base;

  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!requireChoice(model, "guard", guard,
                       {"last", "lite", "counter", "corr", "random"}))
      return signalPassFailure();
    const FailureOr<LayerList> guarded =
        layers.empty() ? selectByDefault(findWeightedLayers(model))
                       : findNamedLayers(model, layers);
    if (failed(guarded))
      return signalPassFailure();
    if (guarded->empty()) {
      emitError(model.getLoc(),
                "there is no convolution or hidden dense layer to memoize; "
                "name a layer with --memo-layers");
      return signalPassFailure();
    }

    for (Operation *layer : *guarded)
      layer->setAttr("guard",
                     GuardAttr::get(&getContext(), *symbolizeGuard(guard)));
    // An entry is only right for the input that it was measured on.
    for (Operation *op : findUpstream(*guarded)) {
      if (auto dropout = dyn_cast<DropoutOp>(op))
        dropout.setSteady(true);
      if (auto input = dyn_cast<InputOp>(op))
        input.setSteady(input.isAugmented());
    }
  }
};
} // namespace
