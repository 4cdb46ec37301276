//===- ImportChecks.cpp - Checks what an import could not settle ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ImportChecks.h"

#include "Frontend.h"
#include "mlir/Pass/PassManager.h"
#include "runtime/Text.h"
#include "stan/Dialect/Stan/TensorBuilder.h"
#include "stan/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace compiler = mlir::stan;

static constexpr size_t MaxListedFolds = 8;

/// The imported weights that are trainable after `--head` and `--freeze`.
static llvm::StringSet<>
findTrainedWeights(const compiler::ImportedModel &model,
                   const stan::CompileOptions &options) {
  const mlir::OwningOpRef<mlir::ModuleOp> copy = model.module.get().clone();
  mlir::PassManager passes(copy.get().getContext());
  passes.addNestedPass<compiler::ModelOp>(
      compiler::createFreezePass({llvm::to_vector(options.frozen)}));
  if (mlir::failed(passes.run(*copy)))
    throw stan::Diagnosed();

  llvm::StringSet<> names;
  auto add = [&](const std::string &name) {
    if (model.weights.contains(name))
      names.insert(name);
  };
  for (mlir::Operation &op : *stan::getModel(*copy).getBody()) {
    const std::string name = compiler::getLayerName(&op).str();
    if (auto parameter = mlir::dyn_cast<compiler::ParameterOp>(op);
        parameter && !parameter.getFrozen())
      add(name);
    for (const llvm::StringRef role : compiler::getOwnParameters(&op)) {
      const auto settings = op.getAttrOfType<mlir::DictionaryAttr>(role);
      const auto frozen =
          settings ? settings.getAs<mlir::BoolAttr>("frozen") : nullptr;
      if (!frozen || !frozen.getValue())
        add(name + "." + role.str());
    }
  }
  return names;
}

static void rejectFolded(const compiler::ImportedModel &model,
                         const llvm::StringSet<> &trained,
                         const std::string &path, mlir::Location location) {
  std::string list;
  size_t count = 0;
  for (const auto &[description, weightNames] : model.folded) {
    const bool isFrozen =
        !weightNames.empty() &&
        llvm::none_of(weightNames, [&](const std::string &name) {
          return trained.contains(name);
        });
    if (!isFrozen && ++count <= MaxListedFolds)
      list += "  " + description + "\n";
  }
  if (count == 0)
    return;
  if (count > MaxListedFolds)
    list += stan::formatText("  and {} more\n", count - MaxListedFolds);
  mlir::emitError(location)
      << "'" << path
      << "' would not train as its PyTorch model does, as the exporter folded\n"
      << list
      << "export it with torch.onnx.export(..., optimize=False), or with "
         "dynamo=False and "
         "do_constant_folding=False; or --freeze those weights, or give "
         "--allow-folded to train the file as it is";
  throw stan::Diagnosed();
}

static void checkInitialized(const compiler::ImportedModel &model,
                             const stan::CompileOptions &options,
                             mlir::Location location) {
  if (model.uninitializedLayers.empty() ||
      (options.run && !options.run->init.empty()))
    return;
  // A built trainer or an imported model may yet be given --init.
  (options.run ? mlir::emitError(location) : mlir::emitWarning(location))
      << "'" << options.model << "' has no weight_filler for "
      << stan::formatNames(model.uninitializedLayers)
      << ", and hidden layers that start at 0 do not learn; train it with "
         "--init and a caffemodel, or add fillers";
  if (options.run)
    throw stan::Diagnosed();
}

static bool hasFirstDefaults(const stan::CompileOptions &options) {
  return options.defaults == compiler::ModelOp::FirstDefaults;
}

compiler::OnnxSemantics stan::getOnnxSemantics(const CompileOptions &options) {
  return hasFirstDefaults(options) ? compiler::OnnxSemantics::Literal
                                   : compiler::OnnxSemantics::SourceModel;
}

void stan::removeReplacedScaling(compiler::ImportedModel &model,
                                 const CompileOptions &options) {
  if (!model.scaledInput || options.normalization.empty() ||
      options.normalization == "none")
    return;
  compiler::ModelOp layers = getModel(*model.module);
  model.scaledInput.replaceAllUsesWith(
      *layers.getOps<compiler::InputOp>().begin());
  model.scaledInput = nullptr;
  compiler::eraseDeadOps(*layers.getBody());
}

void stan::checkImportedModel(const compiler::ImportedModel &model,
                              const CompileOptions &options) {
  if (hasFirstDefaults(options))
    return;
  const mlir::Location location =
      mlir::UnknownLoc::get(model.module.get().getContext());
  checkInitialized(model, options, location);
  if (model.folded.empty() && model.possibleBuffers.empty())
    return;
  const llvm::StringSet<> trained = findTrainedWeights(model, options);
  if (!options.allowsFolded)
    rejectFolded(model, trained, options.model, location);
  const auto buffers = llvm::filter_to_vector(
      model.possibleBuffers,
      [&](const std::string &name) { return trained.contains(name); });
  if (!buffers.empty())
    mlir::emitRemark(location)
        << "training '" << llvm::join(buffers, "', '")
        << "' as parameters, though no layer has them as weights; '"
        << options.model << "' does not mark buffers, so name any in --freeze";
}
