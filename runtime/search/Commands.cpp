//===- Commands.cpp - stan tune, and stan train --seeds -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Commands.h"
#include "runtime/RecipeJson.h"
#include "runtime/Text.h"
#include "runtime/search/Page.h"
#include "runtime/search/Startup.h"

#include <numeric>

using namespace stan;
using namespace stan::search;

void search::checkSearch(Agenda agenda, const TrainOptions &options) {
  makeRoster(std::move(agenda), options);
}

/// Absent too if `stan train --resume` has taken the run beyond `step`.
static std::optional<TestMetrics> readTestMetrics(const RunFolder &run,
                                                  uint64_t step) {
  if (!std::filesystem::exists(run.testMetrics()))
    return std::nullopt;
  const TestMetrics metrics = TestMetrics::load(run.testMetrics());
  return metrics.step == step ? std::optional(metrics) : std::nullopt;
}

static void finishTuning(Search &search, Console &console) {
  const Roster &roster = search.roster;
  const Path journal = search.folder.path("trials.jsonl");
  const Result *best = search.tournament.best();
  if (!best)
    fail("every {}trial has diverged; see '{}', and try lower rates in another "
         "--out",
         roster.agenda().finalists > 0 ? "retrained " : "", journal.string());
  const std::string runName = search.folder.getRunName(best->heat.trial);
  search.saveRun(*best, runName);
  const std::optional<TestMetrics> test =
      readTestMetrics(RunFolder(search.folder.path(runName)), best->step);
  const Path page = search.folder.path("report.html");
  // Otherwise these two files have the only record of the test score.
  if (test || roster.samples().testCount == 0 ||
      !std::filesystem::exists(page)) {
    search.folder.saveBest(search.tournament, runName, test);
    writeTextFile(page, makePage(roster, search.tournament, test));
  }
  search.folder.removeAllCheckpoints();

  console.print("best: " + search.summarize(*best));
  for (const auto &[name, value] :
       roster.agenda().trials[best->heat.trial].drawn)
    console.print(formatText("  {} = {}", name, formatValue(value)));
  if (test)
    console.showTestMetrics(*test);
  console.print(formatText("saved {}, and wrote {}",
                           search.folder.path(runName).string(),
                           page.string()));
}

void search::tune(Agenda agenda, const DeviceFactory &makeDevice,
                  const TrainOptions &options, Console &console, Ranks *ranks) {
  runSearch(std::move(agenda), makeDevice, options, console, ranks,
            [&](Search &search) { finishTuning(search, console); });
}

//===----------------------------------------------------------------------===//
// Seeds
//===----------------------------------------------------------------------===//

Agenda search::listSeeds(std::string_view manifest,
                         const TrainOptions &options) {
  const Settings settings =
      Settings::resolve(Manifest::parse(manifest), options);
  Agenda agenda;
  agenda.brackets = {
      {{options.seeds, std::max(settings.epochs, settings.steps)}}};
  agenda.resourceSteps = settings.steps > 0 ? 1 : 0;
  agenda.manifests = {std::string(manifest)};
  agenda.keepsAll = true;
  for (uint64_t seed = settings.seed; seed < settings.seed + options.seeds;
       ++seed) {
    TrialSpec trial{{}, options.overrides, options.layerSettings};
    trial.drawn["seed"] = trial.overrides["seed"] = static_cast<double>(seed);
    agenda.trials.push_back(std::move(trial));
  }
  return agenda;
}

namespace {
struct Spread {
  double mean;
  /// The sample's standard deviation; NaN for one value.
  double deviation;
  double least, most;

  static Spread of(std::span<const double> values) {
    const auto count = static_cast<double>(values.size());
    const double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / count;
    double squares = 0;
    for (double value : values)
      squares += (value - mean) * (value - mean);
    return {mean, std::sqrt(squares / (count - 1)), std::ranges::min(values),
            std::ranges::max(values)};
  }

  nlohmann::json describe() const {
    return {{"mean", mean}, {"std", deviation}, {"min", least}, {"max", most}};
  }
};
} // namespace

static void finishSeeds(Search &search, Console &console) {
  const Roster &roster = search.roster;
  const char *splitName = roster.samples().getValidationAbbreviation();
  nlohmann::json summary = {{"version", 1},
                            {"val_split", roster.samples().getValidationName()},
                            {"val_accuracy", nullptr},
                            {"diverged", nlohmann::json::array()}};
  std::vector<double> losses, accuracies;
  for (const Result *result : search.tournament.results()) {
    const RecipeValue &seed =
        roster.agenda().trials[result->heat.trial].drawn.at("seed");
    summary[result->valLoss ? "seeds" : "diverged"].push_back(toJson(seed));
    const std::string name = search.folder.getRunName(result->heat.trial);
    if (!result->valLoss) {
      console.warning(name + " has diverged, and is left out");
      continue;
    }
    search.saveRun(*result, name);
    losses.push_back(*result->valLoss);
    if (result->valAccuracy)
      accuracies.push_back(*result->valAccuracy);
    console.print(
        formatText("{}  {}", name,
                   formatScore(splitName, losses.back(), result->valAccuracy)));
  }
  if (losses.empty())
    fail("every seed has diverged; try a lower --lr, with a new --out");

  const Spread loss = Spread::of(losses);
  summary["val_loss"] = loss.describe();
  std::string line =
      formatText("mean and standard deviation of {}: {} loss {:#.4g} ± {:.2g}",
                 losses.size(), splitName, loss.mean, loss.deviation);
  if (!accuracies.empty()) {
    const Spread accuracy = Spread::of(accuracies);
    summary["val_accuracy"] = accuracy.describe();
    line += formatText("  accuracy {:.2f}% ± {:.2f}", 100 * accuracy.mean,
                       100 * accuracy.deviation);
  }
  const Path path = search.folder.path("seeds.json");
  writeTextFile(path, summary.dump(2) + "\n");
  search.folder.removeAllCheckpoints();
  console.print(line);
  console.print(formatText("wrote {}", path.string()));
}

void search::trainSeeds(std::string_view manifest,
                        const DeviceFactory &makeDevice,
                        const TrainOptions &options, Console &console,
                        Ranks *ranks) {
  runSearch(listSeeds(manifest, options), makeDevice, options, console, ranks,
            [&](Search &search) { finishSeeds(search, console); });
}
