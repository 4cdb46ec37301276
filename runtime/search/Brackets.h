//===- Brackets.h - How many trials get how much ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_BRACKETS_H
#define STAN_RUNTIME_SEARCH_BRACKETS_H

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace stan::search {

inline constexpr size_t MostTrials = 10000;

struct Rung {
  size_t trials = 0;
  /// All that a trial has had by the end of the rung.
  uint64_t resource = 0;

  bool operator==(const Rung &) const = default;
};

/// The best of each rung go on to the next. Hyperband's s is the number of
/// rungs, less one.
using Bracket = std::vector<Rung>;

/// From the most trials to the fewest. Refuses more than `MostTrials`.
std::vector<Bracket> planHyperband(uint64_t maxResource, uint64_t eta);

/// Has as many rungs as both the trials and the resource allow.
Bracket planHalving(size_t trials, uint64_t maxResource, uint64_t eta);

/// The greatest power of `eta` that is at most `maxResource`.
uint64_t floorToPower(uint64_t maxResource, uint64_t eta);

size_t countTrials(std::span<const Bracket> brackets);
/// A promoted trial spends only what its new rung adds.
uint64_t countResource(std::span<const Bracket> brackets);

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_BRACKETS_H
