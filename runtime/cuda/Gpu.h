//===- Gpu.h - The GPU, its memory and its errors ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_GPU_H
#define STAN_RUNTIME_CUDA_GPU_H

#include "runtime/Device.h"
#include "runtime/Error.h"

#include <cstddef>
#include <cuda_runtime.h>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace stan {

/// `action` completes the sentence "the GPU failed to ...".
inline void checkCuda(cudaError_t status, const char *action) {
  if (status != cudaSuccess)
    throw Error(std::string("the GPU failed to ") + action + ": " +
                cudaGetErrorString(status));
}

inline cudaLaunchConfig_t makeLaunchConfig(cudaStream_t stream, dim3 blocks,
                                           dim3 threads,
                                           size_t sharedBytes = 0) {
  cudaLaunchConfig_t config = {};
  config.gridDim = blocks;
  config.blockDim = threads;
  config.dynamicSmemBytes = sharedBytes;
  config.stream = stream;
  return config;
}

template <auto Destroy>
struct Destroyer {
  void operator()(auto *handle) const { Destroy(handle); }
};

/// A handle from one of CUDA's C interfaces, and the function that frees it.
template <class Handle, auto Destroy>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using DeviceBytes = Owned<std::byte *, cudaFree>;
using PinnedBytes = Owned<std::byte *, cudaFreeHost>;

/// The process's GPU, and the stream that work goes to.
class Gpu {
public:
  explicit Gpu(const DeviceOptions &options = {})
      : job(options.ranks), index(options.indexOnHost % countGpus()),
        sharers((options.ranksOnHost - 1 - index) / countGpus() + 1) {
    makeCurrent();
    checkCuda(cudaGetDeviceProperties(&properties, index), "describe itself");
    if (properties.major < 8)
      throw Error(name() + " has compute capability " + computeCapability() +
                  ", but 8.0 or later is needed; use --device cpu");
    ownedStream = makeStream();
    current = ownedStream.get();
  }

  /// For the calling thread.
  void makeCurrent() const { checkCuda(cudaSetDevice(index), "start"); }

  static Owned<cudaStream_t, cudaStreamDestroy> makeStream() {
    cudaStream_t created = nullptr;
    checkCuda(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking),
              "start");
    return Owned<cudaStream_t, cudaStreamDestroy>(created);
  }

  /// While it lives, work goes to another stream.
  class Diversion {
  public:
    Diversion(const Gpu &gpu, cudaStream_t stream)
        : gpu(gpu), former(std::exchange(gpu.current, stream)) {}
    Diversion(const Diversion &) = delete;
    Diversion &operator=(const Diversion &) = delete;
    ~Diversion() { gpu.current = former; }

  private:
    const Gpu &gpu;
    cudaStream_t former;
  };

  Ranks &ranks() const {
    if (!job)
      throw Error("this model was built for several ranks");
    return *job;
  }
  /// Those that took this GPU, this one included.
  int countRanks() const { return sharers; }
  const cudaUUID_t &uuid() const { return properties.uuid; }

  std::string name() const { return properties.name; }
  std::string computeCapability() const {
    return std::to_string(properties.major) + "." +
           std::to_string(properties.minor);
  }
  size_t sharedBytesPerBlock() const {
    return properties.sharedMemPerBlockOptin;
  }
  unsigned multiprocessors() const { return properties.multiProcessorCount; }
  cudaStream_t stream() const { return current; }

  /// At the top clock, with sums in fp32. The multiply-adds of a multiprocessor
  /// in a cycle are those of NVIDIA's papers on each architecture.
  double peakFlops(bool isBf16) const {
    const int capability = properties.major * 10 + properties.minor;
    int terms = capability == 80 ? 64 : 128;
    if (isBf16 && (capability == 80 || capability == 90))
      terms = capability == 80 ? 1024 : 2048;
    else if (isBf16)
      terms = properties.major == 10 ? 4096 : 512;
    return 2e3 * attribute(cudaDevAttrClockRate) * terms * multiprocessors();
  }

  /// Memory moves twice in each cycle.
  double peakBytesPerSecond() const {
    return 2e3 * attribute(cudaDevAttrMemoryClockRate) *
           attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
  }

  static size_t freeBytes() {
    size_t free = 0;
    size_t total = 0;
    checkCuda(cudaMemGetInfo(&free, &total), "report its free memory");
    return free;
  }

  /// Zeroed, and never null.
  DeviceBytes allocate(size_t bytes) const {
    void *address = nullptr;
    const cudaError_t status = cudaMalloc(&address, bytes == 0 ? 1 : bytes);
    if (status == cudaErrorMemoryAllocation)
      throw Error(name() + " is out of memory: " + megabytes(bytes) +
                  " more is needed, but " + megabytes(freeBytes()) +
                  " is free; try a smaller --batch-size, or --device cpu");
    checkCuda(status, "allocate memory");
    DeviceBytes memory(static_cast<std::byte *>(address));
    clear(address, bytes);
    return memory;
  }

  /// Host memory that kernels can address too.
  static PinnedBytes allocatePinned(size_t bytes) {
    void *address = nullptr;
    checkCuda(
        cudaHostAlloc(&address, bytes == 0 ? 1 : bytes, cudaHostAllocMapped),
        "pin host memory");
    return PinnedBytes(static_cast<std::byte *>(address));
  }

  /// `clear` and `copy` only enqueue their work.
  void clear(void *to, size_t bytes) const {
    checkCuda(cudaMemsetAsync(to, 0, bytes, stream()), "clear memory");
  }
  void copy(void *to, const void *from, size_t bytes,
            cudaMemcpyKind kind) const {
    if (bytes > 0)
      checkCuda(cudaMemcpyAsync(to, from, bytes, kind, stream()),
                "copy memory");
  }

  void synchronize() const {
    checkCuda(cudaStreamSynchronize(stream()), "run the model");
  }

  /// Does not wait. Like `synchronize`, it throws if a kernel has faulted.
  bool isBusy() const {
    const cudaError_t status = cudaStreamQuery(stream());
    if (status == cudaErrorNotReady)
      return true;
    checkCuda(status, "run the model");
    return false;
  }

private:
  int attribute(cudaDeviceAttr which) const {
    int value = 0;
    checkCuda(cudaDeviceGetAttribute(&value, which, index), "describe itself");
    return value;
  }

  static int countGpus() {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
      throw Error("no NVIDIA driver for CUDA " +
                  std::to_string(CUDART_VERSION / 1000) +
                  " was found; install or update it, or use --device cpu");
    if (status == cudaErrorNoDevice)
      throw Error("no NVIDIA GPU was found; check nvidia-smi and "
                  "CUDA_VISIBLE_DEVICES, or use --device cpu");
    checkCuda(status, "start");
    return count;
  }

  static std::string megabytes(size_t bytes) {
    constexpr size_t Megabyte = 1'000'000;
    return std::to_string((bytes + Megabyte - 1) / Megabyte) + " MB";
  }

  Ranks *job;
  int index;
  int sharers;
  cudaDeviceProp properties = {};
  Owned<cudaStream_t, cudaStreamDestroy> ownedStream;
  mutable cudaStream_t current = nullptr;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_GPU_H
