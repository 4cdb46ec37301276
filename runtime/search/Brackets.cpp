//===- Brackets.cpp - How many trials get how much ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Brackets.h"
#include "runtime/Text.h"

#include <algorithm>

using namespace stan;
using namespace stan::search;

uint64_t search::floorToPower(uint64_t maxResource, uint64_t eta) {
  uint64_t power = 1;
  while (power <= maxResource / eta)
    power *= eta;
  return power;
}

/// `thinning` is eta^s.
static Bracket makeBracket(size_t trials, uint64_t maxResource, uint64_t eta,
                           uint64_t thinning) {
  Bracket bracket;
  for (; thinning > 0; thinning /= eta, trials /= eta)
    bracket.push_back({trials, maxResource / thinning});
  return bracket;
}

Bracket search::planHalving(size_t trials, uint64_t maxResource, uint64_t eta) {
  return makeBracket(
      trials, maxResource, eta,
      floorToPower(std::min<uint64_t>(trials, maxResource), eta));
}

std::vector<Bracket> search::planHyperband(uint64_t maxResource, uint64_t eta) {
  uint64_t thinning = floorToPower(maxResource, eta);
  const size_t count = makeBracket(thinning, maxResource, eta, thinning).size();
  std::vector<Bracket> brackets;
  for (size_t rungs = count; rungs > 0; --rungs, thinning /= eta) {
    brackets.push_back(makeBracket((count * thinning + rungs - 1) / rungs,
                                   maxResource, eta, thinning));
    if (countTrials(brackets) > MostTrials)
      fail<UsageError>(
          "--max-resource {} with --eta {} makes more than {} trials; "
          "lower it, and make a unit longer with --resource-steps",
          maxResource, eta, MostTrials);
  }
  return brackets;
}

size_t search::countTrials(std::span<const Bracket> brackets) {
  size_t trials = 0;
  for (const Bracket &bracket : brackets)
    trials += bracket.front().trials;
  return trials;
}

uint64_t search::countResource(std::span<const Bracket> brackets) {
  uint64_t total = 0;
  for (const Bracket &bracket : brackets) {
    uint64_t before = 0;
    for (const Rung &rung : bracket) {
      total += rung.trials * (rung.resource - before);
      before = rung.resource;
    }
  }
  return total;
}
