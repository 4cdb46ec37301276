//===- Selector.h - Selects samples by their losses -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_SELECTOR_H
#define STAN_RUNTIME_CUDA_SELECTOR_H

#include "runtime/SampleQuota.h"
#include "runtime/cuda/Block.h"
#include "runtime/cuda/Gpu.h"

namespace stan {
namespace detail {

inline constexpr int DigitBits = 8;
inline constexpr int Digits = 1 << DigitBits;

/// A rank that exactly `wanted` samples reach, by radix selection: it counts
/// the next digit of the ranks that agree with those found so far.
template <int Threads>
STAN_FN uint64_t findCutoff(uint32_t samples, uint32_t wanted, auto rankOf) {
  if (wanted == 0)
    return SampleQuota::Unreached;
  auto *counts = reinterpret_cast<uint32_t *>(ptx::sharedMemory());
  uint64_t cutoff = 0;
  for (int shift = 64 - DigitBits; shift >= 0; shift -= DigitBits) {
    __syncthreads();
    if (threadIndex() < Digits)
      counts[threadIndex()] = 0;
    __syncthreads();
    STAN_UNROLL_BY(8)
    for (uint32_t id = threadIdx.x; id < samples; id += Threads)
      if (const uint64_t rest = (rankOf(id) ^ cutoff) >> shift; rest < Digits)
        atomicAdd(&counts[rest], 1U);
    __syncthreads();
    uint64_t digit = Digits - 1;
    while (counts[digit] < wanted)
      wanted -= counts[digit--];
    cutoff |= digit << shift;
    if (counts[digit] == wanted)
      break;
  }
  return cutoff;
}

/// One block, in which a thread owns every so many samples. Their `words` hold
/// their losses, side by side, until they get their gains.
template <int Threads>
__global__ void __launch_bounds__(Threads)
    selectSamples(LossColumn losses, SampleQuota quota, uint32_t *words,
                  uint32_t samples) {
  for (uint32_t id = threadIdx.x; id < samples; id += Threads) {
    const std::byte *loss = losses.first + id * losses.rowBytes;
    words[id] = losses.isBf16
                    ? uint32_t{*reinterpret_cast<const uint16_t *>(loss)} << 16
                    : *reinterpret_cast<const uint32_t *>(loss);
  }
  const auto byLoss = [&](uint32_t id) {
    return SampleQuota::rankByLoss(words[id], id);
  };
  const uint64_t leastHard = findCutoff<Threads>(samples, quota.hard, byLoss);
  const auto byLot = [&](uint32_t id) {
    return byLoss(id) < leastHard ? quota.rankByLot(id) : SampleQuota::Unranked;
  };
  const uint64_t leastDrawn = findCutoff<Threads>(samples, quota.drawn, byLot);
  for (uint32_t id = threadIdx.x; id < samples; id += Threads) {
    const float ifEasy =
        quota.rankByLot(id) >= leastDrawn ? quota.drawnGain : 0.0F;
    words[id] =
        __float_as_uint(byLoss(id) >= leastHard ? quota.hardGain : ifEasy);
  }
}

} // namespace detail

class Selector {
public:
  explicit Selector(const Gpu &gpu) : gpu(gpu) {}

  /// As `Device::selectSamples`.
  void select(LossColumn losses, SampleQuota quota, std::span<float> gains) {
    if (gains.size() > capacity) {
      words = gpu.allocate(gains.size_bytes());
      capacity = gains.size();
    }
    const cudaLaunchConfig_t config =
        makeLaunchConfig(gpu.stream(), dim3(1), dim3(Threads),
                         detail::Digits * sizeof(uint32_t));
    checkCuda(cudaLaunchKernelEx(&config, detail::selectSamples<Threads>,
                                 losses, quota,
                                 reinterpret_cast<uint32_t *>(words.get()),
                                 static_cast<uint32_t>(gains.size())),
              "select samples");
    gpu.copy(gains.data(), words.get(), gains.size_bytes(),
             cudaMemcpyDeviceToHost);
    gpu.synchronize();
  }

private:
  static constexpr int Threads = 1024;

  const Gpu &gpu;
  DeviceBytes words;
  size_t capacity = 0;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_SELECTOR_H
