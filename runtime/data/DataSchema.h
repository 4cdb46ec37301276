//===- DataSchema.h - What prediction needs to know of the data -*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_DATASCHEMA_H
#define STAN_RUNTIME_DATA_DATASCHEMA_H

#include "runtime/File.h"
#include "runtime/Shape.h"
#include "runtime/data/DataDecisions.h"

#include <string>
#include <vector>

namespace stan {

/// Kept in the run folder, so that new samples are read as the training set
/// was.
struct DataSchema {
  /// By label. There may be fewer names than the model has classes, or none.
  std::vector<std::string> classNames;
  /// The input columns of a CSV file with a header, in the model's order.
  std::vector<std::string> featureNames;

  /// For text, the words of the tokens after the reserved ones.
  std::vector<std::string> inputWords, targetWords;
  /// The model's input shape, or a larger one if the model crops.
  Shape storedShape;
  /// The stored shape as [channels, height, width], or as [height, width,
  /// channels] if it `isChannelsLast`. Empty if it is unknown.
  Shape imageShape;
  /// Whether colours are in Caffe's order.
  bool isBgr = false;

  bool inputsAreBytes = false;
  /// Whether the model's mean and scale apply, as they always do to bytes.
  bool inputsAreRaw = false;
  DataDecisions decisions;

  void save(const Path &path) const;
  static DataSchema load(const Path &path);

  bool operator==(const DataSchema &) const = default;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_DATASCHEMA_H
