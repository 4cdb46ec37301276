//===- Timing.cpp - Time a program that has no data -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Timing.h"

#include <algorithm>
#include <chrono>

using namespace stan;

static constexpr size_t StepsInRound = 64;
static constexpr int Rounds = 5;

std::vector<double> stan::timeOnZeros(const Manifest &model, Device &device,
                                      bool alone) {
  // Feeds of zeros name only the first sample.
  Memory memory;
  memory.state = device.allocate(memory.stateBytes = model.stateBytes);
  memory.arena = device.allocate(memory.arenaBytes = model.arenaBytes);
  memory.entries = device.allocate(memory.entryRowBytes = model.entryRowBytes);
  memory.entryRows = 1;
  memory.feedBytes = model.feedBytes;
  memory.inputs =
      device.allocate(elementCount(model.input.shape) * sizeof(float));
  memory.targets = device.allocate(model.target.rowBytes());
  const std::vector<std::byte> feeds(StepsInRound * model.feedBytes);

  if (alone) {
    std::vector<double> times = device.timeLaunchesAlone(
        memory, std::span(feeds).first(model.feedBytes));
    for (double &time : times)
      time *= 1e6;
    return times;
  }
  using Clock = std::chrono::steady_clock;
  device.warmUp(Step::Train, memory, StepsInRound);
  auto best = Clock::duration::max();
  for (int round = 0; round < Rounds; ++round) {
    const Clock::time_point start = Clock::now();
    device.run(Step::Train, memory, StepsInRound, feeds,
               [](size_t) { return true; });
    best = std::min(best, Clock::now() - start);
  }
  return {std::chrono::duration<double, std::micro>(best).count() /
          StepsInRound};
}
