//===- Pack.h - Contiguous copies of a product's vectors --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_PACK_H
#define STAN_RUNTIME_CPU_PACK_H

#include "runtime/cpu/Blocking.h"

namespace stan::cpu {

using Square = Native<float>[VectorWidth];

/// Interleaves the lanes of `a` and `b`, starting at the lane `First` of each.
template <int First, int... Is>
STAN_FN Native<float> zip(Native<float> a, Native<float> b,
                          std::integer_sequence<int, Is...> /*lanes*/) {
  return __builtin_shufflevector(a, b,
                                 (First + Is / 2 + Is % 2 * VectorWidth)...);
}

/// Each round rotates the bits of (row, lane) by one place.
STAN_FN void transpose(Square &rows) {
  constexpr int Half = VectorWidth / 2;
  constexpr std::make_integer_sequence<int, VectorWidth> AllLanes;
  STAN_UNROLL
  for (int round = 1; round < VectorWidth; round *= 2) {
    Square zipped;
    STAN_UNROLL
    for (int i = 0; i < Half; ++i) {
      zipped[2 * i] = zip<0>(rows[i], rows[i + Half], AllLanes);
      zipped[2 * i + 1] = zip<Half>(rows[i], rows[i + Half], AllLanes);
    }
    STAN_UNROLL
    for (int i = 0; i < VectorWidth; ++i)
      rows[i] = zipped[i];
  }
}

/// Reads `lanes` runs of `depth` floats, which are padded to whole vectors, and
/// writes `depth` vectors whose further lanes are zero.
STAN_OUT_OF_LINE inline void transposeRuns(float *to, ptrdiff_t depthStep,
                                           const float *from,
                                           ptrdiff_t laneStep, int lanes,
                                           int depth) {
  for (int first = 0; first < depth; first += VectorWidth) {
    Square square;
    STAN_UNROLL
    for (int i = 0; i < VectorWidth; ++i)
      square[i] =
          i < lanes
              ? loadVector<VectorWidth>(from + i * laneStep + first).values
              : Native<float>{};
    transpose(square);
    STAN_UNROLL
    for (int i = 0; i < VectorWidth; ++i)
      if (first + i < depth)
        storeVector(to + (first + i) * depthStep,
                    Vec<float, VectorWidth>{square[i]});
  }
}

/// Copies `Count` lanes from `firstLane`, for the first `depth` and `rows` of
/// `vectors`, to the layout `Steps`.
template <Correlation Problem, int Count, PerLoop Steps>
STAN_OUT_OF_LINE void pack(float *packed, const float *vectors, int firstLane,
                           int depth, int rows) {
  constexpr PerLoop From = Problem.vectorSteps;
  vectors += firstLane * Problem.laneStep;
  if constexpr (Problem.laneStep == 1) {
    for (int d = 0; d < depth; ++d)
      for (int i = 0; i < rows; ++i)
        for (int j = 0; j < Problem.columns.taps; ++j)
          __builtin_memcpy(packed + offsetOf(Steps, d, i, j),
                           vectors + offsetOf(From, d, i, j),
                           sizeof(float) * Count);
  } else {
    static_assert(From.depth == 1);
    for (int lane = 0; lane < Count; lane += VectorWidth)
      for (int i = 0; i < rows; ++i)
        for (int j = 0; j < Problem.columns.taps; ++j)
          transposeRuns(
              packed + offsetOf(Steps, 0, i, j) + lane, Steps.depth,
              vectors + offsetOf(From, 0, i, j) + lane * Problem.laneStep,
              Problem.laneStep, Problem.lanes - firstLane - lane, depth);
  }
}

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_PACK_H
