//===- Roster.h - Each trial's run, on shared data --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_ROSTER_H
#define STAN_RUNTIME_SEARCH_ROSTER_H

#include "runtime/RunPlan.h"
#include "runtime/search/Agenda.h"
#include "runtime/search/Padding.h"

namespace stan::search {

/// It needs no device, and writes nothing.
class Roster {
public:
  /// Checks each trial's settings, and the data.
  /// `storedConfig` is as in `RunPlan`.
  Roster(Agenda given, TrainOptions options, std::optional<Path> storedConfig);

  const Agenda &agenda() const { return trials; }
  const TrainOptions &options() const { return common; }
  const Manifest &programOf(size_t trial) const {
    return manifests[trials.trials[trial].program];
  }
  PaddedModel modelOf(size_t trial) const;

  const Dataset &samples() const { return data; }
  /// What the user should know before the trials start.
  const std::vector<std::string> &notes() const { return first.notes; }
  /// Its data is a description, without the samples.
  RunPlan planOf(size_t trial) const;
  /// The step at which a trial has had so much.
  uint64_t toStep(const RunPlan &plan, uint64_t resource) const;
  double toResource(const RunPlan &plan, uint64_t step) const;
  /// Progress is counted in the steps of the first trial.
  uint64_t weigh(uint64_t start, uint64_t end) const {
    return toStep(first, end) - toStep(first, start);
  }

private:
  TrainOptions optionsOf(size_t trial) const;
  void checkSizes(const Manifest &model) const;

  Agenda trials;
  TrainOptions common;
  std::vector<Manifest> manifests;
  RunPlan first;
  Dataset data;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_ROSTER_H
