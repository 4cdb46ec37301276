//===- SearchFolder.cpp - The files of a search ---------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/SearchFolder.h"
#include "runtime/OutputFiles.h"
#include "runtime/RecipeJson.h"
#include "runtime/RunConfig.h"
#include "runtime/Text.h"

#include <fcntl.h>

#include <regex>
#include <sstream>

using namespace stan;
using namespace stan::search;
using nlohmann::json;
namespace fs = std::filesystem;

static constexpr int SearchVersion = 1;
static constexpr const char *DescriptionFile = "search.json";
static constexpr const char *JournalFile = "trials.jsonl";
static constexpr const char *CheckpointFolder = "checkpoints";

static json parseShallow(const std::string &text) {
  constexpr int MostDepth = 8;
  return json::parse(text, [](int depth, json::parse_event_t, json &) {
    if (depth > MostDepth)
      throw std::invalid_argument("it is nested too deeply");
    return true;
  });
}

static json describeSearch(const Roster &roster) {
  const Agenda &agenda = roster.agenda();
  json description = {{"version", SearchVersion},
                      {"retrain", agenda.finalists},
                      {"resource_steps", nullptr}};
  if (agenda.resourceSteps > 0)
    description["resource_steps"] = agenda.resourceSteps;
  for (const Bracket &bracket : agenda.brackets) {
    json &rungs = description["brackets"].emplace_back();
    for (const Rung &rung : bracket)
      rungs.push_back({{"trials", rung.trials}, {"resource", rung.resource}});
  }
  uint32_t checksum = 0;
  for (const TrialSpec &trial : agenda.trials)
    checksum = checksumOf(
        bytesOf(
            json::array({toJson(trial.drawn), toJson(trial.overrides)}).dump()),
        checksum);
  description["trials_checksum"] = formatText("{:08x}", checksum);
  return description;
}

void SearchFolder::checkFree(const TrainOptions &options) {
  const RunFolder folder(options.out);
  if (folder.holdsRun())
    fail("'{}' holds a single run; choose another --out", options.out);
  folder.checkUsable(options.resume);
}

std::optional<Path>
SearchFolder::findStoredConfig(const TrainOptions &options) {
  if (!RunFolder(options.out).holdsSearch())
    return std::nullopt;
  return RunFolder(options.out).firstTrialConfig();
}

std::string SearchFolder::getRunName(size_t trial) const {
  const Agenda &agenda = roster.agenda();
  return agenda.keepsAll
             ? "seed-" + toJson(agenda.trials[trial].drawn.at("seed")).dump()
             : "best";
}

void SearchFolder::checkFilesReplaceable() const {
  const bool hasSearch = lock.holdsSearch();
  // A search that was killed as it began has only these files.
  checkReplaceable(lock.firstTrialConfig());
  checkReplaceable(lock.schema(),
                   hasSearch || isPresent(lock.firstTrialConfig()));
  if (!hasSearch)
    for (const char *name : {DescriptionFile, JournalFile, CheckpointFolder})
      checkReplaceable(path(name), /*mayBeFromStan=*/false);

  const Agenda &agenda = roster.agenda();
  for (const char *name : agenda.keepsAll
                              ? std::vector{"seeds.json"}
                              : std::vector{"best.json", "report.html"})
    checkReplaceable(path(name), hasSearch);
  for (size_t trial = 0; trial < (agenda.keepsAll ? agenda.trials.size() : 1);
       ++trial)
    if (const Path run = path(getRunName(trial));
        !hasSearch || !RunFolder(run).holdsRun())
      checkReplaceable(run, /*mayBeFromStan=*/false);
}

void SearchFolder::checkSameSearch() const {
  checkFilesReplaceable();
  if (!lock.holdsSearch())
    return;
  json before;
  try {
    before = parseShallow(readTextFile(path(DescriptionFile)));
    before.at("version").get<int>();
  } catch (const std::exception &error) {
    fail("'{}' is damaged: {}", path(DescriptionFile).string(), error.what());
  }
  if (before["version"] != SearchVersion)
    fail("'{}' has version {}, but this trainer reads version {}; use the STAN "
         "that wrote it",
         path(DescriptionFile).string(), before["version"].dump(),
         SearchVersion);

  json now = describeSearch(roster);
  auto require = [&](const char *key, const char *what) {
    if (before[key] != now[key])
      fail("cannot resume '{}': {} has changed; repeat the search's own "
           "command, or choose another --out",
           root.string(), what);
  };
  require("resource_steps", "the unit of resource");
  require("brackets", "the number or the length of the trials");
  require("retrain", "--retrain");
  checkSameRun(roster.planOf(0), lock.firstTrialConfig());
  require("trials_checksum", "the space, or a flag for some of its trials,");
}

