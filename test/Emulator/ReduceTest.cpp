//===- ReduceTest.cpp - Tests of reductions -------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/SkippingSum.h"
#include "test/Emulator/Harness.h"

#include <cmath>
#include <gtest/gtest.h>

namespace stan::test {
namespace {

constexpr int Batch = 3, Depth = 21, Length = 37;
using X = InArena<BF16, 0, Channels<Batch, Depth, Length>>;

/// Lanes are kept: one result for each sample and channel.
using PerChannel = InArena<float, 1, Channels<Batch, Depth>>;
template <class Combiner, int Team>
struct OverLength
    : Reduce<Combiner, Channels<Batch, Depth>, Domain<Dims<Length>>, Team> {
  STAN_FN static auto term(const Frame &frame, auto n, auto c, auto w) {
    return load<X>(frame, n, c, w) - 50.0F;
  }
  STAN_FN static void epilogue(const Frame &frame, auto value, auto n, auto c) {
    store<PerChannel>(frame, value, n, c);
  }
};

/// Lanes are reduced. The padding's terms, -50, would change any sum.
using PerPixel = InArena<float, 1, Domain<Dims<Batch, Length>>>;
template <class Combiner, int Team>
struct OverChannels : Reduce<Combiner, Domain<Dims<Batch, Length>>,
                             Domain<Dims<Depth>, 0>, Team> {
  STAN_FN static auto term(const Frame &frame, auto n, auto w, auto c) {
    return load<X>(frame, n, c, w) - 50.0F;
  }
  STAN_FN static void epilogue(const Frame &frame, auto value, auto n, auto w) {
    store<PerPixel>(frame, value, n, w);
  }
};

/// Both have lanes, as in a dense layer with a guard.
constexpr int Units = 11;
using W = InState<BF16, 0, Channels<Units, Depth, Length>>;
using PerUnit = InArena<float, 1, Channels<Batch, Units>>;
struct GuardedDot
    : SkippingSum<Channels<Batch, Units>, Domain<Dims<Depth, Length>, 0>> {
  STAN_FN static bool skip(const Frame & /*frame*/, auto n, auto unit) {
    return (n + unit) % 3 == 0;
  }
  STAN_FN static auto term(const Frame &frame, auto n, auto unit, auto c,
                           auto w) {
    return load<X>(frame, n, c, w) * load<W>(frame, unit, c, w);
  }
  STAN_FN static void epilogue(const Frame &frame, auto value, auto n,
                               auto unit) {
    store<PerUnit>(frame, value + 1.0F, n, unit);
  }
};

/// Neither has lanes, and the result is a scalar.
using Total = InState<float, 1, Domain<Dims<>>>;
struct OverAll
    : Reduce<Sum, Domain<Dims<>>, Domain<Dims<Batch, Depth, Length>>, 16> {
  STAN_FN static auto term(const Frame &frame, auto... index) {
    return load<X>(frame, index...) - 50.0F;
  }
  STAN_FN static void epilogue(const Frame &frame, auto value) {
    store<Total>(frame, value);
  }
};

template <class Stage>
void spreadOut(Stream &stream) {
  stream.launch<Stage>();
}
template <class Stage>
void stacked(Stream &stream) {
  stream.stack<0, Stage>();
}

double add(double a, double b) { return a + b; }
double larger(double a, double b) { return std::fmax(a, b); }
double addExponentials(double a, double b) {
  return std::log(std::exp(a) + std::exp(b));
}

/// Each result joins `count` elements of X, `stride` apart.
void checkFold(Stream::StepFunction step, const Array &result,
               double (*combine)(double, double), int count, int stride,
               double tolerance = 0) {
  Harness harness(step);
  const Values x[] = {harness.fill(X(), 0, 4), harness.fill(X(), 1, 4)};
  harness.run();
  for (int trial = 0; trial < Trials; ++trial) {
    auto fold = [&](int i) {
      const int first = i / stride * stride * count + i % stride;
      double value = x[trial][first] - 50;
      for (int k = 1; k < count; ++k)
        value = combine(value, x[trial][first + k * stride] - 50);
      return value;
    };
    expectNear(harness.read(result, trial),
               tabulate(Batch * Depth * Length / count, fold), tolerance);
  }
}

TEST(Reduce, KeepsLanes) {
  checkFold(spreadOut<OverLength<Sum, 8>>, PerChannel(), add, Length, 1);
  checkFold(stacked<OverLength<Sum, 32>>, PerChannel(), add, Length, 1);
  checkFold(stacked<OverLength<Max, 1>>, PerChannel(), larger, Length, 1);
}

TEST(Reduce, JoinsLanes) {
  checkFold(spreadOut<OverChannels<Sum, 2>>, PerPixel(), add, Depth, Length);
  checkFold(stacked<OverChannels<Max, 32>>, PerPixel(), larger, Depth, Length);
}

TEST(Reduce, LogSumExpWithIdleThreads) {
  // Five joins in a row, each rounded at about 2e-6 near -45.
  checkFold(stacked<OverChannels<LogSumExp, 8>>, PerPixel(), addExponentials,
            Depth, Length, 2e-5);
}

TEST(Reduce, ToAScalar) {
  checkFold(spreadOut<OverAll>, Total(), add, Batch * Depth * Length, 1);
}

TEST(Reduce, SkippedResultsGetTheIdentity) {
  Harness harness(spreadOut<GuardedDot>);
  const Values x[] = {harness.fill(X(), 0, 9), harness.fill(X(), 1, 9)};
  const Values w[] = {harness.fill(W(), 0, 9), harness.fill(W(), 1, 9)};
  harness.run();
  for (int trial = 0; trial < Trials; ++trial) {
    auto dot = [&](int i) {
      constexpr int Terms = Depth * Length;
      const int n = i / Units;
      const int unit = i % Units;
      double sum = 1;
      for (int k = 0; k < Terms && (n + unit) % 3 != 0; ++k)
        sum += x[trial][n * Terms + k] * w[trial][unit * Terms + k];
      return sum;
    };
    expectNear(harness.read(PerUnit(), trial), tabulate(Batch * Units, dot));
  }
}

} // namespace
} // namespace stan::test
