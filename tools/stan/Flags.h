//===- Flags.h - The flags that the commands take ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_FLAGS_H
#define STAN_TOOLS_STAN_FLAGS_H

#include "Commands.h"

#include <CLI/CLI.hpp>

namespace stan {

void addModelOptions(CLI::App &command, CompileOptions &options);
void addCompileOptions(CLI::App &command, CompileOptions &options);
void addParallelOptions(CLI::App &command, CompileOptions &options);
void addDevicesOption(CLI::App &command, std::vector<int> &devices);
void addBuildOptions(CLI::App &command, CompileOptions &options,
                     std::string &folder, int &architecture);

/// These give `command` the flags of `stan train`, less those that it settles
/// or has no use for. They return the ones that are the trainer's.
std::vector<CLI::Option *> addAnalysisOptions(CLI::App &command,
                                              CompileOptions &options,
                                              AnalysisRequest &request);
std::vector<CLI::Option *> addTuneOptions(CLI::App &command,
                                          CompileOptions &options,
                                          TrainOptions &training,
                                          TuneRequest &request);

/// The flags among `options` that were given, as they were.
Command repeatFlags(std::span<CLI::Option *const> options);

} // namespace stan

#endif // STAN_TOOLS_STAN_FLAGS_H
