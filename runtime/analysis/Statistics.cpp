//===- Statistics.cpp - How staunch a layer's neurons are -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/analysis/Statistics.h"

#include "runtime/Settings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace stan;
using namespace stan::analysis;

double analysis::autocorrelation(std::span<const float> values) {
  double mean = std::accumulate(values.begin(), values.end(), 0.0) /
                static_cast<double>(values.size());
  double squares = 0;
  double lagged = 0;
  double previous = 0;
  for (float value : values) {
    double centred = value - mean;
    squares += centred * centred;
    lagged += previous * centred;
    previous = centred;
  }
  return squares > 0 ? lagged / squares : 0;
}

/// The chance that `guard` reuses an output, given all that it has measured.
static double chanceOfReuse(Guard guard, double threshold,
                            std::span<const float> measured) {
  switch (guard) {
  case Guard::Last:
  case Guard::Lite:
    return measured.back() < threshold ? 1 : 0;
  case Guard::Counter: {
    int counter = 1;
    for (float dot : measured)
      counter = std::clamp(counter + (dot < threshold ? 1 : -1), 0, 3);
    return counter >= 2 ? 1 : 0;
  }
  case Guard::Corr:
    if (measured.size() < Settings::LeastValuesOfCorr)
      return 0;
    return autocorrelation(measured) >= threshold ? 1 : 0;
  case Guard::Random:
    break;
  }
  return std::clamp(threshold, 0.0, 1.0);
}

Reuse analysis::replayGuard(Guard guard, double threshold,
                            std::span<const Trace> traces) {
  bool storesValue = guard != Guard::Lite && guard != Guard::Counter;
  double outputs = 0, reused = 0, squares = 0, squaredErrors = 0;
  std::vector<float> measured;
  for (const Trace &trace : traces) {
    measured.clear();
    for (size_t epoch = 1; epoch < trace.dots.size(); epoch += 2) {
      measured.push_back(trace.dots[epoch - 1]);
      double chance = chanceOfReuse(guard, threshold, measured);
      double dot = trace.dots[epoch];
      double error = (storesValue ? measured.back() : 0) - dot;
      outputs += 1;
      reused += chance;
      squares += dot * dot;
      squaredErrors += chance * error * error;
    }
  }
  return {threshold, reused / outputs,
          squares > 0 ? std::sqrt(squaredErrors / squares) : 0};
}

/// Round numbers on both sides of 0, which span most of the dot products.
static std::vector<double> spreadThresholds(std::span<const Trace> traces) {
  constexpr int StepsEachWay = 4;
  double squares = 0;
  for (const Trace &trace : traces)
    squares += static_cast<double>(trace.dots.back()) * trace.dots.back();
  double wanted =
      squares > 0 ? std::sqrt(squares / static_cast<double>(traces.size())) / 2
                  : 1;
  double exponent = std::floor(std::log10(wanted));
  double power = std::pow(10, std::abs(exponent));
  // Dividing gives the nearest double to a decimal; multiplying by 0.1 does
  // not.
  auto scale = [&](int count) {
    return exponent < 0 ? count / power : count * power;
  };
  int digit = 10;
  for (int smaller : {5, 2, 1})
    if (wanted <= 1.5 * scale(smaller))
      digit = smaller;
  std::vector<double> thresholds;
  for (int i = -StepsEachWay; i <= StepsEachWay; ++i)
    thresholds.push_back(scale(i * digit));
  return thresholds;
}

LayerStatistics LayerStatistics::of(std::span<const Trace> traces) {
  std::vector<std::pair<double, const Trace *>> ranked;
  for (const Trace &trace : traces)
    ranked.emplace_back(autocorrelation(trace.dots), &trace);
  std::ranges::sort(ranked);

  LayerStatistics result;
  auto count = static_cast<double>(traces.size());
  size_t bins = result.histogram.size();
  for (auto [correlation, trace] : ranked) {
    auto bin =
        static_cast<size_t>((correlation + 1) / 2 * static_cast<double>(bins));
    result.histogram[std::min(bin, bins - 1)] += 1 / count;
    result.shareAboveHalf += correlation > 0.5 ? 1 / count : 0;
    auto [least, most] = std::ranges::minmax(trace->dots);
    result.shareConstant += least == most ? 1 / count : 0;
  }
  result.medianCorrelation = ranked[ranked.size() / 2].first;
  for (size_t percentile : {90, 50, 10})
    result.examples.push_back(*ranked[ranked.size() * percentile / 100].second);

  auto replay = [&](Guard guard, const std::vector<double> &thresholds) {
    for (double threshold : thresholds)
      result.reuse[static_cast<size_t>(guard)].push_back(
          replayGuard(guard, threshold, traces));
  };
  for (Guard guard : {Guard::Last, Guard::Lite, Guard::Counter})
    replay(guard, spreadThresholds(traces));
  replay(Guard::Corr, {-0.5, -0.25, 0, 0.25, 0.5, 0.75});
  replay(Guard::Random, {0, 0.25, 0.5, 0.75, 1});
  return result;
}
