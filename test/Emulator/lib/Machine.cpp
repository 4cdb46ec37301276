//===- Machine.cpp - The GPU's properties and launch limits ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/lib/Machine.h"

#include "test/Emulator/lib/Grid.h"
#include "test/Emulator/lib/Queue.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <span>
#include <utility>

namespace stan::emulator {

/// The dynamic shared memory that `kernel` has opted in to.
static int &sharedLimitOf(const void *kernel) {
  constexpr int DefaultLimit = 48 * 1024;
  static std::map<const void *, int> limits;
  return limits.try_emplace(kernel, DefaultLimit).first->second;
}

static bool asksFor(const cudaLaunchConfig_t &config,
                    cudaLaunchAttributeID id) {
  return std::ranges::any_of(
      std::span(config.attrs, config.numAttrs), [&](const auto &attribute) {
        return attribute.id == id &&
               (id == cudaLaunchAttributeCooperative
                    ? attribute.val.cooperative
                    : attribute.val.programmaticStreamSerializationAllowed) !=
                   0;
      });
}

/// Why a GPU would not run the grid; null if it would.
static const char *findObjection(const Grid &grid, const void *kernel,
                                 const cudaLaunchConfig_t &config) {
  constexpr unsigned MaxGridRows = 65535;
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.y > MaxGridRows)
    return "the grid's size is out of range";
  if (grid.threads == 0 || grid.threads > MaxBlockThreads ||
      grid.threads % WarpLanes != 0 || config.blockDim.y != 1)
    return "a block must be one row of 1 to 32 whole warps";
  if (std::cmp_greater(grid.sharedBytes, sharedLimitOf(kernel)))
    return "the kernel's shared memory limit was not raised";
  if (grid.isCooperative && std::cmp_greater(grid.blocks.x * grid.blocks.y,
                                             machine().multiprocessors))
    return "a cooperative grid must fit on the GPU at once";
  if (grid.clusterBlocks > 0 &&
      (machine().computeCapability < 90 || grid.clusterBlocks > 8 ||
       grid.blocks.x % grid.clusterBlocks != 0))
    return "clusters need sm_90, and at most 8 blocks, which divide the grid";
  if (grid.overlaps && machine().computeCapability < 90)
    return "launches overlap only on compute capability 9.0 and later";
  if (grid.overlaps && wouldOverlapOtherWork(config.stream))
    return "a programmatic edge must come from a kernel";
  return nullptr;
}

Machine &machine() {
  static Machine instance;
  return instance;
}

cudaError_t describeKernel(cudaFuncAttributes &attributes, const void *kernel) {
  attributes = {std::min(sharedLimitOf(kernel),
                         static_cast<int>(machine().sharedBytesPerBlock)),
                machine().computeCapability};
  return cudaSuccess;
}

cudaError_t setSharedLimit(const void *kernel, int bytes) {
  if (std::cmp_greater(bytes, machine().sharedBytesPerBlock))
    return refuse(cudaErrorInvalidValue, "too much shared memory");
  sharedLimitOf(kernel) = bytes;
  return cudaSuccess;
}

cudaError_t launch(const cudaLaunchConfig_t &config, const void *kernel,
                   std::function<void()> body) {
  Grid grid = {
      config.gridDim,
      config.blockDim.x,
      config.dynamicSmemBytes,
      asksFor(config, cudaLaunchAttributeProgrammaticStreamSerialization),
      asksFor(config, cudaLaunchAttributeCooperative),
      std::move(body)};
  for (const auto &attribute : std::span(config.attrs, config.numAttrs))
    if (attribute.id == cudaLaunchAttributeClusterDimension)
      grid.clusterBlocks = attribute.val.clusterDim.x;
  if (const char *objection = findObjection(grid, kernel, config))
    return refuse(cudaErrorInvalidValue, objection);
  machine().overlappedLaunches += grid.overlaps ? 1 : 0;
  return submit(
      config.stream, [grid = std::move(grid)] { runGrid(grid); },
      /*isKernel=*/true);
}

} // namespace stan::emulator

using namespace stan::emulator;

cudaError_t cudaGetDeviceCount(int *count) {
  if (!machine().hasDriver)
    return refuse(cudaErrorInsufficientDriver, "no driver");
  if (!machine().hasGpu)
    return refuse(cudaErrorNoDevice, "no device");
  const char *setting = std::getenv("STAN_EMULATED_GPUS");
  *count = setting ? std::stoi(setting) : 1;
  return cudaSuccess;
}

/// A process uses just one, so they differ only in their identity.
cudaError_t cudaSetDevice(int /*device*/) { return cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
  *properties = {"Emulated GPU",
                 machine().computeCapability / 10,
                 machine().computeCapability % 10,
                 machine().sharedBytesPerBlock,
                 machine().multiprocessors,
                 {{static_cast<char>(device)}}};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute,
                                   int /*device*/) {
  constexpr int Kilohertz = 1'000'000;
  constexpr int BusBits = 4096;
  *value = attribute == cudaDevAttrGlobalMemoryBusWidth ? BusBits : Kilohertz;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}
