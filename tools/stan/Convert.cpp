//===- Convert.cpp - The import and export commands -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Convert.h"

#include "Frontend.h"
#include "ImportChecks.h"
#include "runtime/NewestWeights.h"
#include "runtime/RunConfig.h"
#include "runtime/RunFolder.h"
#include "runtime/Text.h"
#include "stan/Export/Onnx.h"
#include "stan/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

namespace compiler = mlir::stan;
namespace fs = std::filesystem;
using namespace stan;

static TensorMetadata getImportMark() {
  return {{"stan_format", "imported weights"}, {"stan_version", "1"}};
}

static bool isFromImport(const Path &path) {
  try {
    return SafetensorsReader(path).metadata() == getImportMark();
  } catch (const Error &) {
    return false;
  }
}

/// Whether `weights` is absent, holds `bytes` already, or is what an import
/// wrote for the model `out`, which is being replaced.
static bool isReplaceable(const Path &weights, std::string_view bytes,
                          const Path &out) {
  if (!fs::exists(fs::symlink_status(weights)))
    return true;
  if (!isFromImport(weights))
    return false;
  if (const auto file = llvm::MemoryBuffer::getFile(weights.string());
      file && (*file)->getBuffer() == llvm::StringRef(bytes))
    return true;
  std::string attribute = "weights = \"";
  llvm::raw_string_ostream stream(attribute);
  llvm::printEscapedString(weights.filename().string(), stream);
  return fs::is_regular_file(out) &&
         readTextFile(out).contains(attribute + "\"");
}

static void checkDistinct(const Path &source, const Path &out) {
  std::error_code ignored;
  if (fs::equivalent(source, out, ignored))
    fail("'{}' is being read; choose another -o", out.string());
}

void stan::runImport(const CompileOptions &options, const Path &out,
                     Console &console) {
  checkDistinct(options.model, out);
  Frontend frontend;
  const compiler::ImportedModel model =
      frontend.read(options.model, {options.inputShape, nullptr});
  checkImportedModel(model, options);
  if (model.weights.empty()) {
    writeTextFile(out, printModel(*model.module, ""));
    return console.print(formatText("wrote {}", out.string()));
  }
  // The user did not name this file, so it replaces nothing of theirs.
  const Path weights = Path(out).replace_extension(".safetensors");
  const std::string bytes = formatSafetensors(model.weights, getImportMark());
  if (weights == out || !isReplaceable(weights, bytes, out))
    fail("the weights would replace '{}'; move it, or choose another -o",
         weights.string());
  writeTextFile(weights, bytes);
  writeTextFile(out, printModel(*model.module, weights.filename().string()));
  console.print(formatText("wrote {} and {}", out.string(), weights.string()));
}

/// What `--set NAME.alpha=X` changed becomes the layer's own attribute.
static void applySettings(compiler::ModelOp model,
                          const std::map<std::string, double> &settings) {
  mlir::Builder builder(model.getContext());
  for (mlir::Operation &layer : *model.getBody())
    for (const mlir::StringAttr key : layer.getName().getAttributeNames())
      if (const auto found = settings.find(
              (compiler::getLayerName(&layer) + "." + key.strref()).str());
          found != settings.end())
        layer.setAttr(key, builder.getF64FloatAttr(found->second));
}

void stan::runExport(const Path &run, const Path &out, Console &console) {
  const RunFolder folder(run);
  if (!folder.holdsRun())
    fail("'{}' is not a run; give the --out of 'stan train'", run.string());
  if (!folder.hasWeights())
    fail("the run in '{}' has no weights yet; let it end, or finish it with "
         "--resume",
         run.string());
  for (const Path &source :
       {folder.model(), folder.weights(), folder.checkpoint(), folder.config(),
        folder.preprocessing()})
    checkDistinct(source, out);

  const NewestWeights newest(folder.weights());
  if (const std::optional<std::string> &note = newest.getNote())
    console.note(*note);
  Frontend frontend;
  const compiler::ImportedModel model = frontend.read(folder.model());
  setDefaults(*model.module, readStoredDefaults(run));
  runOnModel(*model.module, compiler::createStabilizeLogsPass());
  applySettings(getModel(*model.module), readLayerSettings(folder.config()));
  compiler::Weights tables = readSafetensors(folder.preprocessing());
  const auto bytes = compiler::exportOnnx(*model.module, model.weights,
                                          {tables["shift"], tables["scale"]});
  if (mlir::failed(bytes))
    throw Diagnosed();
  writeTextFile(out, *bytes);
  console.print(formatText("wrote {}", out.string()));
}
