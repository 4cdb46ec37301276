//===- RunPlan.h - A run, checked and ready to start ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_RUNPLAN_H
#define STAN_RUNTIME_RUNPLAN_H

#include "runtime/Manifest.h"
#include "runtime/Options.h"
#include "runtime/Settings.h"
#include "runtime/Timetable.h"
#include "runtime/Weights.h"
#include "runtime/data/Dataset.h"
#include "runtime/data/Normalization.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace stan {

/// All of a run that can be worked out without a device.
struct RunPlan {
  Manifest manifest;
  TrainOptions options;
  Settings settings;
  Dataset data;
  Normalization normalization;
  /// The model's own, and over them those of `--init`. A search makes several
  /// plans for each trial, which share them.
  std::shared_ptr<const Weights> initialWeights = std::make_shared<Weights>();
  Calendar calendar;
  uint64_t totalSteps = 0;
  /// The `dropLast` of `storedConfig`, for each trial that has none of its own.
  std::optional<bool> storedDropLast;
  /// Whether it goes on from a checkpoint.
  bool continuesRun = false;
  /// See `NewestWeights`.
  bool isInitFromCheckpoint = false;
  /// Whether the mega-batch follows from the memory, and not from a setting.
  bool isMegaBatchChosen = false;
  /// What the user should know before the run starts.
  std::vector<std::string> notes;
  std::vector<std::string> dataWarnings;
  /// The config.json, or first_trial.json, of what `--resume` goes on from.
  /// What that run decided by default holds for this one.
  std::optional<Path> storedConfig;

  /// Reads the data and checks it, the options and the output folder against
  /// the model. Writes nothing.
  static RunPlan make(Manifest manifest, TrainOptions options);

  /// The same for a run that will leave no folder. `isSelecting` is for the
  /// trials of a search, which must not see a test split.
  static RunPlan
  makeWithoutFolder(Manifest manifest, TrainOptions options,
                    bool isSelecting = false,
                    std::optional<Path> storedConfig = std::nullopt);

  /// Another run on the same data, of a model with the same input and target.
  RunPlan vary(Manifest otherModel, TrainOptions otherOptions) const;

  /// Refuses images that the model could crop, but was not built to.
  void checkStoredShape() const;
  void chooseMegaBatch(uint64_t steps);

  /// They hold only once any mega-batch has been chosen.
  std::vector<std::string> listWarnings() const;
  size_t countEpochSamples() const {
    return settings.countEpochSamples(manifest, data.trainCount);
  }
  Timetable timetable() const {
    return {manifest, settings, data.trainCount, totalSteps};
  }
};

} // namespace stan

#endif // STAN_RUNTIME_RUNPLAN_H
