//===- CudaDevice.h - A compiled model on an NVIDIA GPU ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_CUDADEVICE_H
#define STAN_RUNTIME_CUDA_CUDADEVICE_H

#include "runtime/Device.h"
#include "runtime/cuda/CopyStream.h"
#include "runtime/cuda/PinnedLink.h"
#include "runtime/cuda/Profile.h"
#include "runtime/cuda/Replayer.h"
#include "runtime/cuda/Selector.h"
#include "runtime/cuda/Stream.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace stan {

class CudaDevice final : public Device {
public:
  /// `steps` are in the order of `Step`, less any at the end that never run.
  explicit CudaDevice(std::initializer_list<Stream::StepFunction> steps,
                      const DeviceOptions &options = {})
      : gpu(options), libraries(gpu) {
    for (const Stream::StepFunction step : steps)
      programs.push_back({Stream(libraries, step), {}});
  }

  /// Profiling comes last so that it has real feeds, and is in no one's timing.
  ~CudaDevice() override {
    if (!std::getenv("STAN_PROFILE"))
      return;
    try {
      profile(programOf(Step::Train));
    } catch (const std::exception &error) {
      std::fprintf(stderr, "stan: warning: no profile: %s\n", error.what());
    }
  }

  std::string description() const override { return gpu.name(); }
  size_t freeBytes() const override {
    return Gpu::freeBytes() / gpu.countRanks();
  }

  void admitThread() const override { gpu.makeCurrent(); }

  std::byte *allocate(size_t bytes) override {
    return allocations.emplace_back(gpu.allocate(bytes)).get();
  }

  void upload(std::byte *to, std::span<const std::byte> from) override {
    gpu.copy(to, from.data(), from.size(), cudaMemcpyHostToDevice);
    gpu.synchronize();
  }

  void download(std::span<std::byte> to, const std::byte *from) override {
    gpu.copy(to.data(), from, to.size(), cudaMemcpyDeviceToHost);
    gpu.synchronize();
  }

  void clear(std::byte *to, size_t bytes) override {
    if (bytes > 0)
      gpu.clear(to, bytes);
  }
  void copy(std::byte *to, const std::byte *from, size_t bytes) override {
    gpu.copy(to, from, bytes, cudaMemcpyDeviceToDevice);
  }

  size_t trialsAtOnce() const override {
    constexpr int Enough = 32;
    const int together = programs.at(static_cast<size_t>(Step::Train))
                             .stream.launches()
                             .front()
                             ->trialsTogether();
    return static_cast<size_t>(together >= Enough ? together
                                                  : Enough - Enough % together);
  }

  std::byte *stage(std::byte * /*to*/, size_t bytes) override {
    // A copy must not overtake the clearing of its target.
    gpu.synchronize();
    return copies.stage(bytes);
  }
  void send(std::byte *to, std::span<const std::byte> staged) override {
    copies.send(to, staged);
  }
  void awaitSent() override { copies.await(); }

  SpillLink *spillLink() override { return &link; }

  bool selectSamples(LossColumn losses, SampleQuota quota,
                     std::span<float> gains) override {
    selector.select(losses, quota, gains);
    return true;
  }

  void warmUp(Step step, const Memory &memory, size_t maxSteps) override {
    replayerFor(programOf(step), memory, maxSteps);
  }

  size_t run(Step step, const Memory &memory, size_t count,
             std::span<const std::byte> feeds,
             const Progress &progress) override {
    return runTrials(step, memory, count, {&feeds, 1}, progress);
  }

  size_t runTrials(Step step, const Memory &memory, size_t count,
                   TrialFeeds feeds, const Progress &progress) override {
    if (step == Step::Prepare || memory.feedBytes == 0)
      feeds = {};
    for (const std::span<const std::byte> records : feeds)
      if (const size_t needed = count * feedBytesPerStep(memory) / feeds.size();
          records.size() < needed)
        throw Error(std::to_string(count) + " steps need " +
                    std::to_string(needed) + " bytes of feeds, but got " +
                    std::to_string(records.size()));
    return replayerFor(programOf(step), memory, count)
        .run(count, feeds, progress);
  }

  std::vector<double> timeLaunches(const Memory &memory,
                                   std::span<const std::byte> feed) override {
    const Launches launches = programOf(Step::Train).stream.launches();
    for (const std::unique_ptr<Launch> &launch : launches)
      launch->rehearse(memory);
    std::vector<double> times =
        Profiler(gpu, launches, memory).within(TimingSeconds * 1e6, feed);
    for (double &time : times)
      time = time > 0 ? time / 1e6 : 0;
    return times;
  }

  std::vector<double>
  timeLaunchesAlone(const Memory &memory,
                    std::span<const std::byte> feed) override {
    const DeviceBytes records = gpu.allocate(feed.size());
    upload(records.get(), feed);
    std::vector<double> times;
    for (const auto &launch : programOf(Step::Train).stream.launches()) {
      launch->rehearse(memory);
      times.push_back(timeAlone(gpu, *launch, memory, records.get()) / 1e6);
    }
    return times;
  }

  Peaks peaks(bool isBf16) override {
    return {gpu.peakFlops(isBf16), gpu.peakBytesPerSecond()};
  }

private:
  struct Program {
    Stream stream;
    /// One for each `Memory` that the step has been given.
    std::vector<std::unique_ptr<Replayer>> replayers;
  };

  Program &programOf(Step step) {
    return programs.at(static_cast<size_t>(step));
  }

  Replayer &replayerFor(Program &program, const Memory &memory, size_t steps) {
    for (const std::unique_ptr<Replayer> &replayer : program.replayers)
      if (replayer->boundMemory() == memory && replayer->capacity() >= steps)
        return *replayer;
    std::erase_if(program.replayers, [&](const auto &outgrown) {
      return outgrown->boundMemory() == memory;
    });
    const Launches launches = program.stream.launches();
    for (const std::unique_ptr<Launch> &launch : launches)
      launch->rehearse(memory);
    // NCCL connects two ranks when they first have something to exchange.
    for (const std::unique_ptr<Launch> &launch : launches)
      launch->exchange(memory);
    return *program.replayers.emplace_back(std::make_unique<Replayer>(
        gpu, launches, program.stream.queues(), staging, memory, steps));
  }

  void profile(const Program &program) const {
    for (const std::unique_ptr<Replayer> &replayer : program.replayers)
      if (replayer->latestSteps() > 0)
        printProfile(gpu, program.stream.launches(), replayer->boundMemory(),
                     replayer->latestFeeds(), replayer->latestSteps());
  }

  Gpu gpu;
  Libraries libraries;
  std::vector<DeviceBytes> allocations;
  FeedStaging staging;
  CopyStream copies;
  PinnedLink link{gpu};
  Selector selector{gpu};
  /// In the order of `Step`.
  std::vector<Program> programs;
};

inline void doNothing(Stream & /*stream*/) {}

template <Stream::StepFunction... Steps>
std::unique_ptr<Device> makeDevice(const DeviceOptions &options) {
  return std::unique_ptr<Device>(new CudaDevice({Steps...}, options));
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_CUDADEVICE_H
