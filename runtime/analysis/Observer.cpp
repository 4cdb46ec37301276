//===- Observer.cpp - A trainer's part in stan analyze --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/analysis/Observer.h"

#include "runtime/Console.h"
#include "runtime/Random.h"
#include "runtime/Session.h"
#include "runtime/Text.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

using namespace stan;
using namespace stan::analysis;

static constexpr size_t FollowedSamples = 64;
static constexpr size_t NeuronsPerSample = 32;

/// A round of timing has enough steps to hide the cost of starting them, unless
/// their entries would take more than this.
static constexpr size_t MostTimedSteps = 16;
static constexpr size_t MostTimedEntryBytes = size_t{128} << 20;
/// Rounds go on past the least until each kind of step has had this long.
static constexpr double SecondsPerKindOfStep = 0.5;
static constexpr size_t LeastRounds = 3;
static constexpr size_t MostRounds = 25;

/// Repeated, it makes an fp32 or a bf16 far above any threshold.
static constexpr std::byte NeverReused{0x7f};

RunPlan analysis::planObservation(Manifest manifest, TrainOptions options) {
  std::erase_if(manifest.recipe, [](const auto &entry) {
    return entry.first.starts_with("memo_") || entry.first == "mega_batch";
  });
  return RunPlan::makeWithoutFolder(std::move(manifest), std::move(options));
}

