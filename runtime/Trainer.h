//===- Trainer.h - The training loop ----------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_TRAINER_H
#define STAN_RUNTIME_TRAINER_H

#include "runtime/Device.h"
#include "runtime/Error.h"
#include "runtime/Options.h"

#include <functional>
#include <memory>
#include <string_view>

namespace stan {

class Console;

using DeviceFactory =
    std::function<std::unique_ptr<Device>(const DeviceOptions &)>;

/// Makes every check of `train` that needs no device: the options, the output
/// folder, and all of the data against the model. Prints and writes nothing.
/// Throws `UsageError` or `Error`.
void checkRun(std::string_view manifest, const TrainOptions &options);

/// Trains to the end and fills the run's folder, or throws as `checkRun` does.
void train(std::string_view manifest, const DeviceFactory &makeDevice,
           const TrainOptions &options, Console &console);

} // namespace stan

#endif // STAN_RUNTIME_TRAINER_H
