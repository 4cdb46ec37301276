//===- Device.h - What the training loop needs of a back end ----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DEVICE_H
#define STAN_RUNTIME_DEVICE_H

#include "runtime/Memory.h"
#include "runtime/SampleQuota.h"
#include "runtime/SpillLink.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stan {

/// The functions of a compiled model.
enum class Step {
  /// Rebuilds the kernels' copies of the parameters. Reads no feed.
  Prepare,
  /// Forward, backward and update, on one batch.
  Train,
  /// Forward alone, on one batch.
  Evaluate,
  /// With `--memoize exact`, the frozen first layers, on one batch. It writes
  /// the entries that the other two then start from.
  Fill,
  /// For a model that predicts tokens in turn: starts a beam for each sample,
  /// scores the next token of each hypothesis, and keeps one more of the best.
  Encode,
  Decode,
  Pick,
};
inline constexpr size_t StepCount = 7;

/// For each trial, a feed record a step.
using TrialFeeds = std::span<const std::span<const std::byte>>;

/// Copies the records of the steps from `first` to `end`, step-major.
inline void interleave(TrialFeeds feeds, size_t recordBytes, size_t first,
                       size_t end, std::byte *to) {
  for (size_t step = first; step < end; ++step)
    for (const std::span<const std::byte> records : feeds)
      to = std::copy_n(records.data() + step * recordBytes, recordBytes, to);
}

/// A processor with a compiled model loaded. Failures throw `Error`.
class Device {
public:
  /// Hears how many steps have finished; returns false to stop early.
  using Progress = std::function<bool(size_t stepsDone)>;

  virtual ~Device() = default;

  /// Such as "NVIDIA H200" or "CPU, 8 threads".
  virtual std::string description() const = 0;
  /// Differs between devices on which one program may round differently.
  virtual std::string arithmetic() const { return description(); }

  virtual size_t freeBytes() const = 0;

  /// Any thread but the one that made the device calls it before all else.
  virtual void admitThread() const {}

  /// Zeroed memory, aligned to 256 bytes, that lives as long as the device.
  virtual std::byte *allocate(size_t bytes) = 0;
  /// The same, for a device that spreads the state and the entries over ranks.
  enum class Use { State, Entries, Other };
  virtual std::byte *allocateFor(Use /*use*/, size_t bytes) {
    return allocate(bytes);
  }
  virtual void upload(std::byte *to, std::span<const std::byte> from) = 0;
  virtual void download(std::span<std::byte> to, const std::byte *from) = 0;

  /// Within the device's memory. The defaults suit a device whose memory is the
  /// host's.
  virtual void clear(std::byte *to, size_t bytes) {
    std::fill_n(to, bytes, std::byte{0});
  }
  virtual void copy(std::byte *to, const std::byte *from, size_t bytes) {
    std::copy_n(from, bytes, to);
  }

  /// How many trials it takes to keep the device busy.
  virtual size_t trialsAtOnce() const { return 1; }

  /// These three refill device memory while steps run. `stage` gives host
  /// memory to write to, which lives as long as the device. `send` starts to
  /// copy part of it, and `awaitSent` waits for all such copies. The defaults
  /// suit a device whose memory is the host's.
  virtual std::byte *stage(std::byte *to, size_t /*bytes*/) { return to; }
  virtual void send(std::byte * /*to*/, std::span<const std::byte> /*staged*/) {
  }
  virtual void awaitSent() {}

  /// Null if the device's memory is the host's.
  virtual SpillLink *spillLink() { return nullptr; }

  /// Writes the factor of each sample's gradient, which is 0 if it sits out, to
  /// host memory. Returns false to leave that to the host, which suits a device
  /// whose memory is the host's or is spread over ranks.
  virtual bool selectSamples(LossColumn /*losses*/, SampleQuota /*quota*/,
                             std::span<float> /*gains*/) {
    return false;
  }

  /// Does all that `run` would otherwise do the first time it sees this step
  /// and memory, for up to `maxSteps` steps a call, so that `run` allocates
  /// nothing.
  virtual void warmUp(Step step, const Memory &memory, size_t maxSteps) = 0;

  /// Runs `count` steps and waits for them. `feeds` is host memory with one
  /// record per step and trial, step-major. Returns how many steps ran, which
  /// is `count` unless `progress` asked to stop.
  virtual size_t run(Step step, const Memory &memory, size_t count,
                     std::span<const std::byte> feeds,
                     const Progress &progress) = 0;

  /// The same, with each trial's records in a span of their own.
  virtual size_t runTrials(Step step, const Memory &memory, size_t count,
                           TrialFeeds feeds, const Progress &progress) {
    if (feeds.size() == 1)
      return run(step, memory, count, feeds.front(), progress);
    std::vector<std::byte> records(count * feeds.size() * memory.feedBytes);
    interleave(feeds, memory.feedBytes, 0, count, records.data());
    return run(step, memory, count, records, progress);
  }

  /// The seconds that each launch of the training step takes on `feed`, which
  /// has one step's records. It works on copies of the state and the entries,
  /// for about `TimingSeconds` or a step or two, whichever is longer.
  virtual std::vector<double> timeLaunches(const Memory &memory,
                                           std::span<const std::byte> feed) = 0;
  static constexpr double TimingSeconds = 0.1;

  /// The same, but with each launch repeated on its own, for as long as it
  /// takes. It overwrites the state.
  virtual std::vector<double>
  timeLaunchesAlone(const Memory &memory, std::span<const std::byte> feed) {
    return timeLaunches(memory, feed);
  }

  /// What the device could do in a second, at best.
  struct Peaks {
    double flops;
    double bytes;
  };
  virtual Peaks peaks(bool isBf16) = 0;
};

class Ranks;

struct DeviceOptions {
  /// CPU threads; 0 means one per core.
  int threads = 0;
  /// Which to load, in the trainer of a search that has several.
  size_t program = 0;
  /// For a program with exchanges. They must outlive the device.
  Ranks *ranks = nullptr;
  /// Among the machine's ranks, which take its GPUs in turn.
  int indexOnHost = 0;
  int ranksOnHost = 1;
  /// How many ranks the cores that this one may use are for.
  int ranksOnCores = 1;
};

/// All that a generated source file exports.
struct CompiledModel {
  /// JSON, described in docs/architecture.md.
  const char *manifest;
  std::unique_ptr<Device> (*makeDevice)(const DeviceOptions &);
  /// The bytes of a safetensors file to start from, or none.
  std::string_view weights = {};
};

/// Defined by the generated source file.
CompiledModel compiledModel();

} // namespace stan

#endif // STAN_RUNTIME_DEVICE_H
