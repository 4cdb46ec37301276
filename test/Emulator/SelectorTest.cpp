//===- SelectorTest.cpp - Tests of selecting samples on a GPU -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/Selector.h"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>
#include <numeric>
#include <vector>

namespace stan::test {
namespace {

/// Of both signs, and so few that many are equal, or are so but for the bits
/// that bf16 lacks.
std::vector<float> drawLosses(size_t samples, bool isBf16) {
  std::vector<float> losses(samples);
  for (size_t id = 0; id < samples; ++id)
    losses[id] = static_cast<float>(scramble(id) % 100) / 8 - 3.0625F +
                 (isBf16 ? 0 : static_cast<float>(id % 3) / 4096);
  return losses;
}

std::vector<float> selectBySorting(std::span<const float> losses,
                                   SampleQuota quota) {
  std::vector<uint32_t> ids(losses.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::sort(ids, std::greater(),
                    [&](uint32_t id) { return std::pair(losses[id], id); });
  std::ranges::sort(std::span(ids).subspan(quota.hard), std::greater(),
                    [&](uint32_t id) { return quota.rankByLot(id); });
  std::vector<float> gains(losses.size());
  for (uint32_t place = 0; place < quota.hard + quota.drawn; ++place)
    gains[ids[place]] = place < quota.hard ? quota.hardGain : quota.drawnGain;
  return gains;
}

void check(size_t samples, SampleQuota quota, bool isBf16) {
  constexpr size_t RowWords = 3;
  quota.hardGain = 0.5F;
  quota.drawnGain = 3;
  const std::vector<float> losses = drawLosses(samples, isBf16);
  std::vector<float> rows(samples * RowWords, NAN);
  for (size_t id = 0; id < samples; ++id)
    rows[id * RowWords] = losses[id];
  const Gpu gpu;
  const DeviceBytes table = gpu.allocate(rows.size() * sizeof(float));
  gpu.copy(table.get(), rows.data(), rows.size() * sizeof(float),
           cudaMemcpyHostToDevice);
  // A bf16 is the upper half of an fp32.
  const LossColumn column = {table.get() + (isBf16 ? 2 : 0),
                             RowWords * sizeof(float), isBf16};
  std::vector<float> gains(samples);
  Selector(gpu).select(column, quota, gains);
  EXPECT_EQ(gains, selectBySorting(losses, quota))
      << quota.hard << " and " << quota.drawn << " of " << samples;
}

TEST(Selector, TakesTheHardestAndADrawFromTheRest) {
  check(2500, {.hard = 700, .drawn = 900, .seed = 1}, /*isBf16=*/false);
  check(2500, {.hard = 2200, .drawn = 1, .seed = 2}, /*isBf16=*/true);
}

TEST(Selector, TakesNoneOrAllOfEitherKind) {
  for (const SampleQuota quota :
       {SampleQuota{0, 90}, {90, 0}, {0, 300}, {300, 0}, {1, 299}})
    check(300, quota, /*isBf16=*/true);
}

} // namespace
} // namespace stan::test
