//===- LaunchPrinter.h - A launch as a call of the stream -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_CODEGEN_LAUNCHPRINTER_H
#define STAN_LIB_CODEGEN_LAUNCHPRINTER_H

#include "ScalarPrinter.h"

namespace mlir::stan {

/// The structs that stages have been printed as.
using StageNames = llvm::DenseMap<Operation *, std::string>;

/// The member template of the runtime's `Stream` that runs a launch, a stack, a
/// call or a loop, with its arguments.
std::string spellLaunch(Operation *launch, const StageNames &stages,
                        const BufferNames &buffers);

/// What goes before that, such as `queue(1).after({3}).`; usually nothing.
std::string spellPlacement(Operation *launch);

} // namespace mlir::stan

#endif // STAN_LIB_CODEGEN_LAUNCHPRINTER_H
