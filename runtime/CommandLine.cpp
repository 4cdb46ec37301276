//===- CommandLine.cpp - The trainer as a program -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/CommandLine.h"

#include "runtime/Console.h"
#include "runtime/File.h"
#include "runtime/Manifest.h"
#include "runtime/Predict.h"
#include "runtime/Text.h"
#include "runtime/Timing.h"
#include "runtime/analysis/Observer.h"
#include "runtime/data/Normalization.h"
#include "runtime/parallel/ShardedDevice.h"
#include "runtime/search/Commands.h"

#include <CLI/CLI.hpp>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <new>

using namespace stan;

namespace {
/// A flag of `stan train` that a built trainer can only confirm.
struct CompiledChoice {
  const char *flag;
  std::string (*compiled)(const Manifest &);
  std::string given;
};
} // namespace

static std::array<CompiledChoice, 5> makeCompiledChoices() {
  return {{
      {"--device", [](const Manifest &model) { return model.device; }, ""},
      {"--precision", [](const Manifest &model) { return model.precision; },
       ""},
      {"--batch-size",
       [](const Manifest &model) { return std::to_string(model.batchSize); },
       ""},
      {"--optimizer", [](const Manifest &model) { return model.optimizer; },
       ""},
      {"--memoize", [](const Manifest &model) { return model.memoization(); },
       ""},
  }};
}

static void confirm(const CompiledChoice &choice, const Manifest &model) {
  std::string compiled = choice.compiled(model);
  std::string_view flag = choice.flag;
  if (choice.given.empty() || choice.given == compiled ||
      (choice.given == "auto" &&
       (flag == "--device" || (flag == "--memoize" && !model.isGuarded()))))
    return;
  fail<UsageError>("this trainer was built with {0} {1}; rebuild it with "
                   "'stan build {0} {2}'",
                   flag, compiled, choice.given);
}

static void parseAndRun(std::span<const char *const> arguments,
                        std::string manifest, const DeviceFactory &makeDevice,
                        Console &console, std::string_view weights,
                        Ranks *ranks) {
  CLI::App app("Trains a network that STAN has compiled, or predicts with it.");
  PredictOptions prediction;
  app.add_option("--predict", prediction.run,
                 "Predict with this run's weights; see --predict RUN --help")
      ->type_name("RUN");
  bool isPredicting = std::ranges::any_of(arguments, [](std::string_view word) {
    return word == "--predict" || word.starts_with("--predict=");
  });
  TrainOptions options;
  if (isPredicting)
    addPredictOptions(app, prediction);
  else
    addTrainOptions(app, options);
  if (!isPredicting)
    app.add_option("--normalize", options.normalization,
                   "Replace the model's mean and scale")
        ->check(CLI::IsMember(getNormalizationPresetNames()))
        ->type_name("");
  auto choices = makeCompiledChoices();
  for (CompiledChoice &choice : choices)
    app.add_option(choice.flag, choice.given)
        ->group("Compiled in (another value needs a rebuild)");
  std::string manifestPath;
  app.add_option("--manifest", manifestPath)->group("");
  app.add_option("--model-weights", options.modelWeights)->group("");
  app.add_option("--model-weights-source", options.modelWeightsSource)
      ->group("");
  app.add_option("--converted-init", options.convertedInit)->group("");
  std::string agendaPath;
  app.add_option("--agenda", agendaPath)->group("");
  // `stan analyze` gives these two.
  std::string observationPath;
  size_t observedSamples = 1;
  app.add_option("--observe", observationPath)->group("");
  app.add_option("--observed-samples", observedSamples)->group("");

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp &) {
    console.printResult(app.help());
    return;
  } catch (const CLI::ParseError &error) {
    fail<UsageError>("{}; see --help", error.what());
  }

  if (!agendaPath.empty())
    return search::tune(search::Agenda::parse(readTextFile(agendaPath)),
                        makeDevice, options, console, ranks);
  if (!manifestPath.empty())
    manifest = readTextFile(manifestPath);
  std::optional<MemoryFile> ownWeights;
  if (!weights.empty())
    options.modelWeights = ownWeights.emplace(bytesOf(weights)).path();
  Manifest model = Manifest::parse(manifest);
  for (const CompiledChoice &choice : choices)
    confirm(choice, model);
  if (model.sharding.own && (!ranks || isPredicting || options.seeds > 0))
    fail<UsageError>(
        "this trainer was built for several ranks, and only trains "
        "one run, as a program; rebuild it without --ranks");
  if (options.seeds > 0)
    search::trainSeeds(manifest, makeDevice, options, console, ranks);
  else if (ranks)
    runOnRanks(*ranks, model, makeDevice, options,
               [&](const DeviceFactory &makeShardedDevice) {
                 train(manifest, makeShardedDevice, options, console);
               });
  else if (isPredicting)
    predict(manifest, makeDevice, prediction, console);
  else if (observationPath.empty())
    train(manifest, makeDevice, options, console);
  else
    File(observationPath, O_WRONLY | O_APPEND)
        .append(
            bytesOf(analysis::observe(analysis::planObservation(model, options),
                                      observedSamples, makeDevice, console)
                        .serialize()));
}

/// `stan --autotune` gives `--time-step` or `--time-launches`, and a manifest.
static bool runTiming(std::span<const char *const> arguments,
                      const DeviceFactory &makeDevice, Console &console) {
  std::string_view flag = arguments.size() == 3 ? arguments[1] : "";
  if (flag != "--time-step" && flag != "--time-launches")
    return false;
  std::string line(TimesMarker);
  for (double time : timeOnZeros(Manifest::parse(readTextFile(arguments[2])),
                                 *makeDevice({}), flag == "--time-launches"))
    line += formatText(" {}", time);
  console.printResult(line);
  return true;
}

int stan::runTrainer(std::span<const char *const> arguments,
                     std::string_view manifest, const DeviceFactory &makeDevice,
                     Console &console, std::string_view weights, Ranks *ranks) {
  try {
    if (!runTiming(arguments, makeDevice, console))
      parseAndRun(arguments, std::string(manifest), makeDevice, console,
                  weights, ranks);
    return 0;
  } catch (const UsageError &error) {
    console.error(error.what());
    return 2;
  } catch (const std::bad_alloc &) {
    console.error("the host is out of memory");
  } catch (const std::exception &error) {
    console.error(error.what());
  }
  return 1;
}
