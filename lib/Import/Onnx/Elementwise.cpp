//===- Elementwise.cpp - Imports arithmetic and activations ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

#include <cfloat>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

Value onnx_import::getBroadcastOperand(Node &node, size_t i) {
  if (!node.hasInput(i))
    return node.getOperand(i);
  const Item &item = node.inputs[i];
  const Item &first = node.inputs[i == 0 ? node.inputs.size() - 1 : 0];
  if (item.constant && item.constant->values.size() == 1 && first.value &&
      first.getRank() >= item.getRank())
    return node.toOperand(reshape(node, item, {}));
  return node.getOperand(i);
}

template <class Op>
static Item importUnary(Node &node) {
  if (const std::optional<Item> folded = foldElementwise(node))
    return *folded;
  return node.add<Op>(node.getOperand(0));
}

/// Joins the inputs from the left.
template <class Op>
static Item importChain(Node &node) {
  if (const std::optional<Item> folded = foldElementwise(node))
    return *folded;
  Value result = getBroadcastOperand(node, 0);
  for (const size_t i : llvm::seq<size_t>(1, node.inputs.size()))
    result = node.add<Op>({result, getBroadcastOperand(node, i)});
  return result;
}

static Item importMean(Node &node) {
  const Value sum = importChain<AddOp>(node).value;
  return node.add<DivOp>(
      {sum, node.addNumber(static_cast<double>(node.inputs.size()))});
}

static Item importPow(Node &node) {
  const Constant *exponent = node.inputs[1].constant.get();
  if (exponent && exponent->type == Constant::Type::Integer) {
    if (llvm::any_of(exponent->values,
                     [](double n) { return hasBatch(roundToInteger(n)); }))
      return node.refuse("on the batch size");
    node.inputs[1] =
        node.fold(Constant::Type::Float, exponent->shape,
                  [&](ArrayRef<int64_t> index) { return exponent->at(index); });
  }
  return node.hasFailed() ? Item() : importChain<PowOp>(node);
}

static Item importReciprocal(Node &node) {
  if (const std::optional<Item> folded = foldElementwise(node))
    return *folded;
  return node.add<DivOp>({node.addNumber(1), node.getOperand(0)});
}

/// A bound is an input, or before opset 11 an attribute.
static Item importClip(Node &node) {
  std::array<double, 2> bounds = {node.getNumber("min", -FLT_MAX),
                                  node.getNumber("max", FLT_MAX)};
  auto isTensor = [&](size_t i) {
    return node.hasInput(i) && !node.inputs[i].constant;
  };
  if (isTensor(1) || isTensor(2)) {
    Value result = node.getOperand(0);
    if (node.hasInput(1))
      result = node.add<MaxOp>({result, node.getOperand(1)});
    return node.hasInput(2) ? node.add<MinOp>({result, node.getOperand(2)})
                            : result;
  }
  for (const size_t i : {1, 2}) {
    if (!node.hasInput(i))
      continue;
    const std::vector<double> numbers = node.getKnownNumbers(i);
    if (numbers.size() != 1)
      return node.reject("needs each bound to be one number");
    bounds[i - 1] = numbers.front();
  }
  // The indices of an interpolation are computed so.
  if (const Constant *constant = node.inputs[0].constant.get();
      constant && node.getSemantics() != OnnxSemantics::Literal)
    return node.fold(
        constant->type, constant->shape, [&](ArrayRef<int64_t> index) {
          if (constant->type == Constant::Type::Integer &&
              hasBatch(roundToInteger(constant->at(index))))
            node.refuse("on the batch size");
          return std::min(std::max(constant->at(index), bounds[0]), bounds[1]);
        });
  return node.add<ClipOp>(
      node.getOperand(0),
      {Setting{"min", bounds[0]}.unless(bounds[0] <= -FLT_MAX),
       Setting{"max", bounds[1]}.unless(bounds[1] >= FLT_MAX)});
}

static Item importLeakyRelu(Node &node) {
  return node.add<LeakyReluOp>(node.getOperand(0),
                               {{"slope", node.getNumber("alpha", 0.01)}});
}

static Item importElu(Node &node) {
  return node.add<EluOp>(node.getOperand(0),
                         {{"alpha", node.getNumber("alpha", 1)}});
}

static Item importSelu(Node &node) {
  const Value elu = node.add<EluOp>(
      node.getOperand(0), {{"alpha", node.getNumber("alpha", 1.6732632)}});
  return node.add<MulOp>(
      {elu, node.addNumber(node.getNumber("gamma", 1.050701))});
}

static Item importCelu(Node &node) {
  if (node.getNumber("alpha", 1) <= 0)
    return node.refuse("whose alpha is not positive");
  const Value alpha = node.addNumber(node.getNumber("alpha", 1));
  const Value scaled = node.add<DivOp>({node.getOperand(0), alpha});
  return node.add<MulOp>({node.add<EluOp>(scaled), alpha});
}

