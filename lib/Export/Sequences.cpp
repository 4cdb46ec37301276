//===- Sequences.cpp - Layers on tokens and sequences ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Sequences.h"
#include "Layers.h"
#include "stan/Import/Onnx.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_export;

/// ONNX's numbers for them.
static constexpr int64_t Int32 = 6, Int64 = 7;

static Name transpose(GraphWriter &graph, const Name &value,
                      const Integers &order) {
  return graph.add("Transpose", value, {{"perm", order}});
}

static Name slice(GraphWriter &graph, const Name &value, int64_t axis,
                  int64_t start, int64_t stop) {
  return graph.add("Slice", {value, graph.addIntegers(start),
                             graph.addIntegers(stop), graph.addIntegers(axis)});
}

static Name unsqueeze(GraphWriter &graph, const Name &value,
                      const Integers &axes) {
  return graph.add("Unsqueeze", {value, graph.addIntegers(axes)});
}

static Name countFromOne(GraphWriter &graph, int64_t last) {
  return graph.addIntegers(
      llvm::to_vector(llvm::seq_inclusive<int64_t>(1, last)));
}

Name onnx_export::writeSequential(GraphWriter &graph, PreviousOp op) {
  const int64_t length = getShape(op.getResult())[1];
  const Name start = graph.add("Squeeze", graph.addIntegers(StartToken));
  return slice(graph,
               graph.add("Pad", {graph.getName(op.getTokens()),
                                 graph.addIntegers({0, 1, 0, 0}), start}),
               1, 0, length);
}

Name onnx_export::writeSequential(GraphWriter &graph, LengthsOp op) {
  const Name isToken = graph.add("Greater", {graph.getName(op.getTokens()),
                                             graph.addIntegers(int64_t{0})});
  const Name ends =
      graph.add("Mul", {graph.add("Cast", isToken, {{"to", Int64}}),
                        countFromOne(graph, getShape(op.getTokens())[1])});
  return graph.add("ReduceMax", {ends, graph.addIntegers(1)},
                   {{"keepdims", 0}});
}

Name onnx_export::writeSequential(GraphWriter &graph, EmbeddingOp op) {
  Name result = graph.add(
      "Gather", {getParameter(graph, op, 1, "weight",
                              {*countTokens(op.getTokens()), op.getUnits()}),
                 graph.getName(op.getTokens())});
  if (const std::optional<int64_t> row = op.getPaddingRow())
    graph.markLastNode(PaddingMark + Twine(*row));
  return result;
}

Name onnx_export::writeSequential(GraphWriter &graph, LinearOp op) {
  const Name weight = getParameter(graph, op, 1, "weight", op.getWeightShape());
  const Name bias = getParameter(graph, op, 2, "bias", op.getUnits());
  const Name dots = graph.add("MatMul", {graph.getName(op.getInput()),
                                         transpose(graph, weight, {1, 0})});
  return bias.empty() ? dots : graph.add("Add", {dots, bias});
}

/// The weights keep PyTorch's names and order of gates, as in its own files.
Name onnx_export::writeRecurrent(GraphWriter &graph, Operation *op) {
  const RecurrentLayer layer = *RecurrentLayer::match(op);
  const bool isLstm = layer.cell == Cell::Lstm;
  auto reorder = [&](size_t role) {
    const Name parameter = getParameter(
        graph, op, op->getNumOperands() - layer.parameters.size() + role,
        RecurrentLayer::Roles[role], layer.getParameterShape(role));
    SmallVector<Name> gates;
    for (const int64_t gate : isLstm ? Integers{0, 3, 1, 2} : Integers{1, 0, 2})
      gates.push_back(slice(graph, parameter, 0, gate * layer.units,
                            (gate + 1) * layer.units));
    return unsqueeze(graph, graph.add("Concat", gates, {{"axis", 0}}), {0});
  };
  SmallVector<Name> inputs = {
      transpose(graph, graph.getName(layer.input), {1, 0, 2}), reorder(0),
      reorder(1), graph.add("Concat", {reorder(2), reorder(3)}, {{"axis", 1}}),
      layer.lengths
          ? graph.add("Cast", graph.getName(layer.lengths), {{"to", Int32}})
          : ""};
  for (const Value first : layer.state)
    inputs.push_back(unsqueeze(graph, graph.getName(first), {0}));
  if (inputs.back().empty())
    inputs.pop_back();

  SmallVector<NodeAttribute> attributes = {
      {"hidden_size", layer.units},
      {"direction", layer.isReversed ? "reverse" : "forward"}};
  if (!isLstm)
    attributes.push_back({"linear_before_reset", 1});
  const Name steps = graph.add(isLstm ? "LSTM" : "GRU", inputs, attributes);
  graph.addFurtherOutputs(op->getResult(0), isLstm ? 2 : 1);
  return transpose(graph, graph.add("Squeeze", {steps, graph.addIntegers(1)}),
                   {1, 0, 2});
}

Name onnx_export::writeLastState(GraphWriter &graph, Operation *op) {
  return graph.add(
      "Squeeze",
      {graph.getFurtherOutput(op->getOperand(0), isa<LastCellOp>(op) ? 1 : 0),
       graph.addIntegers(int64_t{0})});
}

/// Where a query does not see a key, for [batch, heads, queries, keys]; or
/// empty.
static Name findUnseen(GraphWriter &graph, AttentionOp op) {
  SmallVector<Name> limits;
  if (op.getLengths())
    limits.push_back(
        unsqueeze(graph, graph.getName(op.getLengths()), {1, 2, 3}));
  if (op.getCausal())
    limits.push_back(
        unsqueeze(graph, countFromOne(graph, getShape(op.getQuery())[1]), {1}));
  if (limits.empty())
    return "";
  return graph.add("Less", {graph.add("Min", limits),
                            countFromOne(graph, getShape(op.getKey())[1])});
}

Name onnx_export::writeSequential(GraphWriter &graph, AttentionOp op) {
  auto splitHeads = [&](Value sequence, const Integers &order) {
    const ArrayRef<int64_t> shape = getShape(sequence);
    return transpose(graph,
                     graph.addReshape(graph.getName(sequence),
                                      {shape[0], shape[1], op.getHeads(),
                                       shape[2] / op.getHeads()}),
                     order);
  };
  const int64_t depth = getShape(op.getQuery())[2] / op.getHeads();
  const Name dots =
      graph.add("MatMul", {splitHeads(op.getQuery(), {0, 2, 1, 3}),
                           splitHeads(op.getKey(), {0, 2, 3, 1})});
  const Name scores = graph.add(
      "Mul",
      {dots, graph.addNumber(op.getScale().value_or(1 / std::sqrt(depth)))});
  const Name isUnseen = findUnseen(graph, op);
  auto hide = [&](const Name &value, double fill) {
    return isUnseen.empty()
               ? value
               : graph.add("Where", {isUnseen, graph.addNumber(fill), value});
  };
  constexpr double Unseen = -1e30;
  const Name shares = hide(graph.add("Softmax", hide(scores, Unseen)), 0);
  const Name context =
      graph.add("MatMul", {shares, splitHeads(op.getValue(), {0, 2, 1, 3})});
  return graph.addReshape(transpose(graph, context, {0, 2, 1, 3}),
                          getShape(op.getResult()));
}

bool onnx_export::takesIntegersAsFloats(OpOperand &use) {
  if (use.get().getDefiningOp<LengthsOp>())
    return !isa<AttentionOp, GruOp, LstmOp>(use.getOwner());
  return countTokens(use.get()) &&
         !isa<EmbeddingOp, LengthsOp, PreviousOp>(use.getOwner());
}
