//===- Constants.cpp - Folds shape arithmetic -----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;
using enum Constant::Type;

/// A unary function ignores its second argument.
using Function = double (*)(double, double);

static Function findFunction(StringRef opType) {
  return llvm::StringSwitch<Function>(opType)
      .Case("Abs", [](double a, double) { return std::abs(a); })
      .Case("Ceil", [](double a, double) { return std::ceil(a); })
      .Case("Floor", [](double a, double) { return std::floor(a); })
      .Case("Neg", [](double a, double) { return -a; })
      .Case("Reciprocal", [](double a, double) { return 1 / a; })
      .Case("Sqrt", [](double a, double) { return std::sqrt(a); })
      .Case("Add", [](double a, double b) { return a + b; })
      .Case("Sub", [](double a, double b) { return a - b; })
      .Case("Mul", [](double a, double b) { return a * b; })
      .Case("Div", [](double a, double b) { return a / b; })
      .Case("Mod", [](double a, double b) { return a - b * std::floor(a / b); })
      .Case("Pow", [](double a, double b) { return std::pow(a, b); })
      .Case("Min", [](double a, double b) { return std::min(a, b); })
      .Case("Max", [](double a, double b) { return std::max(a, b); })
      .Default(nullptr);
}

static Function findTest(StringRef opType) {
  return llvm::StringSwitch<Function>(opType)
      .Case("Equal", [](double a, double b) -> double { return a == b; })
      .Case("Less", [](double a, double b) -> double { return a < b; })
      .Case("Greater", [](double a, double b) -> double { return a > b; })
      .Case("LessOrEqual", [](double a, double b) -> double { return a <= b; })
      .Case("GreaterOrEqual",
            [](double a, double b) -> double { return a >= b; })
      .Case("Xor", [](double a, double b) -> double { return a != b; })
      .Case("Not", [](double a, double) -> double { return a == 0; })
      .Case("And", [](double a, double b) { return a * b; })
      .Case("Or", [](double a, double b) { return std::max(a, b); })
      .Default(nullptr);
}

static double convert(double number, Constant::Type type) {
  if (type == Float)
    return static_cast<float>(number);
  return type == Integer ? std::trunc(number)
                         : static_cast<double>(number != 0);
}

static bool isBatchSize(double number, Constant::Type type) {
  return type == Integer && hasBatch(roundToInteger(number));
}

bool onnx_import::areConstants(const Node &node) {
  return llvm::all_of(
      node.inputs, [](const Item &item) { return item.constant != nullptr; });
}

std::optional<Shape> onnx_import::broadcastInputs(Node &node) {
  std::optional<Shape> shape = Shape();
  for (const Item &input : node.inputs)
    shape = shape ? broadcast(*shape, input.getShape()) : shape;
  if (!shape)
    node.reject("has inputs that do not broadcast");
  return shape;
}

std::optional<Item> onnx_import::foldElementwise(Node &node) {
  const Function test = findTest(node.getOpType());
  const Function function = test ? test : findFunction(node.getOpType());
  if (!function || node.inputs.size() > 2 || !areConstants(node))
    return std::nullopt;
  const Constant &lhs = *node.inputs.front().constant;
  const Constant &rhs = *node.inputs.back().constant;
  const std::optional<Shape> shape = broadcastInputs(node);
  if (!shape)
    return Item();
  const Constant::Type type = test ? Bool : lhs.type;
  return node.fold(type, *shape, [&](ArrayRef<int64_t> index) {
    const double a = lhs.at(index);
    const double b = rhs.at(index);
    const double result = convert(function(a, b), type);
    // A size may only be proportional to the batch size, or free of it.
    const bool lhsScales = isBatchSize(a, lhs.type);
    const bool rhsScales = isBatchSize(b, rhs.type);
    const bool cancels = lhsScales && rhsScales && node.getOpType() == "Div";
    if (!test && (lhsScales || rhsScales) && !cancels &&
        !isBatchSize(result, type))
      node.refuse("on the batch size");
    return result;
  });
}

