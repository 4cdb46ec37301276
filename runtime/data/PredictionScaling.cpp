//===- PredictionScaling.cpp - Match new inputs to a run ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/PredictionScaling.h"

#include "runtime/Text.h"
#include "runtime/data/InputStatistics.h"

#include <algorithm>
#include <cmath>

using namespace stan;

/// The ratios of peaks that count as one scale. The first is below the 16
/// between 8-bit and 12-bit pixels; the second allows for a dark photograph.
static constexpr double StrictPeakRatio = 8;
static constexpr double LoosePeakRatio = 32;
static constexpr double BitDepthRatio = UINT16_MAX / UINT8_MAX;

static Normalization makeIdentityNormalization(size_t elements) {
  return {std::vector<float>(elements, 0), std::vector<float>(elements, 1)};
}

/// Whether floats span the range that `trained` gives to the run's bytes.
static bool areNormalizedBytes(const InputStatistics &statistics,
                               const Normalization &trained, double range) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (size_t i = 0; i < trained.shift.size(); ++i) {
    low = std::min<double>(low, -trained.shift[i] * trained.scale[i]);
    high = std::max(high, (range - trained.shift[i]) * trained.scale[i]);
  }
  constexpr double Tolerance = 0.01;
  if (statistics.min >= 0 && statistics.max <= 1)
    return std::abs(low) < Tolerance && std::abs(high - 1) < Tolerance;
  double margin = Tolerance * (high - low);
  return (statistics.min < 0 || high < range / StrictPeakRatio) &&
         statistics.min >= low - margin && statistics.max <= high + margin &&
         statistics.getMaxMagnitude() >= std::max(-low, high) / 2;
}

/// What to multiply the samples by, to be on the scale of the training data.
static std::optional<double> findScaleFactor(const InputStatistics &statistics,
                                             const UnlabelledSamples &samples,
                                             const DataSchema &schema,
                                             const ScaleSummary &training) {
  double range = schema.decisions.pixelRange;
  auto matches = [&](double factor, double maxRatio) {
    bool fitsType =
        !schema.inputsAreBytes || (statistics.min >= -0.1 * range &&
                                   statistics.max * factor <= 1.1 * UINT8_MAX);
    return fitsType &&
           hasSameScale(statistics.summary, training, maxRatio, factor);
  };
  bool hasSameType =
      samples.inputsAreBytes == schema.inputsAreBytes &&
      (samples.inputsAreBytes || range == 0 || !samples.files.empty());
  bool areFew = samples.count < 16;
  double maxRatio = hasSameType && areFew ? LoosePeakRatio : StrictPeakRatio;
  // Bytes are hardly ever what someone has normalised.
  if (matches(1, samples.inputsAreBytes && !schema.inputsAreRaw ? 2 : maxRatio))
    return 1;
  if (range < UINT8_MAX || statistics.min < 0)
    return std::nullopt;

  if (statistics.max <= 1)
    for (double factor : {range, double{UINT16_MAX}})
      if (matches(factor, StrictPeakRatio))
        return factor;
  if (range == UINT8_MAX && schema.decisions.imageBitDepth == 8 &&
      statistics.areIntegers &&
      matches(1 / BitDepthRatio,
              samples.files.empty() ? StrictPeakRatio : LoosePeakRatio))
    return 1 / BitDepthRatio;
  if (range == UINT16_MAX && statistics.max <= UINT8_MAX &&
      matches(BitDepthRatio, StrictPeakRatio))
    return BitDepthRatio;
  return std::nullopt;
}

Normalization stan::adaptNormalization(Normalization trained,
                                       const DataSchema &schema,
                                       const UnlabelledSamples &samples,
                                       const Path &path, bool checksScale,
                                       std::vector<std::string> &notes) {
  const DataDecisions &decisions = schema.decisions;
  size_t elements = trained.shift.size();
  if (!decisions.inputScale)
    return samples.inputsAreRaw ? trained : makeIdentityNormalization(elements);
  // The stored shift is the offset, which the reader has subtracted.
  for (size_t i = 0; i < std::min(decisions.featureOffsets.size(), elements);
       ++i)
    if (decisions.featureOffsets[i] != 0)
      trained.shift[i] = 0;
  // A few rows of a table have no typical peak: its largest column may be 0.
  constexpr size_t MinCheckedRowCount = 16;
  if (!checksScale ||
      (!schema.featureNames.empty() && decisions.pixelRange == 0 &&
       samples.count < MinCheckedRowCount))
    return trained;

  const InputStatistics statistics = InputStatistics::measure(
      {samples.inputs, nullptr, samples.count}, 0, samples.count,
      samples.inputsAreBytes, decisions.featureOffsets);
  if (schema.inputsAreBytes && !statistics.areIntegers &&
      areNormalizedBytes(statistics, trained, decisions.pixelRange)) {
    notes.push_back(formatText(
        "'{}' is from {:g} to {:g}, so it is taken as normalised already",
        path.string(), statistics.min, statistics.max));
    return makeIdentityNormalization(elements);
  }

  std::optional<double> factor =
      findScaleFactor(statistics, samples, schema, *decisions.inputScale);
  if (!factor)
    fail("'{}' has {}, but the training inputs had {}; save it on their scale, "
         "or add --no-scale-check if it is",
         path.string(), formatScale(statistics.summary),
         formatScale(*decisions.inputScale));
  if (*factor == 1)
    return trained;
  notes.push_back(formatText("'{}' is from {:g} to {:g}, so it is multiplied "
                             "by {:g} to match the training inputs",
                             path.string(), statistics.min, statistics.max,
                             *factor));
  for (size_t i = 0; i < elements; ++i) {
    trained.shift[i] = static_cast<float>(trained.shift[i] / *factor);
    trained.scale[i] = static_cast<float>(trained.scale[i] * *factor);
  }
  return trained;
}
