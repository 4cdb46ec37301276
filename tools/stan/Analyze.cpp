//===- Analyze.cpp - Runs the trainers of stan analyze --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analyze.h"

#include "Cache.h"
#include "InheritedWeights.h"
#include "runtime/Text.h"
#include "runtime/analysis/Analysis.h"
#include "runtime/analysis/Observer.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Program.h"

#include <fcntl.h>
#include <unistd.h>

namespace fs = std::filesystem;
using namespace stan;
using analysis::Observation;

static constexpr double DefaultAnalyzedEpochs = 10;
static constexpr double LeastAnalyzedEpochs = 4;
static constexpr double MostAnalyzedEpochs = 100;

static constexpr const char *AnalysisPage = "analysis.html";
static constexpr const char *AnalysisData = "analysis.json";

/// The recipe's length is that of a whole run, so it does not count.
static void settleEpochs(AnalysisRequest &request) {
  const auto [entry, isDefault] =
      request.training.overrides.emplace("epochs", DefaultAnalyzedEpochs);
  const double epochs = std::get<double>(entry->second);
  if (isDefault)
    request.trainerFlags.push_back(formatText("--epochs={}", epochs));
  if (epochs < LeastAnalyzedEpochs || epochs > MostAnalyzedEpochs)
    fail<UsageError>("an analysis needs --epochs from {} to {}, but it is {}",
                     LeastAnalyzedEpochs, MostAnalyzedEpochs, epochs);
}

static void checkAnalysisFolder(const Path &folder) {
  std::error_code ignored;
  Path nearest = fs::absolute(folder);
  while (!isPresent(nearest))
    nearest = nearest.parent_path();
  if (!fs::is_directory(nearest, ignored) ||
      access(nearest.c_str(), W_OK | X_OK) != 0)
    fail("cannot put the analysis in '{}': '{}' is not a writable folder",
         folder.string(), nearest.string());
  for (const char *name : {AnalysisPage, AnalysisData})
    if (isPresent(folder / name))
      fail("'{}' already exists; delete it, or choose another --out",
           (folder / name).string());
}

static void writeAnalysis(const analysis::Analysis &result,
                          const Path &folder) {
  fs::create_directories(folder);
  const File lock(folder, O_RDONLY | O_DIRECTORY);
  if (!lock.tryLock())
    fail("another stan is using '{}'; choose another --out", folder.string());
  // Another analysis may have finished since the first check.
  checkAnalysisFolder(folder);
  writeTextFile(folder / AnalysisData, result.toJson());
  writeTextFile(folder / AnalysisPage, result.toHtml());
}

/// The trainer shares the terminal, and explains its own failures.
static Observation runObserver(const CachedTrainer &trainer,
                               const Command &flags, size_t mostSamples) {
  const MemoryFile reply({});
  Command command = {trainer.executable(), "--manifest", trainer.saveManifest(),
                     "--observe=" + reply.path().string(),
                     formatText("--observed-samples={}", mostSamples)};
  llvm::append_range(command, flags);
  std::string cause;
  const int status = llvm::sys::ExecuteAndWait(
      command.front(), llvm::to_vector_of<llvm::StringRef>(command),
      std::nullopt, {}, 0, 0, &cause);
  if (status < 0)
    fail("the trainer '{}' did not finish: {}", command.front(), cause);
  if (status > 0)
    throw Diagnosed(status);
  const File file(reply.path(), O_RDONLY);
  std::string text(file.size(), '\0');
  file.read(0, writableBytesOf(text));
  return Observation::parse(text);
}

void stan::analyze(CompileOptions options, const std::optional<GpuLimits> &gpu,
                   AnalysisRequest request, Console &console) {
  const Path folder = request.training.out;
  settleEpochs(request);
  checkAnalysisFolder(folder);
  options.run = &request.training;
  options.memoizesAllHidden = true;
  auto compileWith = [&](const char *guard) {
    options.memoize = guard;
    return compile(options, gpu);
  };

  const Program guarded = compileWith("last");
  const InheritedWeights weights(guarded, request.training,
                                 request.trainerFlags);
  // The other guards are compiled only as far as the layout of their entries.
  std::vector<Manifest> manifests = {Manifest::parse(guarded.manifest)};
  {
    const RunPlan plan =
        analysis::planObservation(manifests.front(), request.training);
    for (const std::string &warning : plan.settings.warnings)
      console.warning(warning);
    for (const std::string &note : plan.notes)
      console.note(note);
  }
  for (const char *guard : llvm::drop_begin(analysis::GuardNames))
    manifests.push_back(Manifest::parse(compileWith(guard).manifest));
  const Program dense = compileWith("off");

  auto build = [&](const Program &program, std::string_view kind) {
    CachedTrainer trainer(program, getNativeCommand(program, gpu));
    if (!trainer.exists()) {
      console.print(formatText("compiling {} {}", options.model, kind));
      trainer.build();
    }
    return trainer;
  };
  // Both are built first, so that their timings are close in time.
  const CachedTrainer observer = build(guarded, "with the guard last");
  const CachedTrainer baseline = build(dense, "without a guard");
  Observation observed =
      runObserver(observer, request.trainerFlags, request.mostSamples);
  const size_t timedSamples = observed.timedSamples;
  analysis::Analysis result(
      manifests, std::move(observed),
      runObserver(baseline, request.trainerFlags, timedSamples));
  result.lowering = options.memoLowering;

  // A layer's own figures are partly apportioned, which is no ground for
  // advice.
  options.memoLayers = result.findLayersWorthTrial();
  if (!options.memoLayers.empty()) {
    const Program narrowed = compileWith("last");
    result.addTrial(
        Manifest::parse(narrowed.manifest),
        runObserver(build(narrowed, "with the guard last on " +
                                        formatNames(options.memoLayers)),
                    request.trainerFlags, request.mostSamples));
  }

  writeAnalysis(result, folder);
  console.print(formatText(
      "{} on {}: {} epochs on {} of {} training samples", result.model.name,
      result.guarded.device, result.guarded.losses.size(),
      result.guarded.usedSamples, result.guarded.trainingSamples));
  for (const analysis::LayerAnalysis &layer : result.layers)
    console.print(
        formatText("{}: {:.0f}% of neurons have an autocorrelation above 0.5",
                   layer.name, 100 * layer.statistics.shareAboveHalf));
  console.print("wrote " + (folder / AnalysisPage).string());
  const analysis::Recommendation advice = result.recommend();
  console.print(advice.reason);
  console.print("recommended: " + advice.commandLine());
}