static Item importHardSigmoid(Node &node) {
  return node.add<HardSigmoidOp>(node.getOperand(0),
                                 {{"alpha", node.getNumber("alpha", 0.2)},
                                  {"beta", node.getNumber("beta", 0.5)}});
}

static Item importGelu(Node &node) {
  const bool isExact = node.getWord("approximate", "none") == "none";
  return node.add<GeluOp>(node.getOperand(0),
                          Setting{"approximate", true}.unless(isExact));
}

static Item importSoftsign(Node &node) {
  const Value x = node.getOperand(0);
  return node.add<DivOp>(
      {x, node.add<AddOp>({node.add<AbsOp>(x), node.addNumber(1)})});
}

static Item importMish(Node &node) {
  const Value x = node.getOperand(0);
  return node.add<MulOp>({x, node.add<TanhOp>(node.add<SoftplusOp>(x))});
}

/// Training and evaluation decide whether it drops, not its `training_mode`.
static Item importDropout(Node &node) {
  double rate = node.getNumber("ratio", 0.5);
  if (node.hasInput(1)) {
    const std::vector<double> numbers = node.getKnownNumbers(1);
    if (numbers.size() != 1)
      return node.reject("needs its ratio to be one number");
    rate = numbers.front();
  }
  if (rate == 0)
    return node.inputs[0];

  // A mask belongs to a sample, so the layer takes the batch first.
  const Shape shape(node.inputs[0].getShape());
  const Value input = node.getOperand(0);
  const std::optional<size_t> batch = findBatch(shape);
  if (!batch || !input)
    return node.refuse("on what is the same for every sample");
  if (shape.size() > 1 && shape.front() == AnyBatch)
    return node.add<DropoutOp>(input, {{"rate", rate}});
  const int64_t outer = countElements(ArrayRef(shape).take_front(*batch)) *
                        node.getNetwork().getOuterSize(input);
  const Item rows = reshape(
      node, input, {outer, AnyBatch, countElements(shape) / outer / AnyBatch});
  const Value dropped = node.add<DropoutOp>(
      transpose(node, rows, {1, 0, 2}).value, {{"rate", rate}});
  return reshape(node, transpose(node, dropped, {1, 0, 2}), shape);
}

ArrayRef<Rule> onnx_import::getElementwiseRules() {
  static const Rule Rules[] = {
      {"Abs", {1, 1}, "", importUnary<AbsOp>},
      {"Add", {2, 2}, "", importChain<AddOp>},
      {"Celu", {1, 1}, "alpha:f", importCelu},
      {"Clip", {1, 3}, "min:f max:f", importClip},
      {"Div", {2, 2}, "", importChain<DivOp>},
      {"Dropout", {1, 3}, "ratio:f seed:i", importDropout},
      {"Elu", {1, 1}, "alpha:f", importElu},
      {"Erf", {1, 1}, "", importUnary<ErfOp>},
      {"Exp", {1, 1}, "", importUnary<ExpOp>},
      {"Gelu", {1, 1}, "approximate:s=none|tanh", importGelu},
      {"HardSigmoid", {1, 1}, "alpha:f beta:f", importHardSigmoid},
      {"HardSwish", {1, 1}, "", importUnary<HardSwishOp>},
      {"LeakyRelu", {1, 1}, "alpha:f", importLeakyRelu},
      {"Log", {1, 1}, "", importUnary<LogOp>},
      {"Max", {1, AnyNumber}, "", importChain<MaxOp>},
      {"Mean", {1, AnyNumber}, "", importMean},
      {"Min", {1, AnyNumber}, "", importChain<MinOp>},
      {"Mish", {1, 1}, "", importMish},
      {"Mul", {2, 2}, "", importChain<MulOp>},
      {"Neg", {1, 1}, "", importUnary<NegOp>},
      {"PRelu", {2, 2}, "", importChain<PreluOp>},
      {"Pow", {2, 2}, "", importPow},
      {"Reciprocal", {1, 1}, "", importReciprocal},
      {"Relu", {1, 1}, "", importUnary<ReluOp>},
      {"Selu", {1, 1}, "alpha:f gamma:f", importSelu},
      {"Sigmoid", {1, 1}, "", importUnary<SigmoidOp>},
      {"Softplus", {1, 1}, "", importUnary<SoftplusOp>},
      {"Softsign", {1, 1}, "", importSoftsign},
      {"Sqrt", {1, 1}, "", importUnary<SqrtOp>},
      {"Sub", {2, 2}, "", importChain<SubOp>},
      {"Sum", {1, AnyNumber}, "", importChain<AddOp>},
      {"Tanh", {1, 1}, "", importUnary<TanhOp>},
  };
  return Rules;
}
