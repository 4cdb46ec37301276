//===- Tournament.cpp - Which trials go on, and which comes next ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Tournament.h"

#include <algorithm>
#include <cmath>
#include <tuple>

using namespace stan::search;

bool Result::beats(const Result &other) const {
  return std::tuple(valLoss.value_or(HUGE_VAL), heat) <
         std::tuple(other.valLoss.value_or(HUGE_VAL), other.heat);
}

static bool pointsToBetter(const Result *a, const Result *b) {
  return a->beats(*b);
}

Tournament::Tournament(std::vector<Bracket> brackets, size_t finalists)
    : schedule(std::move(brackets)), entrants(countTrials(schedule)),
      finalists(finalists), history(finalists > 0 ? 2 * entrants : entrants) {
  for (size_t bracket = 0; bracket < schedule.size(); ++bracket)
    for (size_t i = 0; i < schedule[bracket].front().trials; ++i)
      open.push_back({{open.size(), bracket, 0}});
  if (finalists > 0)
    schedule.push_back({{finalists, schedule.front().back().resource}});
  for (const Bracket &bracket : schedule)
    rankings.emplace_back(bracket.size());
}

uint64_t Tournament::startOf(const Heat &heat) const {
  return heat.rung == 0 ? 0 : schedule[heat.bracket][heat.rung - 1].resource;
}

std::optional<Heat> Tournament::take(const std::function<bool(size_t)> &suits) {
  // All brackets end at one resource. Of equals, the shorter heat has more
  // after it.
  auto lateness = [&](const Heat &heat) {
    return std::pair(startOf(heat), endOf(heat));
  };
  OpenHeat *next = nullptr;
  for (OpenHeat &each : open)
    if (!each.isTaken && suits(each.heat.trial) &&
        (!next || lateness(each.heat) < lateness(next->heat)))
      next = &each;
  if (!next)
    return std::nullopt;
  next->isTaken = true;
  return next->heat;
}

std::optional<Heat> Tournament::findOpen(size_t trial) const {
  for (const OpenHeat &each : open)
    if (each.heat.trial == trial)
      return each.heat;
  return std::nullopt;
}

void Tournament::record(Result result) {
  const Heat heat = result.heat;
  std::erase_if(open, [&](const OpenHeat &each) { return each.heat == heat; });
  std::vector<size_t> &ranking = rankings[heat.bracket][heat.rung];
  auto isAhead = [&](size_t rival) {
    return history[rival][heat.rung].beats(result);
  };
  ranking.insert(std::ranges::partition_point(ranking, isAhead), heat.trial);
  history[heat.trial].push_back(std::move(result));

  if (ranking.size() == schedule[heat.bracket][heat.rung].trials)
    promote(heat.bracket, heat.rung);
  if (open.empty() && finalists > 0 && !isFinal(heat))
    openFinal();
}

void Tournament::promote(size_t bracket, size_t rung) {
  if (rung + 1 == schedule[bracket].size())
    return;
  for (size_t i = 0; i < schedule[bracket][rung + 1].trials; ++i)
    open.push_back({{rankings[bracket][rung][i], bracket, rung + 1}});
}

void Tournament::openFinal() {
  const std::vector<const Result *> ranked = rankTrials();
  for (size_t i = 0; i < finalists; ++i)
    open.push_back(
        {{entrants + ranked[i]->heat.trial, schedule.size() - 1, 0}});
}

const Result *Tournament::latestOf(size_t trial) const {
  return history[trial].empty() ? nullptr : &history[trial].back();
}

bool Tournament::mayGoOn(const Result &result) const {
  const Heat &heat = result.heat;
  const Bracket &bracket = schedule[heat.bracket];
  if (heat.rung + 1 == bracket.size())
    return false;
  const std::vector<size_t> &ranking = rankings[heat.bracket][heat.rung];
  const size_t places = bracket[heat.rung + 1].trials;
  return ranking.size() < places ||
         !history[ranking[places - 1]][heat.rung].beats(result);
}

bool Tournament::leads(const Result &result) const {
  const Result *leader = best();
  return (finalists == 0 || isFinal(result.heat)) &&
         (!leader || !leader->beats(result));
}

const Result *Tournament::best() const {
  const Result *leader = nullptr;
  for (size_t bracket = finalists > 0 ? schedule.size() - 1 : 0;
       bracket < schedule.size(); ++bracket) {
    for (size_t rung = 0; rung < schedule[bracket].size(); ++rung) {
      if (rankings[bracket][rung].empty())
        continue;
      const Result &first = history[rankings[bracket][rung].front()][rung];
      if (first.valLoss && (!leader || first.beats(*leader)))
        leader = &first;
    }
  }
  return leader;
}

std::vector<const Result *> Tournament::results() const {
  std::vector<const Result *> all;
  for (const std::vector<Result> &ofTrial : history)
    for (const Result &result : ofTrial)
      all.push_back(&result);
  std::ranges::sort(all, {}, [](const Result *result) {
    return std::tuple(result->heat.bracket, result->heat.rung,
                      result->heat.trial);
  });
  return all;
}

std::vector<const Result *> Tournament::rankTrials() const {
  std::vector<const Result *> ranked;
  for (const std::vector<Result> &ofTrial : std::span(history).first(entrants))
    if (!ofTrial.empty())
      ranked.push_back(&*std::ranges::min_element(ofTrial, &Result::beats));
  std::ranges::sort(ranked, pointsToBetter);
  return ranked;
}
