//===- Autotune.h - Choose algorithms by timing them ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_AUTOTUNE_H
#define STAN_TOOLS_STAN_AUTOTUNE_H

#include "Compiler.h"
#include "runtime/Console.h"

namespace stan {

/// As `compile`, for the GPU that is present. Times the likely plans of each
/// product alone, and then keeps the winners only if they also make the whole
/// step faster. Every time is cached.
Program compileTuned(CompileOptions options, const GpuLimits &gpu,
                     Console &console);

} // namespace stan

#endif // STAN_TOOLS_STAN_AUTOTUNE_H
