//===- Startup.cpp - Setting a search up, on one rank or several ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Startup.h"
#include "runtime/Text.h"
#include "runtime/parallel/Neighbours.h"
#include "runtime/search/Relay.h"

using namespace stan;
using namespace stan::search;

Roster search::makeRoster(Agenda agenda, const TrainOptions &options) {
  SearchFolder::checkFree(options);
  Roster roster(std::move(agenda), options,
                SearchFolder::findStoredConfig(options));
  SearchFolder(roster).checkSameSearch();
  return roster;
}

/// Gives the warnings of the first trial that has any.
static void warnOfTrials(const Roster &roster, Console &console) {
  std::vector<std::string> warnings;
  size_t first = 0, warned = 0, alike = 0;
  const size_t trials = countTrials(roster.agenda().brackets);
  for (size_t trial = 0; trial < trials; ++trial) {
    const std::vector<std::string> own = roster.planOf(trial).listWarnings();
    if (!own.empty() && warned++ == 0) {
      first = trial;
      warnings = own;
    }
    alike += !own.empty() && own == warnings ? 1 : 0;
  }
  for (const std::string &warning : warnings)
    console.warning(alike == trials
                        ? warning
                        : formatText("in {} of {} trials, such as trial {}: {}",
                                     warned, trials, first, warning));
}

static void announce(const Roster &roster, Console &console) {
  warnOfTrials(roster, console);
  for (const std::string &note : roster.notes())
    console.note(note);
}

/// Has each rank do its `work`. If any fails, the leader throws, and the others
/// get false.
static bool succeedTogether(Ranks &ranks, const std::function<void()> &work) {
  std::exception_ptr own;
  std::string failure;
  try {
    work();
  } catch (const std::exception &error) {
    own = std::current_exception();
    failure = formatText("on rank {}, {}", ranks.rank(), error.what());
  }
  for (const std::vector<std::byte> &text : ranks.allGather(bytesOf(failure))) {
    if (text.empty())
      continue;
    if (!ranks.isLeader())
      return false;
    if (own)
      std::rethrow_exception(own);
    throw Error({reinterpret_cast<const char *>(text.data()), text.size()});
  }
  return true;
}

/// A follower need not see the leader's folder, so it gets a copy of the stored
/// configuration. Empty for a new search, and if the leader cannot read it.
static std::vector<std::byte>
broadcastStoredConfig(Ranks &ranks, const TrainOptions &options) {
  std::string text;
  try {
    if (const auto path = SearchFolder::findStoredConfig(options);
        path && ranks.isLeader())
      text = readTextFile(*path);
  } catch (const Error &) {
    // `makeRoster` reports it.
    text.clear();
  }
  return ranks.allGather(bytesOf(text)).front();
}

static void checkSameTrials(std::span<const size_t> checksums) {
  for (size_t rank = 1; rank < checksums.size(); ++rank)
    if (checksums[rank] != checksums.front())
      fail("rank {} has other trials than rank 0; every rank needs the same "
           "model, space, data, flags, STAN and kind of device",
           rank);
}

static void searchOnRanks(Ranks &ranks, Agenda agenda,
                          const DeviceFactory &makeDevice,
                          const TrainOptions &options, Console &console,
                          const std::function<void(Search &)> &finish) {
  ranks.setTimeout(options.rankTimeout);
  const Neighbours neighbours = Neighbours::find(ranks);
  const DeviceFactory makeOwnDevice = [&](DeviceOptions wanted) {
    wanted.indexOnHost = neighbours.indexOnHost;
    wanted.ranksOnHost = neighbours.onHost;
    wanted.ranksOnCores = neighbours.onCores;
    return makeDevice(wanted);
  };
  const uint32_t ofAgenda = checksumOf(bytesOf(agenda.serialize()));
  const std::vector<std::byte> configText =
      broadcastStoredConfig(ranks, options);
  const MemoryFile configCopy(configText);
  const std::optional<Path> storedConfig =
      configText.empty() ? std::nullopt : std::optional(configCopy.path());
  std::unique_ptr<Roster> roster;
  std::unique_ptr<Venue> venue;
  if (!succeedTogether(ranks, [&] {
        roster = std::make_unique<Roster>(
            ranks.isLeader()
                ? makeRoster(std::move(agenda), options)
                : Roster(std::move(agenda), options, storedConfig));
        announce(*roster, console);
        venue = std::make_unique<Venue>(*roster, makeOwnDevice, console);
      }))
    return;

  const std::vector<size_t> checksums =
      ranks.allGatherCount(ofAgenda ^ roster->samples().checksum);
  std::vector<size_t> teamSizes = ranks.allGatherCount(venue->posts().size());
  std::unique_ptr<Search> search;
  if (!succeedTogether(ranks, [&] {
        if (!ranks.isLeader())
          return;
        checkSameTrials(checksums);
        search = std::make_unique<Search>(*roster, *venue, teamSizes, console);
      }))
    return;
  if (!search)
    return followSearch(ranks, *roster, *venue);
  search->run([&](size_t rank) { serveRank(ranks, rank, *search); });
  finish(*search);
}

void search::runSearch(Agenda agenda, const DeviceFactory &makeDevice,
                       const TrainOptions &options, Console &console,
                       Ranks *ranks,
                       const std::function<void(Search &)> &finish) {
  if (ranks)
    return searchOnRanks(*ranks, std::move(agenda), makeDevice, options,
                         console, finish);
  const Roster roster = makeRoster(std::move(agenda), options);
  announce(roster, console);
  const Venue venue(roster, makeDevice, console);
  Search search(roster, venue, {venue.posts().size()}, console);
  search.run(nullptr);
  finish(search);
}
