//===- DataOptions.h - How to read what a file leaves open ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_DATAOPTIONS_H
#define STAN_RUNTIME_DATA_DATAOPTIONS_H

#include "runtime/data/DataDecisions.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace stan {

enum class DecimalMark { Point, Comma };

/// What determines a validation split that is held out of the training files.
struct HeldOutSplit {
  /// Of the training files.
  size_t sampleCount = 0;
  uint64_t seed = 0;
};

struct DataOptions {
  /// The CSV column of the targets: a name, a number from 1, or a list of them.
  std::string label;
  /// If absent, a CSV file's own numbers must show it.
  std::optional<DecimalMark> decimal;
  /// For decoding images; 0 means one per core.
  int threads = 0;
  /// Samples that need more bytes than this stay on disk.
  size_t memoryLimit = SIZE_MAX;
  /// Whether a test split is kept apart, for a command that selects by the
  /// validation loss. Otherwise it takes the place of a missing validation
  /// split.
  bool reservesTestSplit = false;
  /// Its seed replaces that of `loadDataset` if its sample count is the data's.
  std::optional<HeldOutSplit> inheritedSplit = std::nullopt;
  /// Those of the run that is resumed, which replace the readers' inference.
  std::optional<DataDecisions> storedDecisions = std::nullopt;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_DATAOPTIONS_H
