//===- SampleQuota.h - The rule that selects samples ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SAMPLEQUOTA_H
#define STAN_RUNTIME_SAMPLEQUOTA_H

#include "runtime/Random.h"

#include <cstddef>
#include <cstdint>

namespace stan {

/// An epoch takes the `hard` samples that rank highest by loss, and of the rest
/// the `drawn` that rank highest by lot. No two ranks are equal, so every
/// processor takes the same samples.
struct SampleQuota {
  uint32_t hard = 0;
  uint32_t drawn = 0;
  uint64_t seed = 0;
  /// The factors of their gradients.
  float hardGain = 1;
  float drawnGain = 1;

  /// Below and above every rank.
  static constexpr uint64_t Unranked = 0;
  static constexpr uint64_t Unreached = UINT64_MAX;

  /// `lossBits` are those of an fp32.
  STAN_HOST_AND_GPU static uint64_t rankByLoss(uint32_t lossBits, uint32_t id) {
    constexpr uint32_t Sign = 1U << 31;
    return rankBy(lossBits & Sign ? ~lossBits : lossBits | Sign, id);
  }

  STAN_HOST_AND_GPU uint64_t rankByLot(uint32_t id) const {
    return rankBy(static_cast<uint32_t>(scramble(seed + id)), id);
  }

private:
  STAN_HOST_AND_GPU static uint64_t rankBy(uint32_t score, uint32_t id) {
    return uint64_t{score} << 32 | (id + 1);
  }
};

/// The samples' recorded losses, in a device's memory.
struct LossColumn {
  const std::byte *first = nullptr;
  size_t rowBytes = 0;
  bool isBf16 = false;
};

} // namespace stan

#endif // STAN_RUNTIME_SAMPLEQUOTA_H
