//===- Memory.cpp - Device and pinned memory ------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/lib/Machine.h"
#include "test/Emulator/lib/Queue.h"

#include <cstdint>
#include <cstring>
#include <iterator>
#include <map>
#include <new>

using namespace stan::emulator;

namespace {

/// Each allocation is a heap block of its exact size, which ASan guards.
class Pool {
public:
  cudaError_t allocate(const char *call, void **address, size_t bytes) {
    if (const cudaError_t error = requireNoCapture(call))
      return error;
    if (bytes > freeBytes())
      return refuse(cudaErrorMemoryAllocation, "out of memory");
    ++machine().allocations;
    *address = std::memset(::operator new(bytes, Alignment), Poison, bytes);
    sizes[reinterpret_cast<uintptr_t>(*address)] = bytes;
    return cudaSuccess;
  }

  cudaError_t release(const char *call, void *address) {
    if (const cudaError_t error = requireNoCapture(call))
      return error;
    drainStreams();
    if (sizes.erase(reinterpret_cast<uintptr_t>(address)) == 0)
      return refuse(cudaErrorInvalidValue, "the address was not allocated");
    ::operator delete(address, Alignment);
    return cudaSuccess;
  }

  bool contains(const void *address, size_t bytes) const {
    const auto first = reinterpret_cast<uintptr_t>(address);
    const auto next = sizes.upper_bound(first);
    if (next == sizes.begin())
      return false;
    const auto [start, size] = *std::prev(next);
    return first + bytes <= start + size;
  }

  size_t freeBytes() const {
    size_t free = machine().memoryBytes;
    for (const auto &[start, size] : sizes)
      free -= size;
    return free;
  }

private:
  static constexpr std::align_val_t Alignment{256};
  std::map<uintptr_t, size_t> sizes;
};

} // namespace

static Pool devicePool;
static Pool pinnedPool;

bool stan::emulator::isDeviceMemory(const void *address, size_t bytes) {
  return devicePool.contains(address, bytes);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  *free = devicePool.freeBytes();
  *total = machine().memoryBytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
  return devicePool.allocate("cudaMalloc", address, bytes);
}

cudaError_t cudaFree(void *address) {
  return devicePool.release("cudaFree", address);
}

cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned /*flags*/) {
  return pinnedPool.allocate("cudaHostAlloc", address, bytes);
}

cudaError_t cudaFreeHost(void *address) {
  return pinnedPool.release("cudaFreeHost", address);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes,
                            cudaStream_t stream) {
  if (!isDeviceMemory(to, bytes))
    return refuse(cudaErrorInvalidValue, "a memset is outside device memory");
  return submit(stream, [=] { std::memset(to, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  if (isDeviceMemory(to, bytes) != (kind != cudaMemcpyDeviceToHost) ||
      isDeviceMemory(from, bytes) != (kind != cudaMemcpyHostToDevice))
    return refuse(cudaErrorInvalidValue,
                  "a copy's addresses do not match its direction");
  return submit(stream, [=] { std::memcpy(to, from, bytes); });
}
