//===- Machine.h - Memory and a device for kernel tests ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_KERNELS_MACHINE_H
#define STAN_TEST_KERNELS_MACHINE_H

#include "runtime/cpu/Backend.h"

#include <cstddef>
#include <memory>
#include <random>
#include <span>
#include <vector>

namespace stan::test {

template <class B>
inline constexpr size_t BytesOf =
    roundUp(B::stride(-1) * sizeof(typename B::Element), 64);

/// An arena buffer that ends at `End`.
template <class T, size_t Offset, class Layout>
struct Array : Buffer<T, Space::Arena, Offset, Layout> {
  static constexpr size_t End =
      Offset + BytesOf<Buffer<T, Space::Arena, Offset, Layout>>;
};

/// Where the element of `B` is; it may be in the padding. Indices past the rank
/// must be 0.
template <class B>
auto &at(const Frame &frame, auto... indices) {
  int offset = 0;
  [[maybe_unused]] int dim = 0;
  ((offset += indices * B::step(dim++)), ...);
  return B::data(frame)[offset];
}

/// Calls `visitor` with four indices for each element of `Shape`.
template <class Shape>
void forEachIndex(auto visitor) {
  for (int a = 0; a < Shape::size(0); ++a)
    for (int b = 0; b < Shape::size(1); ++b)
      for (int c = 0; c < Shape::size(2); ++c)
        for (int d = 0; d < Shape::size(3); ++d)
          visitor(a, b, c, d);
}

template <class B>
void fillRandomly(const Frame &frame, unsigned seed) {
  std::minstd_rand engine(seed);
  std::uniform_real_distribution<float> draw(-1.0F, 1.0F);
  forEachIndex<B>(
      [&](auto... index) { at<B>(frame, index...) = draw(engine); });
}

/// A device whose every step is `step`, with an arena for each trial.
struct Machine {
  Machine(Stream::StepFunction step, size_t arenaBytes, int threads,
          int trials = 1)
      : device(std::make_unique<cpu::CpuDevice>(
            cpu::CpuDevice::StepFunctions{step, step, step, step, step, step,
                                          step},
            DeviceOptions{threads})),
        memory{.trials = trials,
               .arena = device->allocate(arenaBytes * trials),
               .arenaBytes = arenaBytes} {}

  Frame frame(int trial = 0) const {
    return makeFrame(memory, trial, nullptr, nullptr);
  }

  void runStep() const { device->run(Step::Train, memory, 1, {}, {}); }

  std::vector<std::byte> arena() const {
    std::vector<std::byte> copy(memory.arenaBytes * memory.trials);
    device->download(copy, memory.arena);
    return copy;
  }

  std::unique_ptr<Device> device;
  Memory memory;
};

} // namespace stan::test

#endif // STAN_TEST_KERNELS_MACHINE_H
