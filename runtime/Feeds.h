//===- Feeds.h - What the host tells each step ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_FEEDS_H
#define STAN_RUNTIME_FEEDS_H

#include "runtime/Manifest.h"
#include "runtime/MemoPhase.h"
#include "runtime/Settings.h"
#include "runtime/Slice.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace stan {

/// Where a step lies in a run. Steps and epochs count from 0.
struct RunPosition {
  uint64_t step = 0;
  /// The epoch whose random draws the step has.
  uint64_t epoch = 0;
  uint64_t totalSteps = 1;
  MemoPhase memo = {};
  /// By id, the factor of each sample's gradient. Empty if all are 1.
  std::span<const float> gains = {};
};

/// Builds feed records, one per batch of sample ids. A record depends only on
/// its batch and position, so a resumed run sees the same ones. The result of a
/// call is valid until the next.
class FeedBuilder {
public:
  FeedBuilder(const Manifest &manifest, const Settings &settings);

  /// Makes target token 0 padding, even if the model does not declare that.
  void declareTargetPadding();

  /// For consecutive steps of one pass, from `first`.
  std::span<const std::byte> forTraining(Slice samples, RunPosition first);

  /// For steps that neither record nor reuse entries.
  std::span<const std::byte> forEvaluation(Slice samples);

  std::span<const std::byte> forFilling(Slice samples, bool mirrorsThem);

private:
  /// Absent if the program does not read the field.
  using Offset = std::optional<size_t>;

  /// Copies `common` once for each batch, and fills in its samples.
  void layOut(Slice samples, std::span<const std::byte> common,
              std::span<const float> gains = {});

  Settings settings;
  size_t batchSize;
  /// A record with the fields that hold for the whole run.
  std::vector<std::byte> constants;
  std::vector<std::byte> records;

  Offset sampleIds, sampleRows, entryRows, sampleWeights, lossWeights;
  Offset lr, beta1Correction, beta2Correction, averageRate, mirrors;
  Offset zeroIsPadding, epochKey, periodKey, memoMeasuring, memoReusing,
      memoCount;
};

} // namespace stan

#endif // STAN_RUNTIME_FEEDS_H
