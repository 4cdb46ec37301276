//===- DynamoFolding.cpp - Undoes the newer exporter's folding ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The exporter records the values that it computed an initializer from, and
// their names tell the ops. A view of one parameter is undone. An initializer
// that holds each element of its parameters at most once, such as an LSTM's
// reordered gates, trains as they do unless another holds them too.
//
//===----------------------------------------------------------------------===//

#include "FxGraph.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;
using Role = NamedTensor::Role;

static bool isOneOf(StringRef op, StringRef list) {
  return llvm::is_contained(llvm::split(list, ' '), op);
}

static constexpr StringRef CopyOps =
    "alias clone contiguous detach to to_copy type_as";
static constexpr StringRef ReshapeOps =
    "flatten reshape squeeze unflatten unsafe_view unsqueeze view view_as";
static constexpr StringRef TransposeOps = "m_t numpy_t permute t transpose";
static constexpr StringRef SelectionOps = "cat flip narrow select slice stack";
/// These repeat elements, unless their indices or counts happen not to.
static constexpr StringRef RepeatingOps =
    "embedding expand index index_select repeat";

static bool hasRepeatedRows(const Weight &weight) {
  std::set<std::vector<float>> rows;
  const size_t rowSize = weight.shape.empty() ? 1 : weight.shape.back();
  for (size_t start = 0; start < weight.values.size(); start += rowSize)
    if (!rows.insert(ArrayRef(weight.values).slice(start, rowSize).vec())
             .second)
      return true;
  return false;
}

namespace {
/// How a folded initializer was computed.
struct Derivation {
  size_t countOps(StringRef list) const {
    return llvm::count_if(ops, [&](StringRef op) { return isOneOf(op, list); });
  }

  SmallVector<std::string> parameters;
  /// Without the copies. The last is the one that made the initializer.
  SmallVector<StringRef> ops;
  bool isDetached = false;
  bool hasConstants = false;
};

/// A use of an initializer that cannot be restored, unless its parameter is
/// elsewhere in the graph.
struct Remainder {
  Use use;
  Derivation derivation;
  bool isInjective;
};

class DynamoUnfolder {
public:
  DynamoUnfolder(GraphEditor &editor, const FxGraph &fxGraph,
                 const DynamoNotes &notes);
  void run();

private:
  void reportFoldedNorm(const FxNode &node);
  void restoreZeroBias(const FxNode &node);
  bool separateMerged(const FxNode &node, const FxOperand &operand);
  Derivation getDerivation(const onnx::TensorProto &tensor) const;
  void restoreOperand(const FxNode &node, const FxOperand &operand);
  void restoreDerived(Use use, Derivation derivation);
  void reportRemainders();
  void reportRemovedScalars();

  GraphEditor &editor;
  const FxGraph &fxGraph;
  const DynamoNotes &notes;
  /// Those that the graph does not mention: unused, or optimised away.
  std::vector<std::string> absentParameters;
  std::vector<Remainder> remainders;
};
} // namespace

DynamoUnfolder::DynamoUnfolder(GraphEditor &editor, const FxGraph &fxGraph,
                               const DynamoNotes &notes)
    : editor(editor), fxGraph(fxGraph), notes(notes) {
  llvm::StringSet<> mentioned;
  for (const NamedTensor &initializer : editor.source.initializers) {
    mentioned.insert(initializer.name);
    mentioned.insert_range(notes.getFoldedSources(initializer.name));
  }
  for (const FxNode &node : fxGraph.getNodes())
    for (const StringRef operand : node.call.operands)
      mentioned.insert(notes.findTarget(operand));
  for (const std::string &parameter : notes.getParameters())
    if (!mentioned.contains(parameter))
      absentParameters.push_back(parameter);
}

void DynamoUnfolder::reportFoldedNorm(const FxNode &node) {
  const auto &inputs = node.nodes.back()->input();
  const std::vector<std::string> weights(inputs.begin() + 1, inputs.end());
  editor.source.folded.push_back({"a BatchNorm into '" + weights.front() + "'",
                                  editor.findTrainedSources(weights)});
}

/// The optimiser removes a bias that is all zeros, as attention's starts.
void DynamoUnfolder::restoreZeroBias(const FxNode &fxNode) {
  onnx::NodeProto &node = *fxNode.nodes.back();
  const StringRef bias = notes.findTarget(
      fxNode.call.getArgument(fxNode.call.op == "addmm" ? 0 : 2).ltrim('%'));
  if (!notes.isParameter(bias) || node.input_size() != 2 ||
      !isOneOf(node.op_type(), "Conv ConvTranspose Gemm"))
    return;
  for (const onnx::ValueInfoProto &value :
       llvm::concat<const onnx::ValueInfoProto>(editor.graph.value_info(),
                                                editor.graph.output())) {
    const auto &dimensions = value.type().tensor_type().shape().dim();
    if (!llvm::is_contained(node.output(), value.name()) ||
        dimensions.size() < 2)
      continue;
    const int64_t channelCount = dimensions[1].dim_value();
    if (channelCount < 1 || channelCount > MaxSize)
      continue;
    editor.addParameter(bias,
                        {{channelCount}, std::vector<float>(channelCount)});
    node.add_input(bias.str());
    return;
  }
  editor.source.folded.push_back(
      {("away the zero bias '" + bias + "'").str(), {}});
}

