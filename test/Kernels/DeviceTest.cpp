//===- DeviceTest.cpp - Runs of steps on the CPU device -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Kernels/Machine.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace stan::test {
namespace {

constexpr int Size = 37;
using Row = Domain<Dims<Size>>;
using Values = Array<float, 0, Row>;
using Reversed = Array<float, Values::End, Row>;
using Increment = Buffer<float, Space::Feed, 0, Domain<Dims<>>>;

// Each launch reads what other threads wrote in the one before.
struct Reverse : Map<Row> {
  STAN_FN static void body(const Frame &frame, int i) {
    store<Reversed>(frame, load<Values>(frame, Size - 1 - i), i);
  }
};
struct DoubleAndAdd : Map<Row> {
  STAN_FN static void body(const Frame &frame, int i) {
    const float value = load<Reversed>(frame, Size - 1 - i);
    store<Values>(frame, 2.0F * value + load<Increment>(frame), i);
  }
};
void step(Stream &stream) {
  stream.launch<Reverse>();
  stream.launch<DoubleAndAdd>();
}

struct alignas(64) Feed {
  float increment;
};

class CpuDevice : public testing::Test {
protected:
  /// `feeds` has a record for each of the two trials in each step.
  size_t run(const std::vector<Feed> &feeds, const Device::Progress &progress) {
    machine.memory.feedBytes = sizeof(Feed);
    machine.device->warmUp(Step::Train, machine.memory, feeds.size() / 2);
    return machine.device->run(Step::Train, machine.memory, feeds.size() / 2,
                               std::as_bytes(std::span(feeds)), progress);
  }

  void expectValues(int trial, float expected) const {
    for (int i = 0; i < Size; ++i)
      EXPECT_EQ(at<Values>(machine.frame(trial), i), expected);
  }

  Machine machine{step, Reversed::End, 3, 2};
};

TEST_F(CpuDevice, GivesEachStepAndTrialItsFeed) {
  EXPECT_EQ(run({{1}, {10}, {2}, {20}, {3}, {30}}, {}), 3U);
  expectValues(0, 11);
  expectValues(1, 110);
}

using Counts = Buffer<float, Space::State, 0, Row>;
struct CountSteps : Map<Row> {
  STAN_FN static void body(const Frame &frame, int i) {
    store<Counts>(frame, load<Counts>(frame, i) + 1.0F, i);
  }
};
void countTwice(Stream &stream) {
  stream.launch<CountSteps>();
  stream.launch<CountSteps>();
}

TEST_F(CpuDevice, TimesEachLaunchOnScratchState) {
  Machine counter(countTwice, 0, 3);
  counter.memory.stateBytes = BytesOf<Counts>;
  counter.memory.state = counter.device->allocate(BytesOf<Counts>);
  counter.runStep();
  const std::vector<double> times =
      counter.device->timeLaunches(counter.memory, {});
  ASSERT_EQ(times.size(), 2U);
  for (const double time : times)
    EXPECT_TRUE(time >= 0 && std::isfinite(time)) << time;
  for (int i = 0; i < Size; ++i)
    EXPECT_EQ(at<Counts>(counter.frame(), i), 2.0F);
}

TEST_F(CpuDevice, StopsWhenProgressAsks) {
  EXPECT_EQ(run({{1}, {10}, {2}, {20}}, [](size_t) { return false; }), 1U);
  expectValues(0, 1);
  expectValues(1, 10);
}

TEST_F(CpuDevice, PassesOnWhatProgressThrows) {
  EXPECT_THROW(run({{1}, {1}}, [](size_t) -> bool { throw Error("stop"); }),
               Error);
}

TEST_F(CpuDevice, FlushesDenormalsOnlyDuringARun) {
  run({{1e-40F}, {1e-40F}}, {});
  expectValues(0, 0);
  expectValues(1, 0);
  const volatile float denormal = 1e-40F;
  EXPECT_GT(denormal * 2.0F, 0.0F);
}

TEST_F(CpuDevice, AllocatesAlignedZeros) {
  for (const size_t bytes : {1, 3 << 20}) {
    const std::byte *block = machine.device->allocate(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 256, 0U);
    EXPECT_EQ(block[bytes - 1], std::byte{0});
  }
}

TEST_F(CpuDevice, RefusesWhatItCannotDo) {
  EXPECT_THROW(machine.device->allocate(size_t{1} << 60), Error);
  EXPECT_THROW(Machine(step, 64, -1), Error);
}

TEST_F(CpuDevice, DescribesItself) {
  EXPECT_EQ(machine.device->description(), "CPU, 3 threads");
  const auto byDefault = makeDevice<step, step, step>({});
  EXPECT_TRUE(byDefault->description().starts_with(
      "CPU, " + std::to_string(cpu::defaultThreads()) + " thread"));
}

} // namespace
} // namespace stan::test
