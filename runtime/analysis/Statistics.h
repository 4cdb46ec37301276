//===- Statistics.h - How staunch a layer's neurons are ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_ANALYSIS_STATISTICS_H
#define STAN_RUNTIME_ANALYSIS_STATISTICS_H

#include "runtime/analysis/Observation.h"

#include <array>
#include <span>

namespace stan::analysis {

/// At lag 1, as the guard `corr` computes it. That of a constant is 0.
double autocorrelation(std::span<const float> values);

enum class Guard { Last, Lite, Counter, Corr, Random };
inline constexpr std::array<const char *, 5> GuardNames = {
    "last", "lite", "counter", "corr", "random"};

/// What a guard would do on the reusing epochs.
struct Reuse {
  double threshold = 0;
  double share = 0;
  /// The root mean square of the change to all dot products, over their own.
  double error = 0;
};

/// Replays a dense run as if it had measured on even epochs and reused on odd
/// ones. For `random`, the result is the expectation.
Reuse replayGuard(Guard guard, double threshold, std::span<const Trace> traces);

struct LayerStatistics {
  /// The shares of autocorrelations, in even bins from -1 to 1.
  std::array<double, 20> histogram = {};
  double medianCorrelation = 0;
  double shareAboveHalf = 0;
  /// Such as those that see only a blank part of an image.
  double shareConstant = 0;
  /// Those at the 90th, 50th and 10th percentiles of autocorrelation.
  std::vector<Trace> examples;
  /// For each guard, at rising thresholds that include its default.
  std::array<std::vector<Reuse>, GuardNames.size()> reuse;

  /// There must be a trace, of two epochs or more.
  static LayerStatistics of(std::span<const Trace> traces);

  const std::vector<Reuse> &reuseOf(Guard guard) const {
    return reuse[static_cast<size_t>(guard)];
  }
};

} // namespace stan::analysis

#endif // STAN_RUNTIME_ANALYSIS_STATISTICS_H
