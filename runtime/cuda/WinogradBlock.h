//===- WinogradBlock.h - Sums of transformed squares ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block owns `Side` by `Side` sums at each pair of points; its warps split
// the points and the columns. One chunk of the transformed operands stays in
// shared memory, and then the sums, and then the outputs.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_WINOGRADBLOCK_H
#define STAN_RUNTIME_CUDA_WINOGRADBLOCK_H

#include "runtime/cuda/WarpTile.h"
#include "runtime/kernel/Winograd.h"

namespace stan::detail {

/// `Lhs` and `Rhs` are operands as in runtime/kernel/Winograd.h. The lanes of
/// each run along K or along its index, as in ImplicitGemm.h.
template <class Lhs, bool LhsAlongK, class Rhs, bool RhsAlongK, class Output>
class WinogradBlock {
  using T = typename Lhs::Source::Element;
  static constexpr int Points = Output::Columns, Products = Points * Points;

public:
  /// The most that registers and shared memory hold.
  static constexpr int Side = Points == 4 ? 32 : 16;
  /// The lanes of one call of an epilogue.
  static constexpr int Width = 4;

private:
  /// One operand's share of a chunk. Each thread transforms a few lanes of one
  /// square.
  template <class Square, bool AlongK>
  struct Chunk {
    static constexpr int Rows = AlongK ? Side : MmaDepth;
    static constexpr int Columns = AlongK ? MmaDepth : Side;
    static constexpr int Pitch = conflictFreePitch<T>(Columns);
    static constexpr int Step = Rows * Pitch, Elements = Products * Step;
    static constexpr int Own = Rows * Columns / GridThreads;

    STAN_FN static int row() { return threadIndex() / (Columns / Own); }
    STAN_FN static int column() {
      return threadIndex() % (Columns / Own) * Own;
    }

    /// Squares from `end` on are zeros.
    STAN_FN static void set(const Frame &frame, T *chunk, int index, int end,
                            int firstLane) {
      const int lane = firstLane + column();
      const bool isLive = index < end && lane < Square::Length;
      const Square square(index);
      const T *source = Square::Source::data(frame);
      const ptrdiff_t origin = square.origin() + lane;
      T *to = chunk + row() * Pitch + column();
      winograd::transform<typename Square::Matrix>(
          [&](int i, int j) {
            return isLive && square.has(i, j)
                       ? loadVector<Own>(source +
                                         (origin + Square::stepTo(i, j)))
                       : Vec<float, Own>{};
          },
          [&](int i, int j, auto value) {
            storeVector(to + (i * Points + j) * Step, value);
          });
    }

    STAN_FN static auto reader(const T *chunk, int product, int first) {
      return [=](int index, int k) {
        return chunk + product * Step +
               (AlongK ? (first + index) * Pitch + k
                       : k * Pitch + first + index);
      };
    }
  };

  using LhsChunk = Chunk<Lhs, LhsAlongK>;
  using RhsChunk = Chunk<Rhs, RhsAlongK>;
  static constexpr int ChunkBytes =
      (LhsChunk::Elements + RhsChunk::Elements) * sizeof(T);

  static constexpr int WarpColumns = Side / 2;
  static constexpr int WarpProducts = Products * 2 / (GridThreads / WarpSize);
  static constexpr int SumPitch = conflictFreePitch<BF16>(Side);
  static constexpr int SumBytes = Products * Side * SumPitch * sizeof(float);

  STAN_FN static T *lhsIn(const Frame &frame) {
    return reinterpret_cast<T *>(frame.shared);
  }
  STAN_FN static T *rhsIn(const Frame &frame) {
    return lhsIn(frame) + LhsChunk::Elements;
  }
  STAN_FN static float *sumAt(const Frame &frame, int product, int i, int j) {
    return reinterpret_cast<float *>(frame.shared) +
           (product * Side + i) * SumPitch + j;
  }

  /// The outputs take the places of the first few products.
  STAN_FN static void transformSums(const Frame &frame, int rows) {
    STAN_UNROLL_BY(1)
    for (int item = threadIndex(); item < rows * Side; item += GridThreads) {
      auto at = [&](int product) {
        return sumAt(frame, product, item / Side, item % Side);
      };
      winograd::transform<Output>(
          [&](int i, int j) { return *at(i * Points + j); },
          [&](int i, int j, float value) {
            *at(i * Output::Rows + j) = value;
          });
    }
  }

public:
  static constexpr int Bytes = ChunkBytes > SumBytes ? ChunkBytes : SumBytes;

  /// The row of each operand's chunk that this thread sets.
  STAN_FN static int lhsRow() { return LhsChunk::row(); }
  STAN_FN static int rhsRow() { return RhsChunk::row(); }

  STAN_FN static void setLhs(const Frame &frame, int square, int end,
                             int firstLane) {
    LhsChunk::set(frame, lhsIn(frame), square, end, firstLane);
  }
  STAN_FN static void setRhs(const Frame &frame, int square, int end,
                             int firstLane) {
    RhsChunk::set(frame, rhsIn(frame), square, end, firstLane);
  }

  /// Computes the outputs of the first `rows`. `setChunk(k)` sets both operands
  /// for `MmaDepth` terms, but may leave the other rows of `Lhs` unset.
  STAN_FN static void sum(const Frame &frame, int rows, int begin, int end,
                          auto setChunk) {
    const int firstProduct = warpIndex() / 2 * WarpProducts;
    const int firstColumn = warpIndex() % 2 * WarpColumns;
    WarpTile<T, Side, WarpColumns, LhsAlongK, RhsAlongK> tiles[WarpProducts];
    STAN_UNROLL_BY(1)
    for (int k = begin; k < end; k += MmaDepth) {
      __syncthreads();
      setChunk(k);
      __syncthreads();
      STAN_UNROLL
      for (int i = 0; i < WarpProducts; ++i)
        tiles[i].multiply(
            LhsChunk::reader(lhsIn(frame), firstProduct + i, 0),
            RhsChunk::reader(rhsIn(frame), firstProduct + i, firstColumn), 0);
    }

    __syncthreads();
    STAN_UNROLL
    for (int own = 0; own < WarpProducts; ++own)
      tiles[own].forEachPair([&](int i, int j, auto pair) {
        storeVector(sumAt(frame, firstProduct + own, i, firstColumn + j), pair);
      });
    __syncthreads();
    transformSums(frame, rows);
    __syncthreads();
  }

  /// Shares out `visitor(row, column, y, x)`, for each output of the first
  /// `rows` and every `Width` columns.
  STAN_FN static void forEachOutput(int rows, auto visitor) {
    constexpr int PerRow = Side / Width, Size = Output::Rows;
    STAN_UNROLL_BY(1)
    for (int item = threadIndex() / PerRow; item < rows * Size * Size;
         item += GridThreads / PerRow)
      visitor(item / (Size * Size), threadIndex() % PerRow * Width,
              item / Size % Size, item % Size);
  }

  STAN_FN static Vec<float, Width> outputAt(const Frame &frame, int row,
                                            int column, int y, int x) {
    return loadVector<Width>(sumAt(frame, y * Output::Rows + x, row, column));
  }
};

} // namespace stan::detail

#endif // STAN_RUNTIME_CUDA_WINOGRADBLOCK_H
