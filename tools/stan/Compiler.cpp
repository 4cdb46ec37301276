//===- Compiler.cpp - From a model file to source code --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler.h"

#include "Adapt.h"
#include "Frontend.h"
#include "ImportChecks.h"
#include "mlir/Pass/PassManager.h"
#include "runtime/RunFolder.h"
#include "runtime/Text.h"
#include "runtime/data/Dataset.h"
#include "stan/CodeGen/Printer.h"
#include "stan/Transforms/Passes.h"

namespace compiler = mlir::stan;

static compiler::PipelineOptions
getPipelineOptions(const stan::CompileOptions &options,
                   const std::optional<stan::GpuLimits> &gpu) {
  compiler::PipelineOptions pipeline;
  pipeline.target.device = options.device;
  pipeline.target.precision = options.precision;
  pipeline.target.libraries = options.libraries;
  // Launches are timed for one trial alone.
  if (!options.listsTrials && options.timings.empty())
    pipeline.target.trials = options.trials;
  if (gpu) {
    pipeline.target.multiprocessors = gpu->multiprocessors;
    pipeline.target.sharedBytes = gpu->sharedBytes;
    pipeline.target.architecture = gpu->architecture;
  }
  pipeline.shapes = {options.batchSize, options.loss};
  pipeline.optimizer = {options.optimizer, options.clipsGradients,
                        llvm::to_vector(options.settings)};
  pipeline.meprop = {options.meprop, llvm::to_vector(options.mepropLayers)};
  // A loop has no trials. Tuning compares it, as a whole, with timed launches.
  pipeline.algorithms = {options.algorithm, options.memoLowering,
                         gpu && !gpu->name.empty() && options.timings.empty()};
  pipeline.listsTrials = options.listsTrials;
  pipeline.memoizesSamples = options.memoize == "samples";
  if (options.memoize == "exact" || options.memoize == "auto")
    pipeline.exact = {options.memoize == "auto"};
  pipeline.sharding.ranks = options.ranks;
  if (!options.parallel.empty())
    pipeline.sharding.scheme = options.parallel;
  pipeline.schedule = {options.streams, options.linkBandwidth,
                       options.linkLatency};
  return pipeline;
}

/// Empty unless `--init` is ONNX or a caffemodel; a trainer reads the rest
/// itself.
static std::string convertInit(const stan::CompileOptions &options,
                               mlir::ModuleOp module) {
  const std::string &path = options.run->init;
  if (path.empty() || !compiler::holdsForeignWeights(path))
    return "";
  const auto weights =
      compiler::readWeightsFile(path, module, stan::getOnnxSemantics(options));
  if (mlir::failed(weights))
    throw stan::Diagnosed();
  return stan::formatSafetensors(*weights);
}

static compiler::ImportOptions
getImportOptions(const stan::CompileOptions &options) {
  if (!options.run)
    return {options.inputShape, nullptr};
  return {options.inputShape,
          [run = options.run] {
            const stan::Shape shape =
                stan::findSampleShape(run->data, run->dataOptions());
            return std::vector<int64_t>(shape.begin(), shape.end());
          },
          stan::getOnnxSemantics(options)};
}

static llvm::SmallVector<std::string>
findMemoLayers(mlir::ModuleOp module, const stan::CompileOptions &options) {
  if (!options.memoLayers.empty() || !options.memoizesAllHidden)
    return llvm::to_vector(options.memoLayers);
  llvm::SmallVector<std::string> names;
  llvm::DenseSet<mlir::Operation *> hidden;
  for (mlir::Operation &op : llvm::reverse(*stan::getModel(module).getBody())) {
    const bool isConv = mlir::isa<compiler::ConvOp>(op);
    const bool isDense = mlir::isa<compiler::DenseOp>(op);
    const bool isHidden = hidden.contains(&op);
    if (isConv || (isDense && isHidden))
      names.emplace_back(compiler::getLayerName(&op));
    if (isConv || isDense || isHidden)
      for (const mlir::Value operand : op.getOperands())
        hidden.insert(operand.getDefiningOp());
  }
  return names;
}

static void recordTimings(mlir::ModuleOp module,
                          const stan::CompileOptions &options) {
  mlir::Builder b(module);
  mlir::NamedAttrList timings;
  for (const auto &[trial, time] : options.timings)
    timings.append(trial, b.getF64FloatAttr(time));
  module->setAttr(compiler::TimingsAttrName, b.getDictionaryAttr(timings));
}

/// Lets the run folder say what was trained.
static void recordOrigin(compiler::stank::ProgramOp program,
                         llvm::StringRef source,
                         const stan::CompileOptions &options) {
  mlir::Builder b(program);
  mlir::NamedAttrList details(program.getDetails());
  details.set("source", b.getStringAttr(source));
  details.set("loss", b.getStringAttr(options.loss));
  details.set("frozen", b.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(
                            options.frozen)));
  program.setDetailsAttr(b.getDictionaryAttr(details));
}

