//===- Trainer.cpp - The training loop ------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Trainer.h"

#include "runtime/Checkpoint.h"
#include "runtime/Console.h"
#include "runtime/EntryPlacement.h"
#include "runtime/Explain.h"
#include "runtime/NanSearch.h"
#include "runtime/OutputFiles.h"
#include "runtime/RunConfig.h"
#include "runtime/RunFolder.h"
#include "runtime/RunPlan.h"
#include "runtime/Session.h"
#include "runtime/Signals.h"
#include "runtime/Stepper.h"
#include "runtime/Text.h"
#include "runtime/exact/ResultTable.h"
#include "runtime/report/Report.h"

#include <future>

using namespace stan;
using Clock = Console::Clock;

namespace {
class TrainingLoop {
public:
  /// `table` is null without `--memoize exact`.
  TrainingLoop(const RunPlan &plan, Session &session,
               const exact::ResultTable *table, Console &console);
  void run();

private:
  void openFolder();
  void takeSteps();
  EpochMetrics measureEpoch();
  void report(const EpochMetrics &metrics);
  void checkpoint(bool savesWeights);
  void finish();
  void saveReport();

  [[noreturn]] void failDiverged(std::string_view what);

  const RunPlan &plan;
  Session &session;
  const exact::ResultTable *table;
  Console &console;
  RunFolder folder;
  SignalGuard signals;
  Stepper stepper;
  RunState &state = stepper.state;
  /// From the validation after the last step.
  std::optional<report::Findings> findings;
  CheckpointTimer checkpoints;
};
} // namespace

TrainingLoop::TrainingLoop(const RunPlan &plan, Session &session,
                           const exact::ResultTable *table, Console &console)
    : plan(plan), session(session), table(table), console(console),
      folder(plan.options.out), stepper(plan, session),
      checkpoints(plan.options.checkpointSeconds) {}

void TrainingLoop::run() {
  session.warmUp(stepper.timetable.mostSamplesInPass());
  openFolder();
  uint64_t firstStep = state.step;
  if (table && firstStep < plan.totalSteps)
    state.trainSeconds += table->seconds();
  if (plan.options.explains)
    explain(session, console, folder.trace());
  console.print(formatText(
      "{} on {}, {}: {} training and {} {} samples, {} steps of {}",
      plan.manifest.name, session.deviceDescription(), plan.manifest.precision,
      plan.data.trainCount, plan.data.validationCount,
      plan.data.getValidationName(), plan.totalSteps, plan.manifest.batchSize));
  checkpoints.restart();
  console.startProgress(state.step, plan.calendar, plan.totalSteps,
                        Clock::now());

  try {
    takeSteps();
    if (table && firstStep < state.step)
      console.print(table->describeSaving(
          stepper.timetable.countSamples(firstStep, state.step)));
    finish();
  } catch (const Divergence &divergence) {
    failDiverged(divergence.what());
  }
}

void TrainingLoop::openFolder() {
  folder.claim(plan.options.resume);
  folder.checkFilesReplaceable(plan.options.explains, plan.data.testCount > 0);
  if (folder.hasCheckpoint())
    state = loadCheckpoint(session, folder.checkpoint());
  saveDescription(plan, folder);
  // Lines that came after the checkpoint go, since their epochs are run again.
  writeTextFile(folder.metrics(), state.metricLines);
  std::filesystem::remove(folder.divergence());
  if (plan.data.testCount > 0)
    std::filesystem::remove(folder.testMetrics());
}

void TrainingLoop::takeSteps() {
  auto observe = [&](uint64_t step) {
    Clock::time_point now = Clock::now();
    console.showProgress(step, now);
    return !SignalGuard::isStopRequested() && !checkpoints.isDue(now);
  };
  while (state.step < plan.totalSteps && !SignalGuard::isStopRequested()) {
    if (checkpoints.isDue(Clock::now()))
      checkpoint(/*savesWeights=*/true);
    stepper.advance(plan.totalSteps, observe);
    if (!stepper.isMidEpoch()) {
      EpochMetrics metrics = measureEpoch();
      report(metrics);
      stepper.closeEpoch(metrics);
    }
  }
}

EpochMetrics TrainingLoop::measureEpoch() {
  if (state.step == plan.totalSteps || SignalGuard::isStopRequested())
    findings =
        report::Findings::gather(session, plan.data, stepper.validationIds);
  return stepper.measureEpoch(
      findings ? findings->sums : session.evaluate(stepper.validationIds));
}

void TrainingLoop::report(const EpochMetrics &metrics) {
  folder.appendMetrics(metrics.toJsonLine());
  console.showEpoch(metrics, plan.data.getValidationAbbreviation());
}

