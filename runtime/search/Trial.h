//===- Trial.h - One run among those of a search ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_TRIAL_H
#define STAN_RUNTIME_SEARCH_TRIAL_H

#include "runtime/Stepper.h"
#include "runtime/search/Tournament.h"
#include "runtime/search/Venue.h"

namespace stan::search {

/// It lives for one heat, and between heats is an ordinary checkpoint.
class Trial {
public:
  /// Starts from `checkpoint` if there is one that can be read. Otherwise it
  /// takes the same steps again.
  Trial(const Roster &roster, size_t number, const Session &data,
        Pack::Seat &seat, const std::optional<Path> &checkpoint);

  uint64_t step() const { return stepper->state.step; }
  uint64_t toStep(uint64_t resource) const {
    return roster.toStep(plan, resource);
  }

  /// These throw `Divergence`. The first takes at least one step.
  void advance(uint64_t endStep, const Stepper::Observer &observe);
  /// The curve starts after `firstStep`.
  Result measure(const Heat &heat, uint64_t firstStep);
  void save(const Path &checkpoint) const;

  /// Not if it takes entries so large that a few dozen would fill a disk, and
  /// taking part of a period again would give them back.
  bool isWorthSavingAt(uint64_t step) const;
  /// `endStep` or the last end of an epoch before it for which that holds.
  uint64_t findStepToSave(uint64_t endStep) const;

  /// Fills `folder` as `stan train` would have, had it stopped here.
  void saveRun(const Path &folder);

private:
  void start(const Session &data, Pack::Seat &seat, const PaddedModel &model);
  EpochMetrics validate();

  const Roster &roster;
  RunPlan plan;
  std::unique_ptr<Session> session;
  std::unique_ptr<Stepper> stepper;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_TRIAL_H
