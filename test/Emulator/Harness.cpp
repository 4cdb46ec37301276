//===- Harness.cpp - Runs stages on a device, for two trials --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/Harness.h"

#include "runtime/cuda/CudaDevice.h"

#include <bit>
#include <cstring>
#include <gtest/gtest.h>
#include <random>

namespace stan::test {

static size_t elementBytes(const Array &array) { return array.isBf16 ? 2 : 4; }

static int padded(int size, int multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

/// Calls `visitor(byte offset, is padding)` for each element, in row-major
/// order.
static void walk(const Array &array, int rowPadding,
                 const std::function<void(size_t, bool)> &visitor,
                 size_t dim = 0, size_t position = 0, bool isPadding = false) {
  if (dim == array.sizes.size()) {
    ASSERT_LT(position * elementBytes(array), SlotBytes);
    visitor(position * elementBytes(array), isPadding);
    return;
  }
  const int size = array.sizes[dim];
  const bool isLane = static_cast<int>(dim) == array.laneDim;
  const int padding = dim == 0 ? rowPadding : 1;
  const int end = padded(size, isLane ? LanePadding : padding);
  for (int i = 0; i < end; ++i)
    walk(array, rowPadding, visitor, dim + 1,
         position + static_cast<size_t>(i) * array.strides[dim],
         isPadding || i >= size);
}

Harness::Harness(Stream::StepFunction step)
    : ownedDevice(new CudaDevice({doNothing, step, doNothing})) {
  const std::string ones(SlotBytes * Slots * Trials, '\xff');
  const auto nans = std::as_bytes(std::span(ones));
  memory.trials = Trials;
  memory.stateBytes = memory.arenaBytes = SlotBytes * Slots;
  memory.state = upload(nans);
  memory.arena = upload(nans);
}

std::byte *Harness::upload(std::span<const std::byte> bytes) {
  std::byte *copy = device().allocate(bytes.size());
  device().upload(copy, bytes);
  return copy;
}

Values Harness::draw(size_t count, int limit) {
  std::mt19937 random(++draws);
  std::uniform_int_distribution<int> integers(-limit, limit);
  Values values(count);
  for (double &value : values)
    value = integers(random);
  return values;
}

std::byte *Harness::baseOf(const Array &array, int trial) const {
  return (array.space == Space::State ? memory.state : memory.arena) +
         SlotBytes * Slots * trial + array.offset;
}

std::string Harness::download(const Array &array, int trial) {
  std::string bytes(SlotBytes, 0);
  device().download(std::as_writable_bytes(std::span(bytes)),
                    baseOf(array, trial));
  return bytes;
}

void Harness::write(const Array &array, int trial, const Values &values,
                    int rowPadding) {
  std::string bytes = download(array, trial);
  auto next = values.begin();
  walk(array, rowPadding, [&](size_t offset, bool isPadding) {
    auto bits =
        std::bit_cast<uint32_t>(isPadding ? 0.0F : static_cast<float>(*next++));
    bits >>= array.isBf16 ? 16 : 0;
    std::memcpy(&bytes[offset], &bits, elementBytes(array));
  });
  device().upload(baseOf(array, trial), std::as_bytes(std::span(bytes)));
}

Values Harness::fill(const Array &array, int trial, int limit, int rowPadding) {
  size_t count = 1;
  for (const int size : array.sizes)
    count *= size;
  Values values = draw(count, limit);
  write(array, trial, values, rowPadding);
  return values;
}

Values Harness::read(const Array &array, int trial) {
  std::string bytes = download(array, trial);
  Values values;
  int dirtyLanes = 0;
  walk(array, /*rowPadding=*/1, [&](size_t offset, bool isPadding) {
    uint32_t bits = 0;
    std::memcpy(&bits, &bytes[offset], elementBytes(array));
    const auto value = std::bit_cast<float>(bits << (array.isBf16 ? 16 : 0));
    if (!isPadding)
      values.push_back(value);
    else if (value != 0)
      ++dirtyLanes;
  });
  EXPECT_EQ(dirtyLanes, 0);
  return values;
}

void Harness::run(std::span<const std::byte> feeds) {
  device().run(Step::Train, memory, 1, feeds, nullptr);
}

Values tabulate(int count, const std::function<double(int)> &valueAt) {
  Values values;
  values.reserve(count);
  for (int i = 0; i < count; ++i)
    values.push_back(valueAt(i));
  return values;
}

void expectError(Stream::StepFunction step, const char *message) {
  try {
    Harness(step).run();
    ADD_FAILURE() << "no error with: " << message;
  } catch (const Error &error) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, error.what());
  }
}

void expectNear(const Values &actual, const Values &expected,
                double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], tolerance) << "at element " << i;
}

} // namespace stan::test
