//===- RowSums.h - Terms that each belong to one row ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A warp owns 32 rows by 32 columns, and goes through all the terms in order.
// Its sums stay in shared memory, where each lane has a column to itself.
// It suits the gradient of an embedding with many rows.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_ROWSUMS_H
#define STAN_RUNTIME_CUDA_ROWSUMS_H

#include "runtime/cuda/Block.h"

namespace stan {

/// `Kept` is [rows, columns, 1, 1] and `Steps` [samples, time]. A step's terms
/// go to the row `row(frame, sample, time)`.
template <class Kept, class Steps>
class RowSums {
  static constexpr int Warps = GridThreads / WarpSize;
  static constexpr int Count = Steps::stride(-1);
  static constexpr int Time = Steps::size(1);
  static constexpr int ColumnRuns = ceilDiv(Kept::Pitch, WarpSize);
  static constexpr int Tiles = ceilDiv(Kept::size(0), WarpSize) * ColumnRuns;

  /// Adds the steps from `first` on that `hits` names. Each lane has the `row`
  /// of one of them. All loads come first, so that they overlap.
  template <class Self>
  STAN_FN static void addSteps(const Frame &frame, float *sums, int firstRow,
                               Lanes<1> column, int first, unsigned hits,
                               int row) {
    float terms[WarpSize];
    int rows[WarpSize];
    STAN_UNROLL
    for (int i = 0; i < WarpSize; ++i) {
      rows[i] = __shfl_sync(WholeWarp, row, i);
      terms[i] = 0;
      if ((hits >> i & 1U) != 0)
        terms[i] =
            lane(toFloat(Self::term(frame, firstRow + rows[i], column, 0, 0,
                                    (first + i) / Time, (first + i) % Time)),
                 0);
    }
    STAN_UNROLL
    for (int i = 0; i < WarpSize; ++i)
      if ((hits >> i & 1U) != 0)
        sums[rows[i] * GridThreads] += terms[i];
  }

public:
  static constexpr int Blocks = ceilDiv(Tiles, Warps);
  static constexpr int ScratchBytes = WarpSize * GridThreads * sizeof(float);

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    const int tile = block * Warps + warpIndex();
    if (tile >= Tiles)
      return;
    const int firstRow = tile / ColumnRuns * WarpSize;
    const int rows = min(WarpSize, Kept::size(0) - firstRow);
    const int own = tile % ColumnRuns * WarpSize + laneIndex();
    const Lanes<1> column{min(own, Kept::Pitch - 1)};
    float *sums = reinterpret_cast<float *>(frame.shared) + threadIndex();
    for (int row = 0; row < rows; ++row)
      sums[row * GridThreads] = 0;

    for (int first = 0; first < Count; first += WarpSize) {
      const int step = first + laneIndex();
      const int row =
          step < Count
              ? static_cast<int>(Self::row(frame, step / Time, step % Time)) -
                    firstRow
              : -1;
      if (const unsigned hits =
              __ballot_sync(WholeWarp, row >= 0 && row < rows))
        addSteps<Self>(frame, sums, firstRow, column, first, hits, row);
    }

    for (int row = 0; own < Kept::Pitch && row < rows; ++row)
      Self::epilogue(frame, Vec<float, 1>{{sums[row * GridThreads]}},
                     firstRow + row, column, 0, 0);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_ROWSUMS_H
