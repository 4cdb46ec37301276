//===- SampleOrder.h - The samples of a pass, in order ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SAMPLEORDER_H
#define STAN_RUNTIME_SAMPLEORDER_H

#include "runtime/Settings.h"
#include "runtime/Timetable.h"

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace stan {

struct OrderedSamples {
  std::span<const int32_t> ids;
  /// Each one's row of the entry matrices. Empty for a dense pass.
  std::span<const int32_t> entryRows;

  /// Up to `count` samples, from `first` on.
  OrderedSamples part(size_t first, size_t count) const;
};

/// An order depends only on the seed and the pass. The latest one is kept.
class SampleOrder {
public:
  /// An epoch shows `epochSampleCount` of the `samples`. Those of the dropped
  /// last batch follow them in its order.
  SampleOrder(const Settings &settings, size_t samples,
              size_t epochSampleCount);

  /// From now on a shuffled batch has samples whose `keys` are alike.
  void bucket(std::span<const uint64_t> keys, size_t samplesInBatch);

  /// The result is valid until the next call.
  OrderedSamples of(const Pass &pass);

private:
  std::span<const int32_t> ofEpoch(uint64_t epoch, uint64_t dropEpoch);
  void shuffleIds(uint64_t epoch);
  void sortIntoBuckets(uint64_t epoch);
  void orderMegaBatch(const Pass &pass);

  uint64_t seed;
  bool shuffles;
  bool hasMegaBatches;
  size_t epochSampleCount;

  std::span<const uint64_t> lengthKeys;
  size_t batchSize = 0;
  std::vector<int32_t> epochIds;
  std::optional<uint64_t> orderedEpoch;
  /// Of one pass over a mega-batch, which is known by its first step.
  std::vector<int32_t> passIds, passRows;
  std::optional<uint64_t> orderedPass;
};

} // namespace stan

#endif // STAN_RUNTIME_SAMPLEORDER_H
