//===- ExpandLayers.cpp - Turns a model's layers into steps ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DecoderPlan.h"
#include "Fingerprint.h"
#include "LayerExpander.h"
#include "LayerSelection.h"
#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_EXPANDLAYERSPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// Ops inherit their locations through every later pass, so a name there tells
/// which layer a stage or a buffer serves. A parameter serves its first user.
static void nameLocations(ArrayRef<Operation *> layers) {
  for (Operation *layer : llvm::reverse(layers)) {
    if (isa<ParameterOp>(layer))
      continue;
    StringRef text = getLayerName(layer);
    if (text.empty())
      text = layer->getName().stripDialect();
    const auto name = StringAttr::get(layer->getContext(), text);
    auto rename = [&](Operation *op) {
      auto earlier = dyn_cast<NameLoc>(op->getLoc());
      if (!earlier || earlier.getName() != name)
        op->setLoc(NameLoc::get(name, op->getLoc()));
    };
    rename(layer);
    for (const Value operand : layer->getOperands())
      if (auto parameter = operand.getDefiningOp<ParameterOp>())
        rename(parameter);
  }
}

/// Those of `layers` that it takes to compute `roots`, if the results of
/// `given` are known.
static LayerList findNeeded(ArrayRef<Operation *> layers, LayerList roots,
                            ArrayRef<Operation *> given) {
  DenseSet<Operation *> needed;
  while (!roots.empty()) {
    Operation *op = roots.pop_back_val();
    if (needed.insert(op).second && !llvm::is_contained(given, op))
      for (const Value operand : op->getOperands())
        roots.push_back(operand.getDefiningOp());
  }
  return llvm::filter_to_vector<6>(
      layers, [&](Operation *layer) { return needed.contains(layer); });
}

static void buildSteps(ModelOp model, ArrayRef<Operation *> layers,
                       const LayerList &stored,
                       ArrayRef<Operation *> afterCut) {
  for (Operation *layer : stored)
    layer->removeAttr(StoredAttrName);

  OutputOp output = *model.getOps<OutputOp>().begin();
  auto builder = OpBuilder::atBlockEnd(model.getBody());
  auto addStep = [&](StringRef title) {
    auto step = StepOp::create(builder, model.getLoc(), title);
    step.getRegion().emplaceBlock();
    return step;
  };
  const StepOp train = addStep("train");
  const StepOp evaluate = addStep("evaluate");

  LayerExpander expander(model);
  if (!stored.empty())
    expander.expandFill(findNeeded(layers, stored, {}), stored,
                        addStep("fill"));
  model.setProbesAttr(expander.planProbes(
      llvm::filter_to_vector<6>(afterCut, [&](Operation *layer) {
        return !llvm::is_contained(stored, layer);
      })));
  expander.expand(afterCut, output, train, /*isTraining=*/true);
  expander.expand(afterCut, output, evaluate, /*isTraining=*/false);
  const Value prediction = output.getPrediction();
  if (const auto plan = DecoderPlan::make(
          findNeeded(layers, {prediction.getDefiningOp()}, {}), prediction))
    expander.expandDecoding(*plan, addStep);
}

namespace {
struct ExpandLayers : stan::impl::ExpandLayersPassBase<ExpandLayers> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!model.getOps<StepOp>().empty())
      return;
    OutputOp output = *model.getOps<OutputOp>().begin();
    eraseDeadOps(*model.getBody());
    if (model.getOps<InputOp>().empty()) {
      emitLayerError(output) << "does not depend on the input";
      return signalPassFailure();
    }
    if (!requirePass(model, isShaped(model), "stan-infer-shapes"))
      return signalPassFailure();

    const auto layers =
        llvm::to_vector_of<Operation *>(model.getOps<ShapeRule>());
    if (!model.getSharding())
      setFingerprint(model);
    nameLocations(layers);
    const LayerList stored = llvm::filter_to_vector<6>(
        layers, [](Operation *op) { return op->hasAttr(StoredAttrName); });
    const LayerList afterCut = findNeeded(layers, {output}, stored);
    for (Operation *layer : afterCut) {
      if (stored.empty() || !isa<InputOp>(layer) ||
          layer->hasAttr(StoredAttrName))
        continue;
      emitLayerError(layer) << "reaches the output past every stored layer";
      return signalPassFailure();
    }

    buildSteps(model, layers, stored, afterCut);
    for (StepOp step : model.getOps<StepOp>())
      eraseDeadOps(*step.getBody());
    output.erase();
    eraseDeadOps(*model.getBody());
  }
};
} // namespace
