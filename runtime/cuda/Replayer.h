//===- Replayer.h - Runs many steps from two graphs -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A graph's arguments are fixed, so its steps read their feed records from a
// fixed window. Its first kernel refills the window from the records of the
// whole run, at a cursor on the device, and tells the host how far it has got.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_REPLAYER_H
#define STAN_RUNTIME_CUDA_REPLAYER_H

#include "runtime/Device.h"
#include "runtime/cuda/Graph.h"
#include "runtime/cuda/Queues.h"
#include "runtime/cuda/Vector.h"

#include <algorithm>

namespace stan {
namespace detail {

using FeedUnit = Packed<uint32_t, 4>;

struct FeedQueue {
  const FeedUnit *records;
  FeedUnit *window;
  size_t unitsPerStep;
  /// The first step that no replay has taken.
  size_t *cursor;
  /// In host memory.
  volatile size_t *stepsDone;
};

template <int Threads>
__global__ void __launch_bounds__(Threads)
    refillWindow(FeedQueue queue, size_t steps) {
  ptx::awaitPreviousLaunch();
  const size_t first = *queue.cursor;
  const FeedUnit *from = queue.records + first * queue.unitsPerStep;
  for (size_t i = threadIdx.x; i < steps * queue.unitsPerStep; i += Threads)
    queue.window[i] = from[i];
  __syncthreads();
  if (threadIdx.x == 0) {
    *queue.cursor = first + steps;
    *queue.stepsDone = first;
  }
}

} // namespace detail

/// The pinned memory of a GPU's replayers, of which one runs at a time. They
/// share it, as pinning is slow and a search makes dozens.
class FeedStaging {
public:
  void reserve(size_t bytes) {
    if (bytes <= capacity)
      return;
    staged = Gpu::allocatePinned(bytes);
    capacity = bytes;
  }
  std::byte *records() const { return staged.get(); }

  /// With unified addressing, this is its address on the device as well.
  volatile size_t &stepsDone() const {
    return *reinterpret_cast<volatile size_t *>(counter.get());
  }

private:
  PinnedBytes staged;
  size_t capacity = 0;
  PinnedBytes counter = Gpu::allocatePinned(sizeof(size_t));
};

/// All that it takes to run one step function on one `Memory`.
class Replayer {
public:
  Replayer(const Gpu &gpu, Launches launches, const Queues &queues,
           FeedStaging &staging, const Memory &memory, size_t maxSteps)
      : gpu(gpu), launches(launches), queues(queues), staging(staging),
        memory(memory), maxSteps(maxSteps),
        manySteps(chooseGraphSteps(maxStepsPerGraph(launches), maxSteps)),
        records(gpu.allocate(maxSteps * feedBytesPerStep(memory))),
        window(gpu.allocate(manySteps * feedBytesPerStep(memory))),
        cursor(gpu.allocate(sizeof(size_t))), many(capture(manySteps)),
        one(capture(1)) {
    staging.reserve(maxSteps * feedBytesPerStep(memory));
    gpu.synchronize();
  }

  const Memory &boundMemory() const { return memory; }
  size_t capacity() const { return maxSteps; }

  /// The latest run's feed records, on the device, and how many steps it had.
  const std::byte *latestFeeds() const { return records.get(); }
  size_t latestSteps() const { return stepsSent; }

  /// As `Device::runTrials`. `feeds` may instead be one span for all trials, or
  /// none if the step reads none.
  size_t run(size_t count, TrialFeeds feeds, const Device::Progress &progress) {
    gpu.clear(cursor.get(), sizeof(size_t));
    staging.stepsDone() = 0;
    stepsSent = 0;

    size_t stepsFed = feeds.empty() ? count : 0;
    size_t reported = 0;
    bool isWanted = true;
    while (stepsSent < count && isWanted) {
      const bool hasMany = count - stepsSent >= manySteps;
      stepsSent += hasMany ? manySteps : 1;
      if (stepsFed < stepsSent)
        stepsFed = sendFeeds(feeds, stepsFed, count);
      (hasMany ? many : one).replay();
      const size_t done = awaitRoom();
      if (progress && done > reported)
        isWanted = progress(done);
      reported = done;
    }
    gpu.synchronize();
    if (progress && isWanted)
      progress(count);
    return stepsSent;
  }

private:
  static constexpr int RefillThreads = 512;
  /// Milliseconds of work even for the smallest nets, which outlasts a progress
  /// report or a lost time slice on the host.
  static constexpr size_t ReplaysInFlight = 8;
  /// A copy holds up the replays around it.
  static constexpr size_t LeastBytesPerCopy = size_t{1} << 20;

  /// The size, up to `limit`, that covers `steps` in the fewest replays.
  static size_t chooseGraphSteps(size_t limit, size_t steps) {
    auto replays = [&](size_t size) { return steps / size + steps % size; };
    size_t best = 1;
    for (size_t size = 2; size <= limit; ++size)
      best = replays(size) < replays(best) ? size : best;
    return best;
  }

  /// Sends those of the next replay at least, and returns the step after them.
  /// The host then gathers a pack's many records while earlier steps run.
  size_t sendFeeds(TrialFeeds feeds, size_t first, size_t count) const {
    const size_t stepBytes = feedBytesPerStep(memory);
    const size_t end =
        std::clamp(first + LeastBytesPerCopy / stepBytes, stepsSent, count);
    std::byte *staged = staging.records() + first * stepBytes;
    interleave(feeds, stepBytes / feeds.size(), first, end, staged);
    gpu.copy(records.get() + first * stepBytes, staged,
             (end - first) * stepBytes, cudaMemcpyHostToDevice);
    return end;
  }

  /// Waits until another replay may be sent; returns the steps finished. Asking
  /// the stream notices a fault, after which the counter would never move.
  size_t awaitRoom() const {
    size_t done = staging.stepsDone();
    while (stepsSent - done >= ReplaysInFlight * manySteps && gpu.isBusy())
      done = staging.stepsDone();
    return done;
  }

  Graph capture(size_t steps) const {
    const detail::FeedQueue queue = {
        reinterpret_cast<const detail::FeedUnit *>(records.get()),
        reinterpret_cast<detail::FeedUnit *>(window.get()),
        feedBytesPerStep(memory) / sizeof(detail::FeedUnit),
        reinterpret_cast<size_t *>(cursor.get()), &staging.stepsDone()};
    const cudaLaunchConfig_t config =
        makeLaunchConfig(gpu.stream(), dim3(1), dim3(RefillThreads));
    return Graph(gpu, [&] {
      checkCuda(cudaLaunchKernelEx(&config, detail::refillWindow<RefillThreads>,
                                   queue, steps),
                "launch the refill of its feeds");
      if (queues.isSingle())
        return enqueueSteps(launches, memory, window.get(), steps,
                            /*followsKernel=*/true);
      for (size_t step = 0; step < steps; ++step)
        queues.enqueueStep(launches, memory,
                           window.get() + step * feedBytesPerStep(memory));
    });
  }

  const Gpu &gpu;
  Launches launches;
  const Queues &queues;
  FeedStaging &staging;
  Memory memory;
  size_t maxSteps;
  size_t manySteps;
  size_t stepsSent = 0;
  DeviceBytes records;
  DeviceBytes window;
  DeviceBytes cursor;
  Graph many;
  Graph one;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_REPLAYER_H
