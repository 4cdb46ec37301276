//===- Team.cpp - The threads that train one rank's trials ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Team.h"

#include <utility>

using namespace stan;
using namespace stan::search;

namespace {
class Player {
public:
  Player(const Roster &roster, const Venue &venue, Umpire &umpire)
      : roster(roster), venue(venue), umpire(umpire) {}

  void play(std::optional<size_t> post);

private:
  std::optional<Assignment> awaitHeat(std::optional<size_t> post);
  /// Nothing if the search is stopping.
  std::optional<Result> runHeat(const Assignment &task, Pack::Seat &place);
  bool trainThrough(const Assignment &task, Trial &trial);
  void save(const Heat &heat, const Trial &trial);

  const Roster &roster;
  const Venue &venue;
  Umpire &umpire;
  std::optional<Pack::Seat> seat;
};
} // namespace

void Player::play(std::optional<size_t> post) {
  size_t seatedGroup = 0;
  while (const std::optional<Assignment> task = awaitHeat(post)) {
    if (const size_t group = venue.groupOf(task->heat.trial);
        !seat || group != seatedGroup) {
      seat.reset();
      seat.emplace(venue.findPack(group));
      seatedGroup = group;
    }
    if (const std::optional<Result> result = runHeat(*task, *seat))
      umpire.record(*result);
  }
}

/// The seat is kept if a heat is ready, so that the pack's next launch has it.
std::optional<Assignment> Player::awaitHeat(std::optional<size_t> post) {
  if (std::optional<Assignment> task = umpire.assign(post, /*waits=*/false))
    return task;
  seat.reset();
  return umpire.assign(post, /*waits=*/true);
}

std::optional<Result> Player::runHeat(const Assignment &task,
                                      Pack::Seat &place) {
  const Heat &heat = task.heat;
  Trial trial(roster, heat.trial, venue.dataOf(venue.groupOf(heat.trial)),
              place, task.checkpoint);
  Result result{heat, trial.toStep(task.end)};
  try {
    if (!trainThrough(task, trial))
      return std::nullopt;
    result = trial.measure(heat, trial.toStep(task.start));
  } catch (const Divergence &) {
    return result;
  }
  if (umpire.wantsCheckpoint(result))
    save(heat, trial);
  return result;
}

/// Returns false if it was stopped on the way.
bool Player::trainThrough(const Assignment &task, Trial &trial) {
  const uint64_t firstStep = trial.toStep(task.start);
  const uint64_t endStep = trial.toStep(task.end);
  const auto weight = static_cast<double>(roster.weigh(task.start, task.end));
  uint64_t counted = 0;
  auto count = [&](uint64_t step) {
    const double share =
        static_cast<double>(std::max(step, firstStep) - firstStep) /
        static_cast<double>(endStep - firstStep);
    const auto steps = static_cast<uint64_t>(share * weight);
    umpire.countSteps(steps - std::exchange(counted, steps));
  };
  CheckpointTimer checkpoints(roster.options().checkpointSeconds);
  auto observe = [&](uint64_t step) {
    count(step);
    return !umpire.isStopping() && !(checkpoints.isDue(Console::Clock::now()) &&
                                     trial.isWorthSavingAt(step));
  };

  const uint64_t stepToSave = trial.findStepToSave(endStep);
  try {
    while (trial.step() < endStep && !umpire.isStopping()) {
      trial.advance(endStep, observe);
      if (trial.step() < endStep &&
          (!observe(trial.step()) || trial.step() == stepToSave)) {
        const Console::Clock::time_point start = Console::Clock::now();
        save(task.heat, trial);
        checkpoints.restart(start);
      }
    }
  } catch (const Divergence &) {
    count(endStep);
    throw;
  }
  count(trial.step());
  return trial.step() == endStep;
}

void Player::save(const Heat &heat, const Trial &trial) {
  if (trial.isWorthSavingAt(trial.step()))
    umpire.keep(heat.trial, trial.step(),
                [&](const Path &path) { trial.save(path); });
}

std::vector<std::future<void>>
search::startTeam(const Roster &roster, const Venue &venue, Umpire &umpire) {
  std::vector<std::future<void>> threads;
  for (const std::optional<size_t> post : venue.posts())
    threads.push_back(
        std::async(std::launch::async, [&roster, &venue, &umpire, post] {
          try {
            Player(roster, venue, umpire).play(post);
          } catch (...) {
            umpire.stop();
            throw;
          }
        }));
  return threads;
}
