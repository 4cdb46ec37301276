//===- Harness.h - Runs stages on a device, for two trials ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Tests reach the device only through this class, so the same sources run
// emulated and on a GPU.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_HARNESS_H
#define STAN_TEST_EMULATOR_HARNESS_H

#include "runtime/Device.h"
#include "runtime/cuda/Stream.h"

#include <memory>
#include <vector>

namespace stan::test {

inline constexpr int Trials = 2;

template <int... Sizes>
using Channels = Domain<Dims<Sizes...>, 1>;

/// The state and the arena each have room for a few buffers of this size.
inline constexpr size_t SlotBytes = size_t{1} << 19;
inline constexpr int Slots = 4;

template <class T, int Slot, class Layout>
using InState = Buffer<T, Space::State, Slot * SlotBytes, Layout>;
template <class T, int Slot, class Layout>
using InArena = Buffer<T, Space::Arena, Slot * SlotBytes, Layout>;

/// A buffer's type, as a value.
struct Array {
  template <class T, Space Where, size_t Offset, class Layout>
  Array(Buffer<T, Where, Offset, Layout> /*buffer*/)
      : Array(Layout(), std::make_integer_sequence<int, Layout::Rank>()) {
    static_assert(Where == Space::State || Where == Space::Arena);
    isBf16 = std::is_same_v<T, BF16>;
    space = Where;
    offset = Offset;
  }

  std::vector<int> sizes;
  std::vector<int> strides;
  int laneDim;
  bool isBf16 = false;
  Space space = Space::State;
  size_t offset = 0;

private:
  template <class Layout, int... Ds>
  Array(Layout /*layout*/, std::integer_sequence<int, Ds...> /*dims*/)
      : sizes{std::integral_constant<int, Layout::size(Ds)>::value...},
        strides{std::integral_constant<int, Layout::stride(Ds)>::value...},
        laneDim(Layout::LaneDim) {}
};

/// An array's elements in row-major order, without padding.
using Values = std::vector<double>;

/// All memory starts as NaN, so a read of anything unwritten shows.
class Harness {
public:
  explicit Harness(Stream::StepFunction step);

  /// Seeded integers within `limit` of zero, whose sums are exact in any order.
  Values draw(size_t count, int limit);

  /// Writes zeros to the padding lanes, and to rows up to a multiple of
  /// `rowPadding`.
  void write(const Array &array, int trial, const Values &values,
             int rowPadding = 1);
  Values fill(const Array &array, int trial, int limit, int rowPadding = 1);

  /// Fails the test if the padding lanes do not hold zeros.
  Values read(const Array &array, int trial);

  /// Returns a new copy on the device.
  std::byte *upload(std::span<const std::byte> bytes);

  void run(std::span<const std::byte> feeds = {});

  Device &device() { return *ownedDevice; }
  Memory memory;

private:
  std::byte *baseOf(const Array &array, int trial) const;
  std::string download(const Array &array, int trial);

  std::unique_ptr<Device> ownedDevice;
  uint32_t draws = 0;
};

Values tabulate(int count, const std::function<double(int)> &valueAt);

/// Expects loading and running `step` to throw an error that has `message`.
void expectError(Stream::StepFunction step, const char *message);

void expectNear(const Values &actual, const Values &expected,
                double tolerance = 0);

} // namespace stan::test

#endif // STAN_TEST_EMULATOR_HARNESS_H
