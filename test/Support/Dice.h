//===- Dice.h - Seeded choices for tests ------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_SUPPORT_DICE_H
#define STAN_TEST_SUPPORT_DICE_H

#include <cstdint>
#include <initializer_list>
#include <random>

namespace mlir::stan::test {

/// The standard's distributions differ between libraries; these do not.
class Dice {
public:
  explicit Dice(uint64_t seed) : engine(seed) {}

  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  bool oneIn(int64_t chances) { return between(1, chances) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[engine() % choices.size()];
  }

  /// From -1 to 1.
  double uniform() { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; }

private:
  std::mt19937_64 engine;
};

} // namespace mlir::stan::test

#endif // STAN_TEST_SUPPORT_DICE_H
