//===- GraphWriter.cpp - Builds an ONNX graph -----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GraphWriter.h"

#include "onnx.pb.h"
#include "stan/Import/Onnx.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_export;
using onnx::AttributeProto;
using onnx::TensorProto;

namespace {
struct AttributeSetter {
  void operator()(int64_t integer) {
    proto.set_type(AttributeProto::INT);
    proto.set_i(integer);
  }
  void operator()(double number) {
    proto.set_type(AttributeProto::FLOAT);
    proto.set_f(static_cast<float>(number));
  }
  void operator()(StringRef word) {
    proto.set_type(AttributeProto::STRING);
    proto.set_s(word.str());
  }
  void operator()(const Integers &integers) {
    proto.set_type(AttributeProto::INTS);
    proto.mutable_ints()->Add(integers.begin(), integers.end());
  }

  AttributeProto &proto;
};
} // namespace

static void setFloats(TensorProto &tensor, const Weight &weight) {
  tensor.set_data_type(TensorProto::FLOAT);
  tensor.mutable_dims()->Add(weight.shape.begin(), weight.shape.end());
  tensor.set_raw_data(weight.values.data(),
                      weight.values.size() * sizeof(float));
}

/// Gives the node that was added last a tensor as its `value`.
static TensorProto &addValue(onnx::GraphProto &graph) {
  AttributeProto &value = *graph.mutable_node()->rbegin()->add_attribute();
  value.set_name("value");
  value.set_type(AttributeProto::TENSOR);
  return *value.mutable_t();
}

GraphWriter::GraphWriter(onnx::GraphProto &graph, const Weights &weights)
    : graph(graph), weights(weights) {
  for (const auto &[name, weight] : weights)
    names.try_emplace(name);
}

Name GraphWriter::claim(const Twine &name) {
  const Name stem = name.str();
  Name claimed = stem;
  while (names.contains(claimed))
    claimed = stem + "_" + std::to_string(++names[stem]);
  names.try_emplace(claimed);
  return claimed;
}

void GraphWriter::beginLayer(Operation *next) { layer = next; }

Name GraphWriter::add(StringRef opType, ArrayRef<Name> inputs,
                      ArrayRef<NodeAttribute> attributes) {
  onnx::NodeProto &node = *graph.add_node();
  node.set_op_type(opType.str());
  node.set_name(claim(getLayerName(layer) + "/" + opType));
  node.add_output(node.name());
  for (const Name &input : inputs)
    node.add_input(input);
  for (const NodeAttribute &attribute : attributes) {
    AttributeProto &proto = *node.add_attribute();
    proto.set_name(attribute.name.str());
    std::visit(AttributeSetter{proto}, attribute.value);
  }
  return node.name();
}

void GraphWriter::markLastNode(const Twine &mark) {
  graph.mutable_node()->rbegin()->set_doc_string(mark.str());
}

void GraphWriter::addFurtherOutputs(Value owner, size_t count) {
  onnx::NodeProto &node = *graph.mutable_node()->rbegin();
  SmallVector<Name, 2> &outputs = furtherOutputs[owner];
  for (outputs.clear(); outputs.size() < count;)
    node.add_output(outputs.emplace_back(claim(node.output(0))));
}

Name GraphWriter::addNumber(double number) {
  return addConstant({{}, {static_cast<float>(number)}});
}

Name GraphWriter::addIntegers(ArrayRef<int64_t> integers) {
  Name name = add("Constant", {});
  TensorProto &tensor = addValue(graph);
  tensor.set_data_type(TensorProto::INT64);
  tensor.add_dims(std::ssize(integers));
  tensor.mutable_int64_data()->Add(integers.begin(), integers.end());
  return name;
}

Name GraphWriter::addConstant(const Weight &constant) {
  Name name = add("Constant", {});
  setFloats(addValue(graph), constant);
  return name;
}

Name GraphWriter::addWeight(const Twine &given, ArrayRef<int64_t> shape,
                            bool isFrozen) {
  Name name = given.str();
  const auto found = weights.find(name);
  if (found == weights.end() || ArrayRef(found->second.shape) != shape) {
    if (!std::exchange(isLacking, true))
      emitLayerError(layer)
          << "needs '" << name << "' of " << formatShape(shape)
          << ", which is not among the weights";
    return name;
  }
  if (!writtenWeights.insert(name).second)
    return name;
  TensorProto &tensor = *graph.add_initializer();
  tensor.set_name(name);
  if (isFrozen)
    tensor.set_doc_string(FrozenMark.str());
  setFloats(tensor, found->second);
  return name;
}

Name GraphWriter::addReshape(const Name &input, ArrayRef<int64_t> shape) {
  Integers written(shape);
  std::ranges::replace_if(written, hasBatch, -1);
  return add("Reshape", {input, addIntegers(written)});
}
