//===- NewestWeights.cpp - The weights that a run saved last --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/NewestWeights.h"

#include "runtime/Checkpoint.h"
#include "runtime/OutputFiles.h"
#include "runtime/RunConfig.h"
#include "runtime/Text.h"

#include <fcntl.h>

using namespace stan;
namespace fs = std::filesystem;

/// Weights that the user has put in a run's directory are never outdated, and
/// nor are those that a finished run wrote after its last checkpoint.
static bool mayBeOutdated(const RunFolder &run, uint64_t checkpointStep) {
  if (!fs::exists(run.weights()))
    return true;
  const bool isUnfinished = isWrittenByStan(run.config()) &&
                            checkpointStep < readTotalSteps(run.config());
  return (isUnfinished || fs::last_write_time(run.weights()) <
                              fs::last_write_time(run.checkpoint())) &&
         isWrittenByStan(run.weights());
}

static bool hasContent(const Path &path, std::string_view expected) {
  if (std::error_code missing; fs::file_size(path, missing) != expected.size())
    return false;
  std::string content(expected.size(), '\0');
  File(path, O_RDONLY).read(0, writableBytesOf(content));
  return content == expected;
}

NewestWeights::NewestWeights(Path requestedPath, bool considersCheckpoint)
    : requestedPath(std::move(requestedPath)) {
  const RunFolder run(this->requestedPath.parent_path());
  if (!considersCheckpoint ||
      this->requestedPath.filename() != run.weights().filename() ||
      !isWrittenByStan(run.checkpoint()))
    return;
  try {
    const uint64_t step = readCheckpointStep(run.checkpoint());
    if (!mayBeOutdated(run, step))
      return;
    const std::string weights = extractWeights(run.checkpoint());
    if (hasContent(run.weights(), weights))
      return;
    extracted.emplace(bytesOf(weights));
    note = formatText("the newest weights are those of step {}, in '{}'", step,
                      run.checkpoint().string());
  } catch (const Error &error) {
    if (!fs::exists(run.weights()))
      throw;
    note = formatText("'{}' may be outdated, as {}", getName(), error.what());
  }
}
