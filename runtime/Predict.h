//===- Predict.h - Applies a finished run to a file -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PREDICT_H
#define STAN_RUNTIME_PREDICT_H

#include "runtime/Trainer.h"

namespace stan {

/// Makes every check of `predict` that needs no device, and prints nothing.
void checkPrediction(std::string_view manifest, const PredictOptions &options);

/// Prints a line for each sample, and writes the outputs if they are asked for.
void predict(std::string_view manifest, const DeviceFactory &makeDevice,
             const PredictOptions &options, Console &console);

} // namespace stan

#endif // STAN_RUNTIME_PREDICT_H
