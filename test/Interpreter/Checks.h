//===- Checks.h - What the interpreter's tests share ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_INTERPRETER_CHECKS_H
#define STAN_TEST_INTERPRETER_CHECKS_H

#include "test/Support/Host.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

namespace mlir::stan::test {

/// `STAN_TEST_SEEDS=5000` searches further than CI does.
inline uint64_t countSeeds() {
  const char *given = std::getenv("STAN_TEST_SEEDS");
  return given ? std::stoull(given) : 60;
}

/// Equal but for the rounding of doubles. NaN equals nothing.
inline testing::AssertionResult areClose(llvm::ArrayRef<double> actual,
                                         llvm::ArrayRef<double> expected) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure()
           << actual.size() << " elements, not " << expected.size();
  for (size_t i = 0; i < actual.size(); ++i) {
    const bool isClose = std::abs(actual[i] - expected[i]) <=
                         1e-11 * (1 + std::abs(expected[i]));
    if (!isClose)
      return testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not "
             << expected[i];
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult areClose(const NamedTensors &actual,
                                         const NamedTensors &expected) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure()
           << actual.size() << " tensors, not " << expected.size();
  for (const auto &[name, tensor] : expected) {
    const auto found = actual.find(name);
    if (found == actual.end() || found->second.getShape() != tensor.getShape())
      return testing::AssertionFailure() << name << " is absent or misshapen";
    if (auto result = areClose(found->second.getValues(), tensor.getValues());
        !result)
      return result << ", in " << name;
  }
  return testing::AssertionSuccess();
}

} // namespace mlir::stan::test

#endif // STAN_TEST_INTERPRETER_CHECKS_H
