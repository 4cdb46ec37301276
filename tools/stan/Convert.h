//===- Convert.h - The import and export commands ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_CONVERT_H
#define STAN_TOOLS_STAN_CONVERT_H

#include "Compiler.h"
#include "runtime/Console.h"
#include "runtime/File.h"

namespace stan {

/// Writes the model in the stan dialect, and any weights in a file beside that.
void runImport(const CompileOptions &options, const Path &out,
               Console &console);

/// Writes the trained model of a run as ONNX.
void runExport(const Path &run, const Path &out, Console &console);

} // namespace stan

#endif // STAN_TOOLS_STAN_CONVERT_H
