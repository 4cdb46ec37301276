//===- StepwiseLaunch.h - A recurrence as many launches ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_STEPWISELAUNCH_H
#define STAN_RUNTIME_CUDA_STEPWISELAUNCH_H

#include "runtime/cuda/Kernels.h"
#include "runtime/cuda/Launch.h"

namespace stan {

template <class Pass>
__global__ void __launch_bounds__(GridThreads, 2)
    passOfRecurrence(Memory memory, const std::byte *feeds, int pass) {
  Frame frame = detail::enterKernel(memory, feeds);
  frame.pass = pass;
  Pass::template runBlock<Pass>(frame, static_cast<int>(blockIdx.x));
}

/// The passes of runtime/kernel/Stepwise.h, with `product` between them.
class StepwiseLaunch final : public KernelLaunch {
public:
  using Kernel = void (*)(Memory, const std::byte *, int);

  StepwiseLaunch(const Gpu &gpu, std::string stageName, Kernel kernel,
                 Shape shape, int length, std::unique_ptr<Launch> product)
      : KernelLaunch(gpu, std::move(stageName),
                     reinterpret_cast<const void *>(kernel), shape),
        kernel(kernel), length(length), product(std::move(product)) {}

  void rehearse(const Memory &memory) const override {
    product->rehearse(memory);
  }

  int countKernels() const override { return 2 * length + 1; }

  void enqueue(const Memory &memory, const std::byte *feeds,
               bool mayOverlap) const override {
    start(kernel, memory.trials, overlapIf(mayOverlap), memory, feeds, 0);
    for (int pass = 1; pass <= length; ++pass) {
      product->enqueue(memory, feeds, /*mayOverlap=*/true);
      start(kernel, memory.trials, overlapIf(product->allowsOverlap()), memory,
            feeds, pass);
    }
  }

private:
  Kernel kernel;
  int length;
  std::unique_ptr<Launch> product;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_STEPWISELAUNCH_H
