//===- WinogradBound.h - The bounds of docs/winograd.md ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_WINOGRADBOUND_H
#define STAN_TEST_WINOGRADBOUND_H

#include "runtime/kernel/Stage.h"

#include <algorithm>

namespace stan::test {

inline double winogradGain(int m, Role role) {
  if (m == 2)
    return 16;
  return role == Role::WeightGrad ? 337 : 308;
}

/// For data within 1 of zero, and `depth` kernels whose elements' magnitudes
/// add up to `magnitude`.
inline double winogradBound(int m, Role role, int depth, double magnitude,
                            bool roundsToBf16 = false) {
  return winogradGain(m, role) * magnitude *
         ((depth + 34) * 0x1p-24 + (roundsToBf16 ? 0x1p-7 : 0));
}

/// For operands of -1, 0 and 1, whose transforms are exact even in bf16. Only
/// the output transform rounds, and that of F(2, 3) just halves.
inline double boundOnIntegers(int m, double bound) {
  return m == 2 ? 0 : std::min(bound, 0.01);
}

} // namespace stan::test

#endif // STAN_TEST_WINOGRADBOUND_H
