//===- Stepper.h - Takes a session through the steps of a run ---*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_STEPPER_H
#define STAN_RUNTIME_STEPPER_H

#include "runtime/Checkpoint.h"
#include "runtime/Error.h"
#include "runtime/RunFolder.h"
#include "runtime/RunPlan.h"
#include "runtime/SampleOrder.h"
#include "runtime/Session.h"

namespace stan {

/// The message is such as "the loss is NaN".
class Divergence : public Error {
public:
  using Error::Error;
};

/// It knows nothing of files, terminals or signals. Whatever meets a number
/// that is not finite throws `Divergence`.
class Stepper {
public:
  /// Hears which step the run has come to; returns false for a pause.
  using Observer = std::function<bool(uint64_t step)>;

  Stepper(const RunPlan &plan, Session &session);

  /// Takes at least one step, and goes on to `endStep` or the end of the epoch
  /// unless `observe` pauses it.
  void advance(uint64_t endStep, const Observer &observe);
  bool isMidEpoch() const {
    return plan.calendar.firstStepOf(plan.calendar.epochOf(state.step)) !=
           state.step;
  }

  /// Of the epoch that the last step belongs to, which may be incomplete.
  /// `validation` is of `validationIds`.
  EpochMetrics measureEpoch(const MetricSums &validation) const;
  /// Absent unless the data has a reserved test split.
  std::optional<TestMetrics> measureTestSplit() const;
  void closeEpoch(const EpochMetrics &metrics);
  /// The loss lags a step behind the weights, and ReLU can hide a NaN from it.
  void checkWeights() const;
  void save(const Path &checkpoint,
            Durability durability = Durability::Synced) const;

  RunState state;
  std::vector<int32_t> validationIds;
  Timetable timetable;

private:
  std::optional<double> computeAccuracy(const MetricSums &sums,
                                        size_t sampleCount) const;
  void advanceInPass(uint64_t endStep, const Observer &observe);

  const RunPlan &plan;
  Session &session;
  SampleOrder order;
};

} // namespace stan

#endif // STAN_RUNTIME_STEPPER_H
