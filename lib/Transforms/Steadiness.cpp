//===- Steadiness.cpp - Which values of a model can change ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Steadiness.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;

static bool trainsOwnParameters(Operation *layer) {
  return llvm::any_of(getOwnParameters(layer), [&](StringRef role) {
    auto settings = layer->getAttrOfType<DictionaryAttr>(role);
    auto frozen = settings ? settings.getAs<BoolAttr>("frozen") : nullptr;
    return !role.starts_with("running_") && !(frozen && frozen.getValue());
  });
}

static bool isTracked(OpOperand &use) {
  auto norm = dyn_cast<BatchNormOp>(use.getOwner());
  return norm && !norm.getUseRunning() && use.getOperandNumber() <= 2;
}

/// Empty if the layer varies only as its operands do.
static StringRef findOwnVariation(Operation *layer, bool isDetached) {
  if (!isDetached && trainsOwnParameters(layer))
    return "is trained";
  if (layer->hasAttr("guard"))
    return "has a guard";
  return TypeSwitch<Operation *, StringRef>(layer)
      .Case([](InputOp input) {
        if (input.getTokens())
          return "holds tokens, whose results are not stored";
        if (input.isShifted())
          return "is cropped at random, in too many ways to store them all";
        return input.getCutout()
                   ? "has a random cutout, in too many places to store them all"
                   : "";
      })
      .Case([&](ParameterOp parameter) {
        if (llvm::any_of(parameter->getUses(), isTracked))
          return "follows the statistics of the batches";
        return parameter.getFrozen() || isDetached ? "" : "is trained";
      })
      .Case([](BatchNormOp norm) {
        return norm.getUseRunning() ? "" : "uses the statistics of the batch";
      })
      .Case([](DropoutOp) { return "draws a new mask in each epoch"; })
      .Case<LabelsOp, TargetsOp>([](auto) { return "holds the targets"; })
      .Case<CrossEntropyOp, SequenceCrossEntropyOp, SigmoidCrossEntropyOp,
            SquaredErrorOp>([](auto) { return "is a loss"; })
      .Default([](Operation *) { return ""; });
}

Steadiness::Steadiness(ModelOp model) {
  for (Operation &op : llvm::reverse(*model.getBody()))
    if (isa<DetachOp>(op) ||
        (!op.use_empty() && llvm::all_of(op.getUsers(), [&](Operation *user) {
          return detached.contains(user);
        })))
      detached.insert(&op);

  for (Operation *layer : model.getOps<ShapeRule>()) {
    bool seesSample = isa<InputOp>(layer);
    std::optional<Cause> cause;
    for (const Value operand : llvm::reverse(layer->getOperands())) {
      seesSample |= isSteady(operand.getDefiningOp());
      if (varies(operand.getDefiningOp()))
        cause = causes.at(operand.getDefiningOp());
    }
    if (const StringRef own = findOwnVariation(layer, detached.contains(layer));
        !cause && !own.empty())
      cause = {layer, own};

    if (cause)
      causes[layer] = *cause;
    else if (seesSample)
      steady.insert(layer);
  }
}

bool Steadiness::inheritsVariation(Operation *layer) const {
  return varies(layer) &&
         findOwnVariation(layer, detached.contains(layer)).empty() &&
         llvm::none_of(layer->getOperands().drop_front(), [&](Value operand) {
           return varies(operand.getDefiningOp());
         });
}

std::string Steadiness::explain(Operation *layer) const {
  const auto &[origin, predicate] = causes.at(layer);
  const StringRef name = getLayerName(origin);
  return ("'" + (name.empty() ? origin->getName().getStringRef() : name) +
          "' " + predicate)
      .str();
}
