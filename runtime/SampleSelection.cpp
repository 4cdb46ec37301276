//===- SampleSelection.cpp - The samples of a reusing epoch ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/SampleSelection.h"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace stan;

/// Whole batches round the number that is kept, and both parts give alike.
static size_t countHard(size_t kept, const Settings &settings) {
  double hard = settings.memoHard;
  if (hard == 0)
    return 0;
  double easy = (1 - hard) * (1 - settings.memoThreshold);
  return std::llround(static_cast<double>(kept) * hard / (hard + easy));
}

static float ratio(size_t part, size_t whole) {
  return static_cast<float>(part) / static_cast<float>(whole);
}

SampleQuota stan::makeQuota(const Pass &pass, size_t samples,
                            const Settings &settings) {
  size_t hard = countHard(pass.samples, settings);
  size_t drawn = pass.samples - hard;
  float kept = ratio(pass.samples, samples);
  return {.hard = static_cast<uint32_t>(hard),
          .drawn = static_cast<uint32_t>(drawn),
          .seed = RandomStream(settings.seed, "easy", pass.epoch).next(),
          .hardGain = kept,
          .drawnGain = drawn > 0 ? ratio(samples - hard, drawn) * kept : 0};
}

/// A rank that exactly `wanted` of them reach.
static uint64_t findCutoff(std::vector<uint64_t> ranks, uint32_t wanted) {
  if (wanted == 0)
    return SampleQuota::Unreached;
  auto least = ranks.end() - wanted;
  std::ranges::nth_element(ranks, least);
  return *least;
}

SampleSelection SampleSelection::make(std::span<const float> losses,
                                      SampleQuota quota) {
  std::vector<float> gains(losses.size());
  std::vector<uint64_t> ranks(losses.size());
  auto take = [&](uint32_t wanted, float gain, auto rankOf) {
    for (uint32_t id = 0; id < ranks.size(); ++id)
      ranks[id] = gains[id] == 0 ? rankOf(id) : SampleQuota::Unranked;
    uint64_t cutoff = findCutoff(ranks, wanted);
    for (uint32_t id = 0; id < ranks.size(); ++id)
      gains[id] = ranks[id] >= cutoff ? gain : gains[id];
  };
  take(quota.hard, quota.hardGain, [&](uint32_t id) {
    return SampleQuota::rankByLoss(std::bit_cast<uint32_t>(losses[id]), id);
  });
  take(quota.drawn, quota.drawnGain,
       [&](uint32_t id) { return quota.rankByLot(id); });
  return {std::move(gains)};
}

std::vector<int32_t>
SampleSelection::filter(std::span<const int32_t> order) const {
  // A branch would be mispredicted for every other sample.
  std::vector<int32_t> kept(order.size());
  size_t count = 0;
  for (int32_t id : order) {
    kept[count] = id;
    count += gains[id] > 0 ? 1 : 0;
  }
  kept.resize(count);
  return kept;
}