static Item importFoldedOnly(Node &node) {
  if (const std::optional<Item> folded = foldElementwise(node))
    return *folded;
  return node.refuse("on what is not a constant");
}

Item onnx_import::foldCast(Node &node, Constant::Type type) {
  const Constant &input = *node.inputs[0].constant;
  if (input.type == type)
    return node.inputs[0];
  return node.fold(type, input.shape, [&](ArrayRef<int64_t> index) {
    if (isBatchSize(input.at(index), input.type))
      node.refuse("on the batch size");
    return convert(input.at(index), type);
  });
}

static Item importConstant(Node &node) {
  for (const StringRef name :
       {"value", "value_float", "value_floats", "value_int", "value_ints"})
    if (node.findAttribute(name))
      return node.getTensorAttribute(name);
  return node.reject("has no value");
}

static Item importConstantOfShape(Node &node) {
  const Item fill = node.findAttribute("value")
                        ? node.getTensorAttribute("value")
                        : Constant{Float, {}, {0}};
  Item result = expand(node, reshape(node, fill, {}), node.getKnownIntegers(0));
  result.type = fill.type;
  return result;
}

static Item importShape(Node &node) {
  const ArrayRef<int64_t> shape = node.inputs[0].getShape();
  const int64_t rank = std::ssize(shape);
  auto resolve = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = resolve(node.getInteger("start", 0));
  const int64_t end = std::max(start, resolve(node.getInteger("end", rank)));
  return Constant{
      Integer, {end - start}, {shape.begin() + start, shape.begin() + end}};
}

static Item importSize(Node &node) {
  double size = 1;
  for (const int64_t extent : node.inputs[0].getShape())
    size *= static_cast<double>(extent);
  return Constant{Integer, {}, {size}};
}

static Item importReduceProd(Node &node) {
  const Constant *input = node.inputs[0].constant.get();
  if (!input || input->shape.size() != 1)
    return node.refuse("on what is not a shape");
  double product = 1;
  for (const double factor : node.getKnownNumbers(0))
    product *= factor;
  return Constant{
      input->type, Shape(node.getInteger("keepdims", 1) ? 1 : 0, 1), {product}};
}

static Item importRange(Node &node) {
  if (!areConstants(node))
    return node.refuse("on what is not a constant");
  std::array<double, 3> numbers{};
  for (auto [number, input] : llvm::zip(numbers, node.inputs)) {
    if (input.constant->values.size() != 1)
      return node.reject("needs three numbers");
    number = input.constant->values.front();
    if (isBatchSize(number, input.constant->type))
      return node.refuse("on the batch size");
  }
  const auto [start, limit, step] = numbers;
  const int64_t count = roundToInteger(std::ceil((limit - start) / step));
  return node.fold(node.inputs[0].constant->type, std::max<int64_t>(count, 0),
                   [&](ArrayRef<int64_t> index) {
                     return numbers[0] +
                            static_cast<double>(index[0]) * numbers[2];
                   });
}

ArrayRef<Rule> onnx_import::getConstantRules() {
  static const Rule Rules[] = {
      {"Ceil", {1, 1}, "", importFoldedOnly},
      {"Constant",
       {0, 0},
       "value:t value_float:f value_floats:F value_int:i value_ints:I",
       importConstant},
      {"ConstantOfShape", {1, 1}, "value:t", importConstantOfShape, SetsType},
      {"Floor", {1, 1}, "", importFoldedOnly},
      {"Mod", {2, 2}, "fmod:i=0", importFoldedOnly},
      {"Range", {3, 3}, "", importRange},
      {"ReduceProd",
       {1, 2},
       "axes:I keepdims:i noop_with_empty_axes:i=0",
       importReduceProd},
      {"Shape", {1, 1}, "start:i end:i", importShape},
      {"Size", {1, 1}, "", importSize},
  };
  return Rules;
}
