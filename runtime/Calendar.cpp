//===- Calendar.cpp - Which steps each epoch has --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Calendar.h"

#include "runtime/Settings.h"

#include <algorithm>
#include <cmath>

using namespace stan;

Calendar::Calendar(const Manifest &model, const Settings &settings,
                   size_t samples)
    : Calendar(
          (settings.countEpochSamples(model, samples) + model.batchSize - 1) /
          model.batchSize) {
  if (!model.guardsSamples())
    return;
  warmup = settings.memoWarmup;
  measure = settings.memoMeasure;
  period = measure + settings.memoReuse;
  if (settings.memoCooldown > 0)
    coolsDownFrom = settings.epochs - settings.memoCooldown;

  double kept = settings.keptShare();
  double batches =
      kept * static_cast<double>(settings.countEpochSamples(model, samples)) /
      static_cast<double>(model.batchSize);
  if (kept < 1)
    shortSteps = std::clamp<uint64_t>(std::llround(batches), 1, wholeSteps);
}

uint64_t Calendar::firstStepOf(uint64_t epoch) const {
  uint64_t inPeriods =
      std::max(std::min(epoch, coolsDownFrom), warmup) - warmup;
  uint64_t shortEpochs = inPeriods / period * (period - measure) +
                         std::max(inPeriods % period, measure) - measure;
  uint64_t inShort = saturatingProduct(shortEpochs, shortSteps);
  uint64_t inWhole = saturatingProduct(epoch - shortEpochs, wholeSteps);
  return inShort + std::min(inWhole, UINT64_MAX - inShort);
}

uint64_t Calendar::epochOf(uint64_t step) const {
  uint64_t least = step / wholeSteps;
  uint64_t most = step / shortSteps;
  while (least < most) {
    uint64_t middle = most - (most - least) / 2;
    if (firstStepOf(middle) <= step)
      least = middle;
    else
      most = middle - 1;
  }
  return least;
}

double Calendar::countEpochs(uint64_t steps) const {
  uint64_t epoch = epochOf(steps);
  uint64_t first = firstStepOf(epoch);
  return static_cast<double>(epoch) +
         static_cast<double>(steps - first) /
             static_cast<double>(firstStepOf(epoch + 1) - first);
}
