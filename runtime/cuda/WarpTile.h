//===- WarpTile.h - One warp's part of a product ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A warp owns `Rows` by `Columns` sums, in the registers where `mma` puts them.
// Its operands are in shared memory, in any arrangement of eight-element runs.
// It takes bf16 on tensor cores, and fp32 by plain multiply-adds.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_WARPTILE_H
#define STAN_RUNTIME_CUDA_WARPTILE_H

#include "runtime/cuda/Block.h"

namespace stan {

/// The depth of one `multiply`.
inline constexpr int MmaDepth = 16;

/// `Rows` is a multiple of 16, and `Columns` of 8.
template <class T, int Rows, int Columns, bool LhsAlongK, bool RhsAlongK>
class WarpTile {
public:
  /// Adds the terms from `k` to `k + MmaDepth`. `lhs(i, k)` and `rhs(j, k)`
  /// point to eight elements, as in ImplicitGemm.h.
  STAN_FN void multiply(auto lhs, auto rhs, int k) {
    if constexpr (std::is_same_v<T, BF16>)
      multiplyOnTensorCores(lhs, rhs, k);
    else
      multiplyExactly(lhs, rhs, k);
  }

  /// Calls `visitor(i, j, pair)` for each two neighbouring sums in this thread.
  STAN_FN void forEachPair(auto visitor) const {
    STAN_UNROLL
    for (int row = 0; row < Rows / 8; ++row) {
      STAN_UNROLL
      for (int n = 0; n < TilesN; ++n) {
        const float *pair = &sums[row / 2][n][row % 2 * 2];
        visitor(row * 8 + laneIndex() / 4, n * 8 + laneIndex() % 4 * 2,
                Vec<float, 2>{{pair[0], pair[1]}});
      }
    }
  }

private:
  static constexpr int TilesM = Rows / 16, TilesN = Columns / 8;

  STAN_FN void multiplyOnTensorCores(auto lhs, auto rhs, int k) {
    // Lanes 8m to 8m + 7 address the rows of the m-th 8x8 matrix.
    const int row = laneIndex() % 8;
    const int low = laneIndex() & 8;
    const int high = laneIndex() / 16 * 8;

    uint32_t a[TilesM][4];
    STAN_UNROLL
    for (int m = 0; m < TilesM; ++m)
      ptx::loadMatrices<4, !LhsAlongK>(
          a[m], LhsAlongK ? lhs(m * 16 + low + row, k + high)
                          : lhs(m * 16 + low, k + high + row));

    uint32_t b[TilesN * 2];
    auto rhsRow = [&](int j) {
      return RhsAlongK ? rhs(j + row, k + low) : rhs(j, k + low + row);
    };
    STAN_UNROLL
    for (int n = 0; n + 1 < TilesN; n += 2)
      ptx::loadMatrices<4, !RhsAlongK>(&b[n * 2], rhsRow(n * 8 + high));
    if constexpr (TilesN % 2 != 0)
      ptx::loadMatrices<2, !RhsAlongK>(&b[TilesN * 2 - 2], rhsRow(Columns - 8));

    STAN_UNROLL
    for (int m = 0; m < TilesM; ++m) {
      STAN_UNROLL
      for (int n = 0; n < TilesN; ++n)
        ptx::mma(sums[m][n], a[m], &b[n * 2]);
    }
  }

  template <bool AlongK>
  STAN_FN static Vec<float, 4> loadFourTerms(auto operand, int index, int k) {
    if constexpr (AlongK)
      return loadVector<4>(operand(index, k & ~7) + (k & 7));
    else
      return generate<4>(
          [&](int i) { return operand(index & ~7, k + i)[index & 7]; });
  }

  STAN_FN void multiplyExactly(auto lhs, auto rhs, int first) {
    // Unrolled, the operands would spill from registers.
    STAN_UNROLL_BY(1)
    for (int k = first; k < first + MmaDepth; k += 4) {
      Vec<float, 4> a[TilesM * 2];
      STAN_UNROLL
      for (int row = 0; row < TilesM * 2; ++row)
        a[row] = loadFourTerms<LhsAlongK>(lhs, row * 8 + laneIndex() / 4, k);
      STAN_UNROLL
      for (int column = 0; column < TilesN * 2; ++column) {
        const auto b = loadFourTerms<RhsAlongK>(
            rhs, column / 2 * 8 + laneIndex() % 4 * 2 + column % 2, k);
        STAN_UNROLL
        for (int row = 0; row < TilesM * 2; ++row) {
          float &sum = sums[row / 2][column / 2][row % 2 * 2 + column % 2];
          STAN_UNROLL
          for (int i = 0; i < 4; ++i)
            sum = fmaf(lane(a[row], i), lane(b, i), sum);
        }
      }
    }
  }

  float sums[TilesM][TilesN][4] = {};
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_WARPTILE_H
