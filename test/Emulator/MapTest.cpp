//===- MapTest.cpp - Tests of maps, loads and stores ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/Map.h"
#include "test/Emulator/Harness.h"

#include <cmath>
#include <gtest/gtest.h>

namespace stan::test {
namespace {

using Images = Channels<3, 11, 5, 7>;
using X = InArena<BF16, 0, Images>;
using Y = InArena<BF16, 1, Images>;
using Bias = InState<float, 0, Domain<Dims<11>, 0>>;
using Count = InState<float, 1, Domain<Dims<>>>;
using Large = InArena<float, 2, Channels<300, 430>>;

struct AddBias : Map<Images> {
  STAN_FN static void body(const Frame &frame, auto n, auto c, auto h, auto w) {
    auto sum = load<X>(frame, n, c, h, w) + load<Bias>(frame, c);
    store<Y>(frame, select(sum < 0.0F, -1.0F, sum), n, c, h, w);
  }
};

struct Increment : Map<Domain<Dims<>>> {
  STAN_FN static void body(const Frame &frame) {
    store<Count>(frame, load<Count>(frame) + 1.0F);
  }
};

struct Number : Map<Channels<300, 430>> {
  STAN_FN static void body(const Frame &frame, auto n, auto c) {
    store<Large>(frame, toFloat(n * 430 + c), n, c);
  }
};

TEST(Map, StagesRunSideBySide) {
  Harness harness(
      [](Stream &stream) { stream.launch<AddBias, Increment, Number>(); });
  Values x[Trials];
  Values bias[Trials];
  for (int trial = 0; trial < Trials; ++trial) {
    x[trial] = harness.fill(X(), trial, 100);
    bias[trial] = harness.fill(Bias(), trial, 100);
    harness.write(Count(), trial, {10.0 * trial});
  }
  harness.run();
  for (int trial = 0; trial < Trials; ++trial) {
    Values y = x[trial];
    for (size_t i = 0; i < y.size(); ++i)
      y[i] = std::fmax(y[i] + bias[trial][i / 35 % 11], -1);
    expectNear(harness.read(Y(), trial), y);
    expectNear(harness.read(Count(), trial), {10.0 * trial + 1});
    expectNear(harness.read(Large(), trial),
               tabulate(300 * 430, [](int i) { return i; }));
  }
}

using Wide = Channels<2, 13, 19, 17>;
using Source = InArena<float, 0, Domain<Dims<2, 13, 19, 17>>>;
using Target = InArena<float, 1, Domain<Dims<2, 13, 19, 17>>>;
using Staged = Buffer<float, Space::Shared, 0, Wide>;

struct Gather : Map<Wide> {
  STAN_FN static void body(const Frame &frame, auto... index) {
    store<Staged>(frame, load<Source>(frame, index...), index...);
  }
};

struct MirrorAndShift : Map<Wide> {
  STAN_FN static void body(const Frame &frame, auto n, auto c, auto h, auto w) {
    auto neighbour = load<Staged>(frame, n, c - 1, 18 - h, 16 - w);
    store<Target>(frame, select(c > 0, neighbour, 0.0F), n, c, h, w);
  }
};

TEST(Map, StackPassesDataBetweenThreadsAndLayouts) {
  Harness harness([](Stream &stream) {
    stream.stack<16 * 19 * 17 * 4, Gather, MirrorAndShift>();
  });
  const Values source[] = {harness.fill(Source(), 0, 999),
                           harness.fill(Source(), 1, 999)};
  harness.run();
  constexpr int Pixels = 19 * 17;
  for (int trial = 0; trial < Trials; ++trial)
    expectNear(harness.read(Target(), trial),
               tabulate(2 * 13 * Pixels, [&](int i) {
                 const int plane = i / Pixels;
                 return plane % 13 == 0
                            ? 0
                            : source[trial][plane * Pixels - 1 - i % Pixels];
               }));
}

using Ids = Buffer<int, Space::Feed, 0, Domain<Dims<2>>>;
using Inputs = Buffer<float, Space::Inputs, 0, Domain<Dims<1, 3, 2>>>;
using Labels = Buffer<int, Space::Targets, 0, Domain<Dims<1>>>;
using Batch = InArena<float, 0, Channels<2, 3, 2>>;

struct ReadBatch : Map<Channels<2, 3, 2>> {
  STAN_FN static void body(const Frame &frame, auto n, auto c, auto w) {
    const int id = load<Ids>(frame, n);
    store<Batch>(
        frame, load<Inputs>(frame, id, c, w) + toFloat(load<Labels>(frame, id)),
        n, c, w);
  }
};

template <class Element>
void checkTables() {
  Harness harness([](Stream &stream) { stream.launch<ReadBatch>(); });
  Element inputs[4 * 6];
  for (int i = 0; i < 4 * 6; ++i)
    inputs[i] = static_cast<Element>(200 + i);
  const int labels[] = {1000, 2000, 3000, 4000};
  const int ids[Trials][16] = {{3, 0}, {1, 2}};
  harness.memory.inputs = harness.upload(std::as_bytes(std::span(inputs)));
  harness.memory.inputsAreBytes = sizeof(Element) == 1;
  harness.memory.targets = harness.upload(std::as_bytes(std::span(labels)));
  harness.memory.feedBytes = sizeof(ids[0]);
  harness.run(std::as_bytes(std::span(ids)));
  for (int trial = 0; trial < Trials; ++trial)
    expectNear(harness.read(Batch(), trial), tabulate(2 * 6, [&](int i) {
                 const int id = ids[trial][i / 6];
                 return 200 + id * 6 + i % 6 + labels[id];
               }));
}

TEST(Map, GathersSamplesOfBytesOrFloats) {
  checkTables<uint8_t>();
  checkTables<float>();
}

using Exact = InState<float, 0, Channels<1, 5>>;
using Rounded = InState<BF16, 1, Channels<1, 5>>;

struct Round : Map<Channels<1, 5>> {
  STAN_FN static void body(const Frame &frame, auto... index) {
    store<Rounded>(frame, load<Exact>(frame, index...), index...);
  }
};

TEST(Map, StoresRoundToNearestEven) {
  Harness harness([](Stream &stream) { stream.launch<Round>(); });
  harness.write(Exact(), 0, {257, 259, 257.5, -257, -258.9});
  harness.run();
  expectNear(harness.read(Rounded(), 0), {256, 260, 258, -256, -258});
}

} // namespace
} // namespace stan::test
