//===- DataDecisions.h - Defaults that depend on the data -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_DATADECISIONS_H
#define STAN_RUNTIME_DATA_DATADECISIONS_H

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace stan {

/// The scale of a set of samples, robust to outliers.
struct ScaleSummary {
  size_t sampleCount = 0;
  size_t elementCount = 0;
  /// Mean and standard deviation of log(max |x|), over the samples that are not
  /// all zero.
  double logPeakMean = 0;
  double logPeakDeviation = 0;
  double negativeFraction = 0;

  bool operator==(const ScaleSummary &) const = default;
};

/// Which elements of a sample share a measured mean and standard deviation.
enum class ChannelAxis : uint8_t { First, Last, EachElement, WholeSample };

/// What the readers inferred from the training data. A resumed run takes these
/// from its data.json. The initial values are the meaning of version 1 of that
/// file, which has none of the fields.
struct DataDecisions {
  /// Whether image files other than JPEG and PNG count as samples.
  bool listsAllImageFormats = false;
  /// 8 or 16.
  size_t imageBitDepth = 8;

  /// Whether text is brought to NFC, and tab-separated text loses the quotes of
  /// a spreadsheet and its no-break spaces.
  bool normalizesText = false;
  /// Whether a CSV header may lack a name for the first column, as R's does.
  bool detectsRowNames = false;
  /// The CSV columns that are not inputs, as sorted indices among those that
  /// are not labels: ids, and text that the model has no element for.
  std::vector<size_t> idColumns;
  /// Whether the model's input has an element, always 0, for each id column.
  bool zeroesIdColumns = false;

  /// The sorted label of each class. Empty if labels are class indices.
  std::vector<double> labelValues;

  /// Subtracted from each element of a flat sample before it is rounded to
  /// fp32. Empty if all are 0.
  std::vector<double> featureOffsets;
  /// Whether the mean and scale apply to arrays that are not bytes.
  bool normalizesArrays = false;
  /// Whether an absent `mean` and `scale` are measured.
  bool standardizes = false;
  /// The value of a white pixel, or 0. An absent `scale` is its reciprocal.
  double pixelRange = 0;
  /// The stored value of 1 in a numeric `mean` and `scale`, if those are for
  /// pixels from 0 to 255 and the data has another range.
  double pixelUnit = 1;
  ChannelAxis channelAxis = ChannelAxis::First;
  /// Of the training inputs, to compare the inputs of a prediction with.
  std::optional<ScaleSummary> inputScale;

  bool operator==(const DataDecisions &) const = default;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_DATADECISIONS_H
