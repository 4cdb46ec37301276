//===- TorchScriptFolding.cpp - Undoes the older exporter's folding -------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A folded initializer has a name such as `onnx::MatMul_7`, and no record of
// its sources. The evidence is its values, the op that reads it, and that
// node's scope, which is the path of its module.
//
//===----------------------------------------------------------------------===//

#include "GraphEditor.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

/// A weight is taken to be masked if at least 1 in so many elements is 0.
static constexpr size_t MaxElementsPerMaskedZero = 32;

static bool isFolded(StringRef name) { return name.starts_with("onnx::"); }

/// "/blocks/blocks.0/fc" for the node "/blocks/blocks.0/fc/MatMul".
static StringRef getScope(const onnx::NodeProto &node) {
  const StringRef name = node.name();
  return name.starts_with("/") ? name.rsplit('/').first : "";
}

/// "blocks.0.fc" for the scope above. The second call of a module has "_1"
/// after its name, and so on, which `isRepeatedCall` removes.
static std::string getModulePath(StringRef scope, bool isRepeatedCall) {
  SmallVector<StringRef> modules;
  for (StringRef module : llvm::split(scope.ltrim('/'), '/')) {
    const auto [stem, suffix] = module.rsplit('_');
    if (isRepeatedCall && !suffix.empty() &&
        llvm::all_of(suffix, llvm::isDigit))
      module = stem;
    // An element of a Sequential repeats the name of that.
    if (!modules.empty() && module.starts_with((modules.back() + ".").str()))
      modules.pop_back();
    modules.push_back(module);
  }
  return llvm::join(modules, ".");
}

static bool isMasked(const Weight &weight) {
  const size_t zeroCount = llvm::count(weight.values, 0.0F);
  return hasDistinctValues(weight) &&
         zeroCount * MaxElementsPerMaskedZero >= weight.values.size();
}

namespace {
/// The first use of one of the file's tensors, after it has been restored.
struct RestoredUse {
  Use use;
  std::string parameter;
  std::string bias;
};

class TorchScriptUnfolder {
public:
  explicit TorchScriptUnfolder(GraphEditor &editor);
  void run();

private:
  std::string findBias(const onnx::NodeProto &matmul);
  std::string guessParameterName(Use use);
  std::vector<std::string> findOriginals(Use use);
  void restore(Use use);

  GraphEditor &editor;
  /// The op types in each scope.
  llvm::StringMap<llvm::StringSet<>> scopeOps;
  std::vector<std::string> namedParameters;
  /// The exporter stores equal tensors once, whether they are tied or not.
  std::map<const onnx::TensorProto *, std::vector<RestoredUse>> restoredUses;
};
} // namespace

TorchScriptUnfolder::TorchScriptUnfolder(GraphEditor &editor) : editor(editor) {
  for (const onnx::NodeProto &node : editor.getNodes())
    scopeOps[getScope(node)].insert(node.op_type());
  for (const NamedTensor &initializer : editor.source.initializers)
    if (editor.findTrained(initializer.name) && !isFolded(initializer.name))
      namedParameters.push_back(initializer.name);
}

/// The bias that `linear` adds to the result of `matmul`, or "".
std::string TorchScriptUnfolder::findBias(const onnx::NodeProto &matmul) {
  if (matmul.op_type() != "MatMul" || matmul.output_size() != 1)
    return "";
  for (const auto [node, index] : editor.getUses(matmul.output(0)))
    if (node->op_type() == "Add" && index == 1 &&
        getScope(*node) == getScope(matmul) &&
        editor.findTrained(node->input(0)) && node->input(0).ends_with("bias"))
      return node->input(0);
  return "";
}

