//===- Queues.h - A step's launches on several streams ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_QUEUES_H
#define STAN_RUNTIME_CUDA_QUEUES_H

#include "runtime/cuda/Launch.h"

#include <map>
#include <vector>

namespace stan {

/// Enqueues a step as the compiler placed it. Queue 0 is the GPU's own stream,
/// which the others leave at the start of each step and rejoin at its end.
class Queues {
public:
  /// The queue of the exchanges.
  static constexpr int Link = -1;

  struct Placement {
    int queue = 0;
    /// The launches, by number, that must have ended first.
    std::vector<size_t> after;
  };

  explicit Queues(const Gpu &gpu) : gpu(gpu) {}

  /// Of the step's next launch.
  void append(Placement placement) {
    if (placement.queue != 0) {
      Side &side = sides[placement.queue];
      if (!side.stream)
        side.stream = Gpu::makeStream();
      side.last = placements.size();
      if (!begin)
        begin = makeEvent();
    }
    placements.push_back(std::move(placement));
  }

  /// After the last launch has been appended.
  void seal() {
    for (const Placement &placement : placements)
      for (const size_t launch : placement.after)
        ends.try_emplace(launch, makeEvent());
    for (const auto &[queue, side] : sides)
      ends.try_emplace(side.last, makeEvent());
  }

  bool isSingle() const { return sides.empty(); }

  /// `feeds` holds one step's records, on the device.
  void enqueueStep(Launches launches, const Memory &memory,
                   const std::byte *feeds) const {
    record(begin, gpu.stream());
    for (const auto &[queue, side] : sides)
      await(side.stream.get(), begin);
    // A programmatic edge must be a kernel's only one.
    std::map<int, bool> mayOverlap;
    for (size_t number = 0; number < launches.size(); ++number) {
      const auto &[queue, after] = placements[number];
      const Launch &launch = *launches[number];
      cudaStream_t stream =
          queue == 0 ? gpu.stream() : sides.at(queue).stream.get();
      for (const size_t earlier : after)
        await(stream, ends.at(earlier));
      const Gpu::Diversion diversion(gpu, stream);
      if (queue == Link)
        launch.exchange(memory);
      else
        launch.enqueue(memory, feeds, after.empty() && mayOverlap[queue]);
      mayOverlap[queue] = launch.allowsOverlap();
      if (ends.contains(number))
        record(ends.at(number), stream);
    }
    for (const auto &[queue, side] : sides)
      await(gpu.stream(), ends.at(side.last));
  }

private:
  using Marker = Owned<cudaEvent_t, cudaEventDestroy>;

  struct Side {
    Owned<cudaStream_t, cudaStreamDestroy> stream;
    size_t last = 0;
  };

  static Marker makeEvent() {
    cudaEvent_t event = nullptr;
    checkCuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
              "order its streams");
    return Marker(event);
  }
  static void record(const Marker &event, cudaStream_t stream) {
    checkCuda(cudaEventRecord(event.get(), stream), "order its streams");
  }
  static void await(cudaStream_t stream, const Marker &event) {
    checkCuda(cudaStreamWaitEvent(stream, event.get(), 0), "order its streams");
  }

  const Gpu &gpu;
  std::vector<Placement> placements;
  std::map<int, Side> sides;
  Marker begin;
  /// Of the launches that something waits for.
  std::map<size_t, Marker> ends;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_QUEUES_H
