//===- Printer.h - Prints a program as CUDA or C++ --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_CODEGEN_PRINTER_H
#define STAN_CODEGEN_PRINTER_H

#include "stan/CodeGen/GpuFeatureLevel.h"
#include "stan/CodeGen/Units.h"
#include "stan/Dialect/Stank/Ops.h"

#include <string>

namespace mlir::stan {

struct GeneratedProgram {
  /// The buffers, stages and steps.
  std::string kernels;
  Outline outline;
  /// JSON for the runtime, described in docs/architecture.md.
  std::string manifest;
  /// What a trainer must link besides the runtime: "cudnn" and "cublasLt".
  llvm::SmallVector<std::string, 2> libraries;
  GpuFeatureLevel featureLevel = GpuFeatureLevel::Baseline;
};

/// Fails, with a diagnostic, if a pass has yet to make some decision.
/// Programs with different `name`s, from `toIdentifier`, can be linked
/// together.
mlir::FailureOr<GeneratedProgram> printProgram(stank::ProgramOp program,
                                               llvm::StringRef name = "");

/// What follows the kernels in a source file: the function that hands them, and
/// `manifest`, to the runtime. That is `stan::models::NAME` if there is a
/// `name`, and otherwise `stan::compiledModel`. Any starting weights lie
/// between the symbol `weights` and the same with `End` after it.
std::string printEntryPoint(const Outline &outline, llvm::StringRef manifest,
                            llvm::StringRef name = "",
                            llvm::StringRef weights = "");

/// A C++ name in lower case that is as near as can be to `text`.
std::string toIdentifier(llvm::StringRef text);

} // namespace mlir::stan

#endif // STAN_CODEGEN_PRINTER_H
