//===- Console.h - What the user sees of a run ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CONSOLE_H
#define STAN_RUNTIME_CONSOLE_H

#include "runtime/Calendar.h"
#include "runtime/RunFolder.h"

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace stan {

/// Such as "val loss 0.1234  accuracy 98.76%".
std::string formatScore(std::string_view splitName, double loss,
                        std::optional<double> accuracy);

/// Results go to `out`, and notes, warnings and errors to `err`.
class Console {
public:
  using Clock = std::chrono::steady_clock;

  Console(std::ostream &out, std::ostream &err, bool isTerminal)
      : out(out), err(err), isTerminal(isTerminal) {}

  /// For a line that the command can succeed without. If `out` fails, that line
  /// and all later ones are lost.
  void print(std::string_view line);
  /// For a line that is the command's result. Throws if it cannot be written,
  /// except that a closed pipe raises SIGPIPE.
  void printResult(std::string_view line);
  void note(std::string_view message) { diagnose("note", message); }
  void warning(std::string_view message) { diagnose("warning", message); }
  void error(std::string_view message) { diagnose("error", message); }

  /// Times the run from `step`. A `task` is shown in place of the epoch.
  void startProgress(uint64_t step, const Calendar &calendar,
                     uint64_t totalSteps, Clock::time_point now,
                     std::string_view task = "");

  /// Redraws the bar on a terminal; elsewhere, prints a line if there has long
  /// been none. Cheap enough to call at every step.
  void showProgress(uint64_t step, Clock::time_point now);

  /// `splitName` is that of the validation rows: "val" or "test".
  void showEpoch(const EpochMetrics &metrics, std::string_view splitName);
  void showTestMetrics(const TestMetrics &metrics);

private:
  void diagnose(std::string_view severity, std::string_view message);
  void write(std::string_view text);
  void eraseBar();
  Clock::duration progressInterval() const;
  std::string formatEpoch(uint64_t epoch) const;

  std::ostream &out;
  std::ostream &err;
  bool isTerminal;
  bool isBarShown = false;
  /// The `errno` of the first write to `out` that failed.
  std::optional<int> writeError;

  std::string task;
  uint64_t firstStep = 0;
  Calendar calendar;
  uint64_t totalSteps = 1;
  Clock::time_point start;
  Clock::time_point nextProgress;
};

} // namespace stan

#endif // STAN_RUNTIME_CONSOLE_H
