//===- Gradients.h - Gradients against finite differences -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_INTERPRETER_GRADIENTS_H
#define STAN_TEST_INTERPRETER_GRADIENTS_H

#include "test/Support/Host.h"

namespace mlir::stan::test {

/// Checks each parameter along one random direction, to which an error in any
/// element contributes. Returns the smallest of the slopes.
double checkGradients(const Net &net, const Store &store);

/// One batch, which is short if it can be.
Store drawBatch(const Net &net, uint64_t seed);

} // namespace mlir::stan::test

#endif // STAN_TEST_INTERPRETER_GRADIENTS_H
