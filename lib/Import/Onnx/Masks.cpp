//===- Masks.cpp - Imports comparisons, choices and casts -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"
#include "onnx.pb.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;
using enum Constant::Type;

namespace {
enum class Holds : uint8_t { WherePositive, Elsewhere };
} // namespace

static Item toTruth(Node &node, Value excess, Holds holds) {
  const double ifPositive = holds == Holds::WherePositive ? 1 : 0;
  return {node.add<WhereOp>({excess, node.addNumber(ifPositive),
                             node.addNumber(1 - ifPositive)}),
          Bool};
}

static Item importTest(Node &node) {
  if (const std::optional<Item> folded = foldElementwise(node))
    return *folded;
  const StringRef op = node.getOpType();
  Value a = getBroadcastOperand(node, 0);
  if (op == "Not")
    return toTruth(node, a, Holds::Elsewhere);
  Value b = getBroadcastOperand(node, 1);
  if (op == "And")
    return {node.add<MinOp>({a, b}), Bool};
  if (op == "Or")
    return {node.add<MaxOp>({a, b}), Bool};

  if (op == "Less" || op == "GreaterOrEqual")
    std::swap(a, b);
  Value excess = node.add<SubOp>({a, b});
  if (op == "Equal" || op == "Xor")
    excess = node.add<AbsOp>(excess);
  return toTruth(node, excess,
                 op.ends_with("Equal") ? Holds::Elsewhere
                                       : Holds::WherePositive);
}

/// Positive unless a mask hides all the inputs. It may have been scaled since.
static Value measureVisibility(Node &node, SoftmaxOp softmax) {
  constexpr double LeastScale = 1e-10;
  const Value largest = node.add<ReduceMaxOp>(
      Value(softmax.getInput()),
      {{"axes", Shape{softmax.getAxis()}}, {"keep_dims", true}});
  return node.add<AddOp>({largest, node.addNumber(MaskSize * LeastScale)});
}

Value onnx_import::zeroIfAllHidden(Node &node, Value softmax) {
  auto op = softmax ? softmax.getDefiningOp<SoftmaxOp>() : nullptr;
  if (!op || !node.getNetwork().mayBeInfinite(op.getInput()))
    return softmax;
  return node.add<WhereOp>(
      {measureVisibility(node, op), softmax, node.addNumber(0)});
}

/// The visibility behind the result of a Softmax node; null for any other.
static Value findVisibility(Node &node, Value shares) {
  if (auto softmax = shares.getDefiningOp<SoftmaxOp>())
    return measureVisibility(node, softmax);
  auto zeroed = shares.getDefiningOp<WhereOp>();
  auto softmax =
      zeroed ? zeroed.getChosen().getDefiningOp<SoftmaxOp>() : nullptr;
  if (softmax && node.getNetwork().mayBeInfinite(softmax.getInput()))
    return zeroed.getCondition();
  return {};
}

/// ONNX's softmax is NaN where a mask hides all its inputs, and PyTorch looks
/// for that to make it 0. Here a mask is finite, so the inputs have to tell.
static Item importIsNaN(Node &node) {
  const Value shares = node.inputs[0].value;
  const Value excess = shares ? findVisibility(node, shares) : Value();
  if (!excess)
    return node.refuse("on anything but a Softmax");
  const Item isHidden = toTruth(node, excess, Holds::Elsewhere);
  return {expand(node, isHidden, getShape(shares)).value, Bool};
}

/// The three inputs of `node` are a condition and what it chooses from.
static Item choose(Node &node) {
  const SmallVector<Item> given = node.inputs;
  for (Item &input : node.inputs)
    for (const Item &other : given)
      input = dropTracedBatch(node, input, other.getShape());
  const std::optional<Shape> shape = broadcastInputs(node);
  if (!shape || node.hasFailed())
    return {};

  const Constant::Type type = node.inputs[1].type;
  if (areConstants(node))
    return node.fold(type, *shape, [&](ArrayRef<int64_t> index) {
      const bool holds = node.inputs[0].constant->at(index) != 0;
      return node.inputs[holds ? 1 : 2].constant->at(index);
    });
  const auto operands = llvm::map_to_vector(node.inputs, [&](const Item &x) {
    const bool isFill = x.constant && !x.constant->values.empty() &&
                        llvm::all_equal(x.constant->values);
    return node.toOperand(
        isFill ? Constant{x.type, {}, {x.constant->values.front()}} : x);
  });
  return {expand(node, node.add<WhereOp>(operands), *shape).value, type};
}

static Item importTrilu(Node &node) {
  const Item matrices = node.inputs[0];
  const int64_t rank = matrices.getRank();
  const Shape offset = node.hasInput(1) ? node.getKnownIntegers(1) : Shape{0};
  if (rank < 2 || offset.size() != 1)
    return node.reject("needs matrices, and one diagonal");
  if (hasBatch(offset[0]))
    return node.refuse("by the batch size");
  if (!node.keepsSamplesApart(matrices.getShape(), {rank - 2, rank - 1}))
    return {};
  const bool isUpper = node.getInteger("upper", 1) != 0;
  const Item isKept = node.fold(
      Bool, matrices.getShape().take_back(2), [&](ArrayRef<int64_t> index) {
        const int64_t diagonal = index[1] - index[0];
        return isUpper ? diagonal >= offset[0] : diagonal <= offset[0];
      });
  if (!isKept)
    return {};
  node.inputs = {isKept, matrices, Constant{matrices.type, {}, {0}}};
  return choose(node);
}

static Item castTo(Node &node, Constant::Type type) {
  const Item &input = node.inputs[0];
  if (input.constant)
    return foldCast(node, type);
  if (type == Integer && input.type == Float)
    return node.refuse("from floats to integers");
  if (type == Bool && input.type != Bool)
    return toTruth(node, node.add<AbsOp>(input.value), Holds::WherePositive);
  return {input.value, type};
}

static Item importCast(Node &node) {
  using onnx::TensorProto;
  static constexpr int64_t NeverRounded[] = {
      TensorProto::BOOL, TensorProto::FLOAT, TensorProto::INT32,
      TensorProto::INT64};
  const int64_t target = node.getInteger("to", 0);
  const std::optional<Constant::Type> type = classifyType(target);
  if (!type ||
      (!node.inputs[0].constant && !llvm::is_contained(NeverRounded, target)))
    return node.refuse("to data type " + Twine(target));
  return castTo(node, *type);
}

static Item importCastLike(Node &node) {
  return castTo(node, node.inputs[1].type);
}

ArrayRef<Rule> onnx_import::getMaskRules() {
  static const Rule Rules[] = {
      {"And", {2, 2}, "", importTest, SetsType},
      {"Cast", {1, 1}, "to:i saturate:i round_mode:s", importCast, SetsType},
      {"CastLike", {2, 2}, "saturate:i round_mode:s", importCastLike, SetsType},
      {"Equal", {2, 2}, "", importTest, SetsType},
      {"Greater", {2, 2}, "", importTest, SetsType},
      {"GreaterOrEqual", {2, 2}, "", importTest, SetsType},
      {"IsNaN", {1, 1}, "", importIsNaN, SetsType},
      {"Less", {2, 2}, "", importTest, SetsType},
      {"LessOrEqual", {2, 2}, "", importTest, SetsType},
      {"Not", {1, 1}, "", importTest, SetsType},
      {"Or", {2, 2}, "", importTest, SetsType},
      {"Trilu", {1, 2}, "upper:i", importTrilu, SetsType},
      {"Where", {3, 3}, "", choose, SetsType},
      {"Xor", {2, 2}, "", importTest, SetsType},
  };
  return Rules;
}
