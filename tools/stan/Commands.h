//===- Commands.h - What each subcommand does -------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_COMMANDS_H
#define STAN_TOOLS_STAN_COMMANDS_H

#include "Analyze.h"
#include "Toolchain.h"
#include "Tune.h"
#include "runtime/Console.h"
#include "runtime/Options.h"

namespace stan {

/// Compiles the model, unless it is cached, and then becomes its trainer, which
/// is given `trainerFlags`.
[[noreturn]] void runTrain(CompileOptions options, TrainOptions training,
                           Command trainerFlags, Console &console);

/// As `runTrain`, for all the trials of a search.
[[noreturn]] void runTune(CompileOptions options, const TuneRequest &request,
                          TrainOptions training, Command trainerFlags,
                          Console &console);

/// As `runTrain`, for the model in the run's folder.
[[noreturn]] void runPredict(CompileOptions options,
                             const PredictOptions &prediction,
                             Command trainerFlags, Console &console);

void runAnalyze(CompileOptions options, AnalysisRequest request,
                Console &console);

/// `architecture` is 0 to leave it to the GPU that is present, if any.
void runBuild(CompileOptions options, int architecture, const Path &folder,
              Console &console);

} // namespace stan

#endif // STAN_TOOLS_STAN_COMMANDS_H
