//===- FxGraph.cpp - Matches ONNX inputs with FX arguments ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FxGraph.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

namespace {
class ArgumentMatcher {
public:
  ArgumentMatcher(GraphEditor &editor, const DynamoNotes &notes)
      : editor(editor), notes(notes) {}

  void match(FxNode &node);

private:
  bool isResultOf(StringRef value, StringRef argument);
  void findOperands(FxNode &node);

  GraphEditor &editor;
  const DynamoNotes &notes;
};
} // namespace

/// Whether the ONNX `value` is the FX node `argument`, or a layout of it that
/// the exporter made for the call.
bool ArgumentMatcher::isResultOf(StringRef value, StringRef argument) {
  if (value == argument)
    return true;
  if (const onnx::NodeProto *producer = editor.findProducer(value))
    return FxCall(*producer).name == argument;
  const StringRef target = notes.findTarget(argument);
  return value == target ||
         (isIntermediate(value) &&
          llvm::is_contained(notes.getFoldedSources(value),
                             target.empty() ? argument : target));
}

void ArgumentMatcher::findOperands(FxNode &fxNode) {
  for (onnx::NodeProto *node : fxNode.nodes) {
    if (node->op_type() == "Shape" || node->op_type() == "Size")
      continue;
    for (const int i : llvm::seq(node->input_size())) {
      const StringRef value = node->input(i);
      if (value.empty() || (node->op_type() == "CastLike" && i == 1) ||
          llvm::is_contained(fxNode.nodes, editor.findProducer(value)))
        continue;
      const auto *argument =
          llvm::find_if(fxNode.call.operands, [&](StringRef name) {
            return isResultOf(value, name);
          });
      if (argument != fxNode.call.operands.end())
        fxNode.operands.push_back({{node, i}, *argument});
      else if (!isIntermediate(value) || editor.findTrained(value))
        fxNode.operands.push_back({{node, i}});
    }
  }
}

void ArgumentMatcher::match(FxNode &node) {
  findOperands(node);
  SmallVector<StringRef> arguments(node.call.operands.begin(),
                                   node.call.operands.end());
  // Gemm takes the bias last.
  if (node.call.op == "addmm" && !arguments.empty())
    std::ranges::rotate(arguments, arguments.begin() + 1);
  // The exporter may have removed a bias, or folded a factory's result.
  auto isMissing = [&](StringRef argument) {
    return llvm::none_of(node.operands, [&](const FxOperand &operand) {
      return operand.argument == argument;
    });
  };
  SmallVector<StringRef> missing = llvm::filter_to_vector(arguments, isMissing);
  if (arguments.size() != node.operands.size()) {
    auto isConstant = [&](StringRef name) {
      return isFactoryOp(getFxOpName(name)) && isMissing(name);
    };
    llvm::erase_if(arguments, isConstant);
    llvm::erase_if(missing, isConstant);
  }
  if (arguments.size() == node.operands.size() + 1 &&
      isMissing(arguments.back()) &&
      llvm::is_contained({"Conv", "ConvTranspose", "Gemm"},
                         node.nodes.back()->op_type()))
    llvm::erase(missing, arguments.pop_back_val());
  if (missing.empty())
    return;

  auto fitsPosition = [&](const FxOperand &operand, StringRef argument) {
    return operand.argument == argument ||
           llvm::is_contained(missing, argument);
  };
  if (std::ranges::equal(node.operands, arguments, fitsPosition)) {
    for (auto [operand, argument] : llvm::zip(node.operands, arguments))
      if (operand.argument != argument)
        operand = {operand.use, argument.str(), /*isSubstituted=*/true};
    return;
  }

  // Otherwise, by elimination.
  llvm::StringSet<> unexplained;
  for (const FxOperand &operand : node.operands)
    if (operand.argument.empty())
      unexplained.insert(operand.use.getName());
  if (unexplained.size() != 1 || !llvm::all_equal(missing)) {
    node.unmatchedArguments.assign(missing.begin(), missing.end());
    return;
  }
  for (FxOperand &operand : node.operands)
    if (operand.argument.empty())
      operand = {operand.use, missing.front().str(), /*isSubstituted=*/true};
}

FxGraph::FxGraph(GraphEditor &editor, const DynamoNotes &notes) {
  llvm::StringMap<size_t> indices;
  for (onnx::NodeProto &node : editor.getNodes()) {
    FxCall call(node);
    // A node without a call, as a rewrite may leave, stands alone.
    size_t index = nodes.size();
    if (!call.name.empty())
      index = indices.try_emplace(call.name, index).first->second;
    if (index == nodes.size())
      nodes.push_back({std::move(call)});
    nodes[index].nodes.push_back(&node);
  }
  for (FxNode &node : nodes)
    ArgumentMatcher(editor, notes).match(node);
}
