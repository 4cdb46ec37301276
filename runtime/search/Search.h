//===- Search.h - Runs the heats of a tournament ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_SEARCH_H
#define STAN_RUNTIME_SEARCH_SEARCH_H

#include "runtime/Console.h"
#include "runtime/Signals.h"
#include "runtime/search/SearchFolder.h"
#include "runtime/search/Team.h"

#include <atomic>

namespace stan::search {

/// The umpire of the first rank, or of the only process.
class Search final : public Umpire {
public:
  /// Claims the folder, and reads what an earlier try has left there.
  /// `teamSizes` has the threads of each rank.
  Search(const Roster &roster, const Venue &venue,
         std::vector<size_t> teamSizes, Console &console);

  /// Returns once every heat has its result. After Ctrl-C it saves, and throws.
  /// `serve` runs on a thread of its own for each other rank.
  void run(const std::function<void(size_t rank)> &serve);
  /// Makes the folder `name` a run folder of the trial as it was at `result`,
  /// unless that was done before.
  void saveRun(const Result &result, const std::string &name);

  std::string summarize(const Result &result) const;

  std::optional<Assignment> assign(std::optional<size_t> post,
                                   bool waits) override;
  std::optional<Assignment> assignTo(size_t rank, std::optional<size_t> post);
  bool wantsCheckpoint(const Result &result) override;
  void keep(size_t trial, uint64_t step,
            const std::function<void(const Path &)> &save) override;
  void record(const Result &result) override;
  void countSteps(uint64_t steps) override { stepsDone += steps; }
  void stop() override { isStopped = true; }
  bool isStopping() const override {
    return isStopped || SignalGuard::isStopRequested();
  }
  bool isOver();
  /// Only a new result can make a heat ready.
  size_t countResults() const { return results; }

  const Roster &roster;
  Tournament tournament;
  SearchFolder folder;

private:
  /// These three need the mutex held.
  bool hasItsShare(size_t rank) const;
  std::optional<Assignment> take(size_t rank, std::optional<size_t> post);
  void enter(const Result &result);

  uint64_t weigh(const Heat &heat) const;

  const Venue &venue;
  std::vector<size_t> teamSizes;
  Console &console;
  /// By trial, the rank that is training it.
  std::map<size_t, size_t> hosts;
  std::atomic<uint64_t> stepsDone = 0;
  std::atomic<size_t> results = 0;
  std::atomic<bool> isStopped = false;
  /// Guards the tournament, the folder and the console while threads work. It
  /// is never held during a call to a device.
  std::mutex mutex;
  std::condition_variable changed;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_SEARCH_H