static std::vector<int32_t> countUpTo(size_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

static std::unique_ptr<Session> startSession(const RunPlan &plan,
                                             const Settings &settings,
                                             const DeviceFactory &makeDevice,
                                             size_t entryRows) {
  auto session = std::make_unique<Session>(plan.manifest, settings,
                                           makeDevice({plan.options.threads}));
  session->setWeights(*plan.initialWeights);
  session->setNormalization(plan.normalization);
  session->allocateEntries(entryRows);
  session->setOrStreamData(plan.data, plan.options.dataMemory);
  return session;
}

static float readDot(std::span<const std::byte> row, const EntryMatrix &matrix,
                     size_t neuron) {
  size_t place = 0;
  for (size_t dim = matrix.shape.size(); dim-- > 0;) {
    place += neuron % matrix.shape[dim] * matrix.strides[dim];
    neuron /= matrix.shape[dim];
  }
  return matrix.numberAt(row, place);
}

static std::vector<LayerObservation>
chooseNeurons(const RunPlan &plan, std::span<const int32_t> followed) {
  std::vector<LayerObservation> layers;
  for (const EntryMatrix &matrix : plan.manifest.entries) {
    LayerObservation layer{matrix.layer(), elementCount(matrix.shape), {}};
    RandomStream random(plan.settings.seed, "neurons of " + layer.name);
    for (int32_t sample : followed)
      for (size_t i = 0; i < NeuronsPerSample; ++i)
        layer.traces.push_back({sample, random.next() % layer.neurons, {}});
    layers.push_back(std::move(layer));
  }
  return layers;
}

/// Adds an epoch to each trace. Returns whether all its values are finite.
static bool extendTraces(const Session &session, size_t followedCount,
                         std::span<LayerObservation> layers) {
  const Manifest &model = session.manifest();
  std::vector<std::byte> row(model.entryRowBytes);
  bool isFinite = true;
  for (size_t sample = 0; sample < followedCount; ++sample) {
    session.readEntries(sample * row.size(), row);
    for (size_t i = 0; i < layers.size(); ++i) {
      for (Trace &trace :
           std::span(layers[i].traces)
               .subspan(sample * NeuronsPerSample, NeuronsPerSample)) {
        trace.dots.push_back(readDot(row, model.entries[i], trace.neuron));
        isFinite &= std::isfinite(trace.dots.back());
      }
    }
  }
  return isFinite;
}

/// The whole run is one period of measuring passes, so nothing is reused, and
/// augmentation and dropout keep their draws. Returns the trained weights.
static Weights followNeurons(const RunPlan &plan, std::span<const int32_t> ids,
                             const DeviceFactory &makeDevice, Console &console,
                             Observation &result) {
  const Settings &settings = plan.settings;
  size_t batchSize = plan.manifest.batchSize;
  auto followed = ids.first(std::min(ids.size(), FollowedSamples));
  auto session =
      startSession(plan, settings, makeDevice, followed.size() + batchSize);
  result.layers = chooseNeurons(plan, followed);

  const Calendar calendar((ids.size() + batchSize - 1) / batchSize);
  RunPosition position{0, 0, settings.totalSteps(calendar)};
  console.startProgress(0, calendar, position.totalSteps,
                        Console::Clock::now());
  for (; position.epoch < settings.epochs; ++position.epoch) {
    std::vector<int32_t> order = countUpTo(ids.size());
    if (settings.shuffle)
      RandomStream(settings.seed, "shuffle", position.epoch).shuffle(order);
    else
      std::ranges::sort(order, {}, [&](int32_t place) { return ids[place]; });
    // The samples that are not followed take turns in one batch's rows.
    std::vector<int32_t> shown, rows;
    for (size_t place : order) {
      size_t spare = followed.size() + shown.size() % batchSize;
      rows.push_back(
          static_cast<int32_t>(place < followed.size() ? place : spare));
      shown.push_back(ids[place]);
    }

    position.memo = {.measures = true, .intoPeriod = position.epoch};
    session->clearTrainingSums();
    position.step += session->train({shown, rows}, position, [&](size_t done) {
      console.showProgress(position.step + done, Console::Clock::now());
      return true;
    });
    double loss = session->trainingSums().loss;
    if (!std::isfinite(loss) ||
        !extendTraces(*session, followed.size(), result.layers))
      fail("the brief run diverged in epoch {}; try a lower --lr",
           position.epoch + 1);
    result.losses.push_back(loss / static_cast<double>(ids.size()));
  }
  console.print(
      formatText("trained for {} epochs; timing steps", settings.epochs));
  return session->weights();
}

namespace {
/// Times passes over the same few batches.
class StepTimer {
public:
  /// Something to time, after what `prepare` does, which is not timed.
  struct Task {
    StepTime *result;
    std::function<void()> run;
    std::function<void()> prepare = [] {};
  };

  StepTimer(Session &session, std::span<const int32_t> ids)
      : session(session), ids(ids),
        rows(countUpTo(session.manifest().isGuarded() ? ids.size() : 0)) {
    session.warmUp(ids.size());
  }

  void timeDense(Observation &result);
  void timeGuarded(Observation &result);

private:
  std::function<void()> pass(MemoPhase phase);
  void time(std::span<const Task> tasks) const;

  Session &session;
  std::span<const int32_t> ids;
  std::vector<int32_t> rows;
};
} // namespace

std::function<void()> StepTimer::pass(MemoPhase phase) {
  return [this, phase] {
    session.train({ids, rows}, {.totalSteps = ids.size(), .memo = phase},
                  [](size_t) { return true; });
  };
}

/// The tasks take turns, so that a busy spell of the machine slows them alike.
void StepTimer::time(std::span<const Task> tasks) const {
  using Clock = Console::Clock;
  auto secondsSince = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  size_t batchSize = session.manifest().batchSize;
  size_t steps = (ids.size() + batchSize - 1) / batchSize;
  double budget = SecondsPerKindOfStep * static_cast<double>(tasks.size());

  // The first pass meets memory that has never been touched.
  tasks.front().prepare();
  tasks.front().run();
  std::vector<std::vector<double>> times(tasks.size());
  Clock::time_point first = Clock::now();
  for (size_t round = 0; round < LeastRounds ||
                         (round < MostRounds && secondsSince(first) < budget);
       ++round) {
    for (size_t i = 0; i < tasks.size(); ++i) {
      tasks[i].prepare();
      Clock::time_point start = Clock::now();
      tasks[i].run();
      times[i].push_back(secondsSince(start) / static_cast<double>(steps));
    }
  }
  for (size_t i = 0; i < tasks.size(); ++i) {
    std::ranges::sort(times[i]);
    *tasks[i].result = {times[i].front(), times[i][times[i].size() / 2]};
  }
}

void StepTimer::timeDense(Observation &result) {
  time(std::vector<Task>{{&result.dense, pass({})},
                         {&result.forward, [&] { session.evaluate(ids); }}});
}

void StepTimer::timeGuarded(Observation &result) {
  auto reuse = pass({.reuses = true, .intoPeriod = 1});
  time(std::vector<Task>{{&result.measuring, pass({.measures = true})},
                         {&result.reusing, reuse}});

  // Hiding the other layers' entries isolates one without a trainer of its own.
  const Manifest &model = session.manifest();
  std::vector<std::byte> recorded(session.entryBytes());
  session.readEntries(0, recorded);
  auto showOnly = [&](size_t offset, size_t bytes) {
    return [&, offset, bytes] {
      std::vector<std::byte> row(model.entryRowBytes, NeverReused);
      for (size_t at = 0; at < recorded.size(); at += row.size()) {
        std::memcpy(&row[offset], &recorded[at + offset], bytes);
        session.writeEntries(at, row);
      }
    };
  };
  std::vector<Task> tasks = {{&result.reusingNothing, reuse, showOnly(0, 0)}};
  for (size_t i = 0; i < model.entries.size(); ++i)
    tasks.push_back(
        {&result.layers[i].reusingAlone, reuse,
         showOnly(model.entries[i].offset, model.entries[i].bytes)});
  time(tasks);
}

static size_t countTimedSamples(const Manifest &model, size_t available) {
  size_t batchBytes =
      std::max<size_t>(1, model.batchSize * model.entryRowBytes);
  size_t steps = std::clamp<size_t>(
      std::min(available / model.batchSize, MostTimedEntryBytes / batchBytes),
      1, MostTimedSteps);
  return std::min(available, steps * model.batchSize);
}

Observation analysis::observe(const RunPlan &plan, size_t mostSamples,
                              const DeviceFactory &makeDevice,
                              Console &console) {
  const Manifest &model = plan.manifest;
  if (model.isGuarded() && model.guard != "last")
    fail<UsageError>("neurons can be observed only with --memoize last");
  std::vector<int32_t> ids = countUpTo(plan.data.trainCount);
  RandomStream(plan.settings.seed, "observed samples").shuffle(ids);
  ids.resize(plan.settings.countEpochSamples(
      model, std::min(ids.size(), mostSamples)));

  Observation result;
  result.trainingSamples = plan.data.trainCount;
  result.usedSamples = ids.size();
  result.timedSamples = countTimedSamples(model, ids.size());
  Weights trained;
  if (model.isGuarded())
    trained = followNeurons(plan, ids, makeDevice, console, result);

  // Steps that change no weight can be repeated, and cost the same.
  Settings still = plan.settings;
  still.lr = 0;
  auto session = startSession(plan, still, makeDevice, result.timedSamples);
  session->setWeights(trained);
  result.device = session->deviceDescription();
  result.freeBytes = session->freeBytes();
  StepTimer timer(*session, std::span(ids).first(result.timedSamples));
  if (model.isGuarded())
    timer.timeGuarded(result);
  else
    timer.timeDense(result);
  return result;
}