static mlir::LogicalResult lower(mlir::ModuleOp module,
                                 const stan::CompileOptions &options,
                                 const std::optional<stan::GpuLimits> &gpu) {
  mlir::PassManager passes(module.getContext());
  if (!options.frozen.empty())
    passes.addNestedPass<compiler::ModelOp>(
        compiler::createFreezePass({llvm::to_vector(options.frozen)}));
  if (options.guardsLayers())
    passes.addNestedPass<compiler::ModelOp>(compiler::createMemoizePass(
        {options.memoize, findMemoLayers(module, options)}));
  compiler::buildPipeline(passes, getPipelineOptions(options, gpu));
  return passes.run(module);
}

/// In nanoseconds, of the training step of a module that has been lowered.
static int64_t getPredictedTime(mlir::ModuleOp module) {
  int64_t end = 0;
  module.walk([&](compiler::stank::StepOp step) {
    if (step.getTitle() != "train")
      return;
    for (mlir::Operation *launch : compiler::stank::getLaunches(step))
      end = std::max(end, compiler::stank::getPlacement(launch).getFinish());
  });
  return end;
}

/// Sets `options.parallel` to the scheme whose schedule ends first, and says
/// what each would take.
static std::string chooseScheme(mlir::ModuleOp module,
                                stan::CompileOptions &options,
                                const std::optional<stan::GpuLimits> &gpu) {
  // Whatever there is to say, the chosen scheme says again.
  const mlir::ScopedDiagnosticHandler quiet(
      module.getContext(), [](mlir::Diagnostic &) { return mlir::success(); });
  stan::CompileOptions trial = options;
  options.parallel = "data";
  int64_t least = INT64_MAX;
  std::string times;
  for (const char *scheme : {"data", "hybrid", "model"}) {
    trial.parallel = scheme;
    const mlir::OwningOpRef<mlir::ModuleOp> copy = module.clone();
    if (mlir::failed(lower(*copy, trial, gpu)))
      continue;
    const int64_t time = getPredictedTime(*copy);
    times += stan::formatText("{} {:.1f} us for {}", times.empty() ? "" : ",",
                              static_cast<double>(time) / 1e3, scheme);
    if (time < least)
      std::tie(least, options.parallel) = std::pair(time, scheme);
  }
  return stan::formatText(
      "using --parallel {}, as a step is predicted to take{}", options.parallel,
      times);
}

stan::Program stan::compile(const CompileOptions &options,
                            const std::optional<GpuLimits> &gpu) {
  Frontend frontend;
  const mlir::ScopedDiagnosticHandler hush(
      &frontend.context, [&](mlir::Diagnostic &diagnostic) {
        return mlir::success(options.isQuiet &&
                             diagnostic.getSeverity() !=
                                 mlir::DiagnosticSeverity::Error);
      });
  compiler::ImportedModel model =
      frontend.read(options.model, getImportOptions(options));
  const auto &module = model.module;
  const std::optional<Path> weightsSource =
      findWeightsFile(*module, options.model);
  removeReplacedScaling(model, options);
  adapt(model, options);
  checkImportedModel(model, options);
  const std::string source =
      printModel(*module, RunFolder("").weights().string());
  std::string initWeights = options.run ? convertInit(options, *module) : "";

  recordTimings(*module, options);
  std::map<std::string, bool> sizes = compiler::listSizes(getModel(*module));
  CompileOptions settled = options;
  const std::string schemeChoice =
      options.parallel == "auto" ? chooseScheme(*module, settled, gpu) : "";
  if (mlir::failed(lower(*module, settled, gpu)))
    throw Diagnosed();

  auto program = *module.get().getOps<compiler::stank::ProgramOp>().begin();
  recordOrigin(program, source, options);
  const auto generated = compiler::printProgram(program, options.name);
  if (mlir::failed(generated))
    throw Diagnosed();
  return {program.getTarget().isCuda(),
          program.getTarget().getPrecision() == compiler::Precision::BF16,
          generated->kernels,
          generated->outline,
          generated->manifest,
          {generated->libraries.begin(), generated->libraries.end()},
          generated->featureLevel,
          options.name,
          model.weights.empty() ? "" : formatSafetensors(model.weights),
          std::move(initWeights),
          std::move(sizes),
          options.ranks > 0 || options.spreadsTrials,
          schemeChoice,
          weightsSource.value_or("").string()};
}

std::string stan::Program::source() const {
  return kernels +
         compiler::printEntryPoint(outline, manifest, name,
                                   weights.empty() ? "" : weightsSymbol());
}

std::vector<std::string> stan::Program::units(size_t limit) const {
  std::vector<std::string> texts =
      compiler::splitIntoUnits(kernels, outline, limit);
  texts.front() += compiler::printEntryPoint(outline, "", name);
  return texts;
}

std::string stan::toIdentifier(const std::string &text) {
  return compiler::toIdentifier(text);
}
