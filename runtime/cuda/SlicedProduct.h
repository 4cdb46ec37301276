//===- SlicedProduct.h - Dense products within a loop -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block of a loop owns some slices of eight rows of the weights; for dx, of
// columns. Those rows may stay in shared memory. The other operand goes from
// the cache straight to registers. It suits dense layers in bf16, with a small
// batch.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_SLICEDPRODUCT_H
#define STAN_RUNTIME_CUDA_SLICEDPRODUCT_H

#include "runtime/cuda/ImplicitGemm.h"

namespace stan {

struct Sliced {};

namespace detail {

/// The elements of a sample, which a mirror's pitch may exceed.
template <class B>
inline constexpr int RowLength =
    B::Rank == 2 ? roundUp(B::size(1), LanePadding) : B::stride(0);

/// `Words` pairs of bf16 values, or zeros unless `isInside`.
template <int Words>
STAN_FN Packed<uint32_t, Words> loadWords(const BF16 *from, int offset,
                                          bool isInside) {
  return isInside ? packedAt<uint32_t, Words>(from + offset)
                  : Packed<uint32_t, Words>{};
}

/// Two elements that are `distance` apart, as a word.
STAN_FN uint32_t loadPair(const BF16 *from, int offset, int distance,
                          bool hasFirst, bool hasSecond) {
  return (hasFirst ? from[offset].bits : 0U) |
         (hasSecond ? from[offset + distance].bits : 0U) << 16;
}

/// How many of a block's slices share one reading of the other operand.
STAN_FN constexpr int slicesAtOnce(int slices) {
  return slices > 2 ? 4 : slices;
}

} // namespace detail

/// A slice of y or dx is eight columns. Warps split the batch, and then K.
template <Role R, class Lhs, class W, class Result>
class Product<R, Lhs, W, Result, NoWindow, Sliced> {
  static constexpr int Batch = Lhs::size(0), K = detail::RowLength<Lhs>;
  static constexpr int LhsPitch = Lhs::stride(0);
  static constexpr int WarpRows = 32, WarpTerms = 32;
  static constexpr int WarpsM = ceilDiv(Batch, WarpRows);
  static constexpr int WarpsK = StackWarps / WarpsM;
  static constexpr int Rounds = ceilDiv(K, WarpsK *WarpTerms);
  static constexpr int Columns = Result::stride(0);
  /// A thread finishes two columns of a sample.
  static constexpr int SliceItems = Batch * SliceRows / 2;
  static_assert(WarpsK >= 1);

  /// Eight terms from `k` of a column, rounded unless they are stored so.
  STAN_FN static auto loadWeights(const Frame &frame, int column, int k,
                                  bool isOwn) {
    constexpr int Pitch = W::stride(0), Units = W::size(0);
    detail::Packed<uint32_t, 4> words = {};
    if constexpr (R == Role::InputGrad) {
      STAN_UNROLL
      for (int i = 0; i < 4; ++i)
        words.values[i] = detail::loadPair(
            W::data(frame), (k + 2 * i) * Pitch + column, Pitch,
            isOwn && k + 2 * i < Units, isOwn && k + 2 * i + 1 < Units);
    } else if (isOwn && k < K && column < Units) {
      const auto *terms = W::data(frame, column) + column * W::step(0) + k;
      if constexpr (std::is_same_v<typename W::Element, BF16>) {
        words = detail::packedAt<uint32_t, 4>(terms);
      } else {
        const auto exact = loadVector<8>(terms);
        STAN_UNROLL
        for (int i = 0; i < 4; ++i)
          words.values[i] =
              ptx::packBf16(lane(exact, 2 * i), lane(exact, 2 * i + 1));
      }
    }
    return words;
  }

  STAN_FN static float *share(const Frame &frame, int warpK, int row,
                              int column) {
    return reinterpret_cast<float *>(frame.shared) +
           (warpK * WarpsM * WarpRows + row) * SliceRows + column;
  }

  /// This lane feeds every eighth sample from it. Rows that are read at once
  /// are two apart, and so in different banks.
  STAN_FN static int firstSample() {
    const int fed = laneIndex() / 4;
    return warpIndex() % WarpsM * WarpRows + fed / 4 * 4 + fed % 2 * 2 +
           fed / 2 % 2;
  }

