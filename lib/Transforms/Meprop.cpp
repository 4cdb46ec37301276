//===- Meprop.cpp - Thin the gradients of layers --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerSelection.h"
#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_MEPROPPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static LayerList findHiddenDenseLayers(ModelOp model) {
  const LayerList weighted = findWeightedLayers(model);
  const DenseSet<Operation *> hidden = findUpstream(weighted);
  return llvm::filter_to_vector<6>(weighted, [&](Operation *layer) {
    return isa<DenseOp>(layer) && hidden.contains(layer);
  });
}

namespace {

struct Meprop : stan::impl::MepropPassBase<Meprop> {
  using Base::Base;

  LogicalResult run(ModelOp model) {
    if (count < 0 || count > MaxSize)
      return emitError(model.getLoc(), "meProp's K must be from 1 to 2^24");
    if (count > 0)
      setRecipeEntry(model, "meprop", Builder(model).getI64IntegerAttr(count));
    if (!getRecipeEntry(model, "meprop"))
      return layers.empty()
                 ? success()
                 : emitError(model.getLoc(), "--meprop-layers needs --meprop");

    const FailureOr<LayerList> thinned = layers.empty()
                                             ? findHiddenDenseLayers(model)
                                             : findNamedLayers(model, layers);
    if (failed(thinned))
      return failure();
    if (thinned->empty())
      return emitError(model.getLoc(),
                       "there is no hidden dense layer for meProp; name a "
                       "layer with --meprop-layers");
    for (Operation *layer : *thinned)
      layer->setAttr("thinned", UnitAttr::get(&getContext()));
    return success();
  }

  void runOnOperation() override {
    if (getOperation().getOps<StepOp>().empty() && failed(run(getOperation())))
      signalPassFailure();
  }
};

} // namespace
