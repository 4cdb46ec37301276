//===- DeviceTest.cpp - Tests of replay, progress and profiling -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/Map.h"
#include "test/Emulator/Harness.h"

#include <algorithm>
#include <cstdlib>
#include <gtest/gtest.h>

#ifndef __CUDACC__
#include "test/Emulator/lib/Machine.h"
#endif

namespace stan::test {
namespace {

struct Record {
  int position;
  int unused[14];
  float value;
};

constexpr int MaxSteps = 700;
using Scalar = Domain<Dims<>>;
using Position = Buffer<int, Space::Feed, offsetof(Record, position), Scalar>;
using Value = Buffer<float, Space::Feed, offsetof(Record, value), Scalar>;
using Steps = InState<float, 0, Scalar>;
using Log = InState<float, 1, Domain<Dims<MaxSteps>>>;

struct CountStep : Map<Scalar> {
  STAN_FN static void body(const Frame &frame) {
    store<Steps>(frame, load<Steps>(frame) + 1.0F);
  }
};

struct LogFeed : Map<Scalar> {
  STAN_FN static void body(const Frame &frame) {
    store<Log>(frame, load<Value>(frame) * 1000.0F + load<Steps>(frame),
               load<Position>(frame));
  }
};

/// Each step logs its own feed, and how many steps there have been.
class Logger : public Harness {
public:
  Logger()
      : Harness([](Stream &stream) {
          stream.launch<CountStep>();
          stream.launch<LogFeed>();
        }) {
    memory.feedBytes = sizeof(Record);
  }

  size_t runSteps(int count, const Device::Progress &progress = nullptr) {
    std::vector<Record> records;
    records.reserve(static_cast<size_t>(count) * Trials);
    for (int i = 0; i < count * Trials; ++i)
      records.push_back({i / Trials, {}, static_cast<float>(i)});
    return device().run(Step::Train, memory, count,
                        std::as_bytes(std::span(records)), progress);
  }

  void reset() {
    for (int trial = 0; trial < Trials; ++trial) {
      write(Steps(), trial, {0});
      write(Log(), trial, Values(MaxSteps));
    }
  }

