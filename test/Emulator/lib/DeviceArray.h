//===- DeviceArray.h - Checked access for emulated libraries ----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_LIB_DEVICEARRAY_H
#define STAN_TEST_EMULATOR_LIB_DEVICEARRAY_H

#include "runtime/cuda/Ptx.h"
#include "test/Emulator/lib/Machine.h"

#include <bit>

namespace stan::emulator {

/// Elements of `float` or bf16 in device memory.
class DeviceArray {
public:
  DeviceArray(const void *address, int64_t elements, bool isBf16)
      : address(const_cast<void *>(address)), isBf16(isBf16) {
    if (!isDeviceMemory(address, elements * (isBf16 ? 2 : 4)))
      throw Fault("a library's tensor is outside device memory");
  }

  double load(int64_t i) const {
    if (isBf16)
      return std::bit_cast<float>(
          uint32_t{static_cast<const uint16_t *>(address)[i]} << 16);
    return static_cast<const float *>(address)[i];
  }

  void store(int64_t i, double value) const {
    const auto single = static_cast<float>(value);
    if (isBf16)
      static_cast<uint16_t *>(address)[i] = ptx::packBf16(single, 0);
    else
      static_cast<float *>(address)[i] = single;
  }

private:
  void *address;
  bool isBf16;
};

} // namespace stan::emulator

#endif // STAN_TEST_EMULATOR_LIB_DEVICEARRAY_H
