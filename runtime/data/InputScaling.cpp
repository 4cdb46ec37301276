//===- InputScaling.cpp - Choose how inputs are scaled --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/InputScaling.h"

#include "runtime/Text.h"
#include "runtime/data/InputStatistics.h"

#include <algorithm>
#include <bit>

using namespace stan;

/// Floats within these bounds train well as they are.
static constexpr double MaxWellScaledRms = 16;
static constexpr double MinWellScaledPeak = 1.0 / 64;
static constexpr double MinWellScaledPixelPeak = 1.0 / 4;
/// Below the 16 between 8-bit and 12-bit pixels.
static constexpr double MaxSplitScaleRatio = 8;

namespace {
class ScalingChooser {
public:
  ScalingChooser(Dataset &data, const Catalog &catalog,
                 const DataRequest &request)
      : data(data), decisions(data.decisions), catalog(catalog),
        request(request), input(request.input),
        statistics(measureRows(0, data.trainCount)),
        pixelRange(findPixelRange()) {}

  void run();

private:
  InputStatistics measureRows(size_t first, size_t count) const {
    return InputStatistics::measure(data.inputRows(), first, count,
                                    data.inputsAreBytes,
                                    decisions.featureOffsets);
  }
  size_t countImageAxes() const;
  bool isImageLike() const;
  bool isWellScaled() const;
  double findPixelRange() const;
  ChannelAxis chooseChannelAxis() const;
  void chooseDefaults();
  void adaptModelSettings();
  void checkSplit(size_t first, size_t count, const SplitFiles &files) const;

  Dataset &data;
  DataDecisions &decisions;
  const Catalog &catalog;
  const DataRequest &request;
  const InputSpec &input;
  InputStatistics statistics;
  /// 0 if the inputs are not pixels.
  double pixelRange;
};
} // namespace

static size_t countNonUnitAxes(const Shape &shape) {
  return shape.size() - static_cast<size_t>(std::ranges::count(shape, 1U));
}

/// The largest magnitude in a `mean` or `scale`, if it is numeric.
static std::optional<double>
findMaxConstant(const std::optional<RecipeValue> &setting) {
  if (const auto *number = setting ? std::get_if<double>(&*setting) : nullptr)
    return std::abs(*number);
  const auto *list =
      setting ? std::get_if<std::vector<double>>(&*setting) : nullptr;
  if (!list || list->empty())
    return std::nullopt;
  return std::max(-std::ranges::min(*list), std::ranges::max(*list));
}

/// 3 for [channels, height, width], 2 for another matrix, and else 1, by the
/// model's input or by the file.
size_t ScalingChooser::countImageAxes() const {
  size_t count = catalog.schema.imageShape.empty() ? 1 : 3;
  for (const Shape &shape :
       {data.storedShape, catalog.training.inputs.front()->sampleShape})
    if (countNonUnitAxes(shape) > 1)
      count = std::max(count, std::min<size_t>(shape.size(), 3));
  return count;
}

bool ScalingChooser::isImageLike() const {
  size_t axisCount = countImageAxes();
  return axisCount == 3 || (statistics.hasCommonRange &&
                            (axisCount == 2 || elementCount(data.storedShape) >=
                                                   MinFlatImageSize));
}

bool ScalingChooser::isWellScaled() const {
  double peak = statistics.getMaxMagnitude();
  return std::ranges::max(statistics.elementRms) <= MaxWellScaledRms &&
         (peak == 0 ||
          peak >= (isImageLike() && statistics.min >= 0 ? MinWellScaledPixelPeak
                                                        : MinWellScaledPeak)) &&
         (statistics.maxElementSpan == 0 ||
          statistics.maxElementSpan >= MinWellScaledPeak) &&
         decisions.featureOffsets.empty();
}

double ScalingChooser::findPixelRange() const {
  double max = statistics.max;
  if (!data.inputsAreBytes &&
      (!isImageLike() || statistics.min < 0 || max > UINT16_MAX ||
       !decisions.featureOffsets.empty()))
    return 0;
  if (!statistics.areIntegers) {
    if (max <= 1)
      return isWellScaled() ? 1 : 0;
    // Resampled pixels, unless they are the columns of a table.
    return max >= 32 && max <= UINT8_MAX &&
                   (!catalog.isTable || countImageAxes() == 3)
               ? UINT8_MAX
               : 0;
  }
  // Masks, category codes and a few grey levels do not use the range of a byte.
  if (max > 0 && max < 32)
    return max <= 8 ? 1 : max;
  return std::max<double>(UINT8_MAX,
                          std::bit_ceil(static_cast<uint32_t>(max) + 1) - 1);
}

ChannelAxis ScalingChooser::chooseChannelAxis() const {
  const Shape &shape = data.storedShape;
  bool hasPixels = pixelRange > 0 && isImageLike();
  if (shape.size() >= 3 && countNonUnitAxes(shape) > 1)
    return isChannelsLast(shape) ? ChannelAxis::Last : ChannelAxis::First;
  if (!hasPixels && (catalog.isTable || shape.size() == 1))
    return ChannelAxis::EachElement;
  if (shape.size() != 2)
    return shape.size() == 1 ? ChannelAxis::WholeSample : ChannelAxis::First;
  if (hasPixels)
    return shape[0] > 4 ? ChannelAxis::WholeSample : ChannelAxis::First;

  // [channels, length] or [steps, features]: features differ in scale.
  std::vector<double> rowSums(shape[0]);
  std::vector<double> columnSums(shape[1]);
  for (size_t i = 0; i < statistics.elementRms.size(); ++i) {
    rowSums[i / shape[1]] += statistics.elementRms[i];
    columnSums[i % shape[1]] += statistics.elementRms[i];
  }
  auto [minRow, maxRow] = std::ranges::minmax(rowSums);
  auto [minColumn, maxColumn] = std::ranges::minmax(columnSums);
  return maxColumn * minRow > 4 * maxRow * minColumn ? ChannelAxis::Last
                                                     : ChannelAxis::First;
}

