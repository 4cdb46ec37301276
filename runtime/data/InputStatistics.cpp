//===- InputStatistics.cpp - The range and scale of samples ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/InputStatistics.h"

#include "runtime/Text.h"
#include "runtime/data/ElementSums.h"

#include <cmath>

using namespace stan;

static constexpr size_t MinMeasuredSamples = 16;
static constexpr size_t MaxMeasuredSamples = 4096;
static constexpr size_t MaxMeasuredValues = size_t{1} << 21;

static bool haveCommonRange(std::span<const double> minima,
                            std::span<const double> maxima, double max) {
  size_t varyingCount = 0;
  size_t wideCount = 0;
  for (size_t i = 0; i < maxima.size(); ++i) {
    if (minima[i] == maxima[i])
      continue;
    ++varyingCount;
    wideCount += maxima[i] >= max / 2 ? 1 : 0;
  }
  return 4 * wideCount >= 3 * varyingCount;
}

static double getDeviation(double sum, double squareSum, double count) {
  return std::sqrt(std::max(0.0, (squareSum - sum * sum / count) / count));
}

InputStatistics InputStatistics::measure(const Rows &rows, size_t first,
                                         size_t count, bool areBytes,
                                         std::span<const double> offsets) {
  size_t elements = rows.rowBytes() / (areBytes ? 1 : sizeof(float));
  size_t measuredCount =
      std::min(count, std::clamp(MaxMeasuredValues / elements,
                                 MinMeasuredSamples, MaxMeasuredSamples));
  InputStatistics result;
  ScaleSummary &summary = result.summary;
  summary.elementCount = elements;
  std::vector<double> minima(elements, HUGE_VAL);
  std::vector<double> maxima(elements, -HUGE_VAL);
  std::vector<double> squareSums(elements);
  double sum = 0;
  double logPeakSum = 0;
  double logPeakSquareSum = 0;
  size_t negativeCount = 0;

  std::vector<std::byte> sample(rows.rowBytes());
  for (size_t step = 0; step < measuredCount; ++step) {
    auto row = static_cast<int32_t>(first + step * count / measuredCount);
    rows.gather({&row, 1}, sample.data());
    double peak = 0;
    for (size_t i = 0; i < elements; ++i) {
      double value = getStoredValue(sample, i, areBytes) +
                     (offsets.empty() ? 0 : offsets[i]);
      minima[i] = std::min(minima[i], value);
      maxima[i] = std::max(maxima[i], value);
      peak = std::max(peak, std::abs(value));
      sum += value;
      squareSums[i] += value * value;
      negativeCount += value < 0 ? 1 : 0;
      result.areIntegers =
          result.areIntegers && (areBytes || value == std::floor(value));
    }
    if (peak == 0)
      continue;
    ++summary.sampleCount;
    logPeakSum += std::log(peak);
    logPeakSquareSum += std::log(peak) * std::log(peak);
  }

  auto valueCount = static_cast<double>(measuredCount * elements);
  double squareSum = 0;
  for (double each : squareSums) {
    squareSum += each;
    result.elementRms.push_back(
        std::sqrt(each / static_cast<double>(measuredCount)));
  }
  result.min = std::ranges::min(minima);
  result.max = std::ranges::max(maxima);
  for (size_t i = 0; i < elements; ++i)
    result.maxElementSpan =
        std::max<double>(result.maxElementSpan, maxima[i] - minima[i]);
  result.deviation = getDeviation(sum, squareSum, valueCount);
  result.hasCommonRange = haveCommonRange(minima, maxima, result.max);
  summary.negativeFraction = static_cast<double>(negativeCount) / valueCount;
  if (auto peaks = static_cast<double>(summary.sampleCount); peaks > 0) {
    summary.logPeakMean = logPeakSum / peaks;
    summary.logPeakDeviation =
        getDeviation(logPeakSum, logPeakSquareSum, peaks);
  }
  return result;
}

bool stan::hasSameScale(const ScaleSummary &samples,
                        const ScaleSummary &training, double maxRatio,
                        double factor) {
  size_t count = std::min(samples.sampleCount, training.sampleCount);
  if (count == 0)
    return true;
  // Centred data beside data that is never negative. A few features may all be
  // positive by chance.
  auto [fewer, more] =
      std::minmax(samples.negativeFraction, training.negativeFraction);
  if (count >= MinMeasuredSamples && training.elementCount >= 16 &&
      fewer == 0 && more > 0.25)
    return false;
  double standardError =
      training.logPeakDeviation / std::sqrt(static_cast<double>(count));
  return std::abs(samples.logPeakMean + std::log(factor) -
                  training.logPeakMean) <=
         std::log(maxRatio) + 4 * standardError;
}

std::string stan::formatScale(const ScaleSummary &summary) {
  return formatText("a typical peak of {:.5g} and {:.0f}% negative values",
                    std::exp(summary.logPeakMean),
                    100 * summary.negativeFraction);
}
