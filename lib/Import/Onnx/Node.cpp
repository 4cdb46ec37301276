//===- Node.cpp - One ONNX node, as its rule sees it ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "onnx.pb.h"
#include "llvm/ADT/StringExtras.h"

#include <cfloat>
#include <charconv>
#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;
using onnx::AttributeProto;

static constexpr int64_t MostFoldedElements = int64_t{1} << 25;
/// No shape, padding or list of indices is longer.
static constexpr size_t MostKnownNumbers = 4096;
static constexpr size_t MostFoldedRank = 16;
static constexpr double LargestExactInteger = 1 << FLT_MANT_DIG;

static double toShortestDecimal(double number) {
  std::array<char, 32> text{};
  const auto printed = std::to_chars(text.data(), text.data() + text.size(),
                                     static_cast<float>(number));
  std::from_chars(text.data(), printed.ptr, number);
  return number;
}

Node::Node(const onnx::NodeProto &proto, Session &session)
    : outputs(proto.output_size()), proto(proto), session(session) {}

StringRef Node::getName() const {
  return proto.name().empty() && proto.output_size() > 0 ? proto.output(0)
                                                         : proto.name();
}

StringRef Node::getOpType() const { return proto.op_type(); }

StringRef Node::getMark() const { return proto.doc_string(); }

const AttributeProto *Node::findAttribute(StringRef name) const {
  for (const AttributeProto &attribute : proto.attribute())
    if (attribute.name() == name)
      return &attribute;
  return nullptr;
}

int64_t Node::getInteger(StringRef name, int64_t otherwise) const {
  const AttributeProto *attribute = findAttribute(name);
  return attribute ? attribute->i() : otherwise;
}

double Node::getNumber(StringRef name, double otherwise) const {
  const AttributeProto *attribute = findAttribute(name);
  return attribute ? toShortestDecimal(attribute->f()) : otherwise;
}

StringRef Node::getWord(StringRef name, StringRef otherwise) const {
  const AttributeProto *attribute = findAttribute(name);
  return attribute ? StringRef(attribute->s()) : otherwise;
}

Shape Node::getIntegers(StringRef name, ArrayRef<int64_t> otherwise) const {
  const AttributeProto *attribute = findAttribute(name);
  return attribute ? Shape(attribute->ints().begin(), attribute->ints().end())
                   : Shape(otherwise);
}

Item Node::getTensorAttribute(StringRef name) {
  using enum Constant::Type;
  const AttributeProto &given = *findAttribute(name);
  switch (given.type()) {
  case AttributeProto::FLOAT:
    return Constant{Float, {}, {given.f()}};
  case AttributeProto::INT:
    return Constant{Integer, {}, {static_cast<double>(given.i())}};
  case AttributeProto::FLOATS:
    return Constant{Float,
                    {given.floats_size()},
                    {given.floats().begin(), given.floats().end()}};
  case AttributeProto::INTS:
    return Constant{Integer,
                    {given.ints_size()},
                    {given.ints().begin(), given.ints().end()}};
  default:
    break;
  }
  llvm::Expected<Constant> constant = session.tensors.readConstant(given.t());
  if (!constant)
    return reject("has a value that " + llvm::toString(constant.takeError()));
  return std::move(*constant);
}

Value Node::getOperand(size_t i) {
  if (!hasInput(i))
    return reject("lacks input " + Twine(i));
  return toOperand(inputs[i], proto.input(static_cast<int>(i)));
}

Value Node::toOperand(const Item &item, StringRef name) {
  if (item.sequence)
    return refuse("on a sequence");
  if (!item.constant || isFailed)
    return item.value;
  const Constant &constant = *item.constant;
  if (constant.type != Constant::Type::Float) {
    if (!suitsWholeNumbers())
      return refuse("on integers or truth values");
    for (const double number : constant.values)
      if (std::abs(number) > LargestExactInteger)
        return refuse(hasBatch(roundToInteger(number))
                          ? "on the batch size"
                          : "on integers over 2^24");
  }
  if (constant.values.empty())
    return refuse("on an empty tensor");
  if (constant.shape.empty())
    return addNumber(toShortestDecimal(constant.values.front()));
  const Value added = getNetwork().addConstant(
      name.empty() ? (getName() + ".constant").str() : name.str(),
      item.constant);
  isFailed |= !added;
  return added;
}