  void expectSteps(size_t count) {
    for (int trial = 0; trial < Trials; ++trial)
      expectNear(read(Log(), trial), tabulate(MaxSteps, [&](size_t step) {
                   const size_t feed = step * Trials + trial;
                   return step < count ? feed * 1000 + step + 1 : 0;
                 }));
  }
};

TEST(Device, EachStepReadsItsOwnFeed) {
  Logger logger;
  logger.device().warmUp(Step::Train, logger.memory, 70);
  // The last outgrows the warm-up.
  for (const size_t count : {70, 41, 0, 1, 73}) {
    logger.reset();
    EXPECT_EQ(logger.runSteps(static_cast<int>(count)), count);
    logger.expectSteps(count);
  }
}

TEST(Device, GathersMegabytesOfFeedsFromItsTrials) {
  using LongRecord = std::array<Record, 64>;
  Logger logger;
  logger.memory.feedBytes = sizeof(LongRecord);
  logger.reset();
  std::vector<std::vector<LongRecord>> records(Trials);
  for (int i = 0; i < MaxSteps * Trials; ++i)
    records[i % Trials].push_back({{{i / Trials, {}, static_cast<float>(i)}}});
  std::vector<std::span<const std::byte>> feeds(Trials);
  for (int trial = 0; trial < Trials; ++trial)
    feeds[trial] = std::as_bytes(std::span(records[trial]));
  EXPECT_EQ(logger.device().runTrials(Step::Train, logger.memory, MaxSteps,
                                      feeds, nullptr),
            size_t{MaxSteps});
  logger.expectSteps(MaxSteps);
}

TEST(Device, ProgressRisesToTheEnd) {
  Logger logger;
  logger.reset();
  std::vector<size_t> reports;
  logger.runSteps(MaxSteps, [&](size_t done) {
    reports.push_back(done);
    return true;
  });
  ASSERT_GT(reports.size(), 2U);
  EXPECT_EQ(std::ranges::adjacent_find(reports, std::greater_equal()),
            reports.end());
  EXPECT_EQ(reports.back(), size_t{MaxSteps});
}

TEST(Device, StopsEarlyAndSaysWhere) {
  Logger logger;
  logger.reset();
  const size_t ran = logger.runSteps(MaxSteps, [](size_t) { return false; });
  EXPECT_GT(ran, 0U);
  EXPECT_LT(ran, size_t{MaxSteps});
  logger.expectSteps(ran);
}

TEST(Device, SendsStagedBytesWhileStepsRun) {
  Logger logger;
  logger.reset();
  Device &device = logger.device();
  std::vector<std::byte> expected(64);
  std::byte *target = device.allocate(expected.size());
  std::byte *staged = device.stage(target, expected.size());
  std::fill_n(staged + 16, 8, std::byte{7});
  std::fill_n(&expected[16], 8, std::byte{7});
  device.send(target + 16, {staged + 16, 8});
  logger.runSteps(3);
  device.awaitSent();
  std::vector<std::byte> actual(expected.size());
  device.download(actual, target);
  EXPECT_EQ(actual, expected);
  logger.expectSteps(3);
}

TEST(Device, MovesRowsInOrderWhileStepsRun) {
  for (const size_t rowBytes : {48, 5}) {
    Logger logger;
    logger.reset();
    SpillLink &link = *logger.device().spillLink();
    std::byte *ring = logger.device().allocate(2 * rowBytes);
    std::byte *table = link.pin(4 * rowBytes);
    auto *rows = reinterpret_cast<int32_t *>(link.pin(4 * sizeof(int32_t)));
    std::ranges::copy(std::vector{3, 1, 0, 2}, rows);
    std::vector<std::byte> expected;
    for (const size_t from : {3, 1, 1, 3})
      for (size_t i = 0; i < rowBytes; ++i)
        expected.push_back(table[from * rowBytes + i] =
                               static_cast<std::byte>(from * rowBytes + i));
    using enum RowCopy::Direction;
    link.start({ToDevice, table, {rows, 2}, ring, rowBytes});
    link.start({ToHost, table, {rows + 2, 2}, ring, rowBytes});
    logger.runSteps(3);
    link.await();
    EXPECT_EQ(std::vector(table, table + 4 * rowBytes), expected);
    logger.expectSteps(3);
  }
}

TEST(Device, RefusesTooFewFeeds) {
  Logger logger;
  EXPECT_THROW(logger.run(), Error);
  EXPECT_EQ(logger.device().run(Step::Prepare, logger.memory, 1, {}, nullptr),
            1U);
}

TEST(Device, TimingLaunchesLeavesTheState) {
  Logger logger;
  logger.reset();
  logger.runSteps(3);
  const std::vector<Record> feed(Trials);
  EXPECT_EQ(logger.device()
                .timeLaunches(logger.memory, std::as_bytes(std::span(feed)))
                .size(),
            2U);
  logger.expectSteps(3);
}

TEST(Device, ProfileNamesEachLaunch) {
  setenv("STAN_PROFILE", "1", /*replace=*/1);
  testing::internal::CaptureStderr();
  {
    Logger logger;
    logger.reset();
    logger.runSteps(3);
    logger.expectSteps(3);
  }
  const std::string table = testing::internal::GetCapturedStderr();
  unsetenv("STAN_PROFILE");
  EXPECT_EQ(std::ranges::count(table, '\n'), 3) << table;
  EXPECT_LT(table.find("  CountStep\n"), table.find("  LogFeed\n")) << table;
  EXPECT_TRUE(table.ends_with("  LogFeed\n")) << table;
}

#ifndef __CUDACC__
using emulator::Machine;
using emulator::machine;

TEST(Device, RunAllocatesNothingAndWaitsOnce) {
  Logger logger;
  logger.device().warmUp(Step::Train, logger.memory, 70);
  const Machine before = machine();
  logger.runSteps(67);
  EXPECT_EQ(machine().allocations, before.allocations);
  EXPECT_EQ(machine().synchronizations, before.synchronizations + 1);
}

TEST(Device, LaunchesOverlapOnlyWhereTheyCan) {
  for (const int capability : {80, 90}) {
    machine() = {.computeCapability = capability};
    Logger().runSteps(1);
    EXPECT_EQ(machine().overlappedLaunches > 0, capability == 90);
  }
}

struct Idle : Map<Domain<Dims<1>>> {
  static void body(const Frame & /*frame*/, int /*sample*/) {}
};

void expectRefusal(const Machine &hardware, const char *message) {
  machine() = hardware;
  expectError([](Stream &stream) { stream.stack<100'000, Idle>(); }, message);
  machine() = {};
}

TEST(Device, ExplainsWhatTheMachineLacks) {
  expectRefusal({.hasDriver = false}, "no NVIDIA driver for CUDA 13");
  expectRefusal({.hasGpu = false}, "no NVIDIA GPU");
  expectRefusal({.computeCapability = 75}, "capability 7.5, but 8.0");
  expectRefusal({.sharedBytesPerBlock = 65536},
                "Idle needs 100000 bytes of shared memory");
  expectRefusal({.memoryBytes = 1'000'000},
                "out of memory: 5 MB more is needed, but 1 MB is free");
}
#endif

} // namespace
} // namespace stan::test
