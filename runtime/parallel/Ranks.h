//===- Ranks.h - The processes of one job -----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_RANKS_H
#define STAN_RUNTIME_PARALLEL_RANKS_H

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace stan {

/// As the ops of the same names. Sums are of floats.
enum class Collective { AllReduce, AllGather, ReduceScatter, AllToAll };

/// One rank's view of a job. Unless a function names a peer, every rank calls
/// it, in the same order. A failure ends the whole job.
class Ranks {
public:
  virtual ~Ranks() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  bool isLeader() const { return rank() == 0; }

  virtual void barrier() = 0;
  /// From the leader.
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// Each rank's `own`, by rank. Their sizes may differ.
  virtual std::vector<std::vector<std::byte>>
  allGather(std::span<const std::byte> own) = 0;
  virtual std::vector<size_t> allGatherCount(size_t own) = 0;
  virtual void send(int peer, std::span<const std::byte> from) = 0;
  virtual void receive(int peer, std::span<std::byte> to) = 0;
  /// The same for a message that may be long in coming, and whose size is not
  /// known. Each peer may have a thread of its own for these three.
  virtual std::vector<std::byte> collect(int peer) = 0;

  /// Host memory, in whole floats.
  struct Move {
    std::span<const std::byte> from;
    std::span<std::byte> to;
  };
  /// Begins a collective, whose memory stays in use until it is finished. Only
  /// `AllReduce` takes several moves. The `tag`s of those under way must rise.
  virtual void start(size_t tag, Collective kind,
                     std::span<const Move> moves) = 0;
  /// Lets those under way get on, without waiting.
  virtual void advance() = 0;
  /// Waits for the one with this tag, if it is under way, and those before it.
  virtual void finish(size_t tag) = 0;

  /// From now on, the job ends if a rank shows no sign of life for this long.
  virtual void setTimeout(double seconds) = 0;
  /// While this rank is busy, the job also ends if it stays so for twice that
  /// long, as it then waits for a rank or a device that is stuck.
  virtual void setBusy(bool isBusy) = 0;
  /// Prints the error and ends every rank.
  [[noreturn]] virtual void abort(std::string_view message) = 0;
};

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_RANKS_H
