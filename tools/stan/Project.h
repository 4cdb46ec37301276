//===- Project.h - Writes a stand-alone CMake project -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_PROJECT_H
#define STAN_TOOLS_STAN_PROJECT_H

#include "Compiler.h"
#include "runtime/File.h"

namespace stan {

/// `folder` must be new or empty, or hold an earlier project, whose generated
/// files are then replaced. Without `gpu`, a CUDA project builds for sm_80 and
/// sm_90.
void writeProject(const Program &program, const std::optional<GpuLimits> &gpu,
                  const Path &folder);

} // namespace stan

#endif // STAN_TOOLS_STAN_PROJECT_H
