//===- Parameters.cpp - The parameters that layers use --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"

using namespace mlir;
using namespace mlir::stan;

NamedAttribute LayerExpander::initially(StringRef kind, double scale) {
  return b.getNamedAttr(kind, b.getF64FloatAttr(scale));
}

Value LayerExpander::declareParameter(Operation *before, const Twine &name,
                                      NamedAttrList attributes, Shape stored,
                                      Shape shape) {
  Value &parameter = parameters[name.str()];
  if (parameter)
    return parameter;
  attributes.set("shape", b.getI64ArrayAttr(shape));
  if (shape != stored)
    attributes.set("stored_shape", b.getI64ArrayAttr(stored));
  OpBuilder builder(before);
  parameter = ParameterOp::create(builder, before->getLoc(),
                                  TypeRange(b.floats(shape)), {}, attributes);
  return TensorBuilder::named(parameter, name);
}

/// A parameter with no other use is declared anew, so that no step reshapes it.
/// The old declaration goes with the layers.
Value LayerExpander::regroup(Value given, Shape shape) {
  auto declared = given.getDefiningOp<ParameterOp>();
  const auto layerUses =
      llvm::make_filter_range(given.getUses(), [](OpOperand &use) {
        return isa<ModelOp>(use.getOwner()->getParentOp());
      });
  if (!declared || getShape(given) == shape ||
      !llvm::hasSingleElement(layerUses))
    return b.reshape(values.lookup(given), shape);
  return declareParameter(
      declared, getLayerName(declared), declared->getAttrs(),
      declared.getStoredShape().value_or(declared.getShape()), shape);
}

Value LayerExpander::getParameter(Operation *layer,
                                  const ParameterRequest &request) {
  if (request.index < layer->getNumOperands())
    return regroup(layer->getOperand(request.index), request.shape);
  if (!llvm::is_contained(getOwnParameters(layer), request.role))
    return nullptr;

  NamedAttrList attributes(layer->getAttrOfType<DictionaryAttr>(request.role));
  if (!attributes.get("constant") && !attributes.get("uniform") &&
      !attributes.get("normal"))
    attributes.push_back(request.initializer);
  if (request.role.starts_with("running_"))
    attributes.set("frozen", b.getBoolAttr(true));
  return declareParameter(layer, getLayerName(layer) + "." + request.role,
                          attributes, request.stored, request.shape);
}
