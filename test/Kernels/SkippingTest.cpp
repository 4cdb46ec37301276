//===- SkippingTest.cpp - Products that ask a guard -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Kernels/Layer.h"

namespace stan::test {
namespace {

/// Skips where dy is positive.
template <class L, class Weights>
struct GuardedForward
    : Accumulating<Role::Forward, typename L::X, Weights, typename L::Y,
                   typename L::Geometry, Blocked> {
  static constexpr bool Skips = true;
  STAN_FN static auto skip(const Frame &frame, auto... index) {
    return load<typename L::Dy>(frame, index...) > 0.0F;
  }
};

/// Needs one output in `rarity`. Returns the share of all that were computed.
template <class L>
double checkGuarded(Stream::StepFunction step, uint32_t rarity) {
  using Y = typename L::Y;
  const Machine dense(
      [](Stream &stream) { stream.launch<typename L::Forward>(); }, L::Dw::End,
      1);
  L::fill(dense.frame());
  dense.runStep();

  auto isNeeded = [&](int n, int f, int y, int x) {
    return detail::mix<uint32_t>(((n * 256 + f) * 16 + y) * 16 + x) % rarity ==
           0;
  };
  const Machine alone(step, L::Dw::End, 1);
  const Machine team(step, L::Dw::End, 7);
  for (const Machine *machine : {&alone, &team}) {
    L::fill(machine->frame());
    forEachIndex<Y>([&](auto... index) {
      at<typename L::Dy>(machine->frame(), index...) =
          isNeeded(index...) ? 0 : 1;
    });
    machine->runStep();
  }
  EXPECT_TRUE(team.arena() == alone.arena()) << "7 threads give other bits";

  double computed = 0, outputs = 0, worst = 0;
  forEachIndex<Y>([&](auto... index) {
    const float actual = at<Y>(alone.frame(), index...);
    const double error = std::abs(actual - at<Y>(dense.frame(), index...));
    ++outputs;
    computed += actual != 1;
    if ((isNeeded(index...) || actual != 1) && !(error <= worst))
      worst = error;
  });
  EXPECT_LT(worst, 1e-4);
  return computed / outputs;
}

TEST(Skipping, VectorsOfAConvolution) {
  using L = Layer<Dims<3, 70, 7, 12>, Dims<41, 70, 3, 5>, Dims<3, 41, 4, 11>,
                  Dims<41, 70, 3, 5>,
                  Window<Dims<3, 5>, Dims<2, 1>, Ones, Dims<1, 2>>>;
  using Stage = GuardedForward<L, L::W>;
  auto launched = [](Stream &stream) { stream.launch<Stage>(); };
  EXPECT_GT(checkGuarded<L>(launched, 1), 0.99);
  EXPECT_LT(checkGuarded<L>(launched, 100), 0.3);
}

TEST(Skipping, SingleOutputsOfADenseLayer) {
  using L =
      Layer<Dims<31, 99, 2, 3>, Dims<171, 99, 2, 3>, Dims<31, 171>,
            Dims<171, 99, 2, 3>, Window<Dims<2, 3>, Ones, Ones, Zeros>, true>;
  using Stage = GuardedForward<L, L::Transposed>;
  auto launched = [](Stream &stream) { stream.launch<Stage>(); };
  EXPECT_GT(checkGuarded<L>(launched, 1), 0.99);
  EXPECT_GT(checkGuarded<L>(launched, 3), 0.3);
  EXPECT_NEAR(checkGuarded<L>(launched, 10), 0.1, 0.02);
}

} // namespace
} // namespace stan::test