  template <int AtOnce>
  STAN_FN static void multiply(const Frame &frame, float (&sums)[AtOnce][2][4],
                               int first, int end) {
    STAN_UNROLL_BY(4)
    for (int round = 0; round < Rounds; ++round) {
      const int k = (round * WarpsK + warpIndex() / WarpsM) * WarpTerms +
                    laneIndex() % 4 * 8;
      detail::Packed<uint32_t, 4> rows[4];
      STAN_UNROLL
      for (int i = 0; i < 4; ++i)
        rows[i] = detail::loadWords<4>(Lhs::data(frame),
                                       (firstSample() + 8 * i) * LhsPitch + k,
                                       k < K && firstSample() + 8 * i < Batch);
      STAN_UNROLL
      for (int slice = 0; slice < AtOnce; ++slice) {
        const int column = first + slice * SliceRows + laneIndex() / 4;
        const auto weights =
            loadWeights(frame, column, k, slice == 0 || column < end);
        STAN_UNROLL
        for (int i = 0; i < 4; ++i) {
          const uint32_t *upper = rows[i / 2 * 2].values + i % 2 * 2;
          const uint32_t *lower = rows[i / 2 * 2 + 1].values + i % 2 * 2;
          const uint32_t a[] = {upper[0], lower[0], upper[1], lower[1]};
          ptx::mma(sums[slice][i / 2], a, weights.values + i % 2 * 2);
        }
      }
    }
  }

  STAN_FN static auto addShares(const Frame &frame, int item) {
    auto dot = loadVector<2>(share(frame, 0, item / 4, item % 4 * 2));
    STAN_UNROLL
    for (int warpK = 1; warpK < WarpsK; ++warpK)
      dot = dot + loadVector<2>(share(frame, warpK, item / 4, item % 4 * 2));
    return dot;
  }

  /// The slices take turns in the scratch memory, and then share an epilogue.
  template <class Self, int AtOnce>
  STAN_FN static void runColumns(const Frame &frame, int first, int end) {
    const bool multiplies = warpIndex() < WarpsM * WarpsK;
    float sums[AtOnce][2][4] = {};
    if (multiplies)
      multiply(frame, sums, first, end);

    constexpr int PerThread = ceilDiv(AtOnce * SliceItems, StackThreads);
    Vec<float, 2> dots[PerThread] = {};
    STAN_UNROLL
    for (int slice = 0; slice < AtOnce; ++slice) {
      STAN_UNROLL
      for (int i = 0; i < 4 && multiplies; ++i)
        storeVector(share(frame, warpIndex() / WarpsM, firstSample() + 8 * i,
                          laneIndex() % 4 * 2),
                    generate<2>([&](int e) {
                      return sums[slice][i / 2][i % 2 * 2 + e];
                    }));
      __syncthreads();
      STAN_UNROLL
      for (int i = 0; i < PerThread; ++i)
        if (const int item = i * StackThreads + threadIndex();
            item / SliceItems == slice)
          dots[i] = addShares(frame, item % SliceItems);
      __syncthreads();
    }

    STAN_UNROLL
    for (int i = 0; i < PerThread; ++i) {
      const int item = i * StackThreads + threadIndex();
      const int slice = item / SliceItems, row = item % SliceItems / 4;
      const int column = first + slice * SliceRows + item % 4 * 2;
      if (slice < AtOnce && column < end)
        Result::template visit<2>(row * Columns + column, [&](auto... index) {
          Self::epilogue(frame, dots[i], index...);
        });
    }
  }

public:
  static constexpr int Slices = Columns / SliceRows;

  template <class Self, int Count>
  STAN_FN static void runSlices(const Frame &frame) {
    constexpr int AtOnce = detail::slicesAtOnce(Count);
    const int end = min(frame.first + Count * SliceRows, Columns);
    STAN_UNROLL_BY(1)
    for (int slice = 0; slice < Count; slice += AtOnce)
      if (const int first = frame.first + slice * SliceRows; first < end)
        runColumns<Self, AtOnce>(frame, first, end);
  }
};

/// A slice of dw is eight rows, and two fill an `mma`. A warp takes 32 columns
/// at a time, in an order that leaves each lane with a run of eight.
template <class DY, class X, class DW>
class Product<Role::WeightGrad, DY, X, DW, NoWindow, Sliced> {
  static constexpr int Batch = DY::size(0), Units = DY::size(1),
                       N = detail::RowLength<X>;
  static constexpr int XPitch = X::stride(0);
  static constexpr int WarpColumns = 32, StepSamples = 16;
  static constexpr int TileColumns = StackWarps * WarpColumns;
  static_assert(DW::Rank == X::Rank);

  /// A lane feeds `Run` neighbouring units, in pairs. Every other lane swaps
  /// its pairs, so that rows that are updated at once lie in different banks.
  template <int Run>
  STAN_FN static bool swapsPairs() {
    return Run > 1 && laneIndex() / 4 % 2 == 1;
  }

