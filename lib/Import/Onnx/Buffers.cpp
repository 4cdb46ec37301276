//===- Buffers.cpp - Tells unmarked buffers from parameters ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GraphEditor.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

static bool isNamedAsLayerParameter(StringRef name) {
  const StringRef last = name.substr(name.find_last_of("./") + 1);
  return last.contains("weight") || last.contains("bias") ||
         name.contains("parametrizations.");
}

namespace {
class BufferClassifier {
public:
  explicit BufferClassifier(GraphEditor &editor) : editor(editor) {}
  void run();

private:
  void findScalingNodes();
  SmallVector<Use> findConsumers(StringRef name) const;
  bool isLayerOperand(Use use) const;
  bool isUsedAsParameter(const NamedTensor &initializer) const;

  GraphEditor &editor;
  /// The values that do not depend on the input.
  llvm::StringSet<> invariants;
  /// The arithmetic between the input and the first layers.
  DenseSet<const onnx::NodeProto *> scalingNodes;
};
} // namespace

void BufferClassifier::findScalingNodes() {
  for (const NamedTensor &initializer : editor.source.initializers)
    invariants.insert(initializer.name);
  // For the input and its affine images, whether they have been multiplied.
  llvm::StringMap<bool> scaledInputs;
  for (const onnx::ValueInfoProto &input : editor.graph.input())
    if (!invariants.contains(input.name()))
      scaledInputs[input.name()] = false;

  auto isInvariant = [&](StringRef name) {
    return name.empty() || invariants.contains(name);
  };
  auto isMultiplicative = [](const onnx::NodeProto &node) {
    return node.op_type() == "Mul" || node.op_type() == "Div";
  };
  for (const onnx::NodeProto &node : editor.getNodes()) {
    if (llvm::all_of(node.input(), isInvariant)) {
      invariants.insert_range(node.output());
      continue;
    }
    const auto variable = llvm::find_if_not(node.input(), isInvariant);
    if (node.output_size() != 1 || !scaledInputs.contains(*variable))
      continue;
    const bool isScaled = scaledInputs[*variable];
    if (isLayoutOp(node)) {
      scaledInputs[node.output(0)] = isScaled;
      continue;
    }
    // A lone sum is more often a positional embedding than an offset.
    const bool isOffset =
        node.op_type() == "Sub" ||
        (node.op_type() == "Add" &&
         (isScaled ||
          llvm::any_of(editor.getUses(node.output(0)), [&](Use use) {
            return isMultiplicative(*use.node) &&
                   llvm::any_of(use.node->input(), isInvariant);
          })));
    if ((isOffset || isMultiplicative(node)) &&
        llvm::any_of(node.input(), isInvariant)) {
      scaledInputs[node.output(0)] = isScaled || isMultiplicative(node);
      scalingNodes.insert(&node);
    }
  }
}

/// Where `name`, or what is computed from it alone, meets the samples.
SmallVector<Use> BufferClassifier::findConsumers(StringRef name) const {
  SmallVector<Use> consumers;
  llvm::SetVector<StringRef> values;
  values.insert(name);
  for (size_t i = 0; i < values.size(); ++i)
    for (const Use use : editor.getUses(values[i])) {
      if (use.node->output_size() > 0 &&
          invariants.contains(use.node->output(0)))
        values.insert(use.node->output().begin(), use.node->output().end());
      else
        consumers.push_back(use);
    }
  return consumers;
}

/// Whether this is a weight or bias of a layer.
bool BufferClassifier::isLayerOperand(Use use) const {
  const onnx::NodeProto &node = *use.node;
  if (node.op_type() == "Add" && node.input_size() == 2) {
    const onnx::NodeProto *other =
        editor.findProducer(node.input(1 - use.index));
    return other &&
           llvm::is_contained({"Conv", "Gemm", "MatMul"}, other->op_type());
  }
  return llvm::is_contained({"BatchNormalization", "Conv", "ConvTranspose",
                             "GRU", "Gather", "Gemm", "InstanceNormalization",
                             "LSTM", "LayerNormalization", "MatMul", "PRelu"},
                            node.op_type());
}

/// A gate passes through an activation, and a positional embedding is added
/// along several axes. The statistics of an input are used in neither way.
bool BufferClassifier::isUsedAsParameter(const NamedTensor &initializer) const {
  const auto axisCount = llvm::count_if(initializer.tensor->dims(),
                                        [](int64_t size) { return size > 1; });
  return llvm::any_of(editor.getUses(initializer.name), [&](Use use) {
    const std::string &op = use.node->op_type();
    return (op == "Add" && axisCount > 1) ||
           llvm::is_contained({"Exp", "Sigmoid", "Softmax", "Softplus", "Tanh"},
                              op);
  });
}

void BufferClassifier::run() {
  findScalingNodes();
  SmallVector<std::string> frozen;
  for (NamedTensor &initializer : editor.source.initializers) {
    const std::string &name = initializer.name;
    if (initializer.role != NamedTensor::Role::Trained ||
        isNamedAsLayerParameter(name))
      continue;
    const SmallVector<Use> consumers = findConsumers(name);
    if (consumers.empty())
      continue;
    if (!isUsedAsParameter(initializer) &&
        llvm::all_of(consumers, [&](Use use) {
          return scalingNodes.contains(use.node);
        })) {
      initializer.role = NamedTensor::Role::Frozen;
      frozen.push_back(name);
    } else if (!llvm::all_of(editor.getUses(name), [&](Use use) {
                 return isLayoutOp(*use.node)
                            ? llvm::all_of(consumers,
                                           [&](Use consumer) {
                                             return isLayerOperand(consumer);
                                           })
                            : isLayerOperand(use);
               })) {
      editor.source.possibleBuffers.push_back(name);
    }
  }
  if (!frozen.empty())
    editor.source.remarks.push_back("not training '" +
                                    llvm::join(frozen, "', '") +
                                    "', used only to scale the input");
}

void onnx_import::classifyUnmarkedInitializers(GraphEditor &editor) {
  BufferClassifier(editor).run();
}
