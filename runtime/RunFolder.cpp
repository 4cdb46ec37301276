//===- RunFolder.cpp - The files that a run leaves ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/RunFolder.h"

#include "runtime/OutputFiles.h"
#include "runtime/Text.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <sstream>
#include <system_error>

using namespace stan;
namespace fs = std::filesystem;

/// The shortest text that reads back exactly, and as a float.
static std::string formatReal(double number) {
  std::string text = formatText("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string EpochMetrics::toJsonLine() const {
  return formatText(
      R"({{"epoch": {}, "step": {}, "train_loss": {}, "val_loss": {}, )"
      R"("val_accuracy": {}, "train_seconds": {:.6f}, "skipped": {}}})"
      "\n",
      epoch, step, formatReal(trainLoss), formatReal(valLoss),
      valAccuracy ? formatReal(*valAccuracy) : "null", trainSeconds,
      formatReal(skipped));
}

void TestMetrics::save(const Path &path) const {
  nlohmann::json root = {{"version", 1},
                         {"step", step},
                         {"test_samples", sampleCount},
                         {"test_loss", loss},
                         {"test_accuracy", nullptr}};
  if (accuracy)
    root["test_accuracy"] = *accuracy;
  writeTextFile(path, root.dump(2) + "\n");
}

TestMetrics TestMetrics::load(const Path &path) {
  try {
    const auto root = nlohmann::json::parse(readTextFile(path));
    TestMetrics metrics{root.at("step"), root.at("test_samples"), NAN, {}};
    // JSON has null for a loss that is not finite.
    if (!root.at("test_loss").is_null())
      metrics.loss = root.at("test_loss").get<double>();
    if (!root.at("test_accuracy").is_null())
      metrics.accuracy = root.at("test_accuracy").get<double>();
    return metrics;
  } catch (const nlohmann::json::exception &error) {
    fail("'{}' is damaged: {}", path.string(), error.what());
  }
}

bool RunFolder::hasCheckpoint() const { return isPresent(checkpoint()); }

bool RunFolder::holdsSearch() const {
  return isWrittenByStan(root / "search.json");
}

bool RunFolder::isSpent() const {
  return isWrittenByStan(divergence()) && isWrittenByStan(config()) &&
         !isPresent(weights()) && !hasCheckpoint();
}

bool RunFolder::holdsRun() const {
  return !isSpent() &&
         (isWrittenByStan(config()) || isWrittenByStan(checkpoint()));
}

void RunFolder::checkUsable(bool isResuming) const {
  Path nearest = root;
  while (!nearest.empty() && !isPresent(nearest))
    nearest = nearest.parent_path();
  if (nearest.empty())
    nearest = ".";
  std::error_code ignored;
  if (!fs::is_directory(nearest, ignored))
    fail("cannot put the run in '{}': '{}' is not a folder", root.string(),
         nearest.string());
  if (access(nearest.c_str(), W_OK | X_OK) != 0) {
    std::string cause = std::generic_category().message(errno);
    fail("cannot put the run in '{}': '{}': {}", root.string(),
         nearest.string(), cause);
  }

  if (!isResuming && (holdsRun() || holdsSearch()))
    fail("'{}' already holds a run; continue it with --resume, delete it, or "
         "choose another --out",
         root.string());
  if (holdsRun() && isPresent(weights()) && !hasCheckpoint())
    fail("cannot resume '{}': it has weights but no checkpoint; start from "
         "them with --init, in another --out",
         root.string());
}

void RunFolder::checkFilesReplaceable(bool writesTrace,
                                      bool writesTestMetrics) const {
  const bool hasRun = holdsRun();
  std::vector<Path> paths = {model(),   schema(), preprocessing(), metrics(),
                             weights(), report(), divergence()};
  // Resuming reads these two, and so finds out what is wrong with them.
  if (!hasRun)
    paths.insert(paths.end(), {config(), checkpoint()});
  if (writesTrace)
    paths.push_back(trace());
  if (writesTestMetrics)
    paths.push_back(testMetrics());
  const bool mayBeFromStan = hasRun || isSpent();
  for (const Path &path : paths)
    checkReplaceable(path, mayBeFromStan);
}

void RunFolder::claim(bool isResuming) {
  std::error_code error;
  fs::create_directories(root, error);
  if (error)
    fail("cannot make '{}': {}", root.string(), error.message());
  lock = std::make_unique<File>(root, O_RDONLY | O_DIRECTORY);
  if (!lock->tryLock())
    fail("another trainer is using '{}'; wait for it, or choose another --out",
         root.string());
  // A whole run may have come and gone since the first check.
  checkUsable(isResuming);
}

void RunFolder::appendMetrics(std::string_view line) const {
  File(metrics(), O_WRONLY | O_APPEND).append(bytesOf(line));
}

std::vector<EpochMetrics> RunFolder::readMetrics() const {
  return EpochMetrics::parseLines(readTextFile(metrics()));
}

std::vector<EpochMetrics> EpochMetrics::parseLines(const std::string &text) {
  std::istringstream lines(text);
  std::vector<EpochMetrics> epochs;
  for (std::string line; std::getline(lines, line);) {
    nlohmann::json fields = nlohmann::json::parse(line);
    std::optional<double> accuracy;
    if (!fields.at("val_accuracy").is_null())
      accuracy = fields.at("val_accuracy").get<double>();
    epochs.push_back({fields.at("epoch"), fields.at("step"),
                      fields.at("train_loss"), fields.at("val_loss"), accuracy,
                      fields.at("train_seconds"), fields.at("skipped")});
  }
  return epochs;
}