  /// Of every fourth sample from `sample` on.
  template <int Run, int Pairs>
  STAN_FN static void loadGradients(const Frame &frame, uint32_t (&a)[Pairs][4],
                                    int sample, int unit) {
    const BF16 *from = DY::data(frame);
    STAN_UNROLL
    for (int i = 0; i < 4; i += 2) {
      const int own = sample + 4 * i, offset = own * DY::Pitch + unit;
      if constexpr (Run == 1) {
        a[0][i] = detail::loadPair(from, offset, 4 * DY::Pitch, own < Batch,
                                   own + 4 < Batch);
      } else {
        const auto first =
            detail::loadWords<Pairs>(from, offset, unit < Units && own < Batch);
        const auto second = detail::loadWords<Pairs>(
            from, offset + 4 * DY::Pitch, unit < Units && own + 4 < Batch);
        STAN_UNROLL
        for (int half = 0; half < Run; ++half)
          a[half / 2][i + half % 2] =
              ptx::joinHalves(first.values[half / 2], second.values[half / 2],
                              swapsPairs<Run>() != (half % 2 == 1));
      }
    }
  }

  template <int Run, int Tiles, int Pairs>
  STAN_FN static void multiply(const Frame &frame,
                               float (&sums)[Tiles][Pairs][4][4], int unit,
                               int firstColumn) {
    STAN_UNROLL_BY(2)
    for (int first = 0; first < Batch; first += StepSamples) {
      const int sample = first + laneIndex() % 4;
      uint32_t a[Pairs][4] = {};
      loadGradients<Run>(frame, a, sample, unit);
      STAN_UNROLL
      for (int tile = 0; tile < Tiles; ++tile) {
        const int column =
            firstColumn + tile * TileColumns + laneIndex() / 4 * 4;
        detail::Packed<uint32_t, 2> rows[4];
        STAN_UNROLL
        for (int i = 0; i < 4; ++i)
          rows[i] = detail::loadWords<2>(X::data(frame),
                                         (sample + 4 * i) * XPitch + column,
                                         column < N && sample + 4 * i < Batch);
        STAN_UNROLL
        for (int j = 0; j < 4; ++j) {
          const uint32_t b[] = {ptx::joinHalves(rows[0].values[j / 2],
                                                rows[1].values[j / 2], j % 2),
                                ptx::joinHalves(rows[2].values[j / 2],
                                                rows[3].values[j / 2], j % 2)};
          STAN_UNROLL
          for (int pair = 0; pair < Pairs; ++pair)
            ptx::mma(sums[tile][pair][j], a[pair], b);
        }
      }
    }
  }

  /// A warp's `Tiles` runs of columns, in `Run` slices.
  template <class Self, int Run, int Tiles>
  STAN_FN static void runTiles(const Frame &frame, int firstUnit, int endUnit,
                               int firstColumn) {
    const int first = firstUnit + laneIndex() / 4 * Run;
    float sums[Tiles][ceilDiv(Run, 2)][4][4] = {};
    multiply<Run>(frame, sums, first, firstColumn);
    STAN_UNROLL
    for (int i = 0; i < Tiles * Run; ++i) {
      const int tile = i / Run, half = i % Run;
      const int unit = first + (half ^ int{swapsPairs<Run>()});
      const int column = firstColumn + tile * TileColumns + laneIndex() % 4 * 8;
      const auto dot = generate<8>([&](int j) {
        return sums[tile][half / 2][j % 4][half % 2 * 2 + j / 4];
      });
      if (unit < endUnit && column < N)
        DW::template visit<8>(column, [&](int, auto... index) {
          Self::epilogue(frame, dot, unit, index...);
        });
    }
  }

public:
  static constexpr int Slices = ceilDiv(Units, SliceRows);

  template <class Self, int Count>
  STAN_FN static void runSlices(const Frame &frame) {
    constexpr int Run = detail::slicesAtOnce(Count);
    constexpr int Tiles = N > TileColumns && Run <= 2 ? 2 : 1;
    const int end = min(frame.first + Count * SliceRows, Units);
    STAN_UNROLL_BY(1)
    for (int slice = 0; slice < Count; slice += Run) {
      STAN_UNROLL_BY(1)
      for (int column = warpIndex() * WarpColumns; column < N;
           column += Tiles * TileColumns)
        runTiles<Self, Run, Tiles>(frame, frame.first + slice * SliceRows, end,
                                   column);
    }
  }

  /// For few slices, of which nothing is held: a warp takes one. The first
  /// warps are the busiest in other stages.
  static constexpr int Tasks = ceilDiv(N, WarpColumns);

  template <class Self>
  STAN_FN static void runTask(const Frame &frame, int task) {
    for (int slice = StackWarps - 1 - warpIndex(); slice < Slices;
         slice += StackWarps)
      runTiles<Self, 1, 1>(frame, slice * SliceRows, Units, task * WarpColumns);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_SLICEDPRODUCT_H
