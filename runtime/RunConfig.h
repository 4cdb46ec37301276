//===- RunConfig.h - config.json, the record of a run's settings ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_RUNCONFIG_H
#define STAN_RUNTIME_RUNCONFIG_H

#include "runtime/File.h"
#include "runtime/RunFolder.h"
#include "runtime/RunPlan.h"

#include <cstdint>
#include <optional>
#include <string>

namespace stan {

std::string formatConfig(const RunPlan &plan);

/// Writes the files of a run folder that training does not change.
void saveDescription(const RunPlan &plan, const RunFolder &folder);

/// Refuses, by name, whatever would make `plan` a different run from the one
/// in the file, apart from its length. Returns the file's length in steps.
uint64_t checkSameRun(const RunPlan &plan, const Path &config);

/// How a stored run divided its data. A field that its file lacks has the value
/// that the run was trained with.
struct StoredSampling {
  size_t trainCount = 0;
  std::optional<HeldOutSplit> heldOut;
  bool reservesTestSplit = false;
  std::optional<bool> dropLast;

  static StoredSampling read(const Path &config);
};

uint64_t readTotalSteps(const Path &config);

/// Whether `--init` gave the run a checkpoint's weights; see `NewestWeights`.
bool wasInitFromCheckpoint(const Path &config);

/// The mega-batch that the run was given for lack of memory, if any.
std::optional<uint64_t> readChosenMegaBatch(const Path &config);

/// The value of each layer's own settings, such as `drop1.rate`, in that run.
std::map<std::string, double> readLayerSettings(const Path &config);

/// The revision of the compiler's defaults that the run or search in
/// `directory` began with; none if it holds neither.
std::optional<int64_t> readStoredDefaults(const Path &directory);

/// What a run was compiled with, and a trainer to predict may as well share.
struct CompiledSettings {
  int64_t batchSize = 0;
  std::string optimizer;
  std::string loss;
  std::vector<std::string> frozen;
  bool clipsGradients = false;
  bool memoizesExactly = false;

  static CompiledSettings read(const Path &config);
};

} // namespace stan

#endif // STAN_RUNTIME_RUNCONFIG_H
