//===- SparseProduct.h - Products of thinned gradients ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A warp owns a run of one row of the result, and searches that row of dy.
// Nothing stays in shared memory.
// It suits backward products whose gradient is nearly all zeros.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_SPARSEPRODUCT_H
#define STAN_RUNTIME_CUDA_SPARSEPRODUCT_H

#include "runtime/cuda/ImplicitGemm.h"

namespace stan {

template <Role R, class DY, class Rhs, class Result, class Win>
class Product<R, DY, Rhs, Result, Win, Sparse> {
  using Gemm = ImplicitGemm<R, DY, Rhs, Result, Win>;
  static_assert(Gemm::Groups == 1 && !Gemm::RhsAlongK);
  static constexpr int RunColumns = WarpSize * LanePadding;
  static constexpr int Runs = ceilDiv(Gemm::N, RunColumns);
  static constexpr int Tasks = Gemm::Parts * Gemm::M * Runs;
  static constexpr int BlockWarps = GridThreads / WarpSize;

  STAN_FN static float gradientAt(const Frame &frame, int i, int k) {
    constexpr int Aligned = ~(LanePadding - 1);
    const int offset = Gemm::LhsAlongK ? Gemm::lhs(i, k & Aligned, 0)
                                       : Gemm::lhs(i & Aligned, k, 0);
    const int within = (Gemm::LhsAlongK ? k : i) & ~Aligned;
    return offset == Zeros ? 0.0F : widen(DY::data(frame)[offset + within]);
  }

public:
  static constexpr int Blocks = ceilDiv(Tasks, BlockWarps);
  static constexpr int ScratchBytes = 0;

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    const int task = block * BlockWarps + warpIndex();
    if (task >= Tasks)
      return;
    const int j = task % Runs * RunColumns + laneIndex() * LanePadding;
    const int i = task / Runs % Gemm::M;
    const int part = task / Runs / Gemm::M;
    const int end = (part + 1) * Gemm::PartK;

    Vec<float, LanePadding> sum = {};
    for (int first = part * Gemm::PartK; first < end; first += WarpSize) {
      const int k = first + laneIndex();
      const float own = k < end ? gradientAt(frame, i, k) : 0.0F;
      for (unsigned left = __ballot_sync(WholeWarp, own != 0.0F); left != 0;
           left &= left - 1) {
        const int finder = __ffs(static_cast<int>(left)) - 1;
        const float gradient = __shfl_sync(WholeWarp, own, finder);
        const int offset = Gemm::rhs(j, first + finder, 0);
        if (offset != Zeros)
          sum = sum +
                gradient * loadVector<LanePadding>(Rhs::data(frame) + offset);
      }
    }
    if (j < Gemm::N)
      Result::template visit<LanePadding>(
          Gemm::corner(0, part) + i * Gemm::RowPitch + j,
          [&](auto... index) { Self::epilogue(frame, sum, index...); });
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_SPARSEPRODUCT_H
