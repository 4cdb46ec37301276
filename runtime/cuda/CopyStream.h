//===- CopyStream.h - Copies to the GPU beside its kernels ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_COPYSTREAM_H
#define STAN_RUNTIME_CUDA_COPYSTREAM_H

#include "runtime/cuda/Gpu.h"

#include <span>
#include <vector>

namespace stan {

/// A copy overlaps kernels only if it has pinned memory and its own stream.
class CopyStream {
public:
  /// A copy may still be reading the staged memory.
  ~CopyStream() { cudaStreamSynchronize(stream.get()); }

  cudaStream_t get() const { return stream.get(); }

  std::byte *stage(size_t bytes) {
    return staged.emplace_back(Gpu::allocatePinned(bytes)).get();
  }

  void send(std::byte *to, std::span<const std::byte> from) const {
    checkCuda(cudaMemcpyAsync(to, from.data(), from.size(),
                              cudaMemcpyHostToDevice, stream.get()),
              "copy samples");
  }

  void await() const {
    checkCuda(cudaStreamSynchronize(stream.get()), "finish a copy");
  }

private:
  std::vector<PinnedBytes> staged;
  Owned<cudaStream_t, cudaStreamDestroy> stream = Gpu::makeStream();
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_COPYSTREAM_H
