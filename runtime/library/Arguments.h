//===- Arguments.h - Checks what a library's caller passes ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_LIBRARY_ARGUMENTS_H
#define STAN_RUNTIME_LIBRARY_ARGUMENTS_H

#include "runtime/Settings.h"
#include "runtime/data/Dataset.h"
#include "stan/Trainer.h"

namespace stan {

Settings resolveSettings(const Manifest &model, const TrainerOptions &options);

/// `Trainer::Inputs` that are whole, finite samples of a model's input.
struct CheckedInputs {
  CheckedInputs(const Manifest &model, const Trainer::Inputs &inputs);

  std::span<const std::byte> bytes;
  bool areBytes;
  size_t count;
};

/// The targets of `count` samples, as a `Dataset` holds them.
std::vector<std::byte> checkTargets(const Manifest &model,
                                    const Trainer::Targets &targets,
                                    size_t count);

} // namespace stan

#endif // STAN_RUNTIME_LIBRARY_ARGUMENTS_H
