//===- Profile.h - The time that each launch adds to a step -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Launches overlap, and one warms the caches for the next, so a launch timed
// alone misleads. A row is instead the difference between two prefixes of the
// step, each replayed from a graph, and the rows add up to the whole step.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_PROFILE_H
#define STAN_RUNTIME_CUDA_PROFILE_H

#include "runtime/cuda/Graph.h"

#include <cstdio>
#include <vector>

namespace stan {
namespace detail {

class Event {
public:
  Event() {
    cudaEvent_t created = nullptr;
    checkCuda(cudaEventCreate(&created), "create a timer");
    event.reset(created);
  }

  void record(const Gpu &gpu) const {
    checkCuda(cudaEventRecord(event.get(), gpu.stream()), "start a timer");
  }

  double microsecondsSince(const Event &start) const {
    float milliseconds = 0;
    checkCuda(
        cudaEventElapsedTime(&milliseconds, start.event.get(), event.get()),
        "read a timer");
    return milliseconds * 1e3;
  }

private:
  Owned<cudaEvent_t, cudaEventDestroy> event;
};

constexpr int TimedReplays = 6;

/// The fastest of a few replays, in microseconds. They are sent together, after
/// one that is not timed, so that none waits for the host.
inline double timeReplay(const Gpu &gpu, const Graph &graph) {
  const Event marks[TimedReplays];
  for (const Event &mark : marks) {
    graph.replay();
    mark.record(gpu);
  }
  gpu.synchronize();
  double best = marks[1].microsecondsSince(marks[0]);
  for (int i = 2; i < TimedReplays; ++i) {
    const double time = marks[i].microsecondsSince(marks[i - 1]);
    best = time < best ? time : best;
  }
  return best;
}

inline DeviceBytes duplicate(const Gpu &gpu, const std::byte *from,
                             size_t bytes) {
  DeviceBytes copy = gpu.allocate(bytes);
  gpu.copy(copy.get(), from, bytes, cudaMemcpyDeviceToDevice);
  return copy;
}

} // namespace detail

/// Times a step on copies of the state and the entries, so that of the run's
/// memory only the arena is written. Times are in microseconds.
class Profiler {
public:
  Profiler(const Gpu &gpu, Launches launches, const Memory &original)
      : gpu(gpu), launches(launches), memory(original),
        state(detail::duplicate(gpu, memory.state,
                                memory.trials * memory.stateBytes)),
        entries(detail::duplicate(gpu, memory.entries,
                                  memory.trials * memory.entryRows *
                                      memory.entryRowBytes)) {
    memory.state = state.get();
    memory.entries = entries.get();
  }

  /// `feeds` holds the records of `feedSteps` steps, on the device.
  std::vector<double> byPrefixes(const std::byte *feeds,
                                 size_t feedSteps) const {
    const size_t limit = maxStepsPerGraph(launches);
    const size_t steps = feedSteps < limit ? feedSteps : limit;
    std::vector<double> times;
    double previous = 0;
    for (size_t count = 1; count <= launches.size(); ++count) {
      const Graph prefix(gpu, [&] {
        enqueueSteps(launches.first(count), memory, feeds, steps,
                     /*followsKernel=*/false);
      });
      const double total =
          detail::timeReplay(gpu, prefix) / static_cast<double>(steps);
      times.push_back(total - previous);
      previous = total;
    }
    return times;
  }

  /// Puts a timer between launches, which takes only two steps but keeps them
  /// from overlapping. The first step lets the host get ahead of the GPU.
  std::vector<double> byEvents(const std::byte *feed) const {
    const std::vector<detail::Event> marks(launches.size() + 1);
    enqueueSteps(launches, memory, feed, 1, /*followsKernel=*/false);
    marks[0].record(gpu);
    for (size_t i = 0; i < launches.size(); ++i) {
      launches[i]->enqueue(memory, feed, /*mayOverlap=*/false);
      marks[i + 1].record(gpu);
    }
    gpu.synchronize();
    std::vector<double> times(launches.size());
    for (size_t i = 0; i < times.size(); ++i)
      times[i] = marks[i + 1].microsecondsSince(marks[i]);
    return times;
  }

  /// By prefixes if they fit in `budget`, and otherwise by events. Their cost
  /// grows with the square of the launches, but it is short steps that need
  /// them. `feed` holds one step's records, on the host.
  std::vector<double> within(double budget,
                             std::span<const std::byte> feed) const {
    constexpr size_t Steps = 16;
    const DeviceBytes feeds = gpu.allocate(Steps * feed.size());
    for (size_t step = 0; step < Steps; ++step)
      gpu.copy(feeds.get() + step * feed.size(), feed.data(), feed.size(),
               cudaMemcpyHostToDevice);

    std::vector<double> times = byEvents(feeds.get());
    double prefix = 0;
    double cost = 0;
    for (const double time : times) {
      prefix += time;
      cost += prefix * Steps * detail::TimedReplays;
    }
    return cost <= budget ? byPrefixes(feeds.get(), Steps) : times;
  }

private:
  const Gpu &gpu;
  Launches launches;
  Memory memory;
  DeviceBytes state;
  DeviceBytes entries;
};

/// In microseconds. `feed` holds one step's records, on the device.
inline double timeAlone(const Gpu &gpu, const Launch &launch,
                        const Memory &memory, const std::byte *feed) {
  constexpr int Repeats = 8;
  const Graph repeated(gpu, [&] {
    for (int i = 0; i < Repeats; ++i)
      launch.enqueue(memory, feed, i > 0 && launch.allowsOverlap());
  });
  return detail::timeReplay(gpu, repeated) / Repeats;
}

/// Prints a table to stderr. `feeds` is as for `Profiler::byPrefixes`.
inline void printProfile(const Gpu &gpu, Launches launches,
                         const Memory &memory, const std::byte *feeds,
                         size_t feedSteps) {
  const std::vector<double> times =
      Profiler(gpu, launches, memory).byPrefixes(feeds, feedSteps);
  std::fprintf(stderr, "%10s %10s  launch, on %s\n", "us", "total us",
               gpu.name().c_str());
  double total = 0;
  for (size_t i = 0; i < times.size(); ++i) {
    total += times[i];
    std::fprintf(stderr, "%10.2f %10.2f  %s\n", times[i], total,
                 launches[i]->name().c_str());
  }
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_PROFILE_H
