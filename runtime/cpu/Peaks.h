//===- Peaks.h - Measure what the processor can do --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_PEAKS_H
#define STAN_RUNTIME_CPU_PEAKS_H

#include "runtime/cpu/Isa.h"

#include <omp.h>

#include <cstddef>
#include <span>

namespace stan::cpu {
namespace detail {

/// The least time in which the threads all run `work`, which returns a vector
/// that depends on all that it does.
inline double timeOnAll(int threads, auto work) {
  constexpr int Tries = 3;
  double best = 0;
  for (int i = 0; i < Tries; ++i) {
    const double start = omp_get_wtime();
#pragma omp parallel num_threads(threads)
    {
      [[maybe_unused]] const volatile float kept = work()[0];
    }
    const double time = omp_get_wtime() - start;
    best = i == 0 || time < best ? time : best;
  }
  return best;
}

} // namespace detail

/// Of fp32 multiply-adds in registers.
inline double measureFlops(int threads) {
  constexpr int Chains = 12, Rounds = 1 << 20;
  const double seconds = detail::timeOnAll(threads, [] {
    const volatile float unknown = 0.5F;
    const Native<float> half = Native<float>{} + unknown;
    Native<float> sums[Chains];
    for (int i = 0; i < Chains; ++i)
      sums[i] = half * static_cast<float>(i);
    for (int round = 0; round < Rounds; ++round) {
      STAN_UNROLL
      for (Native<float> &sum : sums)
        sum = multiplyAdd(sum, half, half);
    }
    Native<float> total = {};
    for (const Native<float> &sum : sums)
      total += sum;
    return total;
  });
  return 2.0 * threads * Chains * Rounds * VectorWidth / seconds;
}

/// Of reading `memory`, which is aligned and larger than the caches.
inline double measureBytesPerSecond(int threads,
                                    std::span<const std::byte> memory) {
  const auto *vectors = reinterpret_cast<const Native<float> *>(memory.data());
  const size_t share = memory.size() / sizeof(Native<float>) / threads;
  const double seconds = detail::timeOnAll(threads, [&] {
    Native<float> total = {};
    for (const Native<float> &vector :
         std::span(vectors + omp_get_thread_num() * share, share))
      total += vector;
    return total;
  });
  return static_cast<double>(memory.size()) / seconds;
}

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_PEAKS_H
