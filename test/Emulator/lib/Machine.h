//===- Machine.h - The GPU that is emulated ---------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_LIB_MACHINE_H
#define STAN_TEST_EMULATOR_LIB_MACHINE_H

#include <cstddef>
#include <stdexcept>

namespace stan::emulator {

/// Tests may change the hardware, and read the counters.
struct Machine {
  bool hasDriver = true;
  bool hasGpu = true;
  int computeCapability = 90;
  int multiprocessors = 132;
  size_t memoryBytes = size_t{4} << 30;
  size_t sharedBytesPerBlock = size_t{227} * 1024;

  size_t allocations = 0;
  size_t synchronizations = 0;
  size_t overlappedLaunches = 0;
};

Machine &machine();

/// Something that a GPU would trap on, hang on, or leave undefined.
class Fault : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Whether the bytes lie within one live allocation of `cudaMalloc`.
bool isDeviceMemory(const void *address, size_t bytes);

/// As a `float` or as bf16, memory full of this byte is NaN.
inline constexpr int Poison = 0xff;

} // namespace stan::emulator

#endif // STAN_TEST_EMULATOR_LIB_MACHINE_H
