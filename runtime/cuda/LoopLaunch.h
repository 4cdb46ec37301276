//===- LoopLaunch.h - Starts a loop of steps --------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_LOOPLAUNCH_H
#define STAN_RUNTIME_CUDA_LOOPLAUNCH_H

#include "runtime/cuda/Launch.h"
#include "runtime/cuda/Loop.h"

#include <algorithm>

namespace stan {

/// The only launch of its step.
class LoopLaunch final : public KernelLaunch {
public:
  using Kernel = void (*)(Memory, const std::byte *, size_t, int, Arrivals *);

  LoopLaunch(const Gpu &gpu, std::string stageNames, Kernel kernel, Shape shape)
      : KernelLaunch(gpu, std::move(stageNames),
                     reinterpret_cast<const void *>(kernel), shape),
        kernel(kernel),
        together(static_cast<int>(gpu.multiprocessors() / shape.blocks)),
        arrivals(gpu.allocate(gpu.multiprocessors() * sizeof(Arrivals))) {
    if (together == 0)
      throw Error("this trainer needs " + std::to_string(shape.blocks) +
                  " multiprocessors, but " + gpu.name() + " has " +
                  std::to_string(gpu.multiprocessors()) +
                  "; rebuild it on this GPU, or with --algorithm tiled");
  }

  bool allowsOverlap() const override { return false; }
  int trialsTogether() const override { return together; }
  bool loops() const override { return true; }

  void enqueue(const Memory &memory, const std::byte *feeds,
               bool /*mayOverlap*/) const override {
    enqueueLoop(memory, feeds, 1);
  }

  void enqueueLoop(const Memory &memory, const std::byte *feeds,
                   size_t steps) const override {
    cudaLaunchAttribute cooperative = {};
    cooperative.id = cudaLaunchAttributeCooperative;
    cooperative.val.cooperative = 1;
    for (int first = 0; first < memory.trials; first += together)
      start(kernel, std::min(together, memory.trials - first), &cooperative,
            memory.ofTrial(first), feeds + first * memory.feedBytes,
            memory.trials * memory.feedBytes, static_cast<int>(steps),
            reinterpret_cast<Arrivals *>(arrivals.get()));
  }

private:
  Kernel kernel;
  /// The trials that fit the GPU at once.
  int together;
  DeviceBytes arrivals;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_LOOPLAUNCH_H
