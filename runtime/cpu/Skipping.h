//===- Skipping.h - Leaving out what a guard reuses -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_SKIPPING_H
#define STAN_RUNTIME_CPU_SKIPPING_H

#include "runtime/cpu/Blocking.h"
#include "runtime/cpu/Reduce.h"

namespace stan::cpu {

/// Alone, a vector or a single output costs several times its share of a tile,
/// as it shares no loads. So above one in this many, tiles do them all.
inline constexpr int LeastRarity = 3;

/// `termAt(i, sum)` adds a term. Several chains of them hide its latency.
STAN_FN Native<float> sumProducts(int count, auto termAt) {
  constexpr int Chains = 4;
  Native<float> sums[Chains] = {};
  int i = 0;
  STAN_NO_UNROLL
  for (; i + Chains <= count; i += Chains) {
    STAN_UNROLL
    for (int chain = 0; chain < Chains; ++chain)
      sums[chain] = termAt(i + chain, sums[chain]);
  }
  STAN_NO_UNROLL
  for (; i < count; ++i)
    sums[0] = termAt(i, sums[0]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// Adds to one vector of a tile, with the arguments of a `TileKernel`.
template <PerLoop ScalarSteps, PerLoop VectorSteps>
STAN_OUT_OF_LINE void addVector(const float *scalars, const float *vectors,
                                PerLoop counts, float *sum) {
  Native<float> total = loadVector<VectorWidth>(sum).values;
  for (int row = 0; row < counts.row; ++row) {
    for (int column = 0; column < counts.column; ++column) {
      const float *a = scalars + offsetOf(ScalarSteps, 0, row, column);
      const float *b = vectors + offsetOf(VectorSteps, 0, row, column);
      total += sumProducts(counts.depth, [&](ptrdiff_t d, Native<float> sofar) {
        return multiplyAdd(
            valuesAs<float, VectorWidth>(a[d * ScalarSteps.depth]),
            loadVector<VectorWidth>(b + d * VectorSteps.depth).values, sofar);
      });
    }
  }
  storeVector(sum, Vec<float, VectorWidth>{total});
}

/// `count` vectors of each.
STAN_FN float dotRows(const float *a, const float *b, int count) {
  return joinLanes<Sum>(
      {sumProducts(count, [&](ptrdiff_t i, Native<float> sofar) {
        return multiplyAdd(loadVector<VectorWidth>(a + i * VectorWidth).values,
                           loadVector<VectorWidth>(b + i * VectorWidth).values,
                           sofar);
      })});
}

/// What a `Correlator` is given for a stage that skips nothing.
struct NoGuard {
  static constexpr bool ReadsRows = false;
};

/// Asks the guard of a forward `Stage`, whose items start at `firstSample`.
template <class Stage, class X, class W, class Y, bool IsDense, int GroupLanes>
struct Guard {
  const Frame &frame;
  int firstSample;

  /// 1 for each lane that must be computed, and otherwise 0.
  STAN_FN Vec<float, VectorWidth> needs(int group, int item, int y, int x,
                                        int lane) const {
    const Lanes<VectorWidth> filters{group * GroupLanes + lane};
    auto skips = [&](auto... pixel) {
      return Stage::skip(frame, firstSample + item, filters, pixel...);
    };
    const auto isReal = filters < Y::size(1);
    if constexpr (Y::Rank == 2)
      return select(isReal && !skips(), 1.0F, 0.0F);
    else
      return select(isReal && !skips(y, x), 1.0F, 0.0F);
  }

  STAN_FN bool isNeeded(auto... place) const {
    return joinLanes<Max>(needs(place...)) > 0;
  }

  /// Whether `finishSingly` can be used at all.
  static constexpr bool ReadsRows = IsDense && W::LaneDim == 1;
  /// The most lanes that it takes at once.
  static constexpr int MostLanes = 128;

  /// Whether few of these lanes are needed. The whole batch decides, so that
  /// the rounding does not depend on the threads' shares.
  STAN_FN bool isRare(Range lanes) const {
    Vec<float, VectorWidth> needed{};
    for (int item = 0; item < Y::size(0); ++item)
      for (int lane = lanes.begin; lane < lanes.end; lane += VectorWidth)
        needed = needed + needs(0, item, 0, 0, lane);
    return joinLanes<Sum>(needed) * LeastRarity <= Y::size(0) * lanes.size();
  }

  /// Computes a dense layer's needed outputs one at a time.
  STAN_FN void finishSingly(Workspace &workspace, Range items, Range lanes,
                            auto finish) const {
    constexpr int MostItems = Workspace::PackedFloats / MostLanes;
    for (int first = items.begin; first < items.end; first += MostItems) {
      const Range some{first, min(first + MostItems, items.end)};
      sumNeeded(workspace, some, lanes);
      for (int item = some.begin; item < some.end; ++item)
        for (int lane = 0; lane < lanes.size(); lane += VectorWidth)
          finish(loadVector<VectorWidth>(workspace.sums +
                                         (item - first) * MostLanes + lane),
                 0, item, 0, 0, lanes.begin + lane);
    }
  }

private:
  /// The terms go a run at a time, so that the lanes' weights stay in the
  /// cache.
  STAN_OUT_OF_LINE void sumNeeded(Workspace &workspace, Range items,
                                  Range lanes) const {
    static_assert(Workspace::PackedFloats <= 1 << 16);
    auto *places = reinterpret_cast<uint16_t *>(workspace.packed);
    int count = 0;
    for (int item = 0; item < items.size(); ++item) {
      for (int first = 0; first < lanes.size(); first += VectorWidth) {
        const auto needed =
            needs(0, items.begin + item, 0, 0, lanes.begin + first);
        STAN_UNROLL
        for (int i = 0; i < VectorWidth; ++i) {
          places[count] = static_cast<uint16_t>(item * MostLanes + first + i);
          count += static_cast<int>(lane(needed, i));
        }
      }
    }

    constexpr int Terms = W::stride(0), Run = SecondLevelFloats / MostLanes;
    const float *x = X::data(frame) + items.begin * X::stride(0);
    const float *w = W::data(frame) + lanes.begin * Terms;
    __builtin_memset(workspace.sums, 0,
                     sizeof(float) * items.size() * MostLanes);
    for (int term = 0; term < Terms; term += Run)
      for (int i = 0; i < count; ++i)
        workspace.sums[places[i]] +=
            dotRows(x + places[i] / MostLanes * X::stride(0) + term,
                    w + places[i] % MostLanes * Terms + term,
                    min(Run, Terms - term) / VectorWidth);
  }
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_SKIPPING_H