std::vector<double> Node::getKnownNumbers(size_t i) {
  if (!hasInput(i)) {
    reject("lacks input " + Twine(i));
    return {};
  }
  const Item &item = inputs[i];
  const Weight *weight = getNetwork().findWeight(item.value);
  if (!item.constant && !weight)
    refuse("whose input " + Twine(i) + " is not a constant");
  else if ((weight ? weight->values.size() : item.constant->values.size()) >
           MostKnownNumbers)
    refuse("with over 4096 numbers in input " + Twine(i));
  if (isFailed)
    return {};
  std::vector<double> numbers =
      weight ? std::vector<double>(weight->values.begin(), weight->values.end())
             : item.constant->values;
  if (weight || item.constant->type == Constant::Type::Float)
    llvm::transform(numbers, numbers.begin(), toShortestDecimal);
  return numbers;
}

Shape Node::getKnownIntegers(size_t i) {
  return llvm::map_to_vector(getKnownNumbers(i), roundToInteger);
}

Shape Node::getAxes(size_t i) {
  return hasInput(i) ? getKnownIntegers(i) : getIntegers("axes");
}

bool Node::suitsWholeNumbers() const {
  static constexpr StringRef Ops =
      "Abs Add And Cast CastLike Clip Concat ConstantOfShape Equal Expand "
      "Flatten Gather Greater GreaterOrEqual Identity Less LessOrEqual Max Min "
      "Mul Neg Not Or Pad ReduceMax ReduceMin ReduceSum Reshape Shape Size "
      "Slice Split Squeeze Sub Tile Transpose Trilu Unsqueeze Where Xor";
  return llvm::is_contained(llvm::split(Ops, ' '), getOpType());
}

bool Node::resolveAxes(MutableArrayRef<int64_t> axes, int64_t rank) {
  SmallVector<bool> isSeen(rank);
  for (int64_t &axis : axes) {
    if (axis < -rank || axis >= rank) {
      reject("names axis " + Twine(axis) + " of a tensor with " + Twine(rank) +
             " dimensions");
      break;
    }
    axis += axis < 0 ? rank : 0;
    if (std::exchange(isSeen[axis], true))
      reject("names axis " + Twine(axis) + " twice");
  }
  return !isFailed;
}

bool Node::keepsSamplesApart(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  if (llvm::any_of(axes, [&](int64_t axis) { return hasBatch(shape[axis]); }))
    refuse("along the batch");
  return !isFailed;
}

Value Node::add(StringRef op, ArrayRef<Value> operands,
                ArrayRef<Setting> settings) {
  if (isFailed)
    return {};
  const Value result = getNetwork().add(op, getName(), operands, settings);
  isFailed = !result;
  if (!result)
    return {};
  const bool takesBatch = llvm::any_of(
      operands, [](Value x) { return findBatch(getShape(x)).has_value(); });
  if (llvm::count_if(getShape(result), hasBatch) != (takesBatch ? 1 : 0))
    return refuse("that mixes the samples of a batch");
  return result;
}

Value Node::addNumber(double number) {
  if (std::isnan(number))
    return refuse("on NaN");
  return isFailed ? Value() : getNetwork().addNumber(getName(), number);
}

Item Node::fold(Constant::Type type, ArrayRef<int64_t> shape,
                function_ref<double(ArrayRef<int64_t>)> element) {
  if (llvm::any_of(shape, [](int64_t size) { return size < 0; }))
    return reject("would make a tensor of " + formatShape(shape));
  if (findBatch(shape))
    return refuse("that makes a constant for each sample");
  const int64_t count = llvm::is_contained(shape, 0) ? 0 : countElements(shape);
  if (shape.size() > MostFoldedRank ||
      count > MostFoldedElements - session.foldedElements)
    return reject("would make a constant of " + formatShape(shape) +
                  ", but the limits are 16 dimensions, and 2^25 elements in "
                  "all the constants that a graph computes");
  session.foldedElements += count;

  Constant result{type, Shape(shape), {}};
  result.values.reserve(count);
  Shape index(shape.size());
  while (std::ssize(result.values) < count && !isFailed) {
    result.values.push_back(element(index));
    for (const size_t i : llvm::reverse(llvm::seq(index.size()))) {
      if (++index[i] < shape[i])
        break;
      index[i] = 0;
    }
  }
  return isFailed ? Item() : Item(std::move(result));
}

Value Node::refuse(const Twine &how) {
  if (!std::exchange(isFailed, true))
    refusal = how.str();
  return {};
}

Value Node::reject(const Twine &problem) {
  if (!std::exchange(isFailed, true))
    emitError(getNetwork().getInput().getLoc())
        << "'" << getName() << "' " << problem;
  return {};
}