/// The optimiser merges equal initializers. Returns whether `operand` stood for
/// another than it now uses, and has been given a copy.
bool DynamoUnfolder::separateMerged(const FxNode &node,
                                    const FxOperand &operand) {
  const Use use = operand.use;
  const onnx::TensorProto &tensor = *editor.findTrained(use.getName());
  const StringRef op = getFxOpName(operand.argument);
  const bool isGroupNormConstant =
      node.call.op == "group_norm" && use.index > 0 &&
      use.node->op_type() == "InstanceNormalization";
  if (isGroupNormConstant || (operand.isSubstituted && isFactoryOp(op))) {
    editor.separate(use, "Constant/" + tensor.name(), Role::Constant);
    return true;
  }
  if (operand.isSubstituted && notes.findTarget(operand.argument).empty() &&
      !isOneOf(op, CopyOps) && !absentParameters.empty() &&
      notes.isFoldedParameter(tensor.name())) {
    editor.separate(use, operand.argument, Role::Trained);
    // Its ops are taken to be those of the initializer that it equals.
    Derivation derivation = getDerivation(tensor);
    if (derivation.countOps(ReshapeOps) + derivation.countOps(TransposeOps) <
        derivation.ops.size())
      editor.source.folded.push_back(
          {"parameters into '" + operand.argument + "'", {operand.argument}});
    return true;
  }

  // The weights of a recurrent layer that is a copy of another.
  const SmallVector<StringRef> parameters = notes.getArguments(*use.node);
  const ArrayRef<std::string> sources = notes.getFoldedSources(tensor.name());
  if (!isOneOf(use.node->op_type(), "GRU LSTM") || sources.empty() ||
      parameters.empty() ||
      llvm::any_of(
          parameters,
          [&](StringRef name) { return llvm::is_contained(sources, name); }) ||
      parameters.size() < node.call.operands.size() - 3)
    return false;
  editor.separate(use, (tensor.name() + "." + parameters.front()).str(),
                  Role::Trained);
  return true;
}

Derivation
DynamoUnfolder::getDerivation(const onnx::TensorProto &tensor) const {
  Derivation derivation;
  const ArrayRef<std::string> sources = notes.getFoldedSources(tensor.name());
  for (const std::string &name :
       llvm::concat<const std::string>(sources, ArrayRef(tensor.name()))) {
    const StringRef op = getFxOpName(name);
    if (notes.isParameter(name))
      derivation.parameters.push_back(name);
    else if (notes.isBuffer(name) || isFactoryOp(op))
      derivation.hasConstants = true;
    else if (isOneOf(op, CopyOps))
      derivation.isDetached |= op == "detach";
    // A value that is still computed gave only its shape.
    else if (!isIntermediate(name) && !editor.findProducer(name))
      derivation.ops.push_back(op);
  }
  return derivation;
}

void DynamoUnfolder::restoreDerived(Use use, Derivation derivation) {
  const onnx::TensorProto &tensor = *editor.findTrained(use.getName());
  const size_t transposeCount = derivation.countOps(TransposeOps);
  const size_t reshapeCount = derivation.countOps(ReshapeOps);
  const size_t viewCount = transposeCount + reshapeCount;
  // Neither a permutation of more than two axes nor the order of ops is
  // recorded, but for the last op.
  const bool isLayoutKnown =
      transposeCount == 0 ||
      (tensor.dims_size() == 2 &&
       (reshapeCount == 0 ||
        (transposeCount == 1 && isOneOf(derivation.ops.back(), TransposeOps))));
  if (derivation.parameters.size() == 1 && viewCount == derivation.ops.size() &&
      isLayoutKnown && !isOneOf(use.node->op_type(), "GRU LSTM")) {
    FoldedLayout layout =
        reshapeCount > 0 ? FoldedLayout::Unsqueezed : FoldedLayout::Unchanged;
    if (transposeCount % 2 == 1)
      layout = FoldedLayout::Transposed;
    if (editor.restoreParameter(use, derivation.parameters.front(), layout)) {
      if (derivation.isDetached)
        editor.insertDetach(use);
      return;
    }
  }

  const size_t repeatCount = derivation.countOps(RepeatingOps);
  const bool isInjective =
      viewCount + repeatCount + derivation.countOps(SelectionOps) ==
          derivation.ops.size() &&
      (!derivation.hasConstants || derivation.countOps("cat stack") == 0) &&
      (repeatCount == 0 || !hasRepeatedRows(editor.readWeight(tensor)));
  remainders.push_back({use, std::move(derivation), isInjective});
}