/// For a model with neither `mean` nor `scale`.
void ScalingChooser::chooseDefaults() {
  // A narrow band of a wide range is nearly constant once it is scaled.
  double typicalPeak = std::exp(statistics.summary.logPeakMean);
  bool hasContrast = statistics.deviation >= pixelRange / 6 ||
                     typicalPeak - statistics.min >= 0.6 * pixelRange ||
                     statistics.max == statistics.min;
  hasContrast &=
      decisions.imageBitDepth == 8 || statistics.max > pixelRange / 2;
  if (hasContrast && (data.inputsAreBytes || pixelRange > 1)) {
    decisions.pixelRange = pixelRange;
    decisions.normalizesArrays = true;
    if (!data.inputsAreBytes || pixelRange != UINT8_MAX)
      request.notes.push_back(formatText(
          "the inputs are from {:g} to {:g}, so they are {}", statistics.min,
          statistics.max,
          pixelRange == 1 ? "not scaled"
                          : formatText("divided by {}", pixelRange)));
    return;
  }
  // Without targets, the loss may read the inputs as probabilities.
  bool isInUnitRange = statistics.min >= 0 && statistics.max <= 1;
  if (catalog.isTable
          ? pixelRange == 1 || (isInUnitRange && !request.needsTargets())
          : pixelRange <= 1 && isWellScaled())
    return;
  decisions.standardizes = decisions.normalizesArrays = true;
  if (!catalog.isTable)
    request.notes.push_back(formatText(
        "the inputs are from {:g} to {:g}, so they are standardised; "
        "--normalize none would keep them as they are",
        statistics.min, statistics.max));
}

/// A numeric `mean` and `scale` are often meant for pixels from 0 to 255.
void ScalingChooser::adaptModelSettings() {
  double mean = findMaxConstant(input.mean).value_or(0);
  std::optional<double> scale = findMaxConstant(input.scale);
  auto expectsLargerValues = [&](double peak) {
    return mean > std::max(peak, 1.0) ||
           (scale && *scale < 1.0 / 16 && peak * *scale < 1.0 / 8);
  };
  bool lacksCentring = pixelRange == 1 && mean > 1;
  if (!data.inputsAreRaw && pixelRange <= 1 && !lacksCentring &&
      isWellScaled() &&
      (input.meanFile || expectsLargerValues(statistics.getMaxMagnitude())))
    return;

  decisions.normalizesArrays = true;
  decisions.pixelRange = pixelRange;
  // Constants that were measured on this data give a deviation of about 1.
  bool expectsSmallerValues = mean <= UINT8_MAX &&
                              (scale ? *scale * statistics.deviation > 2
                                     : statistics.deviation > 4 * mean) &&
                              (mean > 1 || scale < 1.0 / 16);
  if (pixelRange > 0 && pixelRange != UINT8_MAX &&
      (pixelRange < UINT8_MAX
           ? expectsLargerValues(std::max(pixelRange, statistics.max))
           : expectsSmallerValues)) {
    decisions.pixelUnit = pixelRange / UINT8_MAX;
    request.notes.push_back(
        formatText("the model's mean and scale are for pixels from 0 to 255, "
                   "so the inputs are converted from 0 to {}",
                   pixelRange));
  }
}

void ScalingChooser::checkSplit(size_t first, size_t count,
                                const SplitFiles &files) const {
  bool keepsValues = input.mean == RecipeValue(0.0) &&
                     input.scale == RecipeValue(1.0) && !input.meanFile;
  if (files.inputs.empty() || keepsValues)
    return;
  ScaleSummary summary = measureRows(first, count).summary;
  if (!hasSameScale(summary, statistics.summary, MaxSplitScaleRatio))
    fail("the splits are on different scales: '{}' has {}, but '{}' has {}; "
         "save both on one scale, which --normalize standard and imagenet "
         "need too, or add --normalize none to use the values as they are",
         catalog.training.inputs.front()->path, formatScale(statistics.summary),
         files.inputs.front()->path, formatScale(summary));
}

void ScalingChooser::run() {
  checkSplit(data.trainCount, data.validationCount, catalog.validation);
  checkSplit(data.trainCount + data.validationCount, data.testCount,
             catalog.test);
  decisions.inputScale = statistics.summary;
  decisions.channelAxis = chooseChannelAxis();
  if (input.mean || input.scale || input.meanFile)
    adaptModelSettings();
  else
    chooseDefaults();
}

void stan::chooseInputScaling(Dataset &data, const Catalog &catalog,
                              const DataRequest &request) {
  if (!request.options.storedDecisions && !request.input.tokens)
    ScalingChooser(data, catalog, request).run();
  data.inputsAreRaw |= data.decisions.normalizesArrays;
}
