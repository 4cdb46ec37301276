//===- Tune.h - Draws and compiles the trials of a search -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_TUNE_H
#define STAN_TOOLS_STAN_TUNE_H

#include "Compiler.h"
#include "runtime/search/Agenda.h"

namespace stan {

struct TuneRequest {
  std::string space;
  /// "hyperband", "halving" or "random".
  std::string method = "hyperband";
  uint64_t maxResource = 81;
  uint64_t eta = 3;
  /// 0 leaves these two to the method, and to the length of an epoch.
  size_t trials = 0;
  uint64_t resourceSteps = 0;
  size_t finalists = 0;
};

struct CompiledSearch {
  search::Agenda agenda;
  std::vector<Program> programs;
  /// The model as it is written, which has any weights to start from.
  Program original;
};

/// `options.run` has the flags for whatever is not searched.
CompiledSearch compileSearch(const TuneRequest &request,
                             const CompileOptions &options,
                             const std::optional<GpuLimits> &gpu);

} // namespace stan

#endif // STAN_TOOLS_STAN_TUNE_H
