//===- Layer.h - A layer's products against plain loops ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_KERNELS_LAYER_H
#define STAN_TEST_KERNELS_LAYER_H

#include "test/Kernels/Machine.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <functional>
#include <vector>

namespace stan::test {

/// To the 8 significant bits of bf16, with ties to even.
inline double roundToBF16(double x) {
  // The sum's last place is that of bf16 at `x`.
  constexpr uint64_t Exponent = uint64_t{0x7ff} << 52;
  const double large =
      0x1.8p45 * std::bit_cast<double>(std::bit_cast<uint64_t>(x) & Exponent);
  return x + large - large;
}

/// Adds to the result, padding included, so that a missed or repeated call
/// shows.
template <Role Kind, class Lhs, class Rhs, class Result, class Geometry,
          class Algorithm>
struct Accumulating : Product<Kind, Lhs, Rhs, Result, Geometry, Algorithm> {
  STAN_FN static void epilogue(const Frame &frame, auto dot, auto... index) {
    float *to = &at<Result>(frame, lane(index, 0)...);
    storeVector(to, loadVector<WidthOf<decltype(dot)>>(to) + dot + 1.0F);
  }
};

/// A layer's buffers, stages and expected results. `G` is its window, which
/// for a dense layer covers the input.
template <class XDims, class WDims, class YDims, class PartialDims, class G,
          bool IsDense = false, class Algorithm = Blocked>
struct Layer {
  using X = Array<float, 0, Domain<XDims, 1>>;
  using Dy = Array<float, X::End, Domain<YDims, 1>>;
  using W = Array<float, Dy::End, Domain<WDims, 0>>;
  using Transposed = Array<float, W::End, Domain<WDims, 1>>;
  using Y = Array<float, Transposed::End, Domain<YDims, 1>>;
  using Dx = Array<float, Y::End, Domain<XDims, 1>>;
  static constexpr bool HasParts = PartialDims::Rank > WDims::Rank;
  static constexpr int Parts = HasParts ? PartialDims::at(0) : 1;
  using Dw = Array<float, Dx::End, Domain<PartialDims, HasParts ? 1 : 0>>;

  using Geometry = std::conditional_t<IsDense, NoWindow, G>;
  using Forward = Accumulating<Role::Forward, X, W, Y, Geometry, Algorithm>;
  using InputGrad =
      Accumulating<Role::InputGrad, Dy, Transposed, Dx, Geometry, Algorithm>;
  using TransposingInputGrad =
      Accumulating<Role::InputGrad, Dy, W, Dx, Geometry, Algorithm>;
  using WeightGrad =
      Accumulating<Role::WeightGrad, Dy, X, Dw, Geometry, Algorithm>;

  static double operand(double x) {
    return std::is_same_v<Algorithm, Paired> ? roundToBF16(x) : x;
  }

  static void launched(Stream &stream) {
    stream.launch<Forward, TransposingInputGrad, WeightGrad>();
  }
  static void stacked(Stream &stream) {
    stream.stack<0, Forward, InputGrad>();
    stream.launch<WeightGrad>();
  }

  static void fill(const Frame &frame) {
    fillRandomly<X>(frame, 1);
    fillRandomly<Dy>(frame, 2);
    fillRandomly<W>(frame, 3);
    fillRandomly<Transposed>(frame, 3);
  }

  /// Calls `add(result, a, b)` for each term a * b of each result.
  static void
  forEachTerm(const Frame &frame,
              const std::function<void(const float &, double, double)> &add) {
    forEachIndex<Y>([&](int n, int f, int y, int x) {
      const int group = f / (W::size(0) / G::Groups);
      const int part = n / ceilDiv(Y::size(0), Parts);
      forEachIndex<Domain<Dims<W::size(1), G::Rows, G::Columns>>>(
          [&](int c, int i, int j, int /*unused*/) {
            const int channel = group * W::size(1) + c;
            const int row = y * G::StrideY + i * G::DilationY - G::Top;
            const int column = x * G::StrideX + j * G::DilationX - G::Left;
            if (row < 0 || row >= X::size(2) || column < 0 ||
                column >= X::size(3))
              return;
            const float input = at<X>(frame, n, channel, row, column);
            const float weight = at<W>(frame, f, c, i, j);
            const float gradient = at<Dy>(frame, n, f, y, x);
            add(at<Y>(frame, n, f, y, x), input, weight);
            add(at<Dx>(frame, n, channel, row, column), gradient, weight);
            add(HasParts ? at<Dw>(frame, part, f, c, i, j)
                         : at<Dw>(frame, f, c, i, j),
                gradient, input);
          });
    });
  }
};

template <class B>
void expectSums(const Frame &frame, const std::vector<double> &sums,
                const std::vector<double> &magnitudes, const char *name) {
  const float *actual = B::data(frame);
  const size_t first = actual - reinterpret_cast<const float *>(frame.arena);
  for (int i = 0; i < B::stride(-1); ++i)
    ASSERT_NEAR(actual[i], 1.0 + sums[first + i],
                1e-6 * (1.0 + magnitudes[first + i]))
        << name << '[' << i << ']';
}

template <class L>
void check(Stream::StepFunction step = L::launched) {
  const Machine alone(step, L::Dw::End, 1);
  const Frame frame = alone.frame();
  L::fill(frame);
  alone.runStep();

  std::vector<double> sums(L::Dw::End / sizeof(float));
  std::vector<double> magnitudes(sums.size());
  L::forEachTerm(frame, [&](const float &result, double a, double b) {
    const size_t i = &result - reinterpret_cast<const float *>(frame.arena);
    sums[i] += L::operand(a) * L::operand(b);
    magnitudes[i] += std::abs(a * b);
  });
  expectSums<typename L::Y>(frame, sums, magnitudes, "y");
  expectSums<typename L::Dx>(frame, sums, magnitudes, "dx");
  expectSums<typename L::Dw>(frame, sums, magnitudes, "dw");

  const Machine team(step, L::Dw::End, 7);
  L::fill(team.frame());
  team.runStep();
  EXPECT_TRUE(team.arena() == alone.arena()) << "7 threads give other bits";
}

using Ones = Dims<1, 1>;
using Zeros = Dims<0, 0>;

} // namespace stan::test

#endif // STAN_TEST_KERNELS_LAYER_H
