//===- Search.cpp - Runs the heats of a tournament ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Search.h"
#include "runtime/Text.h"

#include <cmath>
#include <numeric>

using namespace stan;
using namespace stan::search;

/// A signal wakes no thread, so those that wait look up this often.
static constexpr std::chrono::milliseconds Glance(100);

Search::Search(const Roster &roster, const Venue &venue,
               std::vector<size_t> teamSizes, Console &console)
    : roster(roster),
      tournament(roster.agenda().brackets, roster.agenda().finalists),
      folder(roster), venue(venue), teamSizes(std::move(teamSizes)),
      console(console) {
  folder.open(tournament);
}

uint64_t Search::weigh(const Heat &heat) const {
  return roster.weigh(tournament.startOf(heat), tournament.endOf(heat));
}

void Search::run(const std::function<void(size_t)> &serve) {
  std::vector<Bracket> inSteps = roster.agenda().brackets;
  for (Bracket &bracket : inSteps)
    for (Rung &rung : bracket)
      rung.resource = roster.weigh(0, rung.resource);
  const uint64_t totalSteps = countResource(inSteps);
  const Manifest &model = roster.programOf(0);
  console.print(formatText(
      "{}, {}: {} trials and {} steps in all, on {}{}", model.name,
      model.precision, countTrials(roster.agenda().brackets), totalSteps,
      teamSizes.size() > 1 ? formatText("{} ranks of ", teamSizes.size()) : "",
      venue.describe()));
  for (const Result *result : tournament.results())
    stepsDone += weigh(result->heat);
  if (stepsDone > 0)
    console.note(formatText("resuming after step {}", stepsDone.load()));
  console.startProgress(stepsDone, Calendar(totalSteps), totalSteps,
                        Console::Clock::now(), "trials");

  const SignalGuard signals;
  std::vector<std::future<void>> threads = startTeam(roster, venue, *this);
  for (size_t rank = 1; rank < teamSizes.size(); ++rank)
    threads.push_back(std::async(std::launch::async, serve, rank));
  for (std::future<void> &thread : threads) {
    while (thread.wait_for(Glance) != std::future_status::ready) {
      const std::scoped_lock lock(mutex);
      console.showProgress(stepsDone, Console::Clock::now());
    }
  }
  for (std::future<void> &thread : threads)
    thread.get();
  if (!tournament.isOver())
    fail("interrupted at step {} of {}, and saved; add --resume to go on",
         stepsDone.load(), totalSteps);
  folder.rewrite(tournament);
}

std::optional<Assignment> Search::assign(std::optional<size_t> post,
                                         bool waits) {
  std::unique_lock lock(mutex);
  std::optional<Assignment> task = take(0, post);
  while (!task && waits && !isStopping() && !tournament.isOver()) {
    changed.wait_for(lock, Glance);
    task = take(0, post);
  }
  return task;
}

std::optional<Assignment> Search::assignTo(size_t rank,
                                           std::optional<size_t> post) {
  const std::scoped_lock lock(mutex);
  return take(rank, post);
}

/// Otherwise the quickest rank to ask would take a late rung's few heats into
/// one pack, and leave the other devices idle.
bool Search::hasItsShare(size_t rank) const {
  const size_t held = std::ranges::count_if(
      hosts, [&](const auto &entry) { return entry.second == rank; });
  return held * std::reduce(teamSizes.begin(), teamSizes.end()) >=
         tournament.countOpen() * teamSizes[rank];
}

std::optional<Assignment> Search::take(size_t rank,
                                       std::optional<size_t> post) {
  while (!isStopping() && !hasItsShare(rank)) {
    const std::optional<Heat> heat = tournament.take(
        [&](size_t trial) { return !post || venue.groupOf(trial) == *post; });
    if (!heat)
      break;
    if (const Result *latest = tournament.latestOf(heat->trial);
        latest && !latest->valLoss) {
      stepsDone += weigh(*heat);
      enter({*heat, latest->step});
      continue;
    }
    hosts[heat->trial] = rank;
    const uint64_t end = tournament.endOf(*heat);
    const uint64_t endStep = roster.toStep(roster.planOf(heat->trial), end);
    return Assignment{*heat, tournament.startOf(*heat), end,
                      folder.findCheckpoint(heat->trial, endStep)};
  }
  return std::nullopt;
}

bool Search::isOver() {
  const std::scoped_lock lock(mutex);
  return tournament.isOver();
}

bool Search::wantsCheckpoint(const Result &result) {
  const std::scoped_lock lock(mutex);
  return roster.agenda().keepsAll || tournament.mayGoOn(result) ||
         tournament.leads(result);
}

void Search::keep(size_t trial, uint64_t step,
                  const std::function<void(const Path &)> &save) {
  try {
    save(folder.checkpoint(trial, step));
  } catch (const Error &error) {
    fail("{}; once that is mended, --resume goes on", error.what());
  }
  const std::scoped_lock lock(mutex);
  folder.addCheckpoint(trial, step);
  folder.removeOutdatedCheckpoints(tournament);
}

void Search::record(const Result &result) {
  const std::scoped_lock lock(mutex);
  enter(result);
}

void Search::enter(const Result &result) {
  hosts.erase(result.heat.trial);
  tournament.record(result);
  ++results;
  folder.append(tournament, result);
  folder.removeOutdatedCheckpoints(tournament);
  changed.notify_all();
  if (const Result *best = tournament.best();
      best && best->heat == result.heat && !roster.agenda().keepsAll)
    console.print(formatText("best so far  {}", summarize(result)));
}

std::string Search::summarize(const Result &result) const {
  const Heat &heat = result.heat;
  return formatText(
      "trial {}{}  resource {}  {}", tournament.originalOf(heat.trial),
      tournament.isFinal(heat) ? " retrained" : "", tournament.endOf(heat),
      formatScore(roster.samples().getValidationAbbreviation(),
                  result.valLoss.value_or(NAN), result.valAccuracy));
}

void Search::saveRun(const Result &result, const std::string &name) {
  namespace fs = std::filesystem;
  if (fs::exists(folder.path(name)))
    return;
  const size_t number = result.heat.trial;
  const size_t group = venue.groupOf(number);
  Pack::Seat seat(venue.findPack(group));
  Trial trial(roster, number, venue.dataOf(group), seat,
              folder.findCheckpoint(number, result.step));
  if (trial.step() < result.step)
    console.note(formatText("taking the last {} steps of '{}' again",
                            result.step - trial.step(), name));
  while (trial.step() < result.step)
    trial.advance(result.step, [](uint64_t) { return true; });

  const Path temporary =
      folder.checkpoint(number, result.step).replace_extension();
  fs::create_directory(temporary);
  trial.saveRun(temporary);
  fs::rename(temporary, folder.path(name));
}
