//===- Weights.h - Parameters: drawn, loaded and saved ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_WEIGHTS_H
#define STAN_RUNTIME_WEIGHTS_H

#include "runtime/File.h"
#include "runtime/Manifest.h"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace stan {

struct TensorEntry;

/// Parameters by name, each in the row-major order of the source model.
using Weights = std::map<std::string, std::vector<float>>;

/// A parameter's values depend only on the seed, its name and its initialiser,
/// so they survive a change of device, of layout or of the other layers.
Weights drawWeights(const Manifest &manifest, uint64_t seed);

struct LoadedWeights {
  Weights weights;
  /// Parameters that the file lacks.
  std::vector<std::string> missing;
  /// Tensors of the file that are not parameters.
  std::vector<std::string> unused;
};

/// Matches the tensors of a safetensors file by name, and checks their shapes.
/// Messages call the file `shownAs`, if that is given.
LoadedWeights loadWeights(const Manifest &manifest, const Path &path,
                          std::string shownAs = "");

/// Of a weights.safetensors.
std::string makeWeightsHeader(std::span<const TensorEntry> tensors);

void saveWeights(const Manifest &manifest, const Weights &weights,
                 const Path &path);

} // namespace stan

#endif // STAN_RUNTIME_WEIGHTS_H
