//===- TournamentTest.cpp - Brackets, and who goes on in them -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Tournament.h"
#include "Fixture.h"
#include "runtime/Random.h"

#include <set>
#include <utility>

using namespace stan;
using namespace stan::search;

TEST(Brackets, AreHyperbands) {
  const std::vector<Bracket> brackets = planHyperband(81, 3);
  EXPECT_EQ(brackets,
            (std::vector<Bracket>{{{81, 1}, {27, 3}, {9, 9}, {3, 27}, {1, 81}},
                                  {{34, 3}, {11, 9}, {3, 27}, {1, 81}},
                                  {{15, 9}, {5, 27}, {1, 81}},
                                  {{8, 27}, {2, 81}},
                                  {{5, 81}}}));
  EXPECT_EQ(countResource(brackets), 1581U);
  // Floating-point logarithms put these two a bracket short.
  EXPECT_EQ(planHyperband(243, 3).size(), 6U);
  EXPECT_EQ(planHyperband(1000, 10).size(), 4U);
  EXPECT_EQ(planHyperband(1, 3), (std::vector<Bracket>{{{1, 1}}}));
  EXPECT_EQ(planHalving(10, 100, 3), (Bracket{{10, 11}, {3, 33}, {1, 100}}));
  EXPECT_TRUE(test::isRefused([] { planHyperband(1 << 24, 2); },
                              "more than 10000 trials"));
}

TEST(Brackets, AlwaysRiseAndEndAtTheResource) {
  for (uint64_t resource = 1; resource < 200; ++resource) {
    for (uint64_t eta = 2; eta < 6; ++eta) {
      for (const Bracket &bracket : planHyperband(resource, eta)) {
        uint64_t before = 0;
        for (const Rung &rung : bracket) {
          EXPECT_GT(rung.trials, 0U);
          EXPECT_GT(rung.resource, std::exchange(before, rung.resource));
        }
        EXPECT_EQ(before, resource);
      }
    }
  }
}

/// Few distinct losses, so that there are ties, and a third that diverge.
static Result judge(const Heat &heat) {
  const uint64_t draw = RandomStream(heat.trial, "loss", heat.rung).next() % 9;
  return {heat, 0, draw < 3 ? std::nullopt : std::optional<double>(draw)};
}

/// Heats end in an order that `seed` picks.
static Tournament playOut(uint64_t seed, size_t finalists) {
  Tournament tournament(planHyperband(27, 3), finalists);
  RandomStream random(seed, "order");
  std::vector<Heat> running;
  std::set<std::pair<size_t, size_t>> dropped;
  while (!tournament.isOver()) {
    while (const std::optional<Heat> heat =
               tournament.take([&](size_t) { return running.size() <= seed; }))
      running.push_back(*heat);
    std::swap(running[random.next() % running.size()], running.back());
    const Result result = judge(running.back());
    running.pop_back();
    EXPECT_FALSE(dropped.contains({result.heat.trial, result.heat.rung}));
    if (!tournament.mayGoOn(result))
      dropped.emplace(result.heat.trial, result.heat.rung + 1);
    tournament.record(result);
  }
  return tournament;
}

static std::vector<Heat> listHeats(const Tournament &tournament) {
  std::vector<Heat> heats;
  for (const Result *result : tournament.results())
    heats.push_back(result->heat);
  return heats;
}

TEST(Tournament, PromotesTheBestInAnyOrder) {
  const Tournament tournament = playOut(0, 0);
  EXPECT_EQ(tournament.results().size(), 69U);
  auto goesOn = [&](const Result *result) {
    return tournament.latestOf(result->heat.trial) != result;
  };
  for (const Result *a : tournament.results()) {
    EXPECT_LE(*tournament.best()->valLoss, a->valLoss.value_or(9));
    for (const Result *b : tournament.results()) {
      if (a->heat.bracket == b->heat.bracket && a->heat.rung == b->heat.rung &&
          goesOn(a) && !goesOn(b)) {
        EXPECT_LE(a->valLoss.value_or(9), b->valLoss.value_or(9));
      }
    }
  }
  for (uint64_t seed = 1; seed < 30; ++seed) {
    const Tournament other = playOut(seed, 0);
    EXPECT_EQ(listHeats(other), listHeats(tournament));
    EXPECT_EQ(other.best()->heat, tournament.best()->heat);
  }
}

TEST(Tournament, EndsWithTheTwinsOfTheBest) {
  const Tournament tournament = playOut(5, 4);
  std::set<size_t> best, retrained;
  for (const Result *result : tournament.rankTrials())
    if (best.size() < 4)
      best.insert(result->heat.trial);
  for (const Heat &heat : listHeats(tournament))
    if (tournament.isFinal(heat))
      retrained.insert(tournament.originalOf(heat.trial));
  EXPECT_EQ(retrained, best);
  EXPECT_TRUE(tournament.isFinal(tournament.best()->heat));
}
