//===- InheritedWeights.h - Weights that a trainer is handed ----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_INHERITEDWEIGHTS_H
#define STAN_TOOLS_STAN_INHERITEDWEIGHTS_H

#include "Toolchain.h"

namespace stan {

/// A program's weights, as files that the trainers started meanwhile inherit.
class InheritedWeights {
public:
  /// Names the files in `training` and in `trainerFlags`.
  InheritedWeights(const Program &program, TrainOptions &training,
                   Command &trainerFlags) {
    if (!program.weights.empty()) {
      training.modelWeights = own.emplace(bytesOf(program.weights)).path();
      trainerFlags.push_back("--model-weights=" + training.modelWeights);
    }
    if (!program.weightsSource.empty()) {
      training.modelWeightsSource = program.weightsSource;
      trainerFlags.push_back("--model-weights-source=" + program.weightsSource);
    }
    if (!program.initWeights.empty()) {
      training.convertedInit =
          init.emplace(bytesOf(program.initWeights)).path();
      trainerFlags.push_back("--converted-init=" + training.convertedInit);
    }
  }

private:
  std::optional<MemoryFile> own, init;
};

} // namespace stan

#endif // STAN_TOOLS_STAN_INHERITEDWEIGHTS_H
