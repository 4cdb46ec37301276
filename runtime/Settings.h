//===- Settings.h - Flags, recipe and defaults, resolved --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SETTINGS_H
#define STAN_RUNTIME_SETTINGS_H

#include "runtime/Calendar.h"
#include "runtime/Manifest.h"
#include "runtime/Options.h"
#include "runtime/Schedule.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stan {

/// The values that a layer's own setting takes, such as `drop1.rate`.
RecipeKey::Kind kindOfLayerSetting(std::string_view name);

/// Everything that decides a run's result and is not compiled in.
struct Settings {
  uint64_t seed = 0;
  /// Picks the validation samples, if the data has none.
  std::optional<uint64_t> splitSeed;
  bool shuffle = true;
  /// If absent, `countEpochSamples` decides by the model and the data.
  std::optional<bool> dropLast;
  /// One of the two is zero.
  uint64_t epochs = 0;
  uint64_t steps = 0;

  double lr = 0;
  double momentum = 0;
  double weightDecay = 0;
  double l1Decay = 0;
  double clipNorm = 0;
  double labelSmoothing = 0;
  double averageDecay = 0;
  uint64_t meprop = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
  Schedule schedule;

  uint64_t memoWarmup = 0;
  uint64_t memoMeasure = 1;
  uint64_t memoReuse = 0;
  double memoThreshold = 0;
  double memoHard = 0;
  /// In epochs.
  uint64_t memoCooldown = 0;
  /// In steps.
  std::optional<uint64_t> megaBatch;

  /// The value of every feed that is a layer's own setting.
  std::map<std::string, double> layerSettings;

  /// The fields above that have an effect on this model, by their flags' names.
  Recipe inEffect;
  std::vector<std::string> warnings;

  /// Takes each value from its flag, or else the model's recipe, or else the
  /// default. A bad flag throws `UsageError`, and a bad recipe `Error`.
  static Settings resolve(const Manifest &manifest,
                          const TrainOptions &options);

  /// The guard `corr` reuses nothing before it has measured this often.
  static constexpr uint64_t LeastValuesOfCorr = 3;

  /// Statistics restart with each mega-batch, so one period must be enough.
  bool suitsMegaBatches(const Manifest &manifest) const {
    return manifest.allowsMegaBatches() &&
           (manifest.guard != "corr" || memoMeasure >= LeastValuesOfCorr);
  }

  /// Of the samples, in a reusing epoch, before rounding to whole batches.
  double keptShare() const { return 1 - (1 - memoHard) * memoThreshold; }

  /// How many of `sampleCount` training samples an epoch shows: all, or those
  /// that fill whole batches. An epoch's only batch is never dropped.
  size_t countEpochSamples(const Manifest &model, size_t sampleCount) const;

  uint64_t totalSteps(const Calendar &calendar) const {
    return steps != 0 ? steps : calendar.firstStepOf(epochs);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_SETTINGS_H
