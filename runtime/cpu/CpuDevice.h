//===- CpuDevice.h - Runs steps on a team of OpenMP threads -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_CPUDEVICE_H
#define STAN_RUNTIME_CPU_CPUDEVICE_H

#include "runtime/Device.h"
#include "runtime/Error.h"
#include "runtime/cpu/Host.h"
#include "runtime/cpu/Peaks.h"
#include "runtime/cpu/Stream.h"

#include <omp.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <vector>

namespace stan {
namespace cpu {

class CpuDevice final : public Device {
public:
  /// In the order of `Step`.
  using StepFunctions = std::array<Stream::StepFunction, StepCount>;

  static constexpr int MostThreads = 1024;

  CpuDevice(const StepFunctions &steps, const DeviceOptions &options)
      : steps(steps), ranks(options.ranks), ranksOnHost(options.ranksOnHost),
        threads(options.threads == 0 ? defaultThreads(options.ranksOnCores)
                                     : options.threads) {
    if (threads < 1 || threads > MostThreads)
      throw Error("cannot run on " + std::to_string(threads) +
                  " threads; choose from 1 to " + std::to_string(MostThreads));
    size_t sharedBytes = 0;
    for (const Stream::StepFunction step : steps)
      sharedBytes = max(sharedBytes, Stream::sharedBytesOf(step));
    scratchBytes = alignUp(sizeof(Workspace) + sharedBytes, PageBytes);
    scratch = allocate(scratchBytes * threads);
  }

  std::string description() const override {
    return "CPU, " + std::to_string(threads) +
           (threads == 1 ? " thread" : " threads");
  }

  std::string arithmetic() const override {
    return "vectors of " + std::to_string(VectorWidth) + ", by " __VERSION__;
  }

  size_t freeBytes() const override {
    return availableHostBytes() / ranksOnHost;
  }

  std::byte *allocate(size_t bytes) override {
    // Strided walks through weights would miss the TLB with small pages.
    const size_t alignment =
        bytes < HugePageBytes / 8 ? PageBytes : HugePageBytes;
    const size_t size = alignUp(max(bytes, size_t{1}), alignment);
    // Linux grants more than it has, and kills the process that touches it.
    Allocation block(bytes <= freeBytes() ? std::aligned_alloc(alignment, size)
                                          : nullptr);
    if (!block)
      throw Error("cannot allocate " + std::to_string(bytes >> 20) +
                  " MiB, as " + std::to_string(freeBytes() >> 20) +
                  " MiB of memory is free; try a smaller batch or data set");
    if (alignment == HugePageBytes)
      madvise(block.get(), size, MADV_HUGEPAGE);
    std::memset(block.get(), 0, size);
    return static_cast<std::byte *>(
        allocations.emplace_back(std::move(block)).get());
  }

  void upload(std::byte *to, std::span<const std::byte> from) override {
    if (!from.empty())
      std::memcpy(to, from.data(), from.size());
  }

  void download(std::span<std::byte> to, const std::byte *from) override {
    upload(to.data(), {from, to.size()});
  }

  size_t trialsAtOnce() const override { return threads; }

  /// A run of no steps starts the threads, which OpenMP then keeps.
  void warmUp(Step step, const Memory &memory, size_t /*maxSteps*/) override {
    run(step, memory, 0, {}, {});
  }

  size_t run(Step step, const Memory &memory, size_t count,
             std::span<const std::byte> feeds,
             const Progress &progress) override {
    const Stream::StepFunction function = steps[static_cast<int>(step)];
    const size_t stepFeedBytes =
        step == Step::Prepare ? 0 : memory.feedBytes * memory.trials;
    Pacer pacer(count, progress);
#pragma omp parallel num_threads(threads)
    {
      const FlushDenormals flushing;
      const int thread = omp_get_thread_num();
      Stream stream = makeStream(memory);
      stream.connect(ranks);
      for (size_t done = 0; done < pacer.limit(); ++done) {
        if (thread == 0)
          pacer.beforeStep(done);
        stream.runStep(function, feeds.data() + done * stepFeedBytes);
      }
    }
    pacer.rethrow();
    return pacer.limit();
  }

