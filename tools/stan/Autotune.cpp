//===- Autotune.cpp - Choose algorithms by timing them --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autotune.h"

#include "Cache.h"
#include "runtime/Manifest.h"
#include "runtime/Text.h"
#include "runtime/Timing.h"

#include <nlohmann/json.hpp>

#include <sstream>

using namespace stan;

using Timings = std::map<std::string, double>;

/// A damaged file costs only the time to measure again.
static Timings readTimings(const Path &file) {
  if (!std::filesystem::exists(file))
    return {};
  try {
    return nlohmann::json::parse(readTextFile(file)).get<Timings>();
  } catch (const nlohmann::json::exception &) {
    return {};
  }
}

static void writeTimings(const Path &file, const Timings &timings) {
  writeTextFile(file, nlohmann::json(timings).dump(2) + "\n");
}

/// The `count` numbers that the trainer prints for `flag`.
static std::vector<double> measure(const CachedTrainer &trainer,
                                   const std::string &flag, size_t count) {
  if (!trainer.exists())
    trainer.build();
  const MemoryFile log({});
  const bool succeeded = runLogged(
      {trainer.executable(), flag, trainer.saveManifest()}, log.path());
  // Libraries and `STAN_PROFILE` may print as well.
  const std::string text = readTextFile(log.path());
  std::istringstream printed(
      text.substr(std::min(text.rfind(TimesMarker), text.size())));
  printed.ignore(TimesMarker.size());
  std::vector<double> times(count);
  for (double &time : times)
    printed >> time;
  if (!succeeded || !printed)
    fail("--autotune could not time its candidates:\n{}", text);
  return times;
}

static Timings timeTrials(CompileOptions options, const GpuLimits &gpu,
                          Console &console) {
  options.listsTrials = true;
  const Program program = compile(options, gpu);
  const std::vector<LaunchSpec> launches =
      Manifest::parse(program.manifest).launches;
  if (launches.empty())
    return {};
  console.note(
      formatText("timing {} launches on {}", launches.size(), gpu.name));
  const std::vector<double> times =
      measure({program, getNativeCommand(program, gpu)}, "--time-launches",
              launches.size());
  // A trial may take a second launch, to add up its parts or for its epilogue.
  Timings timings;
  for (size_t i = 0; i < times.size(); ++i)
    timings[launches[i].layers.back()] += times[i];
  return timings;
}

Program stan::compileTuned(CompileOptions options, const GpuLimits &gpu,
                           Console &console) {
  Program estimated = compile(options, gpu);
  const Path file = getTimingsFile(
      formatText("{} {} {}", gpu.name, gpu.multiprocessors, estimated.isBF16));
  Timings &timings = options.timings = readTimings(file);
  if (Timings fresh = timeTrials(options, gpu, console); !fresh.empty()) {
    timings.merge(fresh);
    writeTimings(file, timings);
  }

  Program timed = compile(options, gpu);
  const CachedTrainer before(estimated, getNativeCommand(estimated, gpu));
  const CachedTrainer after(timed, getNativeCommand(timed, gpu));
  if (before.key() == after.key())
    return timed;
  auto timeStep = [&](const CachedTrainer &trainer) {
    const std::string name = "step " + trainer.key();
    if (!timings.contains(name)) {
      timings[name] = measure(trainer, "--time-step", 1).front();
      writeTimings(file, timings);
    }
    return timings[name];
  };
  const double estimatedTime = timeStep(before);
  const double timedTime = timeStep(after);
  console.note(formatText(
      "a step takes {:.1f} us with the algorithms that won their trials, and "
      "{:.1f} us with the cost model's; using the faster",
      timedTime, estimatedTime));
  return timedTime < estimatedTime ? timed : estimated;
}
