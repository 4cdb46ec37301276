//===- Tournament.h - Which trials go on, and which comes next --*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_TOURNAMENT_H
#define STAN_RUNTIME_SEARCH_TOURNAMENT_H

#include "runtime/search/Brackets.h"

#include <array>
#include <functional>
#include <optional>

namespace stan::search {

/// One trial's way through one rung.
struct Heat {
  size_t trial = 0;
  /// Positions in `Tournament::brackets`.
  size_t bracket = 0;
  size_t rung = 0;

  auto operator<=>(const Heat &) const = default;
};

struct Result {
  Heat heat;
  uint64_t step = 0;
  /// Absent if the trial has diverged.
  std::optional<double> valLoss = std::nullopt;
  std::optional<double> valAccuracy = std::nullopt;
  double trainSeconds = 0;
  /// The resource and the validation loss after each epoch within the rung.
  std::vector<std::array<double, 2>> curve = {};

  /// A trial that has diverged ranks last, and of equals the earlier first.
  bool beats(const Result &other) const;
};

/// Its outcome does not depend on the order in which results come.
class Tournament {
public:
  /// With `finalists`, one more bracket comes after all others. It has the
  /// twins of the best trials, whose numbers follow those of the rest.
  Tournament(std::vector<Bracket> brackets, size_t finalists);

  const std::vector<Bracket> &brackets() const { return schedule; }
  bool isFinal(const Heat &heat) const { return heat.trial >= entrants; }
  /// The trial whose twin it is, or itself.
  size_t originalOf(size_t trial) const { return trial % entrants; }
  /// What the trial has had before the heat, and will have had after it.
  uint64_t startOf(const Heat &heat) const;
  uint64_t endOf(const Heat &heat) const {
    return schedule[heat.bracket][heat.rung].resource;
  }

  /// Of the heats that can start, the one with the longest way still ahead of
  /// it.
  std::optional<Heat> take(const std::function<bool(size_t trial)> &suits);
  /// The trial's heat that is ready or taken, if any.
  std::optional<Heat> findOpen(size_t trial) const;
  /// The result must be of an open heat.
  void record(Result result);
  /// Those that are ready or taken.
  size_t countOpen() const { return open.size(); }
  bool isOver() const { return open.empty(); }

  /// The trial's latest result, or null.
  const Result *latestOf(size_t trial) const;
  /// Whether the trial may yet be trained on from this result, recorded or not.
  bool mayGoOn(const Result &result) const;
  /// Whether no other result that may win is better, so far.
  bool leads(const Result &result) const;
  /// The least loss after any rung; of a finalist, if there are any. Null if
  /// all of those have diverged.
  const Result *best() const;
  /// Bracket by bracket, rung by rung and trial by trial.
  std::vector<const Result *> results() const;
  /// Each trial's best result, from the best on. Finalists' twins are left out.
  std::vector<const Result *> rankTrials() const;

private:
  struct OpenHeat {
    Heat heat;
    bool isTaken = false;
  };

  void promote(size_t bracket, size_t rung);
  void openFinal();

  std::vector<Bracket> schedule;
  size_t entrants;
  size_t finalists;
  std::vector<OpenHeat> open;
  /// By trial, rung after rung.
  std::vector<std::vector<Result>> history;
  /// By bracket and rung, the trials that have a result, from the best on.
  std::vector<std::vector<std::vector<size_t>>> rankings;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_TOURNAMENT_H
