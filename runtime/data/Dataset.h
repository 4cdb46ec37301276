//===- Dataset.h - Samples as the device wants them -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_DATASET_H
#define STAN_RUNTIME_DATA_DATASET_H

#include "runtime/File.h"
#include "runtime/Manifest.h"
#include "runtime/data/DataOptions.h"
#include "runtime/data/DataSchema.h"
#include "runtime/data/DiskTable.h"
#include "runtime/data/ElementSums.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stan {

/// Tables with a row for each training sample, then each validation sample,
/// and then each sample of a reserved test split.
struct Dataset : DataSchema {
  /// Row-major samples of `storedShape`, of `uint8_t` or of `float`.
  std::vector<std::byte> inputs;
  /// An `int32_t` label or an array of `float` for each sample, or nothing.
  std::vector<std::byte> targets;
  /// Each of these stands in for its table if the data is too large to hold.
  std::shared_ptr<DiskTable> inputsOnDisk;
  std::shared_ptr<DiskTable> targetsOnDisk;
  /// Taken while inputs on disk are first read, if the model needs statistics.
  std::optional<ElementSums> trainingSums;

  /// For tokens, a number for each sample, by which like lengths sort together.
  std::vector<uint64_t> lengthKeys;
  size_t trainCount = 0;
  size_t validationCount = 0;
  /// 0 without `DataOptions::reservesTestSplit`.
  size_t testCount = 0;
  bool isValidationHeldOut = false;
  /// Whether the validation rows are the test split, for lack of another.
  bool isValidationTestSplit = false;
  /// Whether the target values were made from class labels.
  bool areTargetsOneHot = false;
  /// Of a validation split that is held out.
  uint64_t splitSeed = 0;
  /// Of the samples, so it is the same wherever and however they are stored.
  uint32_t checksum = 0;

  size_t size() const { return trainCount + validationCount + testCount; }
  /// What the user is to know the validation rows as.
  const char *getValidationName() const {
    return isValidationTestSplit ? "test" : "validation";
  }
  const char *getValidationAbbreviation() const {
    return isValidationTestSplit ? "test" : "val";
  }
  Rows inputRows() const { return {inputs, inputsOnDisk.get(), size()}; }
  Rows targetRows() const { return {targets, targetsOnDisk.get(), size()}; }
  size_t sampleBytes() const {
    return inputRows().rowBytes() + targetRows().rowBytes();
  }

  /// Frees the tables, once a device has them.
  void releaseSamples() {
    inputs = std::vector<std::byte>();
    targets = std::vector<std::byte>();
  }
};

/// Reads the data at `path` and checks it against a model. If it has no
/// validation split, `seed` picks one. What the user should know goes to
/// `notes`.
Dataset loadDataset(const Path &path, const InputSpec &input,
                    const TargetSpec &target, uint64_t seed,
                    std::vector<std::string> &notes,
                    const DataOptions &options = {});

/// The most bytes of samples to hold on the host, and not on disk.
size_t roomForSamples(const DataOptions &options);

/// The `storedShape` that `loadDataset` would give. Does not load the samples.
Shape findShapeBeforeCrop(const Path &path, const InputSpec &input,
                          const DataOptions &options);

/// How many classes the labels at `path` have. Does not load the samples.
size_t findClassCount(const Path &path, const DataOptions &options);

/// The shape of the samples at `path`, for a model that leaves it to its data.
/// Images are [channels, height, width], with 0 for a size that varies.
Shape findSampleShape(const Path &path, const DataOptions &options = {});

} // namespace stan

#endif // STAN_RUNTIME_DATA_DATASET_H
