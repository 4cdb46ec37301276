//===- InputStatistics.h - The range and scale of samples -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_INPUTSTATISTICS_H
#define STAN_RUNTIME_DATA_INPUTSTATISTICS_H

#include "runtime/data/DataDecisions.h"
#include "runtime/data/DiskTable.h"

#include <string>

namespace stan {

/// Estimated from up to a few thousand evenly spaced samples.
struct InputStatistics {
  /// Of `count` rows from `first` on, with `offsets` added back if it has any.
  static InputStatistics measure(const Rows &rows, size_t first, size_t count,
                                 bool areBytes,
                                 std::span<const double> offsets);

  double getMaxMagnitude() const { return std::max(-min, max); }

  double min = 0;
  double max = 0;
  double deviation = 0;
  /// The largest difference between two samples in one element.
  double maxElementSpan = 0;
  bool areIntegers = true;
  /// Whether most of the elements that vary reach half of the largest value, as
  /// pixels do and the columns of a table do not.
  bool hasCommonRange = false;
  /// The root mean square of each element of a sample.
  std::vector<double> elementRms;
  ScaleSummary summary;
};

/// Whether samples times `factor` can come from the distribution of `training`:
/// their peaks are within `maxRatio` of its own, and they agree in sign.
bool hasSameScale(const ScaleSummary &samples, const ScaleSummary &training,
                  double maxRatio, double factor = 1);

/// Such as "a typical peak of 255 and 0% negative values".
std::string formatScale(const ScaleSummary &summary);

} // namespace stan

#endif // STAN_RUNTIME_DATA_INPUTSTATISTICS_H
