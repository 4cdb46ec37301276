//===- MathTest.cpp - Vector functions against the C library --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cpu/Math.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

namespace stan::test {
namespace {

constexpr int Width = cpu::VectorWidth;
constexpr float Infinity = cpu::Infinity;

std::vector<float> edges() {
  std::vector<float> values{cpu::NotANumber};
  for (const float x :
       {0.0F, 1e-42F, 0x1p-126F, 0.5F, 0.625F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F,
        88.72F, 88.73F, 103.0F, 200.0F, 8388609.0F, 0x1p24F, 3.4e38F, Infinity})
    values.insert(values.end(), {x, -x});
  return values;
}

testing::AssertionResult isWithin(double ulps, float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  bool isRight = false;
  if (std::isnan(exact)) {
    isRight = std::isnan(actual);
  } else if (std::isinf(rounded) || exact == 0.0) {
    isRight = std::bit_cast<int>(actual) == std::bit_cast<int>(rounded);
  } else {
    const double ulp = std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
    isRight = std::abs(actual - exact) <= ulps * ulp;
  }
  if (isRight)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << " is not " << exact;
}

/// Tries the edges, and floats of every sign and exponent.
void checkFunction(double ulps, auto function, double (*exact)(double)) {
  std::vector<float> inputs = edges();
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 10007)
    inputs.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  inputs.resize(inputs.size() / Width * Width);
  for (size_t first = 0; first < inputs.size(); first += Width) {
    const auto results = function(loadVector<Width>(&inputs[first]));
    for (int i = 0; i < Width; ++i) {
      const float x = inputs[first + i];
      ASSERT_TRUE(isWithin(ulps, lane(results, i), exact(x))) << "at " << x;
      ASSERT_TRUE(isWithin(ulps, function(x), exact(x))) << "at scalar " << x;
    }
  }
}

TEST(Math, Abs) {
  checkFunction(0, [](auto x) { return abs(x); }, std::fabs);
}
TEST(Math, Sqrt) {
  checkFunction(0.5, [](auto x) { return sqrt(x); }, std::sqrt);
}
TEST(Math, Exp) {
  checkFunction(2, [](auto x) { return exp(x); }, std::exp);
}
TEST(Math, Log) {
  checkFunction(2, [](auto x) { return log(x); }, std::log);
}
TEST(Math, Tanh) {
  checkFunction(2, [](auto x) { return tanh(x); }, std::tanh);
}
TEST(Math, Erf) {
  checkFunction(2, [](auto x) { return erf(x); }, std::erf);
}

void checkPow(float x, float y) {
  const double exact = std::pow(double{x}, double{y});
  const auto results = pow(spread(x, Lanes<Width>{0}), y);
  ASSERT_TRUE(isWithin(3, lane(results, Width - 1), exact)) << x << '^' << y;
  ASSERT_TRUE(isWithin(3, pow(x, y), exact)) << "scalar " << x << '^' << y;
}

TEST(Math, PowAtTheEdges) {
  for (const float x : edges())
    for (const float y : edges())
      checkPow(x, y);
}

TEST(Math, PowOverItsWholeRange) {
  std::minstd_rand engine(1);
  std::uniform_real_distribution<double> draw(-87.0, 87.0);
  for (int i = 0; i < 50000 && !HasFailure(); ++i) {
    const auto x = static_cast<float>(std::exp(draw(engine) / (1 + i % 100)));
    const auto y = static_cast<float>(draw(engine) / std::log(x));
    checkPow(x, y);
    checkPow(-x, std::trunc(y));
  }
}

} // namespace
} // namespace stan::test
