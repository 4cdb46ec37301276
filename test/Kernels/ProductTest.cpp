//===- ProductTest.cpp - Products against double-precision loops ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Kernels/Layer.h"

namespace stan::test {
namespace {

TEST(Convolution, OneChannelWithPartialSums) {
  using L = Layer<Dims<5, 1, 9, 31>, Dims<20, 1, 5, 5>, Dims<5, 20, 5, 27>,
                  Dims<2, 20, 1, 5, 5>, Window<Dims<5, 5>, Ones, Ones, Zeros>>;
  check<L>();
  check<L>(L::stacked);
}

TEST(Convolution, ThinAndPaddedWithAnEmptyPart) {
  check<Layer<Dims<5, 3, 6, 41>, Dims<33, 3, 3, 5>, Dims<5, 33, 6, 41>,
              Dims<4, 33, 3, 3, 5>,
              Window<Dims<3, 5>, Ones, Ones, Dims<1, 2>>>>();
}

TEST(Convolution, StridedDilatedAndUnevenlyPadded) {
  using L = Layer<Dims<2, 19, 12, 29>, Dims<17, 19, 3, 4>, Dims<2, 17, 6, 10>,
                  Dims<17, 19, 3, 4>,
                  Window<Dims<3, 4>, Dims<2, 3>, Dims<2, 2>, Dims<3, 1>>>;
  check<L>();
  check<L>(L::stacked);
}

TEST(Convolution, StrideAndPaddingBeyondTheKernel) {
  check<Layer<Dims<2, 2, 5, 7>, Dims<3, 2, 1, 2>, Dims<2, 3, 6, 43>,
              Dims<3, 2, 1, 2>,
              Window<Dims<1, 2>, Dims<2, 3>, Ones, Dims<3, 61>>>>();
}

TEST(Convolution, Grouped) {
  using L = Layer<Dims<3, 48, 4, 5>, Dims<96, 16, 2, 3>, Dims<3, 96, 3, 5>,
                  Dims<2, 96, 16, 2, 3>,
                  Window<Dims<2, 3>, Ones, Ones, Dims<0, 1>, 3>>;
  check<L>();
  check<L>(L::stacked);
}

TEST(Convolution, DeepWithTinyImages) {
  using L =
      Layer<Dims<13, 277, 3, 3>, Dims<107, 277, 3, 3>, Dims<13, 107, 2, 2>,
            Dims<107, 277, 3, 3>, Window<Dims<3, 3>, Dims<2, 2>, Ones, Ones>>;
  check<L>();
  check<L>(L::stacked);
}

TEST(Convolution, ImagesLargerThanAChunk) {
  check<Layer<Dims<2, 9, 51, 47>, Dims<70, 9, 3, 2>, Dims<2, 70, 51, 46>,
              Dims<70, 9, 3, 2>, Window<Dims<3, 2>, Ones, Ones, Dims<1, 0>>>>();
}

TEST(Dense, Small) {
  using L = Layer<Dims<29, 37>, Dims<10, 37>, Dims<29, 10>, Dims<3, 10, 37>,
                  Window<Ones, Ones, Ones, Zeros>, true>;
  check<L>();
  check<L>(L::stacked);
}

TEST(Dense, LargerThanTheCaches) {
  check<Layer<Dims<101, 1100>, Dims<107, 1100>, Dims<101, 107>, Dims<107, 1100>,
              Window<Ones, Ones, Ones, Zeros>, true>>();
}

TEST(Dense, OverImages) {
  using L =
      Layer<Dims<7, 50, 3, 4>, Dims<75, 50, 3, 4>, Dims<7, 75>,
            Dims<75, 50, 3, 4>, Window<Dims<3, 4>, Ones, Ones, Zeros>, true>;
  check<L>();
  check<L>(L::stacked);
}

} // namespace
} // namespace stan::test
