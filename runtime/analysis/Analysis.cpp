//===- Analysis.cpp - Whether memoization would pay -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/analysis/Analysis.h"

#include "runtime/Text.h"

#include <algorithm>

using namespace stan;
using namespace stan::analysis;

static std::string findSummary(const Manifest &model,
                               const std::string &stage) {
  for (const LaunchSpec &launch : model.launches)
    for (size_t i = 0; i < launch.summaries.size(); ++i)
      if (launch.stages.at(i) == stage)
        return launch.summaries[i];
  return "";
}

static size_t countRowBytes(const Manifest &model, const std::string &layer) {
  size_t bytes = 0;
  for (const EntryMatrix &matrix : model.entries)
    bytes += matrix.layer() == layer ? matrix.bytes : 0;
  return bytes;
}

Analysis::Analysis(std::span<const Manifest> manifests, Observation withGuard,
                   Observation withoutGuard)
    : model(manifests.front()), guarded(std::move(withGuard)),
      dense(std::move(withoutGuard)) {
  addTrial(model, guarded);
  const Prediction &whole = trials.front().likely;
  double consulting = guarded.reusingNothing.best - whole.dense;
  for (const LayerObservation &observed : guarded.layers) {
    LayerAnalysis &layer = layers.emplace_back();
    layer.name = observed.name;
    layer.neurons = observed.neurons;
    layer.followed = observed.traces.size();
    layer.lowering = findSummary(model, layer.name);
    layer.statistics = LayerStatistics::of(observed.traces);
    for (size_t i = 0; i < manifests.size(); ++i)
      layer.entryBytes.at(i) = saturatingProduct(
          guarded.trainingSamples, countRowBytes(manifests[i], layer.name));

    double share = static_cast<double>(countRowBytes(model, layer.name)) /
                   static_cast<double>(model.entryRowBytes);
    layer.skippedSeconds =
        guarded.reusingNothing.best - observed.reusingAlone.best;
    layer.prediction = {whole.dense, share * whole.recording,
                        layer.skippedSeconds - share * consulting};
  }
}

void Analysis::addTrial(const Manifest &manifest, const Observation &observed) {
  auto predict = [&](double step, double StepTime::*round) {
    return Prediction{step, observed.measuring.*round - step,
                      step - observed.reusing.*round};
  };
  // A measuring step does all that a dense one does. If it was the faster, the
  // machine was busier while the dense trainer ran.
  double leastDense = std::min(dense.dense.best, observed.measuring.best);
  Probe trial{{},
              manifest.entryRowBytes,
              predict(dense.dense.best, &StepTime::best),
              predict(leastDense, &StepTime::median)};
  for (const LayerObservation &layer : observed.layers)
    trial.layers.push_back(layer.name);
  trials.push_back(std::move(trial));
}

std::vector<std::string> Analysis::findLayersWorthTrial() const {
  std::vector<std::string> names;
  Prediction together{dense.dense.best};
  for (const LayerAnalysis &layer : layers) {
    if (layer.prediction.saved <= layer.prediction.recording)
      continue;
    names.push_back(layer.name);
    together.recording += layer.prediction.recording;
    together.saved += layer.prediction.saved;
  }
  if (together.speedUp() < Probe::LeastClearSpeedUp ||
      std::ranges::count(trials, names, &Probe::layers) != 0)
    return {};
  return names;
}

double Analysis::shareAboveHalf() const {
  double neurons = 0;
  double above = 0;
  for (const LayerAnalysis &layer : layers) {
    neurons += static_cast<double>(layer.neurons);
    above +=
        static_cast<double>(layer.neurons) * layer.statistics.shareAboveHalf;
  }
  return above / neurons;
}

Recommendation Analysis::recommend() const {
  const Probe &best = *std::ranges::max_element(
      trials, {}, [](const Probe &trial) { return trial.cautious.speedUp(); });
  std::string reason = formatText(
      "With the guard last on {}, training is predicted to be {:.2f} times as "
      "fast as dense, or {:.2f} times allowing for the timings' spread.",
      formatNames(best.layers), best.likely.speedUp(), best.cautious.speedUp());
  if (!best.isClearGain())
    return {{"--memoize", "off"},
            reason + formatText(" A clear gain would be {} or more.",
                                Probe::LeastClearSpeedUp)};

  std::string names;
  for (const std::string &name : best.layers)
    names += (names.empty() ? "" : ",") + name;
  if (static_cast<size_t>(std::ranges::count(names, ',')) >= best.layers.size())
    return {{"--memoize", "off"},
            reason + " But --memo-layers cannot take a name with a comma."};
  // All are spelt out, as a recipe may have others.
  std::vector<std::string> flags = {
      "--memoize",        "last", "--memo-layers", names,
      "--memo-threshold", "0",    "--memo-warmup", "0",
      "--memo-measure",   "1",    "--memo-reuse",  "1"};
  if (lowering != "auto")
    flags.insert(flags.end(), {"--memo-lowering", lowering});
  // Entries that spill would be slower than those that were timed.
  size_t rows = dense.freeBytes / 2 / best.entryRowBytes;
  if (rows < dense.trainingSamples) {
    size_t batches = std::max<size_t>(1, rows / model.batchSize);
    flags.insert(flags.end(), {"--mega-batch", std::to_string(batches)});
    reason += " The mega-batch keeps the entries within half of the device's "
              "free memory.";
  }
  return {flags, reason + " Check its accuracy against a dense run."};
}

static std::string quoteForShell(const std::string &word) {
  constexpr std::string_view Plain = "abcdefghijklmnopqrstuvwxyz"
                                     "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                     "0123456789_-.,/";
  if (word.find_first_not_of(Plain) == std::string::npos)
    return word;
  std::string quoted = "'";
  for (char letter : word)
    quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string Recommendation::commandLine() const {
  std::string line;
  for (const std::string &flag : flags)
    line += (line.empty() ? "" : " ") + quoteForShell(flag);
  return line;
}
