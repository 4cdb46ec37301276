//===- WinogradTest.cpp - Tests of Winograd's algorithm -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Kernels/Layer.h"
#include "test/WinogradBound.h"

namespace stan::test {
namespace {

/// Padded by 2 above, 1 below and 1 to the right. It has several blocks and
/// chunks, each with a short last one, and its last part is empty.
template <int M>
using WideLayer =
    Layer<Dims<4, 51, 8, 14>, Dims<67, 51, 3, 3>, Dims<4, 67, 9, 13>,
          Dims<3, 67, 51, 3, 3>, Window<Dims<3, 3>, Ones, Ones, Dims<2, 0>>,
          false, Winograd<M>>;

/// Padded by more than the kernel.
using TinyLayer =
    Layer<Dims<2, 1, 1, 2>, Dims<3, 1, 3, 3>, Dims<2, 3, 5, 3>,
          Dims<3, 1, 3, 3>, Window<Dims<3, 3>, Ones, Ones, Dims<3, 1>>, false,
          Winograd<4>>;

template <class L>
void launchAllRoles(Stream &stream) {
  stream.launch<typename L::Forward, typename L::InputGrad,
                typename L::WeightGrad>();
}

template <class L>
void fillOperands(const Frame &frame, bool withIntegers) {
  L::fill(frame);
  if (withIntegers)
    for (float *x = L::X::data(frame); x != L::Y::data(frame); ++x)
      *x = std::round(*x);
}

/// The least, over the indices along `Dim`, of the sum of the magnitudes in the
/// first `count` of dimension 0.
template <class B, int Dim>
double leastMagnitude(const Frame &frame, int count = B::size(0)) {
  std::vector<double> sums(B::size(Dim));
  forEachIndex<B>([&](int a, int b, int c, int d) {
    sums[Dim == 0 ? a : b] +=
        a < count ? std::abs(at<B>(frame, a, b, c, d)) : 0;
  });
  return std::ranges::min(sums);
}

template <class L, int M>
void checkWinograd(bool withIntegers) {
  using W = typename L::W;
  using Dy = typename L::Dy;
  const Machine alone(launchAllRoles<L>, L::Dw::End, 1);
  const Frame frame = alone.frame();
  fillOperands<L>(frame, withIntegers);
  alone.runStep();

  const auto *arena = reinterpret_cast<const float *>(frame.arena);
  std::vector<double> sums(L::Dw::End / sizeof(float));
  L::forEachTerm(frame, [&](const float &result, double a, double b) {
    sums[&result - arena] += a * b;
  });
  auto expectWithinBound = [&](const float *actual, int count, Role role,
                               int depth, double magnitude) {
    const double bound = winogradBound(M, role, depth, magnitude);
    for (const float *value = actual; value != actual + count; ++value)
      ASSERT_NEAR(*value, 1 + sums[value - arena],
                  withIntegers ? boundOnIntegers(M, bound) : bound)
          << "role " << static_cast<int>(role) << ", at " << value - actual;
  };
  constexpr int PartSamples = ceilDiv(Dy::size(0), L::Parts);
  expectWithinBound(L::Y::data(frame), L::Y::stride(-1), Role::Forward,
                    W::size(1), leastMagnitude<W, 0>(frame));
  expectWithinBound(L::Dx::data(frame), L::Dx::stride(-1), Role::InputGrad,
                    W::size(0), leastMagnitude<W, 1>(frame));
  expectWithinBound(L::Dw::data(frame), L::Dw::stride(-1), Role::WeightGrad,
                    PartSamples * winograd::Tiling<Dy, M>::PerSample,
                    leastMagnitude<Dy, 1>(frame, PartSamples));

  const Machine team(launchAllRoles<L>, L::Dw::End, 7);
  fillOperands<L>(team.frame(), withIntegers);
  team.runStep();
  EXPECT_TRUE(team.arena() == alone.arena()) << "7 threads give other bits";
}

TEST(Winograd, TilesOfTwo) {
  checkWinograd<WideLayer<2>, 2>(/*withIntegers=*/true);
  checkWinograd<WideLayer<2>, 2>(/*withIntegers=*/false);
}

TEST(Winograd, TilesOfFour) {
  checkWinograd<WideLayer<4>, 4>(/*withIntegers=*/true);
  checkWinograd<WideLayer<4>, 4>(/*withIntegers=*/false);
}

TEST(Winograd, ImagesSmallerThanATile) {
  checkWinograd<TinyLayer, 4>(/*withIntegers=*/true);
}

template <int Outputs, int Taps>
double gainOfMatrices() {
  constexpr int Points = Outputs + Taps - 1;
  double largest = 0;
  for (int output = 0; output < Outputs; ++output) {
    double sum = 0;
    for (int point = 0; point < Points; ++point) {
      double data = 0, kernel = 0;
      for (int i = 0; i < Points; ++i)
        data += std::abs(winograd::DataMatrix<Points>::at(point, i));
      for (int i = 0; i < Taps; ++i)
        kernel = std::max(
            kernel,
            std::abs(winograd::KernelMatrix<Points, Taps>::at(point, i)));
      sum +=
          data * kernel *
          std::abs(winograd::OutputMatrix<Points, Outputs>::at(output, point));
    }
    largest = std::max(largest, sum);
  }
  return std::ceil(largest * largest);
}

TEST(Winograd, StatedGainsFollowFromTheMatrices) {
  EXPECT_EQ((gainOfMatrices<2, 3>()), winogradGain(2, Role::Forward));
  EXPECT_EQ((gainOfMatrices<3, 2>()), winogradGain(2, Role::WeightGrad));
  EXPECT_EQ((gainOfMatrices<4, 3>()), winogradGain(4, Role::Forward));
  EXPECT_EQ((gainOfMatrices<3, 4>()), winogradGain(4, Role::WeightGrad));
}

/// Skips where dy is positive, and adds to dy, which flips the other answers.
template <class L>
struct SkippingForward : L::Forward {
  using Marks = typename L::Dy;
  static constexpr bool Skips = true;
  STAN_FN static auto skip(const Frame &frame, auto... index) {
    return load<Marks>(frame, index...) > 0.0F;
  }
  STAN_FN static void epilogue(const Frame &frame, auto dot, auto... index) {
    L::Forward::epilogue(frame, dot, index...);
    store<Marks>(frame, load<Marks>(frame, index...) + 1.0F, index...);
  }
};

template <int M>
void checkSkipping() {
  using L = WideLayer<M>;
  using Y = typename L::Y;
  const Machine dense(launchAllRoles<L>, L::Dw::End, 1);
  L::fill(dense.frame());
  dense.runStep();

  // Some tiles are needed by no filter, and others by a few or by all.
  auto isTileNeeded = [](int n, int f, int y, int x) {
    const auto bits = detail::mix<uint32_t>((n * 16 + y / M) * 16 + x / M);
    return n != 1 && bits % 8 != 0 && (bits >> (8 + f / LanePadding) & 1) != 0;
  };
  auto isNeeded = [&](int n, int f, int y, int x) {
    return isTileNeeded(n, f, y, x) && (f + y * M + x) % 19 == 0;
  };
  const Machine sparse(
      [](Stream &stream) { stream.launch<SkippingForward<L>>(); }, L::Dw::End,
      3);
  const Frame frame = sparse.frame();
  L::fill(frame);
  forEachIndex<Y>([&](auto... index) {
    at<typename L::Dy>(frame, index...) = isNeeded(index...) ? 0 : 1;
  });
  sparse.runStep();

  int wrong = 0, computedInVain = 0, miscalled = 0;
  forEachIndex<Y>([&](auto... index) {
    const float actual = at<Y>(frame, index...);
    wrong += isNeeded(index...) && actual != at<Y>(dense.frame(), index...);
    computedInVain += !isTileNeeded(index...) && actual != 1;
    miscalled +=
        at<typename L::Dy>(frame, index...) != (isNeeded(index...) ? 1 : 2);
  });
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(computedInVain, 0);
  EXPECT_EQ(miscalled, 0);
}

TEST(Winograd, SkipsTiles) {
  checkSkipping<2>();
  checkSkipping<4>();
}

} // namespace
} // namespace stan::test
