//===- Catalog.h - Find the data at a path ----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_CATALOG_H
#define STAN_RUNTIME_DATA_CATALOG_H

#include "runtime/Manifest.h"
#include "runtime/data/DataOptions.h"
#include "runtime/data/DataSchema.h"
#include "runtime/data/FileName.h"
#include "runtime/data/SampleArray.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace stan {

struct DataRequest {
  Path path;
  /// With no shape, samples keep their own.
  const InputSpec &input;
  const TargetSpec &target;
  const DataOptions &options;
  /// What the user should know.
  std::vector<std::string> &notes;

  bool needsTargets() const { return target.kind != TargetSpec::Kind::None; }
  bool usesTestSplit(bool hasValidation) const {
    return options.reservesTestSplit || !hasValidation;
  }
  /// Those of a resumed run, or else what a new one starts from.
  DataDecisions getInitialDecisions() const;
  void noteUnused(std::span<const std::string> names) const;
};

/// Arrays whose samples follow one another.
struct SplitFiles {
  std::vector<ArrayRef> inputs;
  std::vector<ArrayRef> targets;
};

struct Catalog {
  explicit Catalog(const DataRequest &request) {
    schema.decisions = request.getInitialDecisions();
  }

  /// Has inputs.
  SplitFiles training;
  SplitFiles validation;
  SplitFiles test;
  /// Only what the arrays themselves do not tell.
  DataSchema schema;
  /// Whether the inputs are the columns of a CSV file.
  bool isTable = false;
  /// Whether the format defines its labels as class indices.
  bool hasIndexLabels = false;

  static Catalog scan(const DataRequest &request);

  SplitFiles &getSplit(Split role);
  /// In the order of their rows in a `Dataset`.
  std::array<const SplitFiles *, 3> getSplits() const {
    return {&training, &validation, &test};
  }
};

// Each of these returns nothing if the path holds no data of its kind.
std::optional<Catalog> findArrays(const DataRequest &request);
std::optional<Catalog> findDatabases(const DataRequest &request);
std::optional<Catalog> findImages(const DataRequest &request);
std::optional<Catalog> findTexts(const DataRequest &request);
std::optional<Catalog> findTables(const DataRequest &request);

/// A file or folder that holds a whole split.
struct SplitPath {
  Split role;
  Path path;
};

/// Returns the training split first, and then any others that are to be read.
std::vector<SplitPath> chooseSplits(std::span<const Path> paths,
                                    const DataRequest &request);

/// From a list beside the data, if there is one.
std::vector<std::string> readClassNames(const DataRequest &request);

} // namespace stan

#endif // STAN_RUNTIME_DATA_CATALOG_H