  /// Takes each launch's best time, as other processes only ever add to it.
  std::vector<double> timeLaunches(const Memory &memory,
                                   std::span<const std::byte> feed) override {
    const Stream::StepFunction step = steps[static_cast<int>(Step::Train)];
    const size_t kept = allocations.size();
    Memory copy = memory;
    copy.state = duplicate(memory.state, memory.trials * memory.stateBytes);
    copy.entries = duplicate(memory.entries, memory.trials * memory.entryRows *
                                                 memory.entryRowBytes);
    std::vector<double> best(Stream::countLaunches(step), HUGE_VAL);
    std::vector<double> marks(best.size() + 1);
    const double deadline = omp_get_wtime() + TimingSeconds;
    for (int i = 0; i < MostTimedSteps && marks.back() < deadline; ++i) {
#pragma omp parallel num_threads(threads)
      {
        const FlushDenormals flushing;
        Stream stream = makeStream(copy);
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
          marks[0] = omp_get_wtime();
          stream.recordEnds(marks.data() + 1);
        }
        stream.runStep(step, feed.data());
      }
      for (size_t launch = 0; launch < best.size(); ++launch)
        best[launch] = min(best[launch], marks[launch + 1] - marks[launch]);
    }
    allocations.resize(kept);
    return best;
  }

  Peaks peaks(bool /*isBf16*/) override {
    const size_t bytes = min(size_t{256} << 20, freeBytes() / 2);
    const Peaks measured = {
        measureFlops(threads),
        measureBytesPerSecond(threads, {allocate(bytes), bytes})};
    allocations.pop_back();
    return measured;
  }

private:
  static constexpr size_t PageBytes = 4096;
  static constexpr size_t HugePageBytes = 2 << 20;
  static constexpr int MostTimedSteps = 20;

  /// For the calling thread of a team.
  Stream makeStream(const Memory &memory) const {
    const int thread = omp_get_thread_num();
    std::byte *own = scratch + thread * scratchBytes;
    return {memory, thread, omp_get_num_threads(),
            reinterpret_cast<Workspace *>(own), own + sizeof(Workspace)};
  }

  std::byte *duplicate(const std::byte *from, size_t bytes) {
    std::byte *copy = allocate(bytes);
    upload(copy, {from, bytes});
    return copy;
  }

  static constexpr size_t alignUp(size_t bytes, size_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
  }

  /// Reports progress from one thread, and tells all of them when to stop.
  class Pacer {
  public:
    Pacer(size_t count, const Progress &progress)
        : progress(progress), stepLimit(count) {}

    size_t limit() const { return stepLimit.load(std::memory_order_relaxed); }

    /// The others may have begun this step, so a stop takes effect after it.
    /// Its barriers publish the new limit.
    void beforeStep(size_t done) {
      if (!progress || omp_get_wtime() < nextReport)
        return;
      bool goesOn = false;
      try {
        goesOn = progress(done);
      } catch (...) {
        failure = std::current_exception();
      }
      if (!goesOn)
        stepLimit.store(done + 1, std::memory_order_relaxed);
      nextReport = omp_get_wtime() + ReportSeconds;
    }

    /// An exception cannot leave a parallel region, so it waits until here.
    void rethrow() const {
      if (failure)
        std::rethrow_exception(failure);
    }

  private:
    static constexpr double ReportSeconds = 0.2;

    const Progress &progress;
    std::atomic<size_t> stepLimit;
    double nextReport = 0.0;
    std::exception_ptr failure;
  };

  struct Free {
    void operator()(void *block) const { std::free(block); }
  };
  using Allocation = std::unique_ptr<void, Free>;

  StepFunctions steps;
  Ranks *ranks;
  int ranksOnHost;
  int threads;
  std::vector<Allocation> allocations;
  /// For each thread, a workspace and then the shared buffers of a stack.
  std::byte *scratch = nullptr;
  size_t scratchBytes = 0;
};

} // namespace cpu

inline void doNothing(Stream & /*stream*/) {}

/// `Steps` are in the order of `Step`, less any at the end that do nothing.
template <Stream::StepFunction... Steps>
std::unique_ptr<Device> makeDevice(const DeviceOptions &options) {
  cpu::CpuDevice::StepFunctions steps = {Steps...};
  for (size_t i = sizeof...(Steps); i < StepCount; ++i)
    steps[i] = doNothing;
  return std::make_unique<cpu::CpuDevice>(steps, options);
}

} // namespace stan

#endif // STAN_RUNTIME_CPU_CPUDEVICE_H
