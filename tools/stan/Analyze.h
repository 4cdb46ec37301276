//===- Analyze.h - Runs the trainers of stan analyze ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_ANALYZE_H
#define STAN_TOOLS_STAN_ANALYZE_H

#include "Toolchain.h"
#include "runtime/Console.h"

namespace stan {

struct AnalysisRequest {
  TrainOptions training;
  /// The flags that gave `training`.
  Command trainerFlags;
  size_t mostSamples = 2000;
};

/// Compiles and runs trainers with and without a guard, writes analysis.html
/// and analysis.json, and prints the conclusion.
void analyze(CompileOptions options, const std::optional<GpuLimits> &gpu,
             AnalysisRequest request, Console &console);

} // namespace stan

#endif // STAN_TOOLS_STAN_ANALYZE_H
