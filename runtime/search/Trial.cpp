//===- Trial.cpp - One run among those of a search ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Trial.h"
#include "runtime/RunConfig.h"
#include "runtime/report/Report.h"

using namespace stan;
using namespace stan::search;

Trial::Trial(const Roster &roster, size_t number, const Session &data,
             Pack::Seat &seat, const std::optional<Path> &checkpoint)
    : roster(roster), plan(roster.planOf(number)) {
  const PaddedModel model = roster.modelOf(number);
  start(data, seat, model);
  if (!checkpoint)
    return;
  try {
    stepper->state = loadCheckpoint(*session, *checkpoint);
  } catch (const Error &) {
    start(data, seat, model);
  }
}

void Trial::start(const Session &data, Pack::Seat &seat,
                  const PaddedModel &model) {
  session = std::make_unique<Session>(plan.manifest, plan.settings, seat.lend(),
                                      seat.addresses(), data);
  model.initialize(*session, plan);
  stepper = std::make_unique<Stepper>(plan, *session);
}

EpochMetrics Trial::validate() {
  return stepper->measureEpoch(session->evaluate(stepper->validationIds));
}

void Trial::advance(uint64_t endStep, const Stepper::Observer &observe) {
  stepper->advance(endStep, observe);
  if (!stepper->isMidEpoch())
    stepper->closeEpoch(validate());
}

Result Trial::measure(const Heat &heat, uint64_t firstStep) {
  stepper->checkWeights();
  std::vector<EpochMetrics> epochs =
      EpochMetrics::parseLines(stepper->state.metricLines);
  if (stepper->isMidEpoch())
    epochs.push_back(validate());
  const EpochMetrics &last = epochs.back();
  Result result{heat, step(), last.valLoss, last.valAccuracy,
                last.trainSeconds};
  for (const EpochMetrics &epoch : epochs)
    if (epoch.step > firstStep)
      result.curve.push_back(
          {roster.toResource(plan, epoch.step), epoch.valLoss});
  return result;
}

void Trial::save(const Path &checkpoint) const {
  stepper->save(checkpoint, Durability::Unsynced);
}

bool Trial::isWorthSavingAt(uint64_t step) const {
  constexpr size_t MostEntryBytesPerStateByte = 8;
  const bool areBulky = session->entryBytes() >
                        MostEntryBytesPerStateByte * plan.manifest.stateBytes;
  const bool becomesRun = roster.agenda().keepsAll && step == plan.totalSteps;
  const Timetable &timetable = stepper->timetable;
  return !areBulky || becomesRun || !timetable.needsEntriesAt(step) ||
         timetable.needsEntriesBetweenPeriods();
}

uint64_t Trial::findStepToSave(uint64_t endStep) const {
  while (!isWorthSavingAt(endStep))
    endStep = plan.calendar.firstStepOf(plan.calendar.epochOf(endStep - 1));
  return endStep;
}

void Trial::saveRun(const Path &path) {
  const RunFolder folder(path);
  const auto findings =
      report::Findings::gather(*session, plan.data, stepper->validationIds);
  std::string lines = stepper->state.metricLines;
  if (stepper->isMidEpoch())
    lines += stepper->measureEpoch(findings.sums).toJsonLine();

  saveDescription(plan, folder);
  writeTextFile(folder.metrics(), lines);
  stepper->save(folder.checkpoint());
  saveWeights(plan.manifest, session->weights(), folder.weights());
  if (const std::optional<TestMetrics> test = stepper->measureTestSplit())
    test->save(folder.testMetrics());
  writeReport(plan, *session, findings, folder);
}
