//===- SampleOrder.cpp - The samples of a pass, in order ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/SampleOrder.h"

#include "runtime/Random.h"
#include "runtime/Slice.h"

#include <algorithm>
#include <numeric>
#include <tuple>

using namespace stan;

OrderedSamples OrderedSamples::part(size_t first, size_t count) const {
  return {partOf(ids, first, count), partOf(entryRows, first, count)};
}

SampleOrder::SampleOrder(const Settings &settings, size_t samples,
                         size_t epochSampleCount)
    : seed(settings.seed), shuffles(settings.shuffle),
      hasMegaBatches(settings.megaBatch.has_value()),
      epochSampleCount(epochSampleCount), epochIds(samples) {}

void SampleOrder::bucket(std::span<const uint64_t> keys,
                         size_t samplesInBatch) {
  lengthKeys = keys;
  batchSize = samplesInBatch;
}

/// Sorting only runs of the shuffled samples gives a batch other members in
/// each epoch. The batches are then shuffled, but for a short last one.
void SampleOrder::sortIntoBuckets(uint64_t epoch) {
  constexpr size_t BatchesInRun = 32;
  std::vector<std::tuple<size_t, uint64_t, size_t>> places(epochSampleCount);
  for (size_t i = 0; i < places.size(); ++i)
    places[i] = {i / (BatchesInRun * batchSize), lengthKeys[epochIds[i]], i};
  std::ranges::sort(places);
  std::vector<int32_t> sorted(places.size());
  for (size_t i = 0; i < places.size(); ++i)
    sorted[i] = epochIds[std::get<2>(places[i])];

  std::vector<int32_t> batches(sorted.size() / batchSize);
  std::iota(batches.begin(), batches.end(), 0);
  RandomStream(seed, "buckets", epoch).shuffle(batches);
  std::ranges::copy(sorted, epochIds.begin());
  for (size_t i = 0; i < batches.size(); ++i)
    std::copy_n(&sorted[batches[i] * batchSize], batchSize,
                &epochIds[i * batchSize]);
}

void SampleOrder::shuffleIds(uint64_t epoch) {
  std::iota(epochIds.begin(), epochIds.end(), 0);
  if (shuffles)
    RandomStream(seed, "shuffle", epoch).shuffle(epochIds);
}

std::span<const int32_t> SampleOrder::ofEpoch(uint64_t epoch,
                                              uint64_t dropEpoch) {
  if (orderedEpoch == epoch)
    return epochIds;
  if (epochSampleCount == epochIds.size() || dropEpoch == epoch) {
    shuffleIds(epoch);
  } else {
    shuffleIds(dropEpoch);
    std::vector<bool> isShown(epochIds.size());
    for (int32_t id : std::span(epochIds).first(epochSampleCount))
      isShown[id] = true;
    shuffleIds(epoch);
    std::ranges::stable_partition(
        epochIds, [&](int32_t id) -> bool { return isShown[id]; });
  }
  if (shuffles && !lengthKeys.empty())
    sortIntoBuckets(epoch);
  orderedEpoch = epoch;
  return epochIds;
}

/// A sample's row is its place in the mega-batch's first pass.
void SampleOrder::orderMegaBatch(const Pass &pass) {
  std::span<const int32_t> members =
      ofEpoch(pass.epoch - pass.memo.intoPeriod, pass.dropEpoch)
          .subspan(pass.firstSample);
  passRows.resize(pass.samples);
  std::iota(passRows.begin(), passRows.end(), 0);
  if (shuffles && pass.memo.intoPeriod > 0)
    RandomStream(seed, "pass", pass.epoch * epochIds.size() + pass.firstSample)
        .shuffle(passRows);
  passIds.clear();
  for (int32_t row : passRows)
    passIds.push_back(members[row]);
  orderedPass = pass.firstStep;
}

OrderedSamples SampleOrder::of(const Pass &pass) {
  if (!pass.memo.measures && !pass.memo.reuses)
    return {ofEpoch(pass.epoch, pass.dropEpoch), {}};
  if (!hasMegaBatches)
    return {ofEpoch(pass.epoch, pass.dropEpoch), epochIds};
  if (orderedPass != pass.firstStep)
    orderMegaBatch(pass);
  return {passIds, passRows};
}
