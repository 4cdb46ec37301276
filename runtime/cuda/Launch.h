//===- Launch.h - One kernel or library call of a step ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_LAUNCH_H
#define STAN_RUNTIME_CUDA_LAUNCH_H

#include "runtime/Memory.h"
#include "runtime/cuda/Gpu.h"
#include "runtime/cuda/TensorMap.h"

#include <algorithm>
#include <span>
#include <utility>

namespace stan {

class Launch {
public:
  explicit Launch(std::string stageNames) : stageNames(std::move(stageNames)) {}
  virtual ~Launch() = default;

  const std::string &name() const { return stageNames; }

  /// Whether the next kernel may start before this launch ends. A library may
  /// end on a copy or a memset, and a graph's programmatic edges only join
  /// kernels.
  virtual bool allowsOverlap() const = 0;

  /// A multiple of this many trials leaves no part of the GPU idle.
  virtual int trialsTogether() const { return 1; }
  virtual int countKernels() const { return 1; }

  /// Does whatever first-use work is not allowed during a capture. It may
  /// overwrite the arena.
  virtual void rehearse(const Memory & /*memory*/) const {}

  /// `feeds` holds one step's records, on the device.
  virtual void enqueue(const Memory &memory, const std::byte *feeds,
                       bool mayOverlap) const = 0;

  /// An exchange enqueues its work here, which every rank must then call, and
  /// none in `enqueue`. So one rank can time its launches alone.
  virtual void exchange(const Memory & /*memory*/) const {}

  /// Whether it is a whole step, and can take many at once by `enqueueLoop`.
  virtual bool loops() const { return false; }
  virtual void enqueueLoop(const Memory & /*memory*/,
                           const std::byte * /*feeds*/,
                           size_t /*steps*/) const {}

private:
  std::string stageNames;
};

using Launches = std::span<const std::unique_ptr<Launch>>;

/// One of our own kernels, whatever its parameters.
class KernelLaunch : public Launch {
public:
  struct Shape {
    unsigned blocks;
    unsigned threads;
    int sharedBytes;
    /// 0 if the blocks are not in clusters.
    unsigned clusterBlocks = 0;
  };

  bool allowsOverlap() const override { return true; }

protected:
  KernelLaunch(const Gpu &gpu, std::string stageNames, const void *kernel,
               Shape shape)
      : Launch(std::move(stageNames)), gpu(gpu), kernel(kernel), shape(shape) {
    const cudaFuncAttributes attributes = load();
    // What counts is what the kernel was compiled for: code for an older GPU
    // runs on a newer one too, but does not wait for the previous launch.
    awaitsPreviousLaunch = attributes.ptxVersion >= 90;
    if (shape.sharedBytes > attributes.maxDynamicSharedSizeBytes)
      raiseSharedMemoryLimit();
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
  }

  const cudaLaunchAttribute *overlapIf(bool mayOverlap) const {
    return mayOverlap && awaitsPreviousLaunch ? &overlap : nullptr;
  }

  template <class... Parameters, class... Arguments>
  void start(void (*typed)(Parameters...), unsigned trials,
             const cudaLaunchAttribute *attribute,
             const Arguments &...arguments) const {
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config =
        makeLaunchConfig(gpu.stream(), dim3(shape.blocks, trials),
                         dim3(shape.threads), shape.sharedBytes);
    config.attrs = attributes;
    if (attribute)
      attributes[config.numAttrs++] = *attribute;
    if (shape.clusterBlocks > 0) {
      cudaLaunchAttribute &cluster = attributes[config.numAttrs++];
      cluster.id = cudaLaunchAttributeClusterDimension;
      cluster.val.clusterDim = {shape.clusterBlocks, 1, 1};
    }
    checkCuda(cudaLaunchKernelEx(&config, typed, arguments...),
              ("launch " + name()).c_str());
  }

private:
  cudaFuncAttributes load() const {
    cudaFuncAttributes attributes = {};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
    if (status == cudaErrorNoKernelImageForDevice)
      throw Error("this trainer was not compiled for " + gpu.name() +
                  "; rebuild it for compute capability " +
                  gpu.computeCapability());
    checkCuda(status, "load the model");
    return attributes;
  }

  void raiseSharedMemoryLimit() const {
    if (static_cast<size_t>(shape.sharedBytes) > gpu.sharedBytesPerBlock())
      throw Error("the launch of " + name() + " needs " +
                  std::to_string(shape.sharedBytes) +
                  " bytes of shared memory, but " + gpu.name() + " has " +
                  std::to_string(gpu.sharedBytesPerBlock()) +
                  " for a block; rebuild with this GPU's --cuda-arch");
    checkCuda(cudaFuncSetAttribute(kernel,
                                   cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   shape.sharedBytes),
              "reserve shared memory");
  }

  const Gpu &gpu;
  const void *kernel;
  Shape shape;
  cudaLaunchAttribute overlap = {};
  bool awaitsPreviousLaunch = false;
};

/// A kernel that takes all trials at once.
class GridLaunch final : public KernelLaunch {
public:
  using Kernel = void (*)(Memory, const std::byte *);

  GridLaunch(const Gpu &gpu, std::string stageNames, Kernel kernel, Shape shape)
      : KernelLaunch(gpu, std::move(stageNames),
                     reinterpret_cast<const void *>(kernel), shape),
        kernel(kernel) {}

  void enqueue(const Memory &memory, const std::byte *feeds,
               bool mayOverlap) const override {
    start(kernel, memory.trials, overlapIf(mayOverlap), memory, feeds);
  }

private:
  Kernel kernel;
};

/// A kernel with tensor maps, which hold the addresses of a few trials.
template <class Maps>
class MappedLaunch final : public KernelLaunch {
public:
  using Kernel = void (*)(Memory, const std::byte *, Maps);
  using Describer = void (*)(const Memory &, CUtensorMap *);

  MappedLaunch(const Gpu &gpu, std::string stageNames, Kernel kernel,
               Shape shape, Describer describe)
      : KernelLaunch(gpu, std::move(stageNames),
                     reinterpret_cast<const void *>(kernel), shape),
        kernel(kernel), describe(describe) {}

  void enqueue(const Memory &memory, const std::byte *feeds,
               bool mayOverlap) const override {
    for (int first = 0; first < memory.trials; first += Maps::Trials) {
      const int trials = std::min(Maps::Trials, memory.trials - first);
      Maps maps = {};
      for (int trial = 0; trial < trials; ++trial)
        describe(memory.ofTrial(first + trial), maps.of[trial]);
      start(kernel, trials, overlapIf(mayOverlap), memory.ofTrial(first),
            feeds + first * memory.feedBytes, maps);
    }
  }

private:
  Kernel kernel;
  Describer describe;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_LAUNCH_H
