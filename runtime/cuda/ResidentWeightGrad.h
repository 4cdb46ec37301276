//===- ResidentWeightGrad.h - dw from whole samples -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block owns the samples of one part, and each warp a tile of their sum.
// One sample's x and dy stay in shared memory while the next one's arrive.
// It suits small images, which it reads once and not once for each tap.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_RESIDENTWEIGHTGRAD_H
#define STAN_RUNTIME_CUDA_RESIDENTWEIGHTGRAD_H

#include "runtime/cuda/ResidentProduct.h"

namespace stan {

template <class DY, class X, class DW, class Win, class Warp>
class Product<Role::WeightGrad, DY, X, DW, Win, Resident<Warp>> {
  static_assert(Win::Groups == 1);
  using T = typename X::Element;
  using Gemm = ImplicitGemm<Role::WeightGrad, DY, X, DW, Win>;

  static constexpr int WarpM = Warp::at(0), WarpN = Warp::at(1);
  static constexpr int TilesM = ceilDiv(Gemm::M, WarpM);
  static constexpr int Tiles = TilesM * ceilDiv(Gemm::N, WarpN);
  static constexpr int BlocksPerPart = ceilDiv(Tiles, GridThreads / WarpSize);
  static constexpr int Batch = X::size(0);
  static constexpr int PartSamples = ceilDiv(Batch, Gemm::Parts);
  using Sums = WarpTile<T, WarpM, WarpN, false, false>;

  // Both images are stored with the zeros around them, so that the inner loop
  // checks no bounds: dy up to a whole `mma`, and x as far as any tap reaches.
  static constexpr unsigned Width = DY::size(3), Pixels = DY::size(2) * Width;
  static constexpr int DyRows = roundUp(Pixels, MmaDepth);
  static constexpr int DyPitch = conflictFreePitch<T>(DY::Pitch);
  static constexpr unsigned XHeight =
      (DY::size(2) - 1) * Win::StrideY + (Win::Rows - 1) * Win::DilationY + 1;
  static constexpr unsigned XWidth =
      (Width - 1) * Win::StrideX + (Win::Columns - 1) * Win::DilationX + 1;
  static constexpr int XPitch = conflictFreePitch<T>(X::Pitch);
  static constexpr int XAt = DyRows * DyPitch;
  static constexpr int SlotElements = XAt + XHeight * XWidth * XPitch;
  static constexpr int Slots = PartSamples > 1 ? 2 : 1;

  STAN_FN static T *slot(const Frame &frame, unsigned sample) {
    return reinterpret_cast<T *>(frame.shared) + sample % Slots * SlotElements;
  }

  STAN_FN static void fetch(const Frame &frame, int sample) {
    copyMatrix<DyRows, DY::Pitch, DyPitch, GridThreads>(
        slot(frame, sample), DY::data(frame), [&](int pixel, int filter) {
          return detail::matrixOffset<Pixels, DY::Pitch, DY::Pitch>(
              pixel, filter, sample * Pixels * DY::Pitch);
        });
    copyMatrix<XHeight * XWidth, X::Pitch, XPitch, GridThreads>(
        slot(frame, sample) + XAt, X::data(frame),
        [&](unsigned pixel, int channel) {
          constexpr unsigned Rows = X::size(2), Columns = X::size(3);
          const unsigned y = pixel / XWidth - Win::Top;
          const unsigned x = pixel % XWidth - Win::Left;
          const unsigned offset =
              ((sample * Rows + y) * Columns + x) * X::Pitch + channel;
          return y < Rows && x < Columns ? static_cast<int>(offset) : Zeros;
        });
    ptx::commitCopies();
  }

  /// Indices past the end are clamped. What they give is either dropped, or is
  /// multiplied by zeros.
  STAN_FN static void multiply(Sums &sums, const T *images, int i, int j) {
    auto gradient = [&](int index, int k) {
      return images + k * DyPitch + min(i + index, DY::Pitch - LanePadding);
    };
    auto patch = [&](int index, unsigned k) {
      const unsigned column = min(j + index, Gemm::N - LanePadding);
      const unsigned tap = column / X::Pitch;
      const unsigned reach = tap / Win::Columns * Win::DilationY * XWidth +
                             tap % Win::Columns * Win::DilationX;
      const unsigned pixel = Pixels == DyRows ? k : min(k, Pixels - 1);
      const unsigned corner =
          pixel / Width * Win::StrideY * XWidth + pixel % Width * Win::StrideX;
      return images + (XAt + reach * XPitch + column % X::Pitch) +
             corner * XPitch;
    };
    STAN_UNROLL_BY(4)
    for (int k = 0; k < DyRows; k += MmaDepth)
      sums.multiply(gradient, patch, k);
  }

public:
  static constexpr int Blocks = BlocksPerPart * Gemm::Parts;
  static constexpr int ScratchBytes = Slots * SlotElements * sizeof(T);

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    const int part = block / BlocksPerPart;
    const int first = part * PartSamples;
    const int end = min(first + PartSamples, int{Batch});
    if (first < end)
      fetch(frame, first);

    // Dealt round robin, so that the blocks of a part have equal work.
    const int index = warpIndex() * BlocksPerPart + block % BlocksPerPart;
    const int firstI = index % TilesM * WarpM;
    const int firstJ = index / TilesM * WarpN;
    Sums sums;
    for (int sample = first; sample < end; ++sample) {
      ptx::awaitCopies<0>();
      __syncthreads();
      if (Slots > 1 && sample + 1 < end)
        fetch(frame, sample + 1);
      if (index < Tiles)
        multiply(sums, slot(frame, sample), firstI, firstJ);
    }

    sums.forEachPair([&](int i, int j, auto dot) {
      if (firstI + i < Gemm::M && firstJ + j < Gemm::N)
        DW::template visit<2>(
            Gemm::corner(0, part) + (firstI + i) * Gemm::RowPitch + firstJ + j,
            [&](auto... where) { Self::epilogue(frame, dot, where...); });
    });
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_RESIDENTWEIGHTGRAD_H
