//===- Frontend.cpp - Reads models, and reports on stderr -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frontend.h"

#include "Compiler.h"
#include "mlir/Pass/PassManager.h"
#include "runtime/NewestWeights.h"

namespace compiler = mlir::stan;
using stan::Frontend;

static mlir::LogicalResult printUnlocated(mlir::Diagnostic &diagnostic) {
  if (!mlir::isa<mlir::UnknownLoc>(diagnostic.getLocation()))
    return mlir::failure();
  const char *kind = "warning";
  if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error)
    kind = "error";
  else if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Remark)
    kind = "note";
  llvm::errs() << "stan: " << kind << ": " << diagnostic << '\n';
  return mlir::success();
}

Frontend::Frontend()
    : context(mlir::MLIRContext::Threading::DISABLED),
      located(sources, &context), unlocated(&context, printUnlocated) {
  context.printOpOnDiagnostic(false);
}

compiler::ImportedModel Frontend::read(const std::string &path,
                                       const compiler::ImportOptions &options) {
  auto model = compiler::readModelFile(path, sources, context, options);
  if (mlir::failed(model))
    throw Diagnosed();
  if (const std::optional<Path> file = findWeightsFile(*model->module, path))
    model->weights = readSafetensors(stan::NewestWeights(*file).getPath());
  return std::move(*model);
}

compiler::ModelOp stan::getModel(mlir::ModuleOp module) {
  return *module.getOps<compiler::ModelOp>().begin();
}

std::optional<stan::Path> stan::findWeightsFile(mlir::ModuleOp module,
                                                const Path &modelFile) {
  if (const auto named = getModel(module).getWeights())
    return modelFile.parent_path() / named->str();
  return std::nullopt;
}

void stan::runOnModel(mlir::ModuleOp module, std::unique_ptr<mlir::Pass> pass) {
  mlir::PassManager passes(module.getContext());
  passes.addNestedPass<compiler::ModelOp>(std::move(pass));
  if (mlir::failed(passes.run(module)))
    throw Diagnosed();
}

void stan::setDefaults(mlir::ModuleOp module, std::optional<int64_t> revision) {
  if (revision)
    getModel(module).setDefaultsAttr(
        mlir::Builder(module).getI64IntegerAttr(*revision));
}

std::string stan::printModel(mlir::ModuleOp module,
                             std::string_view weightsFile) {
  mlir::OwningOpRef<compiler::ModelOp> copy = getModel(module).clone();
  // A run records them in its config.json; a new run takes the latest.
  copy->removeDefaultsAttr();
  copy->setWeights(weightsFile.empty()
                       ? std::nullopt
                       : std::optional<llvm::StringRef>(weightsFile));
  std::string text;
  llvm::raw_string_ostream stream(text);
  copy->print(stream, mlir::OpPrintingFlags().useLocalScope());
  return text + "\n";
}

compiler::Weights stan::readSafetensors(const Path &path) {
  const SafetensorsReader reader(path);
  compiler::Weights weights;
  // PyTorch saves counters, such as BatchNorm's, among the weights.
  for (const auto &[name, tensor] : reader.tensors())
    if (tensor.type != "I64")
      weights[name] = {{tensor.shape.begin(), tensor.shape.end()},
                       reader.readFloats(tensor)};
  return weights;
}

std::string stan::formatSafetensors(const compiler::Weights &weights,
                                    const TensorMetadata &metadata) {
  std::vector<TensorEntry> tensors;
  for (const auto &[name, weight] : weights)
    tensors.push_back({name,
                       "F32",
                       {weight.shape.begin(), weight.shape.end()},
                       bytesOf(weight.values).size()});
  std::string bytes = makeSafetensorsHeader(tensors, metadata);
  for (const auto &[name, weight] : weights)
    bytes.append(reinterpret_cast<const char *>(weight.values.data()),
                 bytesOf(weight.values).size());
  return bytes;
}
