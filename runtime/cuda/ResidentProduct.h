//===- ResidentProduct.h - A convolution within a stack ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block owns one sample, and each warp a tile of the result.
// The image and weights stay in shared memory, where `ldmatrix` reads patches.
// It suits small images, which it reads once and not once for each tap.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_RESIDENTPRODUCT_H
#define STAN_RUNTIME_CUDA_RESIDENTPRODUCT_H

#include "runtime/cuda/ImplicitGemm.h"
#include "runtime/cuda/WarpTile.h"

namespace stan {

/// Starts copying weights into `To`, a shared buffer of [1, rows, terms]. They
/// land while other stages run. The rows after the filters' become zeros, and
/// must hold a pixel of either image.
template <class Weights, class To>
struct Fetch {
  using Destination = To;

  STAN_FN static void start(const Frame &frame, uint64_t *barrier) {
    using T = typename To::Element;
    constexpr int Filters = Weights::size(0);
    T *to = To::data(frame);
    ptx::copyRows<Filters, Weights::stride(0) * sizeof(T),
                  To::Pitch * sizeof(T)>(to, Weights::data(frame), barrier);
    for (int i = Filters * To::Pitch + threadIndex() * 4; i < To::stride(0);
         i += StackThreads * 4)
      storeVector(to + i, Vec<float, 4>{});
  }
};

/// `Forward` or `InputGrad`.
template <Role R, class Image, class Weights, class Result, class Win,
          class Warp>
class Product<R, Image, Weights, Result, Win, Resident<Warp>> {
  static_assert(Image::In == Space::Shared && Win::Groups == 1);
  static constexpr bool IsForward = R == Role::Forward;

  using T = typename Image::Element;
  using Patches = detail::Patches<Image, Result, Win, !IsForward>;

  static constexpr int Pixels = Result::size(2) * Result::size(3);
  static constexpr int Outputs = Result::Pitch, Inputs = Patches::Channels;
  static constexpr int Filters = IsForward ? Result::size(1) : Image::size(1);
  static constexpr int Taps = Win::Rows * Win::Columns;
  static constexpr int ZerosAt = Filters * Weights::Pitch;
  static_assert(ZerosAt + Inputs <= Weights::stride(0));

  static constexpr int WarpM = Warp::at(0), WarpN = Warp::at(1);
  static constexpr int TilesM = ceilDiv(Pixels, WarpM);
  static constexpr int Tiles = TilesM * ceilDiv(Outputs, WarpN);
  using Sums = WarpTile<T, WarpM, WarpN, true, IsForward>;

  /// An `mma` takes sixteen channels of one tap, or else eight of each of two.
  /// Either way a thread's addresses change by a constant until the next tap.
  static constexpr int TapsAtOnce = Inputs % MmaDepth == 0 ? 1 : 2;
  static constexpr int Run = MmaDepth / TapsAtOnce;

  /// Indices past the end are clamped. What they give is either dropped, or is
  /// multiplied by zeros.
  STAN_FN static void multiplyTaps(Sums &sums, const T *image, const T *weights,
                                   int i, int j, unsigned firstTap) {
    STAN_UNROLL_BY(8)
    for (int first = 0; first < Inputs; first += Run) {
      auto patch = [&](int index, unsigned k) {
        const unsigned tap = firstTap + k / Run % TapsAtOnce;
        const int offset = Patches::tapOffset(min(i + index, Pixels - 1), tap);
        const bool isInside =
            (Taps % TapsAtOnce == 0 || tap < Taps) && offset != Zeros;
        return (isInside ? image + offset : weights + ZerosAt) + k % Run +
               first;
      };
      auto weight = [&](int index, unsigned k) {
        const int tap = min(firstTap + k / Run % TapsAtOnce, Taps - 1U);
        const int input = static_cast<int>(k % Run) + first;
        if constexpr (IsForward)
          return weights + min(j + index, Filters - 1) * Weights::Pitch +
                 tap * Inputs + input;
        else
          return weights +
                 (first + Run > Filters ? min(input, Filters - 1) : input) *
                     Weights::Pitch +
                 tap * Outputs + min(j + index, Outputs - LanePadding);
      };
      sums.multiply(patch, weight, 0);
    }
  }

public:
  static constexpr int Samples = Result::size(0);
  using Fetched = Weights;

  template <class Self>
  STAN_FN static void runSample(const Frame &frame, int sample) {
    for (int index = warpIndex(); index < Tiles; index += StackWarps) {
      const int firstI = index % TilesM * WarpM;
      const int firstJ = index / TilesM * WarpN;
      Sums sums;
      // Enough steps in one body that the loads of each overlap the last one's.
      STAN_UNROLL_BY(ceilDiv(10, Inputs / Run))
      for (int tap = 0; tap < Taps; tap += TapsAtOnce)
        multiplyTaps(sums, Image::data(frame), Weights::data(frame), firstI,
                     firstJ, tap);
      sums.forEachPair([&](int i, int j, auto dot) {
        constexpr unsigned Width = Result::size(3);
        const unsigned pixel = firstI + i;
        if ((Pixels % WarpM == 0 || pixel < Pixels) &&
            (Outputs % WarpN == 0 || firstJ + j < Outputs))
          Self::epilogue(frame, dot, sample, Lanes<2>{firstJ + j},
                         static_cast<int>(pixel / Width),
                         static_cast<int>(pixel % Width));
      });
    }
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_RESIDENTPRODUCT_H
