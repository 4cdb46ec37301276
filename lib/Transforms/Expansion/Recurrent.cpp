//===- Recurrent.cpp - LSTM and GRU layers --------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"
#include "../PassDetail.h"
#include "stan/Dialect/Stan/Sequences.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

/// Gives each gate's run along `axis` as many zeros as make it `padded` long,
/// and moves gate g to `places[g]` among the cell's four.
static Value arrangeGates(TensorBuilder &b, Value value, int64_t axis,
                          ArrayRef<int64_t> places, int64_t padded) {
  const int64_t units = getShape(value)[axis] / std::ssize(places);
  if (units == padded && places.back() + 1 == std::ssize(places))
    return b.restride(value, axis, {0, RecurOp::NumGates * padded});
  Value whole;
  for (auto [gate, place] : llvm::enumerate(places)) {
    const Value own =
        b.restride(value, axis, {static_cast<int64_t>(gate) * units, units});
    const Value moved =
        b.restride(own, axis, {-place * padded, RecurOp::NumGates * padded});
    whole = whole ? b.add(whole, moved) : moved;
  }
  return whole;
}

SmallVector<Value> LayerExpander::getFirstState(Operation *op) {
  const RecurrentLayer layer = *RecurrentLayer::match(op);
  const int64_t padded = alignUp(layer.units, RecurOp::UnitMultiple);
  SmallVector<Value> state;
  for (const Value first : layer.state)
    state.push_back(b.restride(values.lookup(first), 1, {0, padded}));
  if (state.empty())
    state.push_back(TensorBuilder::named(
        b.broadcast(b.constant(0), {batchSize, padded}, {}),
        getLayerName(op) + ".first"));
  return {state.front(), state.back()};
}

/// Units that are added as padding have no weights, so their state stays 0.
Value LayerExpander::expandRecurrent(Operation *op, ArrayRef<Value> state) {
  const RecurrentLayer layer = *RecurrentLayer::match(op);
  const StringRef name = getLayerName(op);
  const int64_t units = layer.units;
  const int64_t padded = alignUp(units, RecurOp::UnitMultiple);
  const int64_t length = getShape(op->getResult(0))[1];

  SmallVector<Value> given;
  for (auto [index, role] : llvm::enumerate(RecurrentLayer::Roles)) {
    const SmallVector<int64_t> stored = layer.getParameterShape(index);
    SmallVector<int64_t> shape(stored);
    shape.resize(stored.size() == 2 ? 4 : 1, 1);
    const auto operand = static_cast<unsigned>(op->getNumOperands() -
                                               layer.parameters.size() + index);
    given.push_back(getParameter(
        op, {operand, role, stored, shape,
             initially("uniform", 1 / std::sqrt(static_cast<double>(units)))}));
  }

  using Places = SmallVector<int64_t>;
  const bool isLstm = layer.cell == Cell::Lstm;
  const Places ofInput = isLstm ? Places{0, 1, 2, 3} : Places{0, 1, 2};
  const Places ofState = isLstm ? ofInput : Places{0, 1, 3};
  const Value inputBias = arrangeGates(b, given[2], 0, ofInput, padded);
  const Value bias =
      b.add(inputBias, arrangeGates(b, given[3], 0, ofState, padded));
  const Value inputs = mapSteps(getSteps(layer.input), [&](Value steps) {
    const Value projected = arrangeGates(
        b, projectSteps(steps, given[0], nullptr, name + ".inputs"), 1, ofInput,
        padded);
    return TensorBuilder::named(
        b.add(projected, b.broadcast(bias, getShape(projected), {1})),
        name + ".inputs");
  });
  const Value weights = TensorBuilder::named(
      arrangeGates(b, b.restride(given[1], 1, {0, padded}), 0, ofState, padded),
      name + ".weights");

  const Value lengths =
      layer.lengths ? values.lookup(layer.lengths)
                    : TensorBuilder::named(
                          b.broadcast(b.constant(static_cast<double>(length)),
                                      batchSize, {}),
                          name + ".lengths");

  const Type vectors = state.front().getType();
  const Type steps = b.floats({batchSize, padded, 1, length});
  SmallVector<Type> saved;
  if (training)
    saved = {inputs.getType(), steps, steps};
  auto recur =
      RecurOp::create(b, vectors, vectors, steps, saved, weights, lengths,
                      state.front(), state.back(), inputs, layer.cell,
                      layer.isReversed, AlgorithmAttr(), StringAttr());
  setLayerName(recur, name);
  recurrences[op] = recur;
  return fromSteps(b, b.restride(recur.getOutputs(), 1, {0, units}), name);
}

Value LayerExpander::expandLastState(Operation *op) {
  RecurOp recur = recurrences.at(op->getOperand(0).getDefiningOp());
  return b.restride(isa<LastCellOp>(op) ? recur.getCarry() : recur.getHidden(),
                    1, {0, getShape(op->getResult(0))[1]});
}
