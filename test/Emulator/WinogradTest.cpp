//===- WinogradTest.cpp - Tests of Winograd's algorithm -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/WinogradProduct.h"
#include "test/Emulator/Layer.h"
#include "test/WinogradBound.h"

#include <gtest/gtest.h>

namespace stan::test {
namespace {

template <int Top, int Left>
using Padded = Window<Dims<3, 3>, Dims<1, 1>, Dims<1, 1>, Dims<Top, Left>>;

/// Padded by 3 above and 1 to the right, with two runs of filters and two
/// chunks of channels.
template <int Filters>
using UnevenLayer = Layer<Channels<3, 19, 6, 10>, Channels<Filters, 19, 3, 3>,
                          Channels<3, Filters, 7, 9>, Padded<3, 0>>;

template <class Base, class Sums>
struct AddDots : Base {
  STAN_FN static void epilogue(const Frame &frame, auto dot, auto... index) {
    store<Sums>(frame, load<Sums>(frame, index...) + dot, index...);
  }
};

} // namespace

/// Within 1 of zero, and exact in bf16.
static Values fillInSteps(Harness &harness, const Array &array, int trial,
                          int steps) {
  Values values = harness.fill(array, trial, steps);
  for (double &value : values)
    value /= steps;
  harness.write(array, trial, values);
  return values;
}

/// The bound for a result whose kernels are of the mean magnitude.
static double boundOf(const ProductCase &product, int m, const Values &lhs,
                      const Values &rhs, bool roundsToBf16) {
  const bool isWeightGrad = product.role == Role::WeightGrad;
  const std::vector<int> &sizes = product.lhs.sizes;
  const int parts =
      product.result.sizes.size() == 5 ? product.result.sizes[0] : 1;
  const int depth = isWeightGrad ? (sizes[0] + parts - 1) / parts *
                                       ((sizes[2] + m - 1) / m) *
                                       ((sizes[3] + m - 1) / m)
                                 : sizes[1];
  double magnitude = 0;
  for (const double value : isWeightGrad ? lhs : rhs)
    magnitude += std::abs(value);
  magnitude /= isWeightGrad ? parts * sizes[1] : product.result.sizes[1];
  return winogradBound(m, product.role, depth, magnitude, roundsToBf16);
}

/// The first trial has integers, and the second fractions.
static void checkWinograd(const ProductCase &product, int m) {
  Harness harness(product.step);
  Values expected[Trials];
  double bounds[Trials];
  for (int trial = 0; trial < Trials; ++trial) {
    const int steps = trial == 0 ? 1 : 256;
    const Values lhs = fillInSteps(harness, product.lhs, trial, steps);
    const Values rhs = fillInSteps(harness, product.rhs, trial, steps);
    expected[trial] = harness.fill(product.result, trial, 9);
    addProduct(product, lhs, rhs, expected[trial]);
    bounds[trial] =
        boundOf(product, m, lhs, rhs, product.lhs.isBf16 && trial != 0);
  }
  harness.run();
  expectNear(harness.read(product.result, 0), expected[0],
             boundOnIntegers(m, bounds[0]));
  expectNear(harness.read(product.result, 1), expected[1], bounds[1]);
}

template <class T, class L, Role R, int M,
          class Result = typename Operands<T, L, R>::Result>
static void checkRole() {
  using Lhs = typename Operands<T, L, R>::Lhs;
  using Rhs = typename Operands<T, L, R>::Rhs;
  using Sums = InArena<float, 1, Result>;
  using Stage =
      AddDots<Product<R, Lhs, Rhs, Result, typename L::Win, Winograd<M>>, Sums>;
  checkWinograd({[](Stream &stream) { stream.launch<Stage>(); }, R, Lhs(),
                 Rhs(), Sums(), typename L::Win()},
                M);
}

TEST(WinogradProduct, TilesOfTwo) {
  using L = UnevenLayer<35>;
  checkRole<BF16, L, Role::Forward, 2>();
  checkRole<float, L, Role::InputGrad, 2>();
  checkRole<BF16, L, Role::WeightGrad, 2>();
}

TEST(WinogradProduct, TilesOfFour) {
  using L = UnevenLayer<17>;
  checkRole<float, L, Role::Forward, 4>();
  checkRole<BF16, L, Role::InputGrad, 4>();
}

TEST(WinogradProduct, PartialSums) {
  // Four samples in three parts leave the last empty.
  using L = Layer<Channels<4, 19, 9, 10>, Channels<5, 19, 3, 3>,
                  Channels<4, 5, 9, 10>, Padded<1, 1>>;
  checkRole<BF16, L, Role::WeightGrad, 4, Domain<Dims<3, 5, 19, 3, 3>, 2>>();
}

/// A block sums `side` tiles of `m` by `m` at a time, for `side` filters.
static void checkSkipping(const ProductCase &product, const Array &marks, int m,
                          int side) {
  const std::vector<int> &sizes = marks.sizes;
  const int count = sizes[0] * sizes[1] * sizes[2] * sizes[3];
  auto isTileNeeded = [&](int i) {
    const int x = i % sizes[3], y = i / sizes[3] % sizes[2];
    const int f = i / (sizes[2] * sizes[3]) % sizes[1];
    const int n = i / (count / sizes[0]);
    // The last run of filters needs no tile of the first block.
    return f < side ? (n + y / m + x / m) % 3 == 0 : n == sizes[0] - 1 && y < m;
  };
  auto isNeeded = [&](int i) { return isTileNeeded(i) && i % 11 == 0; };

  Harness harness(product.step);
  Values expected(count);
  const Values lhs = harness.fill(product.lhs, 0, 1);
  const Values rhs = harness.fill(product.rhs, 0, 1);
  addProduct(product, lhs, rhs, expected);
  harness.write(marks, 0, tabulate(count, [&](int i) { return !isNeeded(i); }));
  // The operands of the second trial are NaN, and it needs nothing.
  harness.write(marks, 1, Values(count, 1));
  harness.run();

  Values actual = harness.read(product.result, 0);
  for (int i = 0; i < count; ++i) {
    if (!isNeeded(i))
      expected[i] = isTileNeeded(i) ? actual[i] : 0;
  }
  expectNear(actual, expected, boundOnIntegers(m, 1));
  expectNear(harness.read(marks, 0),
             tabulate(count, [&](int i) { return isNeeded(i) ? 1 : 2; }));
  expectNear(harness.read(product.result, 1), Values(count, 0));
  expectNear(harness.read(marks, 1), Values(count, 2));
}

template <int M, int Side, int Samples>
static void checkSkipping() {
  using L = Layer<Channels<Samples, 3, 9, 7>, Channels<Side + 1, 3, 3, 3>,
                  Channels<Samples, Side + 1, 9, 7>, Padded<1, 1>>;
  using Own = Operands<BF16, L, Role::Forward>;
  using Sums = InArena<float, 1, typename L::Y>;
  using Marks = InArena<float, 2, typename L::Y>;
  using Stage =
      SkipMarked<Product<Role::Forward, typename Own::Lhs, typename Own::Rhs,
                         typename L::Y, typename L::Win, Winograd<M>>,
                 Sums, Marks>;
  static_assert(Stage::Blocks == 4);
  checkSkipping({[](Stream &stream) { stream.launch<Stage>(); }, Role::Forward,
                 typename Own::Lhs(), typename Own::Rhs(), Sums(),
                 typename L::Win()},
                Marks(), M, Side);
}

TEST(WinogradProduct, SkipsTiles) {
  checkSkipping<2, 32, 8>();
  checkSkipping<4, 16, 12>();
}

} // namespace stan::test
