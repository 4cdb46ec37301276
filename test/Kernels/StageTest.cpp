//===- StageTest.cpp - Maps, reductions and stacks ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Kernels/Machine.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace stan::test {
namespace {

constexpr int Batch = 5, Channels = 19, Rows = 6, Columns = 22;
using Images = Domain<Dims<Batch, Channels, Rows, Columns>, 1>;
using Table = Domain<Dims<Batch, Channels>, 1>;
using X = Array<float, 0, Images>;
using Y = Array<float, X::End, Images>;
using PerChannel = Array<float, Y::End, Table>;
using PerSample = Array<float, PerChannel::End, Domain<Dims<Batch>>>;
using Total = Array<float, PerSample::End, Domain<Dims<>>>;
using Winners = Array<int8_t, Total::End, Table>;
using W = Array<float, Winners::End, Domain<Dims<Channels, Channels, 1, 1>, 0>>;

template <class... Stages>
void launched(Stream &stream) {
  stream.launch<Stages...>();
}
template <class... Stages>
void stacked(Stream &stream) {
  stream.stack<BytesOf<X> / Batch, Stages...>();
}

/// Runs two trials on different data, and hands each to `check`.
void runTrials(Stream::StepFunction step, auto check) {
  const Machine machine(step, W::End, 3, 2);
  for (const int trial : {0, 1}) {
    fillRandomly<X>(machine.frame(trial), 1 + trial);
    fillRandomly<W>(machine.frame(trial), 3 + trial);
    std::fill_n(PerChannel::data(machine.frame(trial)), Table::stride(-1),
                9.0F);
  }
  machine.runStep();
  for (const int trial : {0, 1})
    check(machine.frame(trial));
}

template <class Stage>
void runBothWays(auto check) {
  runTrials(launched<Stage>, check);
  runTrials(stacked<Stage>, check);
}

void expectZeroPadding(const Frame &frame) {
  for (int n = 0; n < Batch; ++n)
    for (int c = Channels; c < Table::Pitch; ++c)
      EXPECT_EQ(at<PerChannel>(frame, n, c), 0.0F);
}

template <class Shape>
struct AddMirrored : Map<Shape> {
  STAN_FN static void body(const Frame &frame, auto n, auto c, auto h, auto w) {
    auto mirrored = load<X>(frame, n, Channels - 1 - c, h, w);
    store<Y>(frame, load<Y>(frame, n, c, h, w) + mirrored, n, c, h, w);
  }
};

TEST(Map, VisitsEachElementOnceWhereverItsLanesAre) {
  auto check = [](const Frame &frame) {
    forEachIndex<Y>([&](int n, int c, int h, int w) {
      ASSERT_EQ(at<Y>(frame, n, c, h, w),
                at<X>(frame, n, Channels - 1 - c, h, w));
    });
  };
  using Sizes = Dims<Batch, Channels, Rows, Columns>;
  runBothWays<AddMirrored<Images>>(check);
  runBothWays<AddMirrored<Domain<Sizes>>>(check);
  runBothWays<AddMirrored<Domain<Sizes, 3>>>(check);
  runTrials(launched<AddMirrored<Domain<Sizes, 0>>>, check);
}

struct RowArgMax : Map<Table> {
  STAN_FN static void body(const Frame &frame, auto n, auto c) {
    auto best = spread(Max::Identity, c);
    auto where = spread(0, c);
    STAN_UNROLL
    for (int h = 0; h < Rows; ++h) {
      auto value = load<X>(frame, n, c, h, 0);
      auto isBetter = h > 0 && !(value <= best);
      best = select(isBetter, value, best);
      where = select(isBetter, h, where);
    }
    store<PerChannel>(frame, best, n, c);
    store<Winners>(frame, where, n, c);
  }
};

TEST(Map, StoresBytesAndClearsThePadding) {
  runBothWays<RowArgMax>([](const Frame &frame) {
    forEachIndex<Table>([&](int n, int c, int /*h*/, int /*w*/) {
      int winner = 1;
      for (int h = 1; h < Rows; ++h)
        if (at<X>(frame, n, c, h, 0) > at<X>(frame, n, c, winner, 0))
          winner = h;
      EXPECT_EQ(at<Winners>(frame, n, c), winner);
      EXPECT_EQ(at<PerChannel>(frame, n, c), at<X>(frame, n, c, winner, 0));
    });
    expectZeroPadding(frame);
  });
}

template <class Pixels>
struct ChannelSum : Reduce<Sum, Table, Pixels, 1> {
  STAN_FN static auto term(const Frame &frame, auto n, auto c, auto h, auto w) {
    return load<X>(frame, n, c, h, w);
  }
  STAN_FN static void epilogue(const Frame &frame, auto sum, auto n, auto c) {
    store<PerChannel>(frame, sum, n, c);
  }
};

double channelSum(const Frame &frame, int n, int c) {
  double sum = 0.0;
  for (int h = 0; h < Rows; ++h)
    for (int w = 0; w < Columns; ++w)
      sum += at<X>(frame, n, c, h, w);
  return sum;
}

TEST(Reduce, LanesInTheResult) {
  runBothWays<ChannelSum<Domain<Dims<Rows, Columns>>>>([](const Frame &frame) {
    forEachIndex<Table>([&](int n, int c, int /*h*/, int /*w*/) {
      EXPECT_NEAR(at<PerChannel>(frame, n, c), channelSum(frame, n, c), 1e-5);
    });
    expectZeroPadding(frame);
  });
}

/// Each column's sum over the rows, in the first row of `Y`.
struct ColumnSum : Reduce<Sum, Domain<Dims<Batch, Channels, Columns>, 1>,
                          Domain<Dims<Rows>>, 1> {
  STAN_FN static auto term(const Frame &frame, auto n, auto c, auto w, auto h) {
    return load<X>(frame, n, c, h, w);
  }
  STAN_FN static void epilogue(const Frame &frame, auto sum, auto n, auto c,
                               auto w) {
    store<Y>(frame, load<Y>(frame, n, c, 0, w) + sum, n, c, 0, w);
  }
};

TEST(Reduce, SeveralVectorsAtOnce) {
  static_assert(
      cpu::chooseVectorCount<Domain<Dims<Batch, Channels, Columns>, 1>,
                             Domain<Dims<Rows>>>() > 1);
  runBothWays<ColumnSum>([](const Frame &frame) {
    forEachIndex<Domain<Dims<Batch, Channels, Columns>>>(
        [&](int n, int c, int w, int /*unused*/) {
          double sum = 0.0;
          for (int h = 0; h < Rows; ++h)
            sum += at<X>(frame, n, c, h, w);
          EXPECT_NEAR(at<Y>(frame, n, c, 0, w), sum, 1e-5);
        });
  });
}

struct SkippingSum : ChannelSum<Domain<Dims<Rows, Columns>, 1>> {
  STAN_FN static bool skip(const Frame & /*frame*/, int n, int c) {
    return (n + c) % 3 == 0;
  }
};

TEST(Reduce, LanesInBothDomainsWithSkips) {
  runBothWays<SkippingSum>([](const Frame &frame) {
    forEachIndex<Table>([&](int n, int c, int /*h*/, int /*w*/) {
      EXPECT_NEAR(at<PerChannel>(frame, n, c),
                  (n + c) % 3 == 0 ? 0.0 : channelSum(frame, n, c), 1e-5);
    });
    expectZeroPadding(frame);
  });
}

/// Every term is negative, so a padding lane that got through would win.
template <class Combiner>
struct OverChannels
    : Reduce<Combiner, Domain<Dims<Batch>>, Domain<Dims<Channels>, 0>, 32> {
  STAN_FN static auto term(const Frame &frame, auto n, auto c) {
    return select(c < Channels, load<X>(frame, n, c, 0, 0) - 200.0F, 0.0F);
  }
  STAN_FN static void epilogue(const Frame &frame, auto value, auto n) {
    store<PerSample>(frame, value, n);
  }
};

TEST(Reduce, MaxMasksThePadding) {
  runBothWays<OverChannels<Max>>([](const Frame &frame) {
    for (int n = 0; n < Batch; ++n) {
      const float *row = &at<X>(frame, n, 0, 0, 0);
      EXPECT_EQ(at<PerSample>(frame, n),
                *std::max_element(row, row + Channels) - 200.0F);
    }
  });
}

TEST(Reduce, LogSumExpDoesNotUnderflow) {
  runBothWays<OverChannels<LogSumExp>>([](const Frame &frame) {
    for (int n = 0; n < Batch; ++n) {
      double sum = 0.0;
      for (int c = 0; c < Channels; ++c)
        sum += std::exp(at<X>(frame, n, c, 0, 0) - 200.0);
      EXPECT_NEAR(at<PerSample>(frame, n), std::log(sum), 1e-4);
    }
  });
}

template <class Shape>
struct Count : Reduce<Sum, Domain<Dims<>>, Shape, 1> {
  STAN_FN static float term(const Frame & /*frame*/, auto... /*index*/) {
    return 1.0F;
  }
  STAN_FN static void epilogue(const Frame &frame, float count) {
    store<Total>(frame, load<Total>(frame) + count);
  }
};

TEST(Reduce, ScalarTermsIntoRankZero) {
  auto expectTotal = [](float total) {
    return [=](const Frame &frame) { EXPECT_EQ(at<Total>(frame), total); };
  };
  runTrials(launched<Count<Table>>, expectTotal(Batch * Channels));
  runTrials(launched<Count<Domain<Dims<3, 7>>>>, expectTotal(21));
  runTrials(launched<Count<Domain<Dims<>>>>, expectTotal(1));
}

using Doubled = Buffer<float, Space::Shared, 0, Images>;

struct Double : Map<Images> {
  STAN_FN static void body(const Frame &frame, auto... index) {
    store<Doubled>(frame, load<X>(frame, index...) * 2.0F, index...);
  }
};

struct MixChannels
    : Product<Role::Forward, Doubled, W, Images,
              Window<Dims<1, 1>, Dims<1, 1>, Dims<1, 1>, Dims<0, 0>>, Blocked> {
  STAN_FN static void epilogue(const Frame &frame, auto dot, auto... index) {
    store<Y>(frame, dot, index...);
  }
};

TEST(Stack, PassesASampleThroughSharedMemory) {
  runTrials(stacked<Double, MixChannels>, [](const Frame &frame) {
    forEachIndex<Y>([&](int n, int f, int h, int w) {
      double sum = 0.0;
      for (int c = 0; c < Channels; ++c)
        sum += 2.0 * at<X>(frame, n, c, h, w) * at<W>(frame, f, c, 0, 0);
      ASSERT_NEAR(at<Y>(frame, n, f, h, w), sum, 1e-5);
    });
  });
}

using Unpooled =
    Buffer<float, Space::Shared, 0, Domain<Dims<100, 20, 24, 24>, 1>>;
using Pooled = Array<float, 64, Domain<Dims<100, 20, 12, 12>, 1>>;
using Corners = Array<int8_t, Pooled::End, Domain<Dims<100, 20, 12, 12>, 1>>;

struct Ramp : Map<Unpooled> {
  STAN_FN static void body(const Frame &frame, auto n, auto c, auto h, auto w) {
    store<Unpooled>(frame, toFloat(n + c + h - w), n, c, h, w);
  }
};

struct MaxPool : Map<Pooled> {
  STAN_FN static void body(const Frame &frame, auto n, auto c, auto h, auto w) {
    auto best = spread(Max::Identity, c);
    auto where = spread(0, c);
    STAN_UNROLL
    for (int i = 0; i < 4; ++i) {
      auto value = load<Unpooled>(frame, n, c, h * 2 + i / 2, w * 2 + i % 2);
      where = select(value <= best, where, i);
      best = select(value <= best, best, value);
    }
    store<Pooled>(frame, best, n, c, h, w);
    store<Corners>(frame, where, n, c, h, w);
  }
};

// GCC 13.2 drops this stage unless it is STAN_OUT_OF_LINE.
TEST(Stack, StoresElementsOfTwoSizesInOneLoop) {
  const Machine machine(
      [](Stream &stream) {
        stream.stack<BytesOf<Unpooled> / 100, Ramp, MaxPool>();
      },
      Corners::End, 2);
  machine.runStep();
  const Frame frame = machine.frame();
  forEachIndex<Pooled>([&](int n, int c, int h, int w) {
    ASSERT_EQ(at<Pooled>(frame, n, c, h, w), n + c + 2 * (h - w) + 1);
    ASSERT_EQ(at<Corners>(frame, n, c, h, w), 2);
  });
}

} // namespace
} // namespace stan::test
