//===- Timetable.h - Which pass each step belongs to ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_TIMETABLE_H
#define STAN_RUNTIME_TIMETABLE_H

#include "runtime/Manifest.h"
#include "runtime/MemoPhase.h"
#include "runtime/Settings.h"

#include <cstddef>
#include <cstdint>

namespace stan {

/// Consecutive steps that show each sample of a mega-batch once. Without
/// mega-batches, and during the warm-up, a pass is an epoch.
struct Pass {
  uint64_t firstStep = 0;
  /// The run's length may leave a pass too few steps for its samples.
  uint64_t endStep = 0;
  /// The epoch whose random draws it has.
  uint64_t epoch = 0;
  /// The epoch whose order decides which samples a dropped last batch has.
  /// Passes that share entries share it, so that no sample reuses what it never
  /// measured.
  uint64_t dropEpoch = 0;
  MemoPhase memo;
  /// Its part of the period's order of samples, unless they are chosen by loss.
  size_t firstSample = 0;
  size_t samples = 0;
};

/// All its answers depend on the step alone, so a checkpoint need not hold it.
class Timetable {
public:
  Timetable(const Manifest &model, const Settings &settings, size_t trainCount,
            uint64_t totalSteps);

  /// `step` must lie within the run.
  Pass passAt(uint64_t step) const;

  /// How many samples the steps from `first` and before `end` show.
  uint64_t countSamples(uint64_t first, uint64_t end) const;

  /// The rows that the entry matrices need.
  size_t entryRows() const;
  size_t mostSamplesInPass() const;

  /// Whether a step from `step` on may read what earlier ones recorded, in
  /// this run or in one that is resumed with another length.
  bool needsEntriesAt(uint64_t step) const;
  bool needsEntriesBetweenPeriods() const {
    return keepsStatistics && !hasMegaBatches;
  }

  /// Whether the first `steps` steps are those of `other`, which differs in
  /// its length alone.
  bool beginsLike(const Timetable &other, uint64_t steps) const;

private:
  Pass wholeEpoch(uint64_t epoch) const;
  MemoPhase phaseOf(uint64_t periodsBefore, uint64_t intoPeriod) const;

  Calendar calendar;
  size_t trainCount;
  /// Of an epoch, so without a dropped last batch.
  size_t samples;
  size_t batchSize;
  uint64_t stepsPerEpoch;
  uint64_t totalSteps;
  /// In epochs. A run without a guard never leaves the warm-up.
  uint64_t warmup, measure, period;
  /// In steps: at most an epoch.
  uint64_t megaBatch;
  bool hasMegaBatches;
  bool keepsStatistics;
  bool guardsSamples;
};

} // namespace stan

#endif // STAN_RUNTIME_TIMETABLE_H
