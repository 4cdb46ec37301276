//===- Memory.h - Where a step finds its buffers ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_MEMORY_H
#define STAN_RUNTIME_MEMORY_H

#include <cstddef>

namespace stan {

/// The base addresses, on the device, that every launch is given. A buffer is
/// a compile-time offset from one of them. `state`, `arena` and `entries` hold
/// one slice per trial, back to back; the data set is common to all trials.
struct Memory {
  int trials = 1;

  /// Parameters, optimizer state and metrics: all that outlives a step.
  std::byte *state = nullptr;
  size_t stateBytes = 0;

  /// Activations and gradients, which share space by lifetime.
  std::byte *arena = nullptr;
  size_t arenaBytes = 0;

  /// The size of one trial's feed record for one step; a multiple of 64.
  size_t feedBytes = 0;

  /// One row-major sample after another, as `uint8_t` or as `float`.
  const std::byte *inputs = nullptr;
  bool inputsAreBytes = false;

  /// One `int32_t` label, or one row-major array of `float`, per sample.
  const std::byte *targets = nullptr;

  /// A row holds one sample's entries of every guarded layer. The feed
  /// `entry_rows` says which.
  std::byte *entries = nullptr;
  size_t entryRowBytes = 0;
  size_t entryRows = 0;

  /// As if `trial` were the only one.
  Memory ofTrial(size_t trial) const {
    Memory own = *this;
    own.trials = 1;
    own.state += trial * stateBytes;
    own.arena += trial * arenaBytes;
    own.entries += trial * entryRows * entryRowBytes;
    return own;
  }

  bool operator==(const Memory &) const = default;
};

} // namespace stan

#endif // STAN_RUNTIME_MEMORY_H
