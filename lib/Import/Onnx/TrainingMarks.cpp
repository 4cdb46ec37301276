//===- TrainingMarks.cpp - Marks where gradients and modes differ ---------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Translates what PyTorch's exporters leave of `detach`, `no_grad`,
// `padding_idx` and `eval` into the marks of stan/Import/Onnx.h.
//
//===----------------------------------------------------------------------===//

#include "FxGraph.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

static std::string getDisplayName(const onnx::NodeProto &node) {
  return "'" +
         (node.name().empty() && node.output_size() > 0 ? node.output(0)
                                                        : node.name()) +
         "'";
}

/// Such as "'a'" or "'a' and 2 more".
static std::string summarizeNodes(ArrayRef<onnx::NodeProto *> nodes) {
  return getDisplayName(*nodes.front()) +
         (nodes.size() > 1
              ? " and " + std::to_string(nodes.size() - 1) + " more"
              : "");
}

//===----------------------------------------------------------------------===//
// Gradients
//===----------------------------------------------------------------------===//

static bool isDetach(StringRef fxName) {
  return getFxOpName(fxName) == "detach";
}

static void markDetaches(GraphEditor &editor, const FxGraph &fxGraph) {
  auto reportAmbiguity = [&](const onnx::NodeProto &node,
                             ArrayRef<std::string> values) {
    std::vector<std::string> weights = editor.findTrainedSources(values);
    if (!weights.empty())
      editor.source.folded.push_back(
          {"away a detach before " + getDisplayName(node), std::move(weights)});
  };
  // With the values that they read before the detach was restored.
  DenseMap<const onnx::NodeProto *, std::string> restored;
  for (const FxNode &node : fxGraph.getNodes()) {
    if (isDetach(node.call.op) && node.nodes.back()->op_type() == "Identity")
      node.nodes.back()->set_doc_string(DetachMark.str());
    std::vector<std::string> unexplained;
    for (const auto &[use, argument, isSubstituted] : node.operands) {
      const std::string value = use.getName();
      const onnx::NodeProto *producer = editor.findProducer(value);
      if (argument.empty())
        unexplained.push_back(value);
      if (isSubstituted && isDetach(argument)) {
        restored[use.node] = value;
        editor.insertDetach(use);
      } else if (isSubstituted && restored.contains(producer) &&
                 FxCall(*producer).op == getFxOpName(argument)) {
        // f(x.detach()) and f(x) have been merged.
        reportAmbiguity(*producer, restored[producer]);
      }
    }
    if (llvm::any_of(node.unmatchedArguments, isDetach))
      reportAmbiguity(*node.nodes.back(), unexplained);
  }
}

/// Stops the gradient wherever a result of `nodes` that depends on a trained
/// parameter leaves them. Returns whether there was one.
static bool detachResults(GraphEditor &editor,
                          ArrayRef<onnx::NodeProto *> nodes) {
  const DenseSet<const onnx::NodeProto *> members(nodes.begin(), nodes.end());
  bool hasParameters = false;
  for (const onnx::NodeProto *node : nodes)
    for (const std::string &output : node->output())
      for (const Use use : editor.getUses(output))
        if (!members.contains(use.node) &&
            !editor.findTrainedSources(output).empty()) {
          editor.insertDetach(use);
          hasParameters = true;
        }
  return hasParameters;
}

/// `torch.export` moves a `no_grad` block into a generated module, whose source
/// is then all of the stack trace. It does so with `autocast` and control flow
/// too, but renames their inputs to `arg0_1` and so on.
static void markNoGradBlocks(GraphEditor &editor) {
  struct GeneratedModule {
    SmallVector<onnx::NodeProto *> nodes;
    bool isNoGrad = true;
  };
  const llvm::Regex renamedInput("[(, []arg[0-9]+_1");
  llvm::MapVector<std::string, GeneratedModule, std::map<std::string, unsigned>>
      modules;
  for (onnx::NodeProto &node : editor.getNodes()) {
    const std::string text = getStackTrace(node);
    const StringRef trace = text;
    if (!trace.starts_with("File \"<eval_with_key>") ||
        trace.count("File \"") != 1)
      continue;
    GeneratedModule &module = modules[trace.split(',').first.str()];
    module.nodes.push_back(&node);
    module.isNoGrad &=
        !renamedInput.match(trace) && trace.contains(" = torch.ops.");
    // Then it is the whole model that is generated, or was exported under
    // `no_grad`.
    for (const onnx::ValueInfoProto &output : editor.graph.output())
      if (llvm::is_contained(node.output(), output.name()))
        return;
  }

  for (const auto &[file, module] : modules) {
    if (module.isNoGrad && detachResults(editor, module.nodes))
      editor.source.remarks.push_back("no gradient flows through " +
                                      summarizeNodes(module.nodes) +
                                      ", which PyTorch ran under no_grad");
  }
}

