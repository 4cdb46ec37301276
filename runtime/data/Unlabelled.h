//===- Unlabelled.h - Samples to predict on ---------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_UNLABELLED_H
#define STAN_RUNTIME_DATA_UNLABELLED_H

#include "runtime/Manifest.h"
#include "runtime/data/DataOptions.h"
#include "runtime/data/DataSchema.h"

#include <string>
#include <vector>

namespace stan {

struct UnlabelledSamples {
  /// Row-major samples of `storedShape`, of `uint8_t` or of `float`.
  std::vector<std::byte> inputs;
  bool inputsAreBytes = false;
  /// Whether, by their type, the training run's normalisation is still to be
  /// applied.
  bool inputsAreRaw = false;
  /// The model's input shape, or a larger one if the model crops.
  Shape storedShape;
  size_t count = 0;
  /// The file of each sample, if they are images; or its text.
  std::vector<std::string> files;
};

/// Reads an .npy, .npz, IDX or CSV file, an image, or a folder of images, as
/// the data that `schema` describes was read.
UnlabelledSamples loadUnlabelled(const Path &path, const InputSpec &input,
                                 const DataSchema &schema,
                                 std::vector<std::string> &notes,
                                 const DataOptions &options = {});

} // namespace stan

#endif // STAN_RUNTIME_DATA_UNLABELLED_H
