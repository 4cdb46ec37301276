//===- Layer.h - Layers, and their products in plain loops ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_LAYER_H
#define STAN_TEST_EMULATOR_LAYER_H

#include "runtime/cuda/ImplicitGemm.h"
#include "test/Emulator/Harness.h"

namespace stan::test {

/// The shapes of y = x * w.
template <class XShape, class WShape, class YShape, class WindowType = NoWindow>
struct Layer {
  using X = XShape;
  using W = WShape;
  using Y = YShape;
  using Win = WindowType;
};

/// The operands and the result of one of a layer's products.
template <class T, class L, Role R>
struct Operands {
  using Lhs = InArena<
      T, 0,
      std::conditional_t<R == Role::Forward, typename L::X, typename L::Y>>;
  using Rhs = InState<
      T, 0,
      std::conditional_t<R == Role::WeightGrad, typename L::X, typename L::W>>;
  using Result = std::conditional_t<
      R == Role::Forward, typename L::Y,
      std::conditional_t<R == Role::InputGrad, typename L::X, typename L::W>>;
};

/// A `Window`, as a value. A dense layer is a convolution as large as its
/// input.
struct Geometry {
  Geometry(NoWindow /*window*/) {}
  template <class Win>
  Geometry(Win /*window*/)
      : strideY(Win::StrideY), strideX(Win::StrideX), dilationY(Win::DilationY),
        dilationX(Win::DilationX), top(Win::Top), left(Win::Left),
        groups(Win::Groups) {}

  int strideY = 1, strideX = 1;
  int dilationY = 1, dilationX = 1;
  int top = 0, left = 0;
  int groups = 1;
};

struct ProductCase {
  Stream::StepFunction step;
  Role role;
  Array lhs, rhs, result;
  Geometry geometry;
  /// A library overwrites its result, and needs whole rows of weights. Other
  /// stages add to theirs, which shows an epilogue that is called twice.
  bool isLibrary = false;
};

/// Adds the exact product of these values to `resultValues`.
void addProduct(const ProductCase &product, Values lhsValues, Values rhsValues,
                Values &resultValues);

/// Runs the step on integers, and expects the exact sums.
void checkProduct(const ProductCase &product);

// Rows and columns differ in every respect, so that a swap shows.
using PlainConvolution =
    Layer<Channels<3, 3, 9, 8>, Channels<11, 3, 3, 2>, Channels<3, 11, 7, 7>,
          Window<Dims<3, 2>, Dims<1, 1>, Dims<1, 1>, Dims<0, 0>>>;

/// Padded by 2 above, 1 below, 1 to the left and 3 to the right.
using StridedConvolution =
    Layer<Channels<5, 19, 9, 11>, Channels<21, 19, 2, 3>, Channels<5, 21, 5, 4>,
          Window<Dims<2, 3>, Dims<2, 3>, Dims<3, 2>, Dims<2, 1>>>;

using GroupedConvolution =
    Layer<Channels<2, 24, 5, 6>, Channels<48, 8, 3, 3>, Channels<2, 48, 5, 3>,
          Window<Dims<3, 3>, Dims<1, 2>, Dims<1, 1>, Dims<1, 1>, 3>>;

using Dense = Layer<Channels<37, 150>, Channels<43, 150>, Channels<37, 43>>;

using DenseOnImages =
    Layer<Channels<7, 5, 3, 4>, Channels<10, 5, 3, 4>, Channels<7, 10>>;

/// Skips where a mark is positive, and adds to it, which flips the others.
template <class Base, class Sums, class Marks>
struct SkipMarked : Base {
  static constexpr bool Skips = true;
  STAN_FN static auto skip(const Frame &frame, auto... index) {
    return load<Marks>(frame, index...) > 0.0F;
  }
  STAN_FN static void epilogue(const Frame &frame, auto dot, auto... index) {
    store<Sums>(frame, dot, index...);
    store<Marks>(frame, load<Marks>(frame, index...) + 1.0F, index...);
  }
};

} // namespace stan::test

#endif // STAN_TEST_EMULATOR_LAYER_H
