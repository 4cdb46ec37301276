//===- FakeModel.h - A hand-written stand-in for generated code -*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A linear classifier from [2, 2, 3] to 3 classes, in batches of 4. Like the
// real thing it has a padded layout, a copy of its weights that only Prepare
// makes, momentum and an entry matrix, and its result depends on all of them.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_RUNTIME_FAKEMODEL_H
#define STAN_TEST_RUNTIME_FAKEMODEL_H

#include "runtime/Trainer.h"

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace stan::test {

inline constexpr size_t Batch = 4;
inline constexpr size_t Features = 12;
inline constexpr size_t Classes = 3;

struct alignas(64) FeedRecord {
  std::array<int32_t, Batch> ids;
  std::array<float, Batch> weights;
  float lr, momentum, weightDecay, beta1, beta2, epsilon;
  float beta1Complement, beta2Complement, beta1Correction, beta2Correction;
  int32_t epochKey, periodKey;
  float memoThreshold, memoMeasuring, memoReusing;
  float dropRate;
  std::array<int32_t, Batch> rows, entryRows;
  float memoCount;
  float optional;
  std::array<float, Batch> lossWeights;
};

struct FakeModel {
  std::string optimizer = "sgd";
  std::string guard = "off";
  /// The members of a JSON object.
  std::string recipe;
  bool hasLabels = true;
  std::string fingerprint = "1f";
  std::string layerName = "fc";
  size_t entryRowBytes = sizeof(float);
  size_t deviceBytes = 1 << 20;
  /// With none, the device has no link to spill over.
  size_t pinnableBytes = 0;
  /// Whether a copy of rows happens as it starts, or only when it is awaited.
  bool copiesAtOnce = false;
  /// The name of the feed in `FeedRecord::optional`, if there is one.
  std::string optionalFeed;
  /// Called before each training step, with the number taken so far.
  std::function<void(size_t)> beforeStep;

  /// What its devices were given.
  std::vector<FeedRecord> trained;
  std::vector<FeedRecord> evaluated;
  size_t trainingRuns = 0;
  size_t rowsFetched = 0;
  size_t rowsWrittenBack = 0;
  int threads = 0;

  std::string manifest() const;
  DeviceFactory factory();
};

} // namespace stan::test

#endif // STAN_TEST_RUNTIME_FAKEMODEL_H
