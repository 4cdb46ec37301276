//===- CommandLine.h - The trainer as a program -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_COMMANDLINE_H
#define STAN_RUNTIME_COMMANDLINE_H

#include "runtime/Trainer.h"

#include <span>
#include <string_view>

namespace stan {

/// Parses `arguments`, of which the first is the program's name, and trains.
/// Returns the exit status: 0 done, 1 bad input or a failed run, 2 bad usage.
/// A sharded model needs `ranks`, all of which call it.
int runTrainer(std::span<const char *const> arguments,
               std::string_view manifest, const DeviceFactory &makeDevice,
               Console &console, std::string_view weights = {},
               Ranks *ranks = nullptr);

} // namespace stan

#endif // STAN_RUNTIME_COMMANDLINE_H
