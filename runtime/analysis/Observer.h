//===- Observer.h - A trainer's part in stan analyze ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_ANALYSIS_OBSERVER_H
#define STAN_RUNTIME_ANALYSIS_OBSERVER_H

#include "runtime/RunPlan.h"
#include "runtime/Trainer.h"
#include "runtime/analysis/Observation.h"

namespace stan::analysis {

/// Checks the options and the data, as `checkRun` does. Memoization's settings
/// are the analysis's own, whatever the recipe says.
RunPlan planObservation(Manifest manifest, TrainOptions options);

/// With the guard `last`, trains densely on at most `mostSamples` samples while
/// it follows some neurons, and then times steps that measure and reuse.
/// Without a guard, only times steps.
Observation observe(const RunPlan &plan, size_t mostSamples,
                    const DeviceFactory &makeDevice, Console &console);

} // namespace stan::analysis

#endif // STAN_RUNTIME_ANALYSIS_OBSERVER_H
