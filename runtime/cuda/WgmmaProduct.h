//===- WgmmaProduct.h - Products on Hopper's tensor cores -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block owns one tile of the result, and each of its warpgroups half of it.
// A ring of panels, which the copy engine fills, stays in shared memory.
// It suits large products in bf16, of every role, on sm_90a.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_WGMMAPRODUCT_H
#define STAN_RUNTIME_CUDA_WGMMAPRODUCT_H

#include "runtime/cuda/ImplicitGemm.h"
#include "runtime/cuda/PanelGemm.h"

namespace stan {

/// A block's `Tile` is {M, N}, in whole panels. `Depth` steps of 64 terms are
/// in flight or in use at once.
template <class Tile, int Depth>
struct Wgmma {};

template <Role R, class Lhs, class Rhs, class Result, class Win, class Tile,
          int Depth>
class Product<R, Lhs, Rhs, Result, Win, Wgmma<Tile, Depth>> {
  static constexpr int TileM = Tile::at(0), TileN = Tile::at(1);
  using Gemm = PanelGemm<R, Lhs, Rhs, Result, Win, TileM, TileN>;
  static constexpr int TilesM = ceilDiv(Gemm::M, TileM);
  static constexpr int TilesN = ceilDiv(Gemm::N, TileN);

  /// The two warpgroups split the longer side.
  static constexpr int GroupThreads = GridThreads / 2;
  static constexpr bool SplitsRows = TileM >= TileN;
  static constexpr int GroupM = SplitsRows ? TileM / 2 : TileM;
  static constexpr int GroupN = SplitsRows ? TileN : TileN / 2;
  static constexpr int Bands = GroupM / PanelSide;
  static_assert(GroupM % PanelSide == 0 && (GroupN == 64 || GroupN == 128));
  static_assert(std::is_same_v<typename Lhs::Element, BF16> && Depth >= 2);

  static constexpr int LineBytes = PanelBytes / PanelSide;
  static constexpr int SlotBytes = (TileM + TileN) * LineBytes;
  using Totals = SumTile<TileM, TileN, 1>;
  static constexpr int BarrierOffset =
      Depth * SlotBytes > Totals::Bytes ? Depth *SlotBytes : Totals::Bytes;

  STAN_FN static std::byte *slot(const Frame &frame, unsigned step) {
    return frame.shared + step % Depth * SlotBytes;
  }
  STAN_FN static uint64_t *barrier(const Frame &frame, unsigned step) {
    return reinterpret_cast<uint64_t *>(frame.shared + BarrierOffset) +
           step % Depth;
  }

  STAN_FN static void fetch(const Frame &frame, const CUtensorMap *maps,
                            TileOrigin origin, int step) {
    ptx::expectBytes(barrier(frame, step), SlotBytes);
    Gemm::copy(maps, origin, step, slot(frame, step),
               slot(frame, step) + TileM * LineBytes, barrier(frame, step));
  }

  STAN_FN static void multiply(float (&sums)[Bands][GroupN / 2],
                               const std::byte *lhs, const std::byte *rhs) {
    constexpr int TermsAtOnce = 16;
    ptx::beginWarpgroup();
    STAN_UNROLL
    for (int k = 0; k < PanelSide; k += TermsAtOnce) {
      STAN_UNROLL
      for (int band = 0; band < Bands; ++band)
        ptx::wgmma<GroupN, Gemm::LhsAlongK, Gemm::RhsAlongK>(
            sums[band], lhs + band * PanelBytes, rhs, k);
    }
    ptx::commitWarpgroup();
  }

  STAN_FN static void spill(const Frame &frame,
                            float (&sums)[Bands][GroupN / 2], int firstI,
                            int firstJ) {
    const int i = firstI + warpIndex() % 4 * 16 + laneIndex() / 4;
    const int j = firstJ + laneIndex() % 4 * 2;
    STAN_UNROLL
    for (int band = 0; band < Bands; ++band) {
      STAN_UNROLL
      for (int pair = 0; pair < GroupN / 4; ++pair)
        storeVector(Totals::at(frame, 0, i + band * PanelSide + pair % 2 * 8,
                               j + pair / 2 * 8),
                    generate<2>([&](int e) {
                      return ptx::settled(sums[band][2 * pair + e]);
                    }));
    }
  }

public:
  static constexpr int Blocks = TilesM * TilesN * Gemm::Parts;
  static constexpr int ScratchBytes = BarrierOffset + Depth * sizeof(uint64_t);
  static constexpr int MapCount = 2;

  static void describe(const Memory &memory, CUtensorMap *maps) {
    Gemm::describe(memory, maps);
  }

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block,
                               const CUtensorMap *maps) {
    const TileOrigin origin{block / TilesN % TilesM * TileM,
                            block % TilesN * TileN, block / (TilesM * TilesN)};
    const int steps = Gemm::steps(origin);
    if (threadIndex() == 0) {
      for (int step = 0; step < Depth; ++step)
        ptx::initTensorBarrier(barrier(frame, step));
      for (int step = 0; step < min(steps, Depth); ++step)
        fetch(frame, maps, origin, step);
    }
    __syncthreads();

    const int group = threadIndex() / GroupThreads;
    const int firstI = SplitsRows ? group * GroupM : 0;
    const int firstJ = SplitsRows ? 0 : group * GroupN;
    float sums[Bands][GroupN / 2] = {};
    STAN_UNROLL_BY(1)
    for (int step = 0; step < steps; ++step) {
      ptx::awaitRound(barrier(frame, step), step / Depth);
      multiply(sums, slot(frame, step) + firstI * LineBytes,
               slot(frame, step) + (TileM + firstJ) * LineBytes);
      // The tensor cores work on this step while the last one's slot is
      // refilled.
      ptx::awaitWarpgroup<1>();
      __syncthreads();
      if (threadIndex() == 0 && step > 0 && step - 1 + Depth < steps)
        fetch(frame, maps, origin, step - 1 + Depth);
    }
    ptx::awaitWarpgroup<0>();
    __syncthreads();
    spill(frame, sums, firstI, firstJ);
    __syncthreads();
    Totals::template finish<Self, Result>(
        frame, [&](int i) { return Gemm::row(origin.i + i, origin.part); },
        [&](int j) { return Gemm::column(origin.j + j); }, block / TilesN);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_WGMMAPRODUCT_H
