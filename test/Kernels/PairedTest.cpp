//===- PairedTest.cpp - Products in bf16 ----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Kernels/Layer.h"

#include <bit>

namespace stan::test {
namespace {

template <class X, class W, class Y, class Partial, class G,
          bool IsDense = false>
using PairedLayer = Layer<X, W, Y, Partial, G, IsDense, Paired>;

TEST(Paired, RoundsToTheNearestAndTiesToEven) {
  const std::pair<uint32_t, uint32_t> cases[] = {
      {0x3f807fff, 0x3f80}, {0x3f808000, 0x3f80}, {0x3f808001, 0x3f81},
      {0xbf818000, 0xbf82}, {0x80000000, 0x8000}, {0x7f7fffff, 0x7f80},
      {0xff800000, 0xff80}, {0x7f800001, 0x7fc0}, {0x7fffffff, 0x7fff}};
  constexpr int Last = cpu::VectorWidth - 1;
  for (const auto &[given, rounded] : cases) {
    float values[cpu::VectorWidth] = {};
    values[Last] = std::bit_cast<float>(given);
    EXPECT_EQ(cpu::roundToHalves(values)[Last], rounded);
    EXPECT_EQ(cpu::roundToPairs(values, cpu::ZeroRun)[Last], rounded);
    EXPECT_EQ(cpu::roundToPairs(cpu::ZeroRun, values)[Last], rounded << 16);
  }
}

TEST(Paired, StridedDilatedAndUnevenlyPadded) {
  using L = PairedLayer<Dims<5, 41, 12, 11>, Dims<17, 41, 3, 4>,
                        Dims<5, 17, 6, 4>, Dims<4, 17, 41, 3, 4>,
                        Window<Dims<3, 4>, Dims<2, 3>, Dims<2, 2>, Dims<3, 1>>>;
  check<L>();
  check<L>(L::stacked);
#ifdef STAN_TEST_KERNELS_INCLUDE_RUNTIME_CPU_AMX_H
  EXPECT_GT(cpu::amx::detail::multiplications, 0);
#endif
}

TEST(Paired, Grouped) {
  check<PairedLayer<Dims<3, 128, 4, 3>, Dims<96, 64, 2, 3>, Dims<3, 96, 4, 3>,
                    Dims<96, 64, 2, 3>,
                    Window<Dims<2, 3>, Ones, Ones, Dims<0, 1>, 2>>>();
}

TEST(Paired, DenseOverImagesWithSeveralPanels) {
  using L = PairedLayer<Dims<3, 3, 2, 3>, Dims<490, 3, 2, 3>, Dims<3, 490>,
                        Dims<490, 3, 2, 3>,
                        Window<Dims<2, 3>, Ones, Ones, Zeros>, true>;
  check<L>();
  check<L>(L::stacked);
}

TEST(Paired, MoreSumsThanTheWorkspaceHolds) {
  check<PairedLayer<Dims<4200, 450>, Dims<2, 450>, Dims<4200, 2>, Dims<2, 450>,
                    Window<Ones, Ones, Ones, Zeros>, true>>();
}

} // namespace
} // namespace stan::test
