//===- Timetable.cpp - Which pass each step belongs to --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Timetable.h"

#include <algorithm>

using namespace stan;

Timetable::Timetable(const Manifest &model, const Settings &settings,
                     size_t trainCount, uint64_t totalSteps)
    : calendar(model, settings, trainCount), trainCount(trainCount),
      samples(settings.countEpochSamples(model, trainCount)),
      batchSize(model.batchSize),
      stepsPerEpoch((samples + batchSize - 1) / batchSize),
      totalSteps(totalSteps),
      warmup(model.isGuarded() ? settings.memoWarmup : UINT64_MAX),
      measure(settings.memoMeasure),
      period(settings.memoMeasure + settings.memoReuse),
      megaBatch(
          std::min(settings.megaBatch.value_or(stepsPerEpoch), stepsPerEpoch)),
      hasMegaBatches(settings.megaBatch.has_value()),
      keepsStatistics(model.keepsStatistics()),
      guardsSamples(model.guardsSamples()) {}

Pass Timetable::wholeEpoch(uint64_t epoch) const {
  Pass pass;
  pass.firstStep = calendar.firstStepOf(epoch);
  uint64_t steps = calendar.firstStepOf(epoch + 1) - pass.firstStep;
  pass.endStep = std::min(pass.firstStep + steps, totalSteps);
  pass.epoch = pass.dropEpoch = epoch;
  pass.samples = std::min(samples, steps * batchSize);
  return pass;
}

MemoPhase Timetable::phaseOf(uint64_t periodsBefore,
                             uint64_t intoPeriod) const {
  return {.measures = intoPeriod < measure,
          .reuses = intoPeriod >= measure,
          .intoPeriod = intoPeriod,
          .count = (hasMegaBatches ? 0 : periodsBefore * measure) +
                   std::min(intoPeriod, measure)};
}

Pass Timetable::passAt(uint64_t step) const {
  uint64_t epoch = calendar.epochOf(step);
  if (epoch < warmup || calendar.isCoolingDown(epoch))
    return wholeEpoch(epoch);

  uint64_t periodsBefore = (epoch - warmup) / period;
  if (guardsSamples) {
    Pass pass = wholeEpoch(epoch);
    pass.memo = phaseOf(periodsBefore, (epoch - warmup) % period);
    pass.dropEpoch = warmup;
    return pass;
  }

  uint64_t firstEpoch = warmup + periodsBefore * period;
  uint64_t periodStart = firstEpoch * stepsPerEpoch;

  // Each batch of the period gets `rounds` steps. If the run ends within an
  // epoch, the first `extra` batches get one more.
  uint64_t stepsLeft = totalSteps - periodStart;
  uint64_t rounds = std::min(period, stepsLeft / stepsPerEpoch);
  uint64_t extra = rounds < period ? stepsLeft % stepsPerEpoch : 0;
  auto stepsBefore = [&](uint64_t batch) {
    return periodStart + rounds * batch + std::min(extra, batch);
  };
  // The last batch for which `stepsBefore` is at most `step`.
  uint64_t elapsed = step - periodStart;
  uint64_t batch = elapsed / (rounds + 1) < extra ? elapsed / (rounds + 1)
                                                  : (elapsed - extra) / rounds;

  uint64_t firstBatch = batch - batch % megaBatch;
  uint64_t batches = std::min(megaBatch, stepsPerEpoch - firstBatch);
  uint64_t intoPeriod = (step - stepsBefore(firstBatch)) / batches;

  Pass pass;
  pass.firstStep = stepsBefore(firstBatch) + intoPeriod * batches;
  pass.endStep =
      std::min(pass.firstStep + batches, stepsBefore(firstBatch + batches));
  pass.epoch = firstEpoch + intoPeriod;
  pass.dropEpoch = needsEntriesBetweenPeriods() ? warmup : firstEpoch;
  pass.memo = phaseOf(periodsBefore, intoPeriod);
  pass.firstSample = firstBatch * batchSize;
  pass.samples = std::min(batches * batchSize, samples - pass.firstSample);
  return pass;
}

uint64_t Timetable::countSamples(uint64_t first, uint64_t end) const {
  uint64_t count = 0;
  while (first < end) {
    Pass pass = passAt(first);
    auto shownBefore = [&](uint64_t step) {
      return std::min(pass.samples, (step - pass.firstStep) * batchSize);
    };
    uint64_t next = std::min(end, pass.endStep);
    count += shownBefore(next) - shownBefore(first);
    first = next;
  }
  return count;
}

size_t Timetable::entryRows() const {
  return hasMegaBatches ? std::min(samples, megaBatch * batchSize) : trainCount;
}

size_t Timetable::mostSamplesInPass() const {
  return warmup > 0 ? samples : std::min(samples, entryRows());
}

bool Timetable::needsEntriesAt(uint64_t step) const {
  // The step to come depends on the run's length, so this goes by the last.
  if (step == 0)
    return false;
  Pass last = passAt(step - 1);
  if (!last.memo.measures && !last.memo.reuses)
    return false;
  bool isPassOver = (step - last.firstStep) * batchSize >= last.samples;
  if (isPassOver && last.memo.intoPeriod + 1 == period)
    return needsEntriesBetweenPeriods();
  // Without statistics, each measuring pass overwrites the one before.
  return keepsStatistics || last.memo.intoPeriod + 1 >= measure;
}

bool Timetable::beginsLike(const Timetable &other, uint64_t steps) const {
  if (steps == 0)
    return true;
  if (steps > std::min(totalSteps, other.totalSteps))
    return false;
  // A mega-batch with more or fewer steps would have moved all later passes.
  Pass ours = passAt(steps - 1);
  Pass theirs = other.passAt(steps - 1);
  return ours.firstStep == theirs.firstStep && ours.epoch == theirs.epoch &&
         ours.firstSample == theirs.firstSample;
}
