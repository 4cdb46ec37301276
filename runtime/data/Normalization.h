//===- Normalization.h - How bytes become a model's inputs ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_NORMALIZATION_H
#define STAN_RUNTIME_DATA_NORMALIZATION_H

#include "runtime/Manifest.h"
#include "runtime/data/Dataset.h"

#include <vector>

namespace stan {

/// The device computes (x - shift) * scale. Both have a value for each element
/// of a stored sample, in row-major order.
struct Normalization {
  std::vector<float> shift;
  std::vector<float> scale;
  /// What the readers have already subtracted from x; empty if all are 0.
  std::vector<double> offsets = {};

  /// Follows the model's `mean` and `scale`, and measures what they ask for on
  /// the training split. It is the identity unless the inputs are raw.
  static Normalization make(const InputSpec &input, const Dataset &data);

  /// As the safetensors `shift` and `scale`, in the `shape` of a stored sample.
  /// That shift includes `offsets`, and so applies to the data's own values.
  void save(const Shape &shape, const Path &path) const;
  static Normalization load(const Shape &shape, const Path &path);
};

/// The values of `--normalize`.
std::vector<std::string> getNormalizationPresetNames();

/// Replaces the mean and scale of `input` by those of `--normalize preset`.
void applyNormalizationPreset(std::string_view preset, InputSpec &input);

} // namespace stan

#endif // STAN_RUNTIME_DATA_NORMALIZATION_H
