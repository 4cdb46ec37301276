//===- Manifest.h - Describes a program to the runtime ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_CODEGEN_MANIFEST_H
#define STAN_LIB_CODEGEN_MANIFEST_H

#include "stan/Dialect/Stank/Ops.h"

namespace mlir::stan {

/// JSON, with a line for each variable and feed. Memory must be planned.
std::string printManifest(stank::ProgramOp program);

} // namespace mlir::stan

#endif // STAN_LIB_CODEGEN_MANIFEST_H