void TrainingLoop::checkpoint(bool savesWeights) {
  Clock::time_point start = Clock::now();
  stepper.checkWeights();
  try {
    stepper.save(folder.checkpoint());
    if (savesWeights)
      saveWeights(plan.manifest, session.weights(), folder.weights());
  } catch (const Error &error) {
    fail("{}; once that is mended, --resume goes on from {}", error.what(),
         folder.hasCheckpoint() ? "the last good checkpoint" : "the start");
  }
  checkpoints.restart(start);
}

void TrainingLoop::finish() {
  // The last weights are saved only if they pass validation.
  checkpoint(/*savesWeights=*/false);
  signals.allowStop();
  // The checkpoint lacks this line, which a longer run would not have.
  if (stepper.isMidEpoch())
    report(measureEpoch());
  saveWeights(plan.manifest, session.weights(), folder.weights());
  if (state.step == plan.totalSteps) {
    if (const std::optional<TestMetrics> test = stepper.measureTestSplit()) {
      test->save(folder.testMetrics());
      console.showTestMetrics(*test);
    }
  }
  saveReport();
  if (state.step < plan.totalSteps)
    fail("interrupted at step {} of {}, and saved; add --resume to go on",
         state.step, plan.totalSteps);
  console.print(formatText("saved {}", folder.weights().string()));
}

/// The run's results are safe by now, so a failure here does not fail it.
void TrainingLoop::saveReport() {
  if (state.step == 0)
    return;
  try {
    checkReplaceable(folder.report());
    if (!findings)
      findings =
          report::Findings::gather(session, plan.data, stepper.validationIds);
    writeReport(plan, session, *findings, folder);
    console.print(formatText("wrote {}", folder.report().string()));
  } catch (const Error &error) {
    console.warning(formatText("there is no report: {}", error.what()));
  }
}

/// Continues "try a lower --lr".
static std::string_view adviseLessReuse(const Manifest &manifest) {
  if (!manifest.isGuarded())
    return "";
  return manifest.guard == "corr" ? " or a higher --memo-threshold"
                                  : " or --memo-threshold";
}

void TrainingLoop::failDiverged(std::string_view what) {
  std::string cause = formatText(
      "the run diverged: {} by step {}, in epoch {}", what, state.step,
      plan.calendar.epochOf(std::max<uint64_t>(state.step, 1) - 1) + 1);
  const std::string source = findNanSource(plan, session, stepper, folder);
  if (!source.empty())
    cause += "; " + source;
  writeTextFile(folder.divergence(), cause + "\n");
  fail("{}; {}try a lower --lr{}{}", cause,
       source.empty() ? "" : "check that layer's operands, or ",
       adviseLessReuse(plan.manifest),
       folder.isSpent() ? "" : ", with a new --out");
}

static void placeData(RunPlan &plan, Session &session, Console &console) {
  Dataset &data = plan.data;
  size_t window = session.setOrStreamData(data, plan.options.dataMemory);
  if (window == 0) {
    data.releaseSamples();
    return;
  }
  console.note(formatText(
      "streaming {} of samples from {}, through a window of {}",
      formatBytes(data.size() * data.sampleBytes()),
      data.inputsOnDisk ? "disk" : "the host's memory", formatBytes(window)));
}

void stan::checkRun(std::string_view manifest, const TrainOptions &options) {
  RunPlan::make(Manifest::parse(manifest), options);
}

void stan::train(std::string_view manifest, const DeviceFactory &makeDevice,
                 const TrainOptions &options, Console &console) {
  // A GPU takes about as long to start as a small data set does to load.
  auto device =
      std::async(std::launch::async | std::launch::deferred,
                 std::cref(makeDevice), DeviceOptions{options.threads});
  RunPlan plan = RunPlan::make(Manifest::parse(manifest), options);
  for (const std::string &note : plan.notes)
    console.note(note);

  Session session(plan.manifest, plan.settings, device.get());
  session.setWeights(*plan.initialWeights);
  session.setNormalization(plan.normalization);
  if (plan.manifest.isGuarded())
    console.note(placeEntries(plan, session));
  for (const std::string &warning : plan.listWarnings())
    console.warning(warning);
  plan.checkStoredShape();
  // Until the loop takes the signals over, one ends a long fill at once.
  std::optional<exact::ResultTable> table;
  if (plan.manifest.fill)
    table.emplace(plan, plan.data, session, console);
  else
    placeData(plan, session, console);
  TrainingLoop(plan, session, table ? &*table : nullptr, console).run();
}