void SearchFolder::open(Tournament &tournament) {
  lock.claim(roster.options().resume);
  checkFree(roster.options());
  checkSameSearch();
  if (lock.holdsSearch()) {
    replay(tournament);
    listCheckpoints();
  } else {
    writeTextFile(lock.firstTrialConfig(), formatConfig(roster.planOf(0)));
    roster.samples().save(lock.schema());
    writeTextFile(path(DescriptionFile), describeSearch(roster).dump(2) + "\n");
  }
  rewrite(tournament);
  fs::create_directory(path(CheckpointFolder));
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

static json orNull(std::optional<double> number) {
  return number ? json(*number) : json();
}

static std::optional<double> parseNullable(const json &number) {
  return number.is_null() ? std::nullopt : std::optional(number.get<double>());
}

static json describeResult(const Roster &roster, const Tournament &tournament,
                           const Result &result) {
  const Heat &heat = result.heat;
  const size_t trial = tournament.originalOf(heat.trial);
  const size_t bracket = tournament.latestOf(trial)->heat.bracket;
  return {{"trial", trial},
          {"bracket", tournament.brackets()[bracket].size() - 1},
          {"rung", heat.rung},
          {"retrained", tournament.isFinal(heat)},
          {"resource", tournament.endOf(heat)},
          {"step", result.step},
          {"settings", toJson(roster.agenda().trials[heat.trial].drawn)},
          {"val_loss", orNull(result.valLoss)},
          {"val_accuracy", orNull(result.valAccuracy)},
          {"train_seconds", result.trainSeconds},
          {"curve", result.curve}};
}

static Result parseResult(const Tournament &tournament, size_t entrants,
                          const json &line) {
  const size_t trial = line.at("trial");
  const std::optional<Heat> heat =
      tournament.findOpen(line.at("retrained") ? trial + entrants : trial);
  if (!heat || heat->rung != line.at("rung"))
    throw std::invalid_argument(
        "the search had not come to this trial and rung");
  return {*heat,
          line.at("step"),
          parseNullable(line.at("val_loss")),
          parseNullable(line.at("val_accuracy")),
          line.at("train_seconds"),
          line.at("curve")};
}

void SearchFolder::replay(Tournament &tournament) const {
  if (!fs::exists(path(JournalFile)))
    return;
  const size_t entrants = countTrials(roster.agenda().brackets);
  std::istringstream lines(readTextFile(path(JournalFile)));
  size_t number = 1;
  // A last line without its end was cut short.
  for (std::string line; std::getline(lines, line) && !lines.eof(); ++number) {
    try {
      tournament.record(parseResult(tournament, entrants, parseShallow(line)));
    } catch (const std::exception &error) {
      fail("{}:{}: the line is damaged: {}; delete it and those after it, and "
           "their trials will run again",
           path(JournalFile).string(), number, error.what());
    }
  }
}

void SearchFolder::append(const Tournament &tournament,
                          const Result &result) const {
  File(path(JournalFile), O_WRONLY | O_APPEND)
      .append(
          bytesOf(describeResult(roster, tournament, result).dump() + "\n"));
}

void SearchFolder::rewrite(const Tournament &tournament) const {
  std::string lines;
  for (const Result *result : tournament.results())
    lines += describeResult(roster, tournament, *result).dump() + "\n";
  writeTextFile(path(JournalFile), lines);
}

void SearchFolder::saveBest(const Tournament &tournament, std::string_view run,
                            const std::optional<TestMetrics> &test) const {
  json best = describeResult(roster, tournament, *tournament.best());
  best.erase("curve");
  best.erase("train_seconds");
  best["version"] = SearchVersion;
  best["run"] = run;
  best["val_split"] = roster.samples().getValidationName();
  best["test_loss"] = test ? json(test->loss) : json();
  best["test_accuracy"] = test ? orNull(test->accuracy) : json();
  best["flags"] = roster.agenda().trials[tournament.best()->heat.trial].flags;
  writeTextFile(path("best.json"), best.dump(2) + "\n");
}

//===----------------------------------------------------------------------===//
// Checkpoints
//===----------------------------------------------------------------------===//

Path SearchFolder::checkpoint(size_t trial, uint64_t step) const {
  return path(CheckpointFolder) / formatText("{}-{}.safetensors", trial, step);
}

void SearchFolder::listCheckpoints() {
  std::error_code absent;
  for (const fs::directory_entry &entry :
       fs::directory_iterator(path(CheckpointFolder), absent)) {
    size_t trial = 0;
    uint64_t step = 0;
    char dash = 0;
    std::istringstream(entry.path().filename().string()) >> trial >> dash >>
        step;
    if (trial < roster.agenda().trials.size() &&
        entry.path() == checkpoint(trial, step))
      addCheckpoint(trial, step);
  }
}

std::optional<Path> SearchFolder::findCheckpoint(size_t trial,
                                                 uint64_t step) const {
  const auto steps = checkpoints.find(trial);
  if (steps == checkpoints.end() || *steps->second.begin() > step)
    return std::nullopt;
  return checkpoint(trial, *std::prev(steps->second.upper_bound(step)));
}

void SearchFolder::removeOutdatedCheckpoints(const Tournament &tournament) {
  const Result *best = tournament.best();
  for (auto &entry : checkpoints) {
    const size_t trial = entry.first;
    const Result *latest = tournament.latestOf(trial);
    const bool isWanted =
        !latest || roster.agenda().keepsAll || tournament.mayGoOn(*latest);
    const uint64_t newest = *entry.second.rbegin();
    const std::optional<Path> ofBest = best && best->heat.trial == trial
                                           ? findCheckpoint(trial, best->step)
                                           : std::nullopt;
    std::erase_if(entry.second, [&](uint64_t step) {
      if ((isWanted && step == newest) || checkpoint(trial, step) == ofBest)
        return false;
      fs::remove(checkpoint(trial, step));
      return true;
    });
  }
  std::erase_if(checkpoints,
                [](const auto &entry) { return entry.second.empty(); });
}

void SearchFolder::removeAllCheckpoints() const {
  // A name without an extension is that of a run folder that was being written.
  const std::regex ownName(R"(\d+-\d+(\.safetensors(\.(stan-)?tmp)?)?)");
  for (const fs::directory_entry &entry :
       fs::directory_iterator(path(CheckpointFolder)))
    if (std::regex_match(entry.path().filename().string(), ownName))
      fs::remove_all(entry.path());
  std::error_code notEmpty;
  fs::remove(path(CheckpointFolder), notEmpty);
}
