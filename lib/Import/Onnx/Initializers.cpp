//===- Initializers.cpp - Tells weights from constants --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Initializers.h"

#include "Dynamo.h"
#include "TensorReader.h"
#include "onnx.pb.h"

using namespace mlir;
using namespace mlir::stan::onnx_import;
using Role = NamedTensor::Role;
namespace onnx_import = mlir::stan::onnx_import;

/// What PyTorch calls input `i` of `node`, if it is a layer's.
static StringRef getSlotName(const onnx::NodeProto &node, int i) {
  static constexpr StringRef Layers[] = {"BatchNormalization",
                                         "Conv",
                                         "ConvTranspose",
                                         "Gemm",
                                         "InstanceNormalization",
                                         "LayerNormalization",
                                         "MatMul",
                                         "PRelu"};
  static constexpr std::array<StringRef, 5> Slots = {
      "", "weight", "bias", "running_mean", "running_var"};
  if (node.op_type() == "Add")
    return "bias";
  return llvm::is_contained(Layers, node.op_type()) && i < std::ssize(Slots)
             ? Slots[i]
             : "";
}

/// Which of the `arguments` of its PyTorch call input `i` stands for, or "".
static StringRef findSource(const onnx::NodeProto &node, int i,
                            ArrayRef<StringRef> arguments) {
  if (const StringRef slot = getSlotName(node, i); !slot.empty())
    for (const StringRef argument : arguments)
      if (argument == slot || argument.rsplit('.').second == slot)
        return argument;
  return arguments.size() == 1 && node.input_size() <= 2 ? arguments[0] : "";
}

namespace {
class InitializerFinder {
public:
  InitializerFinder(onnx::ModelProto &model, stan::OnnxSemantics semantics);
  std::vector<NamedTensor> run();

private:
  Role guessRole(const onnx::TensorProto &tensor) const;
  NamedTensor *find(StringRef name);
  void addCopy(StringRef name, const NamedTensor &original, Role role);
  void separateIdentities();
  void separateInputs(onnx::NodeProto &node);
  void separateInput(onnx::NodeProto &node, int i, StringRef source);

  onnx::GraphProto &graph;
  const DynamoNotes notes;
  const bool isFromPyTorch;
  const bool isFromStan;
  const bool isLiteral;
  std::vector<NamedTensor> initializers;
  llvm::StringMap<size_t> positions;
  /// For a folded initializer, the parameter that it was first used as.
  llvm::StringMap<std::string> firstSources;
};
} // namespace

InitializerFinder::InitializerFinder(onnx::ModelProto &model,
                                     stan::OnnxSemantics semantics)
    : graph(*model.mutable_graph()), notes(graph),
      isFromPyTorch(model.producer_name() == "pytorch"),
      isFromStan(model.producer_name() == stan::StanProducerName),
      isLiteral(semantics == stan::OnnxSemantics::Literal) {}

Role InitializerFinder::guessRole(const onnx::TensorProto &tensor) const {
  const StringRef name = tensor.name();
  if (classifyType(tensor.data_type()) != Constant::Type::Float ||
      llvm::is_contained(tensor.dims(), 0))
    return Role::Constant;
  if (tensor.doc_string() == stan::FrozenMark || notes.isBuffer(name))
    return Role::Frozen;
  if (notes.empty())
    return tensor.dims_size() > 0 || isFromPyTorch || isFromStan
               ? Role::Trained
               : Role::Constant;
  // Folding a BatchNorm into `conv.weight` makes `conv.weight_bias`.
  StringRef owner = name;
  owner.consume_back("_bias");
  return notes.isParameter(name) || notes.isParameter(owner) ||
                 notes.isFoldedParameter(name)
             ? Role::Trained
             : Role::Constant;
}

NamedTensor *InitializerFinder::find(StringRef name) {
  const auto found = positions.find(name);
  return found == positions.end() ? nullptr : &initializers[found->second];
}

void InitializerFinder::addCopy(StringRef name, const NamedTensor &original,
                                Role role) {
  if (positions.try_emplace(name, initializers.size()).second)
    initializers.push_back({name.str(), original.tensor, role});
}

/// The older exporter keeps a merged parameter's name, as that of an Identity.
/// The values that its model computes have names that start with a slash.
void InitializerFinder::separateIdentities() {
  google::protobuf::RepeatedPtrField<onnx::NodeProto> kept;
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    const bool isAlias = node.op_type() == "Identity" &&
                         node.input_size() == 1 && node.output_size() == 1 &&
                         !node.output(0).starts_with("/") &&
                         !find(node.output(0));
    if (const NamedTensor *original = isAlias ? find(node.input(0)) : nullptr)
      addCopy(node.output(0), *original, original->role);
    else
      kept.Add(std::move(node));
  }
  graph.mutable_node()->Swap(&kept);
}

void InitializerFinder::separateInput(onnx::NodeProto &node, int i,
                                      StringRef source) {
  const NamedTensor original = *find(node.input(i));
  std::string name = source.str();
  if (notes.isFoldedParameter(original.name)) {
    // Its layout may differ from the parameter's, so it cannot take that name.
    if (firstSources.try_emplace(original.name, name).first->second == name)
      return;
    name = original.name + "." + name;
  } else if (const NamedTensor *known = find(name);
             known && known->tensor != original.tensor) {
    return;
  }
  addCopy(name, original,
          notes.isBuffer(source) ? Role::Frozen : Role::Trained);
  node.set_input(i, name);
}

void InitializerFinder::separateInputs(onnx::NodeProto &node) {
  const SmallVector<StringRef> arguments = notes.getArguments(node);
  for (const int i : llvm::seq(node.input_size())) {
    const NamedTensor *input = find(node.input(i));
    if (!input || input->role == Role::Constant)
      continue;
    if (hasFoldedBatchNorm(node) && (!isLiteral || node.op_type() == "Conv")) {
      if (i == 2 && !notes.isParameter(node.input(i)))
        separateInput(node, i, node.input(1) + "_bias");
    } else if (const StringRef source = findSource(node, i, arguments);
               !source.empty()) {
      separateInput(node, i, source);
    }
  }
}

std::vector<NamedTensor> InitializerFinder::run() {
  for (const onnx::TensorProto &tensor : graph.initializer()) {
    positions.try_emplace(tensor.name(), initializers.size());
    initializers.push_back({tensor.name(), &tensor, guessRole(tensor)});
  }
  if (isFromPyTorch && notes.empty())
    separateIdentities();

  for (onnx::NodeProto &node : *graph.mutable_node()) {
    if (!notes.empty())
      separateInputs(node);
    if (node.op_type() == "BatchNormalization" && node.input_size() == 5)
      for (const int i : {3, 4})
        if (NamedTensor *statistic = find(node.input(i));
            statistic && statistic->role == Role::Trained)
          statistic->role = Role::Frozen;
  }
  return std::move(initializers);
}

std::vector<NamedTensor>
onnx_import::findInitializers(onnx::ModelProto &model,
                              OnnxSemantics semantics) {
  return InitializerFinder(model, semantics).run();
}
