//===- ProductTest.cpp - Tests of the tiled and resident products ---------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/Map.h"
#include "runtime/cuda/ResidentWeightGrad.h"
#include "runtime/cuda/TiledProduct.h"
#include "runtime/cuda/WgmmaProduct.h"
#include "test/Emulator/Layer.h"

#include <gtest/gtest.h>

namespace stan::test {
namespace {

template <class Base, class Sums>
struct Accumulate : Base {
  STAN_FN static void epilogue(const Frame &frame, auto dot, auto... index) {
    store<Sums>(frame, load<Sums>(frame, index...) + dot, index...);
  }
};

template <class T, class L, Role R, class Algorithm,
          class Result = typename Operands<T, L, R>::Result>
void checkLaunch() {
  using Lhs = typename Operands<T, L, R>::Lhs;
  using Rhs = typename Operands<T, L, R>::Rhs;
  using Sums = InArena<float, 1, Result>;
  using Stage =
      Accumulate<Product<R, Lhs, Rhs, Result, typename L::Win, Algorithm>,
                 Sums>;
  checkProduct({[](Stream &stream) { stream.launch<Stage>(); }, R, Lhs(), Rhs(),
                Sums(), typename L::Win()});
}

template <class T, class L, class Algorithm>
void checkAllRoles() {
  checkLaunch<T, L, Role::Forward, Algorithm>();
  checkLaunch<T, L, Role::InputGrad, Algorithm>();
  checkLaunch<T, L, Role::WeightGrad, Algorithm>();
}

using EightWarpsOnK = Tiled<Dims<32, 16, 128>, Dims<32, 16>, 6>;
using TwoWarpsOnK = Tiled<Dims<32, 48, 32>, Dims<16, 24>, 3>;
using OneWarpOnK = Tiled<Dims<64, 16, 16>, Dims<16, 8>, 2>;

TEST(TiledProduct, Convolution) {
  checkAllRoles<BF16, PlainConvolution, OneWarpOnK>();
}

TEST(TiledProduct, StrideDilationAndUnevenPadding) {
  checkAllRoles<BF16, StridedConvolution, TwoWarpsOnK>();
  checkAllRoles<float, StridedConvolution, TwoWarpsOnK>();
}

TEST(TiledProduct, Groups) {
  checkAllRoles<BF16, GroupedConvolution, OneWarpOnK>();
}

TEST(TiledProduct, Dense) { checkAllRoles<BF16, Dense, EightWarpsOnK>(); }

TEST(TiledProduct, DenseOnImages) {
  checkAllRoles<float, DenseOnImages, OneWarpOnK>();
}

TEST(TiledProduct, PartialSums) {
  // Five samples in four parts leave the third short and the fourth empty.
  checkLaunch<BF16, StridedConvolution, Role::WeightGrad, TwoWarpsOnK,
              Domain<Dims<4, 21, 19, 2, 3>, 2>>();
  checkLaunch<float, GroupedConvolution, Role::WeightGrad, OneWarpOnK,
              Domain<Dims<2, 48, 8, 3, 3>, 2>>();
  checkLaunch<BF16, DenseOnImages, Role::WeightGrad, OneWarpOnK,
              Domain<Dims<3, 10, 5, 3, 4>, 2>>();
}

class WgmmaProduct : public testing::Test {
  void SetUp() override {
    cudaDeviceProp gpu = {};
    ASSERT_EQ(cudaGetDeviceProperties(&gpu, 0), cudaSuccess);
    if (gpu.major != 9)
      GTEST_SKIP() << "only Hopper has wgmma";
  }
};

TEST_F(WgmmaProduct, DilationAndUnevenPadding) {
  // Two rows of tiles, the second short; padded by 1 above and 3 below.
  using Dilated = Layer<Channels<3, 72, 7, 9>, Channels<70, 72, 3, 2>,
                        Channels<3, 70, 7, 9>,
                        Window<Dims<3, 2>, Dims<1, 1>, Dims<2, 1>, Dims<1, 0>>>;
  checkAllRoles<BF16, Dilated, Wgmma<Dims<128, 64>, 3>>();
}

TEST_F(WgmmaProduct, Strides) {
  // One phase of the input's gradient has no taps.
  using Strided = Layer<Channels<5, 19, 9, 11>, Channels<21, 19, 3, 2>,
                        Channels<5, 21, 5, 4>,
                        Window<Dims<3, 2>, Dims<2, 3>, Dims<1, 1>, Dims<2, 1>>>;
  checkAllRoles<BF16, Strided, Wgmma<Dims<64, 128>, 2>>();
}

TEST_F(WgmmaProduct, FoldsRowsOfTaps) {
  checkLaunch<BF16, PlainConvolution, Role::Forward, Wgmma<Dims<256, 64>, 2>>();
  checkLaunch<BF16, PlainConvolution, Role::WeightGrad,
              Wgmma<Dims<128, 128>, 3>>();
}

TEST_F(WgmmaProduct, Dense) {
  checkAllRoles<BF16, Dense, Wgmma<Dims<128, 256>, 4>>();
}

template <class From, class To>
struct Copy
    : Map<Channels<To::size(0), To::size(1), To::size(2), To::size(3)>> {
  STAN_FN static void body(const Frame &frame, auto... index) {
    store<To>(frame, load<From>(frame, index...), index...);
  }
};

/// A stack that fetches the weights, copies the image and multiplies them.
template <class T, class L, Role R, class Warp>
struct ResidentStack {
  using Lhs = typename Operands<T, L, R>::Lhs;
  using Rhs = typename Operands<T, L, R>::Rhs;
  using Result = typename Operands<T, L, R>::Result;
  using Sums = InArena<float, 1, Result>;
  using Weights = Buffer<
      T, Space::Shared, 0,
      Domain<Dims<1, Rhs::size(0) + ceilDiv(Rhs::size(0), Rhs::stride(0)),
                  Rhs::stride(0)>,
             2, conflictFreePitch<T>(Rhs::stride(0))>>;
  static constexpr int WeightBytes = Weights::stride(0) * sizeof(T);
  using Image = Buffer<
      T, Space::Shared, WeightBytes,
      Domain<Dims<Lhs::size(0), Lhs::size(1), Lhs::size(2), Lhs::size(3)>, 1,
             conflictFreePitch<T>(Lhs::Pitch)>>;
  static constexpr int Bytes = WeightBytes + Image::stride(0) * sizeof(T);
  using Multiply = Accumulate<
      Product<R, Image, Weights, Result, typename L::Win, Resident<Warp>>,
      Sums>;

