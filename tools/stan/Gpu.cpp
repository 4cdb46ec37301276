//===- Gpu.cpp - Asks the driver which GPU there is -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Gpu.h"

#include "Job.h"
#include "runtime/Text.h"

#include <dlfcn.h>

#include <array>

// From cuda.h, which a machine without the toolkit lacks.
static constexpr int MultiprocessorCount = 16;
static constexpr int CapabilityMajor = 75;
static constexpr int CapabilityMinor = 76;
static constexpr int MaxSharedMemoryPerBlockOptin = 97;

template <class Function>
static Function *lookUp(void *library, const char *name) {
  return reinterpret_cast<Function *>(dlsym(library, name));
}

std::variant<stan::GpuLimits, std::string> stan::findGpu() {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver)
    return "no NVIDIA driver was found";
  auto *initialize = lookUp<int(unsigned)>(driver, "cuInit");
  auto *getDevice = lookUp<int(int *, int)>(driver, "cuDeviceGet");
  auto *getAttribute =
      lookUp<int(int *, int, int)>(driver, "cuDeviceGetAttribute");
  auto *getName = lookUp<int(char *, int, int)>(driver, "cuDeviceGetName");
  auto *getCount = lookUp<int(int *)>(driver, "cuDeviceGetCount");
  int count = 0;
  int device = 0;
  if (!initialize || !getDevice || !getAttribute || !getName || !getCount ||
      initialize(0) != 0 || getCount(&count) != 0 || count == 0 ||
      getDevice(&device, getLocalRank() % count) != 0)
    return "the NVIDIA driver finds no GPU";

  auto attribute = [&](int which) {
    int value = 0;
    getAttribute(&value, which, device);
    return value;
  };
  const int architecture =
      attribute(CapabilityMajor) * 10 + attribute(CapabilityMinor);
  if (architecture < 80)
    return formatText("the GPU is sm_{}, and STAN needs sm_80 or later",
                      architecture);
  std::array<char, 256> name = {"a GPU"};
  getName(name.data(), name.size() - 1, device);
  return GpuLimits{architecture, attribute(MultiprocessorCount),
                   attribute(MaxSharedMemoryPerBlockOptin), name.data()};
}

/// Shared memory is from the CUDA programming guide's table of compute
/// capabilities. The multiprocessors are a guess, so no loop is planned on them
/// unless it is asked for.
stan::GpuLimits stan::typicalGpu(int architecture) {
  constexpr int KiB = 1024;
  if (architecture == 80 || architecture == 87)
    return {architecture, 108, 163 * KiB};
  if (architecture >= 90 && architecture < 120)
    return {architecture, 132, 227 * KiB};
  return {architecture, 108, 99 * KiB};
}
