//===- Probes.cpp - Lets the host locate a NaN ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// After a divergence, runtime/NanSearch repeats the failing step with all
// layers after some index bypassed. It bypasses a layer with parameters by
// zeroing them, and one with singularities through `stan.probe`.
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"
#include "../LayerSelection.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

/// Whether finite operands of ordinary size can give `layer` a result or a
/// gradient that is not finite.
static bool hasSingularities(Operation *layer) {
  if (!isa<DivOp, PowOp>(layer))
    return isa<ExpOp, LogOp, SqrtOp>(layer);
  auto rhs = layer->getOperand(1).getDefiningOp<ConstantOp>();
  if (!rhs)
    return true;
  const double value = rhs.getValue();
  return isa<DivOp>(layer) ? value == 0
                           : value < 0 || value != std::floor(value);
}

ArrayAttr LayerExpander::planProbes(ArrayRef<Operation *> layers) {
  SmallVector<Attribute> probes;
  DenseSet<Operation *> listedParameters;
  for (Operation *layer : layers) {
    if (isa<ReshapeOp, TransposeOp>(layer))
      continue;
    const StringRef name = getLayerName(layer);
    SmallVector<Attribute> names;
    for (const StringRef role : getOwnParameters(layer))
      names.push_back(b.getStringAttr(name + "." + role));
    for (const Value operand : layer->getOperands())
      if (const ParameterOp parameter = findParameter(operand);
          parameter && listedParameters.insert(parameter).second)
        names.push_back(b.getStringAttr(getLayerName(parameter)));
    if (hasSingularities(layer))
      probeDistances[layer] = static_cast<uint32_t>(probes.size());
    else if (names.empty())
      continue;
    probes.push_back(b.getDictionaryAttr(
        {{"layer", b.getStringAttr(name)},
         {"op", b.getStringAttr(layer->getName().getStringRef())},
         {"parameters", b.getArrayAttr(names)}}));
  }
  for (uint32_t &index : llvm::make_second_range(probeDistances))
    index = static_cast<uint32_t>(probes.size()) - 1 - index;
  return b.getArrayAttr(probes);
}

void LayerExpander::insertProbes(Operation *layer, Operation *primitive) {
  const auto distance = probeDistances.find(layer);
  if (distance == probeDistances.end())
    return;
  const OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(primitive);
  const Value layerCount = b.variable("bypassed_layers", "probe", {});
  const Value gradientCount = b.variable("bypassed_gradients", "probe", {});
  for (OpOperand &use : primitive->getOpOperands())
    if (!use.get().getDefiningOp<ConstantOp>())
      use.set(ProbeOp::create(b, use.get().getType(), use.get(), layerCount,
                              gradientCount, distance->second));
}
