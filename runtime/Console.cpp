//===- Console.cpp - What the user sees of a run --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Console.h"

#include "runtime/Text.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ostream>
#include <system_error>

using namespace stan;
using namespace std::chrono_literals;

static constexpr size_t BarWidth = 24;
static constexpr const char *EraseLine = "\r\033[K";

void Console::write(std::string_view text) {
  // A stream without a buffer is meant to discard its output.
  if (writeError || !out.rdbuf())
    return;
  errno = EIO;
  if (!(out << text << std::flush))
    writeError = errno;
}

void Console::eraseBar() {
  if (isBarShown)
    write(EraseLine);
  isBarShown = false;
}

void Console::print(std::string_view line) {
  const bool hadFailed = writeError.has_value();
  eraseBar();
  write(escapeControls(line, "\t\n") + '\n');
  // A reader such as `head` closes the pipe on purpose.
  if (!hadFailed && writeError && *writeError != EPIPE)
    warning(formatText(
        "cannot write to the standard output: {}; going on without it",
        std::generic_category().message(*writeError)));
}

void Console::printResult(std::string_view line) {
  eraseBar();
  write(escapeControls(line, "\t\n") + '\n');
  // Like any filter, it ends in silence once `head` has read enough.
  if (writeError == EPIPE) {
    std::signal(SIGPIPE, SIG_DFL);
    std::raise(SIGPIPE);
  }
  if (writeError)
    fail("cannot write to the standard output: {}",
         std::generic_category().message(*writeError));
}

void Console::diagnose(std::string_view severity, std::string_view message) {
  eraseBar();
  err << formatText("stan: {}: {}\n", severity, escapeControls(message, "\t\n"))
      << std::flush;
}

Console::Clock::duration Console::progressInterval() const {
  return isTerminal ? 100ms : 30000ms;
}

void Console::startProgress(uint64_t step, const Calendar &calendar,
                            uint64_t totalSteps, Clock::time_point now,
                            std::string_view task) {
  this->task = task;
  this->calendar = calendar;
  this->totalSteps = totalSteps;
  firstStep = step;
  start = now;
  nextProgress = now + progressInterval();
}

std::string Console::formatEpoch(uint64_t epoch) const {
  if (!task.empty())
    return task;
  std::string last = std::to_string(calendar.epochOf(totalSteps - 1) + 1);
  return formatText("epoch {:>{}}/{}", epoch, last.size(), last);
}

static std::string formatDuration(double seconds) {
  if (seconds < 120)
    return formatText("{:.0f} s", seconds);
  if (seconds < 7200)
    return formatText("{:.0f} min", seconds / 60);
  return formatText("{:.1f} h", seconds / 3600);
}

void Console::showProgress(uint64_t step, Clock::time_point now) {
  if (now < nextProgress || step <= firstStep)
    return;
  nextProgress = now + progressInterval();

  uint64_t epoch = calendar.epochOf(step - 1);
  uint64_t before = calendar.firstStepOf(epoch);
  uint64_t length =
      std::min(calendar.firstStepOf(epoch + 1), totalSteps) - before;
  double secondsLeft = std::chrono::duration<double>(now - start).count() *
                       static_cast<double>(totalSteps - step) /
                       static_cast<double>(step - firstStep);
  std::string status = formatText("step {}/{}  {} left", step, totalSteps,
                                  formatDuration(secondsLeft));
  if (!isTerminal) {
    print(formatEpoch(epoch + 1) + "  " + status);
    return;
  }
  write(formatText("{}{}  [{:<{}}]  {}", EraseLine, formatEpoch(epoch + 1),
                   std::string((step - before) * BarWidth / length, '='),
                   BarWidth, status));
  isBarShown = true;
}

std::string stan::formatScore(std::string_view splitName, double loss,
                              std::optional<double> accuracy) {
  std::string text = formatText("{} loss {:#.4g}", splitName, loss);
  if (accuracy)
    text += formatText("  accuracy {:.2f}%", 100 * *accuracy);
  return text;
}

void Console::showTestMetrics(const TestMetrics &metrics) {
  print(formatText("{}  on {} test samples",
                   formatScore("test", metrics.loss, metrics.accuracy),
                   metrics.sampleCount));
}

void Console::showEpoch(const EpochMetrics &metrics,
                        std::string_view splitName) {
  std::string line =
      formatText("{}  train loss {:#.4g}  {}", formatEpoch(metrics.epoch),
                 metrics.trainLoss,
                 formatScore(splitName, metrics.valLoss, metrics.valAccuracy));
  if (metrics.skipped > 0)
    line += formatText("  reused {:.0f}%", 100 * metrics.skipped);
  print(line + formatText("  {:.2f} s", metrics.trainSeconds));
  nextProgress = Clock::now() + progressInterval();
}
