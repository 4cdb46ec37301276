//===- RandomNet.h - Small nets with odd shapes -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_SUPPORT_RANDOMNET_H
#define STAN_TEST_SUPPORT_RANDOMNET_H

#include <cstdint>
#include <string>

namespace mlir::stan::test {

/// The text of a model file. Its recipe has a batch size and an optimizer, and
/// at least one layer has `memo = true`.
std::string writeRandomNet(uint64_t seed);

/// The same for an encoder and a decoder of tokens, which take no guard.
std::string writeRandomTranslator(uint64_t seed);

} // namespace mlir::stan::test

#endif // STAN_TEST_SUPPORT_RANDOMNET_H
