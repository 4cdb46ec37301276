//===- SumTile.h - Hands a block's sums to an epilogue ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_SUMTILE_H
#define STAN_RUNTIME_CUDA_SUMTILE_H

#include "runtime/cuda/Batched.h"

namespace stan {

/// Where a row or a column of a product lies in its result: a share of the
/// position. One that is past the edge is not live, and has the share of one
/// that is.
struct Place {
  int offset;
  bool isLive;
};

/// Of the `index` among `Count`, which lie `Stride` apart.
template <int Count, int Stride, bool IsAlwaysLive>
STAN_FN Place placeAmong(int index) {
  const bool isLive = IsAlwaysLive || index < Count;
  return {isLive ? index * Stride : 0, isLive};
}

/// A block's `Rows` by `Columns` sums, on their way from the registers where
/// tensor cores put them to an epilogue whose accesses coalesce. There are
/// `Shares` of them if warps split K.
template <int Rows, int Columns, int Shares>
struct SumTile {
  static constexpr int Pitch = conflictFreePitch<BF16>(Columns);
  static constexpr int SumBytes = Shares * Rows * Pitch * sizeof(float);
  static constexpr int Bytes = SumBytes > detail::ColumnScratchBytes
                                   ? SumBytes
                                   : detail::ColumnScratchBytes;

  STAN_FN static float *at(const Frame &frame, int share, int i, int j) {
    return reinterpret_cast<float *>(frame.shared) +
           (share * Rows + i) * Pitch + j;
  }

  /// Adds up the shares in order. `rowAt` and `columnAt` give the `Place` of
  /// the tile's rows and columns; only columns may move along `Result`'s lanes.
  /// Any terms are tallied as `part`.
  template <class Self, class Result>
  STAN_FN static void finish(const Frame &frame, auto rowAt, auto columnAt,
                             int part) {
    constexpr int Width = Rows * Columns >= 32 * GridThreads ? 8 : 4;
    constexpr unsigned PerRow = Columns / Width;
    // A thread keeps to one column, so that it loads a bias only once.
    constexpr int Threads = GridThreads / PerRow * PerRow;
    const int j = static_cast<int>(threadIdx.x % PerRow * Width);
    const Place column = columnAt(j);
    const int lane =
        static_cast<unsigned>(column.offset) % unsigned{Result::Pitch};
    const bool hasWork =
        column.isLive && (Threads == GridThreads || threadIndex() < Threads);

    auto rowOf = [](unsigned item) { return static_cast<int>(item / PerRow); };
    const auto total = forEachBatched<Rows * PerRow, Threads, 4, Width>(
        frame, [&](int item) { return hasWork && rowAt(rowOf(item)).isLive; },
        [&](const Frame &own, int item) {
          const int i = rowOf(item);
          auto dot = loadVector<Width>(at(own, 0, i, j));
          STAN_UNROLL
          for (int share = 1; share < Shares; ++share)
            dot = dot + loadVector<Width>(at(own, share, i, j));
          return Result::template visit<Width>(
              rowAt(i).offset + column.offset, lane, [&](auto... index) {
                return Self::epilogue(own, dot, index...);
              });
        });
    finishTally<Self, PerRow, Width>(frame, total, part, lane, column.isLive);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_SUMTILE_H
