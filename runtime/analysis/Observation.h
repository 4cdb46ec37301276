//===- Observation.h - What a brief run measured ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_ANALYSIS_OBSERVATION_H
#define STAN_RUNTIME_ANALYSIS_OBSERVATION_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stan::analysis {

/// The seconds that a step took, over several rounds.
struct StepTime {
  double best = 0;
  double median = 0;
};

/// One neuron's dot product on one sample, in each epoch.
struct Trace {
  int32_t sample = 0;
  /// Its row-major place in the layer's output.
  size_t neuron = 0;
  std::vector<float> dots;
};

struct LayerObservation {
  std::string name;
  size_t neurons = 0;
  std::vector<Trace> traces;
  /// Of a reusing step in which no other layer reuses.
  StepTime reusingAlone = {};
};

/// What a trainer tells `stan analyze`. Both are of one release, so its text
/// has no version.
struct Observation {
  std::string device;
  /// With the model and the data in place.
  size_t freeBytes = 0;
  size_t trainingSamples = 0;
  size_t usedSamples = 0;
  size_t timedSamples = 0;

  /// Of a trainer without a guard.
  StepTime forward, dense;

  /// Of a trainer with the guard `last`, at threshold 0.
  StepTime measuring, reusing, reusingNothing;
  /// The training loss of each epoch.
  std::vector<double> losses;
  std::vector<LayerObservation> layers;

  std::string serialize() const;
  static Observation parse(std::string_view text);
};

} // namespace stan::analysis

#endif // STAN_RUNTIME_ANALYSIS_OBSERVATION_H
