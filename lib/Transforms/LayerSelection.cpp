//===- LayerSelection.cpp - Choosing layers -------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerSelection.h"

#include "PassDetail.h"

#include <map>

using namespace mlir;
using namespace mlir::stan;

LayerList stan::findWeightedLayers(ModelOp model) {
  return llvm::filter_to_vector<6>(llvm::make_pointer_range(*model.getBody()),
                                   llvm::IsaPred<ConvOp, DenseOp>);
}

FailureOr<LayerList> stan::findNamedLayers(ModelOp model,
                                           ArrayRef<std::string> names) {
  LayerList layers = findWeightedLayers(model);
  const auto known = llvm::map_to_vector(layers, getLayerName);
  for (const std::string &name : names)
    if (!requireChoice(model, "convolution or dense layer", name, known))
      return failure();
  llvm::erase_if(layers, [&](Operation *layer) {
    return !llvm::is_contained(names, getLayerName(layer));
  });
  return layers;
}

ParameterOp stan::findParameter(Value value) {
  Operation *source = value.getDefiningOp();
  while (isa<ReshapeOp, TransposeOp>(source))
    source = source->getOperand(0).getDefiningOp();
  return dyn_cast<ParameterOp>(source);
}

/// An imported recurrent layer's weights reach it with their gates cut apart
/// and put in another order.
static SmallVector<ParameterOp> findGateWeights(Operation *layer) {
  llvm::SmallSetVector<Value, 8> pieces;
  if (isa<GruOp, LstmOp>(layer))
    pieces.insert_range(layer->getOperands().drop_front());
  SmallVector<ParameterOp> weights;
  for (size_t next = 0; next < pieces.size(); ++next) {
    Operation *source = pieces[next].getDefiningOp();
    if (auto parameter = dyn_cast<ParameterOp>(source))
      weights.push_back(parameter);
    else if (isa<ConcatOp, ReshapeOp, SliceOp, TransposeOp>(source))
      pieces.insert_range(source->getOperands());
  }
  return weights;
}

DenseSet<Operation *> stan::findUpstream(LayerList layers) {
  DenseSet<Operation *> upstream;
  while (!layers.empty())
    for (const Value operand : layers.pop_back_val()->getOperands())
      if (upstream.insert(operand.getDefiningOp()).second)
        layers.push_back(operand.getDefiningOp());
  return upstream;
}

FailureOr<DenseSet<Operation *>> stan::findUpTo(ModelOp model, StringRef name) {
  std::map<std::string, LayerList, std::less<>> meanings;
  for (Operation *layer : model.getOps<ShapeRule>()) {
    auto add = [&](const std::string &whole) {
      for (const size_t end : llvm::seq<size_t>(1, whole.size() + 1))
        if (end == whole.size() || whole[end] == '.')
          meanings[whole.substr(0, end)].push_back(layer);
    };
    const std::string own = getLayerName(layer).str();
    add(own);
    for (const StringRef role : getOwnParameters(layer))
      add(own + "." + role.str());
    for (const Value operand : layer->getOperands())
      if (const ParameterOp parameter = findParameter(operand))
        add(getLayerName(parameter).str());
    for (const ParameterOp parameter : findGateWeights(layer))
      add(getLayerName(parameter).str());
  }
  if (!requireChoice(
          model, "parameter or layer", name,
          llvm::to_vector_of<StringRef>(llvm::make_first_range(meanings))))
    return failure();

  const LayerList &ends = meanings.find(name)->second;
  DenseSet<Operation *> upTo = findUpstream(ends);
  upTo.insert_range(ends);
  return upTo;
}