/// Empty unless `use` is the parameter of a Linear, PReLU or GroupNorm.
std::string TorchScriptUnfolder::guessParameterName(Use use) {
  if (use.index != 1)
    return "";
  if (const std::string bias = findBias(*use.node); !bias.empty())
    return (StringRef(bias).drop_back(std::strlen("bias")) + "weight").str();
  const StringRef op = use.node->op_type();
  const StringRef scope = getScope(*use.node);
  const llvm::StringSet<> &ops = scopeOps[scope];
  const bool isGroupNorm =
      ops.contains("InstanceNormalization") && (op == "Mul" || op == "Add");
  const bool hasOwnParameter =
      isGroupNorm || op == "PRelu" || (op == "MatMul" && ops.size() == 1);
  if (scope.empty() || !hasOwnParameter)
    return "";
  return getModulePath(scope, /*isRepeatedCall=*/false) +
         (op == "Add" ? ".bias" : ".weight");
}

/// The parameters that `use` may be tied to.
std::vector<std::string> TorchScriptUnfolder::findOriginals(Use use) {
  const onnx::TensorProto &tensor = *editor.findTrained(use.getName());
  const bool isDistinct = hasDistinctValues(editor.readWeight(tensor));
  const StringRef scope = getScope(*use.node);
  const std::string bias = findBias(*use.node);
  for (const RestoredUse &earlier : restoredUses[&tensor]) {
    const StringRef earlierScope = getScope(*earlier.use.node);
    const bool isRepeatedCall =
        scope != earlierScope &&
        getModulePath(scope, /*isRepeatedCall=*/true) ==
            getModulePath(earlierScope, /*isRepeatedCall=*/false) &&
        use.node->op_type() == earlier.use.node->op_type() &&
        use.index == earlier.use.index && bias == earlier.bias;
    // A deep copy of a module has an equal bias too.
    const bool isCopy =
        scope != earlierScope &&
        editor.findTrained(bias) == editor.findTrained(earlier.bias);
    if (isRepeatedCall || (isDistinct && !isCopy))
      return {earlier.parameter};
  }
  std::vector<std::string> originals;
  if (isDistinct)
    for (const std::string &name : namedParameters)
      if (editor.isViewOf(tensor, *editor.findTrained(name)))
        originals.push_back(name);
  return originals;
}

void TorchScriptUnfolder::restore(Use use) {
  const std::string name = use.getName();
  const onnx::TensorProto &tensor = *editor.findTrained(name);
  const StringRef op = use.node->op_type();
  const std::string guess = guessParameterName(use);
  const FoldedLayout layout =
      op == "MatMul" ? FoldedLayout::Transposed : FoldedLayout::Unsqueezed;
  std::vector<std::string> originals = findOriginals(use);
  if (llvm::is_contained(originals, guess))
    originals = {guess};
  if (originals.size() == 1 &&
      editor.restoreParameter(use, originals.front(), layout))
    return;

  std::string parameter = name;
  if (!originals.empty()) {
    std::string description =
        "one of '" + llvm::join(originals, "', '") + "' into '" + name + "'";
    originals.push_back(name);
    editor.source.folded.push_back(
        {std::move(description), std::move(originals)});
  } else if (op == "MatMul" && isMasked(editor.readWeight(tensor))) {
    editor.source.folded.push_back(
        {"a mask, to judge by its zeros, into '" + name + "'", {name}});
  } else if (llvm::is_contained({"Conv", "ConvTranspose", "Gemm"}, op)
                 ? use.index > 0
                 : op == "Gather") {
    // These ops take a layer's parameters as they are stored.
    editor.source.folded.push_back(
        {(op == "Conv" ? "a BatchNorm or another op into '" : "an op into '") +
             name + "'",
         {name}});
  } else if (!guess.empty() && editor.restoreParameter(use, guess, layout)) {
    parameter = guess;
  }
  restoredUses[&tensor].push_back({use, parameter, findBias(*use.node)});
}

void TorchScriptUnfolder::run() {
  for (onnx::NodeProto &node : editor.getNodes())
    for (const int i : llvm::seq(node.input_size()))
      if (isFolded(node.input(i)) && editor.findTrained(node.input(i)))
        restore({&node, i});
}

void onnx_import::undoTorchScriptFolding(GraphEditor &editor) {
  TorchScriptUnfolder(editor).run();
}
