//===- PinnedLink.h - Moves rows to and from pinned memory ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_PINNEDLINK_H
#define STAN_RUNTIME_CUDA_PINNEDLINK_H

#include "runtime/HostMemory.h"
#include "runtime/SpillLink.h"
#include "runtime/cuda/CopyStream.h"
#include "runtime/cuda/Vector.h"

#include <cstring>

namespace stan {
namespace detail {

/// A thread owns every so many units of the device's rows, and nothing stays in
/// shared memory. It suits any size of row that is a multiple of `Unit`.
template <class Unit, int Blocks, int Threads>
__global__ void __launch_bounds__(Threads)
    copyRows(Unit *table, const int32_t *rows, size_t count, Unit *onDevice,
             size_t rowUnits, bool isToDevice) {
  for (size_t at = size_t{blockIdx.x} * Threads + threadIdx.x;
       at < count * rowUnits; at += size_t{Blocks} * Threads) {
    Unit &onHost = table[rows[at / rowUnits] * rowUnits + at % rowUnits];
    if (isToDevice)
      onDevice[at] = onHost;
    else
      onHost = onDevice[at];
  }
}

} // namespace detail

/// A kernel reaches the scattered rows over the bus. A copy engine would need a
/// call for each row, and the host's threads a second copy of it.
class PinnedLink final : public SpillLink {
public:
  explicit PinnedLink(const Gpu &gpu) : gpu(gpu) {}

  size_t pinnableBytes() const override { return availableHostBytes(); }

  std::byte *pin(size_t bytes) override {
    // A copy must not overtake the clearing of its target.
    gpu.synchronize();
    std::byte *memory = copies.stage(bytes);
    std::memset(memory, 0, bytes);
    return memory;
  }

  void start(const RowCopy &copy) override {
    using Wide = detail::Packed<uint32_t, 4>;
    if (copy.rowBytes % sizeof(Wide) == 0)
      launch<Wide>(copy);
    else
      launch<std::byte>(copy);
  }

  void await() override { copies.await(); }

private:
  /// 256 KB in flight is more than PCIe 5 carries during a read's latency, and
  /// leaves most multiprocessors to the steps.
  static constexpr int Blocks = 32;
  static constexpr int Threads = 512;

  template <class Unit>
  void launch(const RowCopy &copy) const {
    const cudaLaunchConfig_t config =
        makeLaunchConfig(copies.get(), dim3(Blocks), dim3(Threads));
    checkCuda(cudaLaunchKernelEx(
                  &config, detail::copyRows<Unit, Blocks, Threads>,
                  reinterpret_cast<Unit *>(copy.table), copy.rows.data(),
                  copy.rows.size(), reinterpret_cast<Unit *>(copy.onDevice),
                  copy.rowBytes / sizeof(Unit),
                  copy.direction == RowCopy::Direction::ToDevice),
              "copy entries");
  }

  const Gpu &gpu;
  CopyStream copies;
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_PINNEDLINK_H