  static void step(Stream &stream) {
    stream.stack<Bytes, Fetch<Rhs, Weights>, Copy<Lhs, Image>, Multiply>();
  }
  /// As if an earlier layer's weights, of the same shape, had had the memory.
  struct EarlierFetch : Fetch<Rhs, Weights> {};
  struct EarlierProduct
      : Product<R, Image, Weights, Result, typename L::Win, Resident<Warp>> {
    STAN_FN static void epilogue(const Frame & /*frame*/, auto... /*all*/) {}
  };
  static void stepAfterAnother(Stream &stream) {
    stream.stack<Bytes, EarlierFetch, Copy<Lhs, Image>, EarlierProduct,
                 Fetch<Rhs, Weights>, Multiply>();
  }

  static void check(Stream::StepFunction function = step) {
    checkProduct({function, R, Lhs(), Rhs(), Sums(), typename L::Win()});
  }
};

TEST(ResidentProduct, Forward) {
  ResidentStack<BF16, PlainConvolution, Role::Forward, Dims<48, 24>>::check();
  ResidentStack<BF16, StridedConvolution, Role::Forward, Dims<16, 16>>::check();
  ResidentStack<float, StridedConvolution, Role::Forward, Dims<16, 8>>::check();
}

TEST(ResidentProduct, TwoFetchesIntoOneBuffer) {
  using Stack =
      ResidentStack<BF16, PlainConvolution, Role::Forward, Dims<48, 24>>;
  Stack::check(Stack::stepAfterAnother);
}

TEST(ResidentProduct, InputGrad) {
  // There are more tiles than warps.
  ResidentStack<BF16, StridedConvolution, Role::InputGrad,
                Dims<16, 8>>::check();
  ResidentStack<float, PlainConvolution, Role::InputGrad, Dims<32, 8>>::check();
}

TEST(ResidentProduct, WeightGrad) {
  checkLaunch<BF16, PlainConvolution, Role::WeightGrad,
              Resident<Dims<16, 24>>>();
  checkLaunch<BF16, StridedConvolution, Role::WeightGrad,
              Resident<Dims<16, 16>>, Domain<Dims<4, 21, 19, 2, 3>, 2>>();
  checkLaunch<float, PlainConvolution, Role::WeightGrad, Resident<Dims<16, 8>>,
              Domain<Dims<3, 11, 3, 3, 2>, 2>>();
}

TEST(TiledProduct, SkipsTilesThatTheGuardReuses) {
  // A warp's tile is 16 filters of one sample, and a block has two samples.
  using L =
      Layer<Channels<5, 3, 4, 4>, Channels<19, 3, 1, 1>, Channels<5, 19, 4, 4>,
            Window<Dims<1, 1>, Dims<1, 1>, Dims<1, 1>, Dims<0, 0>>>;
  using Own = Operands<BF16, L, Role::Forward>;
  using Sums = InArena<float, 1, L::Y>;
  using Marks = InArena<float, 2, L::Y>;
  using Stage =
      SkipMarked<Product<Role::Forward, Own::Lhs, Own::Rhs, L::Y, L::Win,
                         Tiled<Dims<32, 64, 32>, Dims<16, 16>, 2>>,
                 Sums, Marks>;
  const ProductCase product{[](Stream &stream) { stream.launch<Stage>(); },
                            Role::Forward,
                            Own::Lhs(),
                            Own::Rhs(),
                            Sums(),
                            L::Win()};
  constexpr int Pixels = 16, PerSample = 19 * Pixels, Count = 5 * PerSample;
  // The last filter of the second sample, and the first of the last.
  auto isNeeded = [](int i) {
    return i == 2 * PerSample - 1 || i == 4 * PerSample + 7;
  };
  auto isInNeededTile = [](int i) {
    return i / PerSample == (i % PerSample >= 16 * Pixels ? 1 : 4);
  };

  Harness harness(product.step);
  Values dense(Count);
  const Values lhs = harness.fill(product.lhs, 0, 3);
  addProduct(product, lhs, harness.fill(product.rhs, 0, 3), dense);
  harness.write(Marks(), 0,
                tabulate(Count, [&](int i) { return !isNeeded(i); }));
  harness.write(Marks(), 1, Values(Count, 1));
  harness.run();
  expectNear(harness.read(Sums(), 0), tabulate(Count, [&](int i) {
               return isInNeededTile(i) ? dense[i] : 0;
             }));
  expectNear(harness.read(Sums(), 1), Values(Count, 0));
}

} // namespace
} // namespace stan::test
