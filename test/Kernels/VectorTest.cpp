//===- VectorTest.cpp - Vectors against their own lanes -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cpu/Vector.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace stan::test {
namespace {

/// `function` of (floats, ints, lanes, mask) must give in each lane what it
/// gives for that lane's scalars, with the same type.
template <int Width>
void checkAtWidth(auto function) {
  const auto floats = generate<Width>(
      [](int i) { return 1.5F * static_cast<float>(i) - 2.0F; });
  const auto ints = generate<Width>([](int i) { return 7 - 3 * i; });
  const auto mask = generate<Width>([](int i) { return i % 3 == 0; });
  const Lanes<Width> lanes{Width};
  const auto results = function(floats, ints, lanes, mask);
  for (int i = 0; i < Width; ++i) {
    auto expected =
        function(lane(floats, i), lane(ints, i), lane(lanes, i), lane(mask, i));
    static_assert(
        std::is_same_v<decltype(lane(results, i)), decltype(expected)>);
    EXPECT_EQ(lane(results, i), expected) << "lane " << i << " of " << Width;
  }
}

#define CHECK_LANES(expression)                                                \
  {                                                                            \
    SCOPED_TRACE(#expression);                                                 \
    auto function = []([[maybe_unused]] auto x, [[maybe_unused]] auto k,       \
                       [[maybe_unused]] auto c,                                \
                       [[maybe_unused]] auto m) { return expression; };        \
    checkAtWidth<1>(function);                                                 \
    checkAtWidth<cpu::VectorWidth>(function);                                  \
  }

TEST(Vector, Arithmetic) {
  CHECK_LANES(-x * 2 + c - k / 4.0F);
  CHECK_LANES((k * c - 1) / 3 + k % c - -k);
  CHECK_LANES(toFloat(m) + toFloat(c) + m * 2);
  CHECK_LANES(min(x, k) + max(c, 20));
}

TEST(Vector, Masks) {
  CHECK_LANES((x < k && !m) || c == 17);
  CHECK_LANES((true && x >= 1) != (false || k <= -2));
  CHECK_LANES(m == (x > 0.0F));
}

TEST(Vector, Select) {
  CHECK_LANES(select(m, 3, c));
  CHECK_LANES(select(m, 0.5F, k));
  CHECK_LANES(select(false, x, 2.0F));
  CHECK_LANES(select(m, x < 3.0F, true));
  CHECK_LANES(spread(true, c));
  CHECK_LANES(spread(c, x));
}

TEST(Vector, SpreadKeepsTheSignOfZero) {
  EXPECT_TRUE(std::signbit(lane(spread(-0.0F, Lanes<4>{0}), 3)));
}

template <class T>
void checkRoundTrip(int first) {
  constexpr int Width = cpu::VectorWidth;
  std::array<T, Width + 1> stored{};
  storeVector(stored.data(), Lanes<Width>{0} * 7 + first);
  const auto loaded = loadVector<Width>(stored.data());
  for (int i = 0; i < Width; ++i) {
    EXPECT_EQ(stored[i], static_cast<T>(first + 7 * i));
    EXPECT_EQ(lane(loaded, i), widen(stored[i]));
  }
  EXPECT_EQ(stored[Width], T());
}

TEST(Vector, LoadsAndStores) {
  checkRoundTrip<float>(-9);
  checkRoundTrip<int32_t>(-100000);
  checkRoundTrip<int8_t>(-15);
  checkRoundTrip<uint8_t>(120);
}

} // namespace
} // namespace stan::test
