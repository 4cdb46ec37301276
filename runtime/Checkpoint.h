//===- Checkpoint.h - All that a run needs to go on -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A checkpoint is a safetensors file. Shuffling, masks and the rate follow from
// the step alone, so it holds no generator's state.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CHECKPOINT_H
#define STAN_RUNTIME_CHECKPOINT_H

#include "runtime/File.h"
#include "runtime/Session.h"

#include <chrono>
#include <cstdint>
#include <string>

namespace stan {

/// What the host remembers of a run.
struct RunState {
  uint64_t step = 0;
  double trainSeconds = 0;
  /// The lines of metrics.jsonl for the epochs that are complete.
  std::string metricLines;
};

/// Entries may be far larger than all else, and no later step may need them.
enum class SavedEntries { All, None };

/// An unsynced file may be damaged by a power cut, which loading it notices.
enum class Durability { Synced, Unsynced };

/// Says when the next checkpoint is due.
class CheckpointTimer {
public:
  using Clock = std::chrono::steady_clock;

  /// Without `seconds`, the interval follows from what a checkpoint costs.
  explicit CheckpointTimer(std::optional<double> seconds) : seconds(seconds) {
    restart();
  }

  bool isDue(Clock::time_point now) const { return now - last >= interval; }
  /// After a checkpoint that was begun at `start`.
  void restart(Clock::time_point start = Clock::now());

private:
  std::optional<double> seconds;
  Clock::time_point last;
  std::chrono::duration<double> interval{};
};

void saveCheckpoint(const Session &session, const RunState &state,
                    const Path &path, SavedEntries saved = SavedEntries::All,
                    Durability durability = Durability::Synced);

/// The session must already have its entry matrices.
RunState loadCheckpoint(Session &session, const Path &path);

/// Reads only the header.
uint64_t readCheckpointStep(const Path &path);

/// The bytes of the weights.safetensors that belongs to the checkpoint.
std::string extractWeights(const Path &path);

/// A checkpoint's variables on the host, for a model that was compiled for
/// another device, batch size or optimizer, and so cannot take it whole.
class CheckpointArrays {
public:
  explicit CheckpointArrays(const Path &path);

  bool has(const Variable &variable) const;
  /// Refuses an array that is missing or of another size.
  const std::vector<float> &valuesOf(const Variable &variable) const;

  uint64_t step = 0;

private:
  std::string path;
  std::map<std::string, std::vector<float>> arrays;
};

} // namespace stan

#endif // STAN_RUNTIME_CHECKPOINT_H
