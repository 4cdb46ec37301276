//===- Stepper.cpp - Takes a session through the steps of a run -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Stepper.h"
#include "runtime/SampleSelection.h"
#include "runtime/Text.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

using namespace stan;

Stepper::Stepper(const RunPlan &plan, Session &session)
    : validationIds(plan.data.validationCount), timetable(plan.timetable()),
      plan(plan), session(session),
      order(plan.settings, plan.data.trainCount, plan.countEpochSamples()) {
  order.bucket(plan.data.lengthKeys, plan.manifest.batchSize);
  std::iota(validationIds.begin(), validationIds.end(), plan.data.trainCount);
}

void Stepper::advance(uint64_t endStep, const Observer &observe) {
  using std::chrono::steady_clock;
  steady_clock::time_point start = steady_clock::now();
  do
    advanceInPass(endStep, observe);
  while (isMidEpoch() && state.step < endStep && observe(state.step));
  state.trainSeconds +=
      std::chrono::duration<double>(steady_clock::now() - start).count();
  if (double loss = session.trainingSums().loss; !std::isfinite(loss))
    throw Divergence(std::isnan(loss) ? "the loss is NaN"
                                      : "the loss is infinite");
}

void Stepper::advanceInPass(uint64_t endStep, const Observer &observe) {
  const Pass pass = timetable.passAt(state.step);
  uint64_t nextEpoch =
      plan.calendar.firstStepOf(plan.calendar.epochOf(state.step) + 1);
  uint64_t steps = std::min({pass.endStep, nextEpoch, endStep}) - state.step;
  OrderedSamples samples = order.of(pass);
  SampleSelection selection;
  std::vector<int32_t> selected;
  if (plan.manifest.guardsSamples() && pass.memo.reuses) {
    selection = session.selectSamples(
        makeQuota(pass, plan.data.trainCount, plan.settings));
    selected = selection.filter(samples.ids);
    samples = {selected, selected};
  }
  size_t batchSize = plan.manifest.batchSize;
  samples = samples.part((state.step - pass.firstStep) * batchSize,
                         steps * batchSize);
  state.step += session.train(
      samples,
      {state.step, pass.epoch, plan.totalSteps, pass.memo, selection.gains},
      [&](size_t done) { return observe(state.step + done) || done == 0; });
}

std::optional<double> Stepper::computeAccuracy(const MetricSums &sums,
                                               size_t sampleCount) const {
  if (!plan.manifest.scoresAnswers())
    return std::nullopt;
  // Most outputs of a one-hot target are 0, and so right by themselves.
  return (plan.data.areTargetsOneHot ? sums.topCorrect : sums.correct) /
         static_cast<double>(sampleCount);
}

EpochMetrics Stepper::measureEpoch(const MetricSums &validation) const {
  if (!std::isfinite(validation.loss))
    throw Divergence("the validation loss is NaN or infinite");
  uint64_t epoch = plan.calendar.epochOf(state.step - 1);
  auto trained = static_cast<double>(
      timetable.countSamples(plan.calendar.firstStepOf(epoch), state.step));
  auto validated = static_cast<double>(validationIds.size());
  MetricSums training = session.trainingSums();

  EpochMetrics metrics;
  metrics.epoch = epoch + 1;
  metrics.step = state.step;
  metrics.trainLoss = training.loss / trained;
  metrics.valLoss = validation.loss / validated;
  metrics.valAccuracy = computeAccuracy(validation, validationIds.size());
  metrics.trainSeconds = state.trainSeconds;
  metrics.skipped = training.skipped / trained;
  if (plan.manifest.guardsSamples())
    metrics.skipped =
        1 - static_cast<double>(timetable.passAt(state.step - 1).samples) /
                static_cast<double>(plan.countEpochSamples());
  return metrics;
}

std::optional<TestMetrics> Stepper::measureTestSplit() const {
  std::vector<int32_t> ids(plan.data.testCount);
  if (ids.empty())
    return std::nullopt;
  std::iota(ids.begin(), ids.end(), plan.data.size() - ids.size());
  const MetricSums sums = session.evaluate(ids);
  return TestMetrics{state.step, ids.size(),
                     sums.loss / static_cast<double>(ids.size()),
                     computeAccuracy(sums, ids.size())};
}

void Stepper::closeEpoch(const EpochMetrics &metrics) {
  state.metricLines += metrics.toJsonLine();
  session.clearTrainingSums();
}

void Stepper::checkWeights() const {
  for (const auto &[name, values] : session.weights())
    if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); }))
      fail<Divergence>("'{}' holds NaN or infinity", name);
}

void Stepper::save(const Path &checkpoint, Durability durability) const {
  saveCheckpoint(session, state, checkpoint,
                 timetable.needsEntriesAt(state.step) ? SavedEntries::All
                                                      : SavedEntries::None,
                 durability);
}
