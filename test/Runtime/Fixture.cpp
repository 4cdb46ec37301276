//===- Fixture.cpp - A scratch folder, files to put in it, and runs -------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/CommandLine.h"
#include "runtime/Console.h"
#include "runtime/Random.h"
#include "runtime/search/Agenda.h"

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <fstream>
#include <numeric>
#include <sstream>

using namespace stan;
using namespace stan::test;
using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult test::contains(const std::string &text,
                               const std::string &part) {
  if (text.contains(part))
    return AssertionSuccess();
  return AssertionFailure() << "no \"" << part << "\" in: " << text;
}

AssertionResult test::isRefused(const std::function<void()> &action,
                                const std::string &cause) {
  try {
    action();
  } catch (const Error &error) {
    return contains(error.what(), cause);
  }
  return AssertionFailure() << "accepted, despite: " << cause;
}

std::vector<int32_t> test::usedIds(std::span<const FeedRecord> feeds) {
  std::vector<int32_t> ids;
  for (const FeedRecord &feed : feeds)
    for (size_t slot = 0; slot < Batch; ++slot)
      if (feed.weights[slot] != 0)
        ids.push_back(feed.ids[slot]);
  return ids;
}

std::vector<int32_t> test::range(int32_t first, size_t count) {
  std::vector<int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

AssertionResult Outcome::is(int wanted, const std::string &message) const {
  if (status != wanted || (status != 0 && !contains(err, "stan: error: ")))
    return AssertionFailure() << "exit status " << status << ": " << err;
  return contains(err, message);
}

Scratch::Scratch() {
  std::string pattern = ::testing::TempDir() + "stan-XXXXXX";
  root = mkdtemp(pattern.data());
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(root, ignored);
}

void Scratch::put(const std::string &name, const std::string &content) const {
  std::filesystem::create_directories((root / name).parent_path());
  std::ofstream(root / name, std::ios::binary) << content;
}

std::string Scratch::get(const std::string &name) const {
  return readTextFile(root / name);
}

Training::Training() {
  putSplit("train", 22);
  putSplit("val", 6);
}

// Noise, with every third feature brighter from the label on.
void Training::putSplit(const std::string &split, size_t count) const {
  RandomStream random(1, split);
  std::string inputs;
  std::string labels;
  for (size_t sample = 0; sample < count; ++sample) {
    size_t label = sample % Classes;
    labels += static_cast<char>(label);
    for (size_t i = 0; i < Features; ++i)
      inputs += static_cast<char>(random.next() % 100 +
                                  (i % Classes == label ? 150 : 0));
  }
  put("data/" + split + "_x.npy", npy("|u1", {count, Features}, inputs));
  put("data/" + split + "_y.npy", npy("|u1", {count}, labels));
}

Outcome Training::run(const std::string &flags, const std::string &out) {
  return runCommand("--data @/data --out @/" + out + " " + flags);
}

Outcome Training::runCommand(const std::string &flags, std::ostream *output) {
  std::istringstream line("trainer " + flags);
  std::vector<std::string> words;
  for (std::string word; line >> word;)
    words.push_back(word.starts_with('@') ? root.string() + word.substr(1)
                                          : word);
  std::vector<const char *> arguments;
  arguments.reserve(words.size());
  for (const std::string &word : words)
    arguments.push_back(word.c_str());

  model.trained.clear();
  model.evaluated.clear();
  std::ostringstream printed;
  std::ostringstream diagnosed;
  Console console(output ? *output : printed, diagnosed, false);
  int status =
      runTrainer(arguments, model.manifest(), model.factory(), console);
  return {status, printed.str(), diagnosed.str()};
}

std::vector<double> Training::metric(const std::string &key,
                                     const std::string &out) const {
  std::istringstream lines(get(out + "/metrics.jsonl"));
  std::string label = '"' + key + "\": ";
  std::vector<double> values;
  for (std::string line; std::getline(lines, line);)
    values.push_back(
        std::stod(line.substr(line.find(label)).substr(label.size())));
  return values;
}

Outcome Training::runSearch(const std::string &flags, const std::string &out) {
  search::Agenda agenda;
  agenda.brackets = {{{2, 2}}};
  agenda.manifests = {model.manifest()};
  for (double lr : {0.01, 0.5})
    agenda.trials.push_back({{{"lr", lr}}, {{"lr", lr}, {"epochs", 2.0}}, {}});
  put("agenda.json", agenda.serialize());
  return run("--agenda @/agenda.json --pack 1 " + flags, out);
}

void Training::eraseJsonKeys(const std::string &name,
                             const std::vector<std::string> &keys) const {
  using nlohmann::json;
  auto isKept = [&](int, json::parse_event_t event, json &parsed) {
    return event != json::parse_event_t::key ||
           std::ranges::count(keys, parsed.get<std::string>()) == 0;
  };
  put(name, json::parse(get(name), isKept).dump(2));
}
