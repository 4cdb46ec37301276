//===- Stream.h - One thread's walk through a step --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Every thread of the team calls the step function with a stream of its own. It
// takes its share of each launch, then waits for the others. The shares are the
// same in every step, so a thread finds its data in its own cache.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_STREAM_H
#define STAN_RUNTIME_CPU_STREAM_H

#include "runtime/cpu/Loops.h"
#include "runtime/cpu/Map.h"
#include "runtime/cpu/Product.h"
#include "runtime/kernel/Exchange.h"
#include "runtime/kernel/Stepwise.h"

#include <omp.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace stan {

class Stream {
public:
  /// `shared` holds `sharedBytesOf` each step function that will run.
  Stream(const Memory &memory, int thread, int threads,
         cpu::Workspace *workspace, std::byte *shared)
      : memory(memory), thread(thread), threads(threads), workspace(workspace),
        shared(shared) {}

  using StepFunction = void (*)(Stream &);

  /// The size of the largest stack in `step`, which is run for no trials.
  static size_t sharedBytesOf(StepFunction step) {
    Stream stream({.trials = 0}, 0, 1, nullptr, nullptr);
    step(stream);
    return stream.largestStack;
  }

  /// `records` holds the feeds of all trials.
  void runStep(StepFunction step, const std::byte *records) {
    feeds = records;
    launchesDone = 0;
    step(*this);
  }

  static size_t countLaunches(StepFunction step) {
    Stream stream({.trials = 0}, 0, 1, nullptr, nullptr);
    step(stream);
    return stream.launchesDone;
  }

  /// Has each launch from now on write when it ended to the next of `times`.
  void recordEnds(double *times) { nextEnd = times; }

  /// Without ranks, exchanges do nothing, which suits only timing.
  void connect(Ranks *job) { ranks = job; }

  /// Waits for these launches of the step. All but exchanges have ended
  /// already.
  Stream &after(std::initializer_list<size_t> launches) {
    if (ranks && thread == 0)
      for (const size_t launch : launches)
        ranks->finish(launch);
    meet();
    return *this;
  }

  /// Only starts it.
  template <class Stage>
  void exchange() {
    if (ranks && thread == 0)
      ranks->start(launchesDone, Stage::Kind, Stage::movesWithin(memory.arena));
    finishLaunch();
  }

  template <class... Stages>
  void launch() {
    (share<Stages>(), ...);
    finishLaunch();
  }

  template <size_t Bytes, class First, class... Rest>
  void stack() {
    largestStack = max(largestStack, Bytes);
    runShare(First::Samples, runSamples<First, Rest...>);
    finishLaunch();
  }

  template <class Stage>
  void recurrence() {
    using Parts = Stepwise<Stage>;
    const int longest = findLongest<Stage>();
    for (pass = 0; pass < Parts::Length; ++pass) {
      share<typename Parts::Pass>();
      meet();
      if (Parts::timeOf(pass) < longest) {
        share<typename Parts::Multiply>();
        meet();
      }
    }
    launch<typename Parts::Pass>();
  }

private:
  using Runner = void (*)(const Frame &, cpu::Workspace &, int sample,
                          cpu::Range tasks);

  template <class... Stages>
  static void runSamples(const Frame &frame, cpu::Workspace &workspace,
                         int /*sample*/, cpu::Range samples) {
    constexpr auto Where = cpu::Placement::Stack;
    for (int sample = samples.begin; sample < samples.end; ++sample)
      (Stages::template run<Stages, Where>(
           frame, workspace, sample, {0, Stages::template tasks<Where>()}),
       ...);
  }

  template <class Stage>
  void share() {
    constexpr auto Where = cpu::Placement::Launch;
    runShare(Stage::template tasks<Where>(), Stage::template run<Stage, Where>);
  }

  template <class Stage>
  int findLongest() const {
    int longest = 0;
    for (int trial = 0; trial < memory.trials; ++trial)
      for (int n = 0; n < Stage::Lengths::size(0); ++n)
        longest = max(longest, detail::lengthOf<Stage>(frameOf(trial), n));
    return longest;
  }

  Frame frameOf(size_t trial) const {
    Frame frame = makeFrame(memory, trial, feeds, shared);
    frame.pass = pass;
    return frame;
  }

  /// Runs this thread's run of the `tasks` of all trials. Tasks that are left
  /// over go round the team, so that a launch's small stages run side by side.
  STAN_OUT_OF_LINE void runShare(int tasks, Runner runner) {
    const int64_t total = int64_t{tasks} * memory.trials;
    const int64_t each = total / threads;
    const int extra = static_cast<int>(total % threads);
    const int rank = (thread + threads - nextForExtra) % threads;
    nextForExtra = (nextForExtra + extra) % threads;

    int64_t next = rank * each + min(rank, extra);
    const int64_t end = next + each + (rank < extra ? 1 : 0);
    while (next < end) {
      const int first = static_cast<int>(next % tasks);
      const int count = static_cast<int>(min(end - next, tasks - first));
      runner(frameOf(next / tasks), *workspace, 0, {first, first + count});
      next += count;
    }
  }

  void meet() {
    nextForExtra = 0;
    if (threads > 1) {
#pragma omp barrier
    }
  }

  void finishLaunch() {
    if (ranks && thread == 0)
      ranks->advance();
    meet();
    ++launchesDone;
    if (nextEnd)
      *nextEnd++ = omp_get_wtime();
  }

  Memory memory;
  int thread;
  int threads;
  cpu::Workspace *workspace;
  std::byte *shared;
  const std::byte *feeds = nullptr;
  Ranks *ranks = nullptr;
  int nextForExtra = 0;
  int pass = 0;
  size_t largestStack = 0;
  size_t launchesDone = 0;
  double *nextEnd = nullptr;
};

} // namespace stan

#endif // STAN_RUNTIME_CPU_STREAM_H