void onnx_import::markDynamoGradients(GraphEditor &editor,
                                      const FxGraph &fxGraph) {
  markDetaches(editor, fxGraph);
  markNoGradBlocks(editor);
  // The arguments are (weight, indices, padding_idx = -1, scale_grad_by_freq).
  // F.embedding has counted a negative padding_idx from the end by then.
  for (const FxNode &node : fxGraph.getNodes()) {
    onnx::NodeProto &gather = *node.nodes.back();
    if (node.call.op != "embedding" || gather.op_type() != "Gather")
      continue;
    if (uint64_t row = 0; llvm::to_integer(node.call.getArgument(2), row))
      gather.set_doc_string((PaddingMark + Twine(row)).str());
    if (node.call.getArgument(3) == "True" && gather.input_size() > 0)
      editor.source.folded.push_back(
          {"away scale_grad_by_freq of " + getDisplayName(gather),
           editor.findTrainedSources(gather.input(0))});
  }
}

/// The older exporter does not record `padding_idx`, but that row starts at 0
/// and stays so, while no other does.
void onnx_import::markZeroEmbeddingRows(GraphEditor &editor) {
  for (onnx::NodeProto &node : editor.getNodes()) {
    if (node.op_type() != "Gather" || node.input_size() != 2 ||
        editor.findProducer(node.input(1)) ||
        editor.findInitializer(node.input(1)))
      continue;
    const onnx::TensorProto *tensor = editor.findTrained(node.input(0));
    if (!tensor || editor.readWeight(*tensor).shape.size() != 2)
      continue;
    const Weight &table = editor.readWeight(*tensor);
    const SmallVector<int64_t> zeroRows =
        llvm::filter_to_vector(llvm::seq(table.shape[0]), [&](int64_t row) {
          return llvm::all_of(ArrayRef(table.values)
                                  .slice(row * table.shape[1], table.shape[1]),
                              [](float value) { return value == 0; });
        });
    if (zeroRows.size() != 1 || table.shape[0] == 1)
      continue;
    const std::string row = std::to_string(zeroRows.front());
    node.set_doc_string(PaddingMark.str() + row);
    editor.source.remarks.push_back("row " + row + " of '" + node.input(0) +
                                    "' is all zeros, so it is taken as the "
                                    "padding_idx, and is not trained");
  }
}

//===----------------------------------------------------------------------===//
// Modes
//===----------------------------------------------------------------------===//

static bool isTrainingBatchNorm(const onnx::NodeProto &node) {
  // The newer exporter writes `training_mode = 0` in either mode.
  if (const FxCall call(node); !call.op.empty())
    return llvm::is_contained(call.arguments, "True");
  // Before opset 14, only the outputs tell.
  return node.output_size() > 1 ||
         llvm::any_of(
             node.attribute(), [](const onnx::AttributeProto &attribute) {
               return attribute.name() == "training_mode" && attribute.i() != 0;
             });
}

/// Nothing if the node has no constant `training_mode` input.
static std::optional<bool> readDropoutMode(GraphEditor &editor,
                                           const onnx::NodeProto &node) {
  if (node.input_size() < 3)
    return std::nullopt;
  const onnx::TensorProto *flag = nullptr;
  if (const NamedTensor *initializer = editor.findInitializer(node.input(2)))
    flag = initializer->tensor;
  else if (const onnx::NodeProto *producer = editor.findProducer(node.input(2));
           producer && producer->op_type() == "Constant" &&
           producer->attribute_size() == 1)
    flag = &producer->attribute(0).t();
  if (!flag || editor.readWeight(*flag).values.size() != 1)
    return std::nullopt;
  return editor.readWeight(*flag).values.front() != 0;
}

void onnx_import::markEvaluationModes(GraphEditor &editor) {
  bool hasTrainingLayer = false;
  SmallVector<onnx::NodeProto *> norms;
  SmallVector<onnx::NodeProto *> dropouts;
  for (onnx::NodeProto &node : editor.getNodes()) {
    const bool isNorm = node.op_type() == "BatchNormalization";
    std::optional<bool> isTraining;
    if (isNorm)
      isTraining = isTrainingBatchNorm(node);
    else if (node.op_type() == "Dropout")
      isTraining = readDropoutMode(editor, node);
    hasTrainingLayer |= isTraining == true;
    if (isTraining == false)
      (isNorm ? norms : dropouts).push_back(&node);
  }
  // A whole net in evaluation mode was exported for inference, which says
  // nothing of how it trains.
  if (!hasTrainingLayer)
    return;
  for (onnx::NodeProto *norm : norms)
    norm->set_doc_string(UseRunningMark.str());
  for (onnx::NodeProto *dropout : dropouts) {
    dropout->clear_attribute();
    onnx::AttributeProto &ratio = *dropout->add_attribute();
    ratio.set_name("ratio");
    ratio.set_type(onnx::AttributeProto::FLOAT);
    ratio.set_f(0);
    dropout->set_input(1, "");
  }
  if (!norms.empty())
    editor.source.remarks.push_back(
        "training keeps the running statistics of " + summarizeNodes(norms) +
        ", exported in evaluation mode beside layers in training mode");
}