void DynamoUnfolder::restoreOperand(const FxNode &node,
                                    const FxOperand &operand) {
  const Use use = operand.use;
  const onnx::TensorProto *tensor = editor.findTrained(use.getName());
  if (!tensor || separateMerged(node, operand))
    return;
  const bool isFolded = notes.isFoldedParameter(tensor->name());
  // Beyond two dimensions, `linear` multiplies by the transposed weight.
  const bool isLinearWeight = node.call.op == "linear" &&
                              use.node->op_type() == "MatMul" && use.index == 1;
  const StringRef target = notes.findTarget(operand.argument);
  if (notes.isBuffer(target) && operand.isSubstituted)
    return editor.separate(use, ("Buffer/" + target).str(), Role::Frozen);
  if (notes.isParameter(target) && !isOneOf(use.node->op_type(), "GRU LSTM")) {
    FoldedLayout layout = isFolded && isIntermediate(tensor->name())
                              ? FoldedLayout::Unsqueezed
                              : FoldedLayout::Unchanged;
    if (isLinearWeight)
      layout = FoldedLayout::Transposed;
    if ((layout == FoldedLayout::Unchanged && target == use.getName()) ||
        editor.restoreParameter(use, target, layout))
      return;
  }
  if (!isFolded)
    return;
  Derivation derivation = getDerivation(*tensor);
  if (isLinearWeight)
    derivation.ops.push_back("t");
  restoreDerived(use, std::move(derivation));
}

void DynamoUnfolder::reportRemainders() {
  // For each parameter, the initializers that hold its elements.
  llvm::StringMap<std::set<std::string>> holders;
  std::erase_if(remainders, [&](const Remainder &remainder) {
    const auto &[use, derivation, isInjective] = remainder;
    std::set<std::string> &others = holders[derivation.parameters.front()];
    if (editor.findTrained(derivation.parameters.front()))
      others.insert(derivation.parameters.front());
    auto tie = [&](StringRef other) {
      return other != use.getName() &&
             editor.restoreParameter(use, other, FoldedLayout::Unchanged);
    };
    const bool isTied = isInjective && llvm::any_of(others, tie);
    if (!isTied)
      for (const std::string &parameter : derivation.parameters)
        holders[parameter].insert(use.getName());
    if (isTied && derivation.isDetached)
      editor.insertDetach(use);
    return isTied;
  });

  llvm::StringSet<> reported;
  for (const auto &[use, derivation, isInjective] : remainders) {
    std::set<std::string> affected;
    for (const std::string &parameter : derivation.parameters) {
      affected.insert(holders[parameter].begin(), holders[parameter].end());
      if (editor.findTrained(parameter))
        affected.insert(parameter);
    }
    if ((isInjective && !derivation.isDetached && affected.size() == 1) ||
        !reported.insert(use.getName()).second)
      continue;
    editor.source.folded.push_back(
        {llvm::formatv("'{0}' into '{1}'",
                       llvm::join(derivation.parameters, "', '"),
                       use.getName()),
         {affected.begin(), affected.end()}});
  }
}

/// The optimiser removes `x * s` if the scalar s is 1, and `x + s` if it is 0.
/// A layer's own parameters are never scalars, and may just be unused.
void DynamoUnfolder::reportRemovedScalars() {
  auto isRemoved = [&](StringRef fxName) {
    return isOneOf(getFxOpName(fxName), "add div mul sub");
  };
  bool hasRemovedOp = isRemoved(notes.getOutput());
  for (const FxNode &node : fxGraph.getNodes())
    hasRemovedOp &= node.call.name != notes.getOutput();
  for (const FxNode &node : fxGraph.getNodes())
    for (const auto &[use, argument, isSubstituted] : node.operands)
      if (const onnx::NodeProto *producer = editor.findProducer(use.getName()))
        hasRemovedOp |= isSubstituted && isRemoved(argument) &&
                        FxCall(*producer).op != getFxOpName(argument);
  for (const StringRef parameter : absentParameters)
    if (hasRemovedOp && !parameter.contains("weight") &&
        !parameter.contains("bias"))
      editor.source.folded.push_back(
          {("away an op with a scalar, which may be '" + parameter + "'").str(),
           {}});
}

void DynamoUnfolder::run() {
  for (const FxNode &node : fxGraph.getNodes()) {
    if (hasFoldedBatchNorm(*node.nodes.back())) {
      reportFoldedNorm(node);
      continue;
    }
    for (const FxOperand &operand : node.operands)
      restoreOperand(node, operand);
    restoreZeroBias(node);
  }
  reportRemainders();
  reportRemovedScalars();
}

void onnx_import::undoDynamoFolding(GraphEditor &editor, const FxGraph &fxGraph,
                                    const DynamoNotes &notes) {
  DynamoUnfolder(editor, fxGraph, notes).run();
}
