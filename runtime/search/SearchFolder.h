//===- SearchFolder.h - The files of a search -------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_SEARCHFOLDER_H
#define STAN_RUNTIME_SEARCH_SEARCHFOLDER_H

#include "runtime/RunFolder.h"
#include "runtime/search/Roster.h"
#include "runtime/search/Tournament.h"

#include <set>

namespace stan::search {

/// `trials.jsonl` is all that a search must remember. A trial's checkpoints
/// only save taking its steps again.
class SearchFolder {
public:
  explicit SearchFolder(const Roster &roster)
      : roster(roster), root(roster.options().out), lock(root) {}

  Path path(std::string_view name) const { return root / name; }

  /// Checks, without writing, that the folder is free, or holds this very
  /// search and is to be resumed.
  static void checkFree(const TrainOptions &options);
  void checkSameSearch() const;
  /// The name of the run folder of `trial`.
  std::string getRunName(size_t trial) const;
  /// The first trial's configuration, if the folder holds a search.
  static std::optional<Path> findStoredConfig(const TrainOptions &options);

  /// Keeps other trainers out, and tells `tournament` of the results so far.
  void open(Tournament &tournament);
  void append(const Tournament &tournament, const Result &result) const;
  /// Puts the lines in an order that does not depend on timing.
  void rewrite(const Tournament &tournament) const;
  void saveBest(const Tournament &tournament, std::string_view run,
                const std::optional<TestMetrics> &test) const;

  Path checkpoint(size_t trial, uint64_t step) const;
  void addCheckpoint(size_t trial, uint64_t step) {
    checkpoints[trial].insert(step);
  }
  /// The trial's latest one up to `step`.
  std::optional<Path> findCheckpoint(size_t trial, uint64_t step) const;
  void removeOutdatedCheckpoints(const Tournament &tournament);
  void removeAllCheckpoints() const;

private:
  void checkFilesReplaceable() const;
  void replay(Tournament &tournament) const;
  void listCheckpoints();

  const Roster &roster;
  Path root;
  RunFolder lock;
  /// The steps, by trial.
  std::map<size_t, std::set<uint64_t>> checkpoints;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_SEARCHFOLDER_H
