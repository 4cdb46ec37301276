//===- RunFolder.h - The files that a run leaves ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_RUNFOLDER_H
#define STAN_RUNTIME_RUNFOLDER_H

#include "runtime/File.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace stan {

/// One line of metrics.jsonl.
struct EpochMetrics {
  /// Counts from 1.
  uint64_t epoch = 0;
  uint64_t step = 0;
  double trainLoss = 0;
  double valLoss = 0;
  std::optional<double> valAccuracy;
  double trainSeconds = 0;
  double skipped = 0;

  std::string toJsonLine() const;
  static std::vector<EpochMetrics> parseLines(const std::string &text);
};

/// Of a test split that no step was trained or validated on.
struct TestMetrics {
  uint64_t step = 0;
  size_t sampleCount = 0;
  double loss = 0;
  std::optional<double> accuracy;

  void save(const Path &path) const;
  static TestMetrics load(const Path &path);
};

class RunFolder {
public:
  explicit RunFolder(Path root) : root(std::move(root)) {}

  Path config() const { return root / "config.json"; }
  /// What a search has in place of `config`.
  Path firstTrialConfig() const { return root / "first_trial.json"; }
  Path schema() const { return root / "data.json"; }
  Path model() const { return root / "model.mlir"; }
  Path preprocessing() const { return root / "preprocessing.safetensors"; }
  Path metrics() const { return root / "metrics.jsonl"; }
  Path testMetrics() const { return root / "test_metrics.json"; }
  Path weights() const { return root / "weights.safetensors"; }
  Path report() const { return root / "report.html"; }
  Path trace() const { return root / "trace.json"; }
  Path divergence() const { return root / "diverged.txt"; }
  Path checkpoint() const { return root / "checkpoint.safetensors"; }

  /// Not counting one that `isSpent`.
  bool holdsRun() const;
  /// Whether a run diverged here before it had saved anything to go on from.
  bool isSpent() const;
  bool hasCheckpoint() const;
  /// In weights.safetensors or in the checkpoint.
  bool hasWeights() const { return isPresent(weights()) || hasCheckpoint(); }
  /// Whether it is the `--out` of `stan tune`, or of `--seeds`.
  bool holdsSearch() const;

  /// Checks, without writing, that the folder can be written or made, and that
  /// it holds no run unless that is to be resumed.
  void checkUsable(bool isResuming) const;

  /// Refuses to let a single run replace a file that STAN did not write.
  void checkFilesReplaceable(bool writesTrace, bool writesTestMetrics) const;

  /// Makes the folder, and keeps other trainers out while this object lives.
  void claim(bool isResuming);

  void appendMetrics(std::string_view line) const;
  std::vector<EpochMetrics> readMetrics() const;

private:
  Path root;
  std::unique_ptr<File> lock;
};

} // namespace stan

#endif // STAN_RUNTIME_RUNFOLDER_H
