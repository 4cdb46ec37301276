//===- Calendar.h - Which steps each epoch has ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CALENDAR_H
#define STAN_RUNTIME_CALENDAR_H

#include <cstddef>
#include <cstdint>

namespace stan {

struct Manifest;
struct Settings;

/// Epochs and steps count from 0. All epochs are equally long, except the
/// reusing ones of `--memoize samples`, which are fewer whole batches.
class Calendar {
public:
  explicit Calendar(uint64_t stepsPerEpoch = 1)
      : wholeSteps(stepsPerEpoch), shortSteps(stepsPerEpoch) {}
  Calendar(const Manifest &model, const Settings &settings, size_t samples);

  /// With the number of epochs, it is the length of the run.
  uint64_t firstStepOf(uint64_t epoch) const;
  uint64_t epochOf(uint64_t step) const;

  /// The epochs that so many steps make, with the share of the last.
  double countEpochs(uint64_t steps) const;

  /// Whether it is one of the last, from which no sample sits out.
  bool isCoolingDown(uint64_t epoch) const { return epoch >= coolsDownFrom; }

private:
  uint64_t wholeSteps, shortSteps;
  uint64_t warmup = 0, measure = 1, period = 1;
  uint64_t coolsDownFrom = UINT64_MAX;
};

} // namespace stan

#endif // STAN_RUNTIME_CALENDAR_H
