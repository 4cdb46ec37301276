//===- Observation.cpp - What a brief run measured ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/analysis/Observation.h"

#include <nlohmann/json.hpp>

namespace stan::analysis {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepTime, best, median)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trace, sample, neuron, dots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LayerObservation, name, neurons, traces,
                                   reusingAlone)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observation, device, freeBytes,
                                   trainingSamples, usedSamples, timedSamples,
                                   forward, dense, measuring, reusing,
                                   reusingNothing, losses, layers)

std::string Observation::serialize() const {
  return nlohmann::json(*this).dump();
}

Observation Observation::parse(std::string_view text) {
  return nlohmann::json::parse(text).get<Observation>();
}

} // namespace stan::analysis
