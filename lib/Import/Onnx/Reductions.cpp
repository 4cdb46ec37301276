//===- Reductions.cpp - Imports reductions and softmax --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

template <class Op>
static Value reduce(Node &node, Value input) {
  const Item &first = node.inputs[0];
  Shape axes = node.getAxes(1);
  if (axes.empty() && !node.getInteger("noop_with_empty_axes", 0))
    axes = llvm::to_vector(llvm::seq(first.getRank()));
  if (!node.resolveAxes(axes, first.getRank()) ||
      !node.keepsSamplesApart(first.getShape(), axes))
    return {};
  if (axes.empty())
    return input;
  const bool keepsDimensions = node.getInteger("keepdims", 1) != 0;
  return node.add<Op>(
      input,
      {{"axes", axes}, Setting{"keep_dims", true}.unless(!keepsDimensions)});
}

template <class Op>
static Item importReduction(Node &node) {
  return reduce<Op>(node, node.getOperand(0));
}

static Item importSumSquare(Node &node) {
  const Value x = node.getOperand(0);
  return reduce<ReduceSumOp>(node, node.add<MulOp>({x, x}));
}

static Item importL1(Node &node) {
  return reduce<ReduceSumOp>(node, node.add<AbsOp>(node.getOperand(0)));
}

static Item importL2(Node &node) {
  return node.add<SqrtOp>(importSumSquare(node).value);
}

static Item importLogSum(Node &node) {
  return node.add<LogOp>(reduce<ReduceSumOp>(node, node.getOperand(0)));
}

template <class Op>
static Item importGlobalPool(Node &node) {
  const Item &input = node.inputs[0];
  if (input.getRank() < 3)
    return node.reject("needs 3 or more dimensions, but its input is " +
                       formatShape(input.getShape()));
  const Shape axes = llvm::to_vector(llvm::seq<int64_t>(2, input.getRank()));
  node.keepsSamplesApart(input.getShape(), axes);
  return node.add<Op>(node.getOperand(0),
                      {{"axes", axes}, {"keep_dims", true}});
}

template <class Op>
static Item importSoftmax(Node &node) {
  // Older opsets take all the dimensions from the axis on as one.
  const bool isOld = node.getOpset() < 13;
  const Item &input = node.inputs[0];
  int64_t axis = node.getInteger("axis", isOld ? 1 : -1);
  if (!node.resolveAxes(axis, input.getRank()) ||
      !node.keepsSamplesApart(input.getShape(), axis))
    return {};
  if (isOld && axis != input.getRank() - 1)
    return node.refuse("over several axes, as before opset 13");
  return zeroIfAllHidden(node,
                         node.add<Op>(node.getOperand(0),
                                      Setting{"axis", axis}.unless(axis == 1)));
}

ArrayRef<Rule> onnx_import::getReductionRules() {
  static constexpr StringRef Axes = "axes:I keepdims:i noop_with_empty_axes:i";
  static const Rule Rules[] = {
      {"GlobalAveragePool", {1, 1}, "", importGlobalPool<ReduceMeanOp>},
      {"GlobalMaxPool", {1, 1}, "", importGlobalPool<ReduceMaxOp>},
      {"LogSoftmax", {1, 1}, "axis:i", importSoftmax<LogSoftmaxOp>},
      {"ReduceL1", {1, 2}, Axes, importL1},
      {"ReduceL2", {1, 2}, Axes, importL2},
      {"ReduceLogSum", {1, 2}, Axes, importLogSum},
      {"ReduceLogSumExp", {1, 2}, Axes, importReduction<ReduceLogSumExpOp>},
      {"ReduceMax", {1, 2}, Axes, importReduction<ReduceMaxOp>},
      {"ReduceMean", {1, 2}, Axes, importReduction<ReduceMeanOp>},
      {"ReduceMin", {1, 2}, Axes, importReduction<ReduceMinOp>},
      {"ReduceSum", {1, 2}, Axes, importReduction<ReduceSumOp>},
      {"ReduceSumSquare", {1, 2}, Axes, importSumSquare},
      {"Softmax", {1, 1}, "axis:i", importSoftmax<SoftmaxOp>},
  };
  return Rules;
}
