//===- Gpu.h - Asks the driver which GPU there is ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_GPU_H
#define STAN_TOOLS_STAN_GPU_H

#include "Compiler.h"

#include <variant>

namespace stan {

/// The GPU that this process will train on, or why there is none that STAN can
/// use. The ranks of a host take its GPUs in turn, as in runtime/cuda/Gpu.h.
std::variant<GpuLimits, std::string> findGpu();

/// The limits of an architecture's usual data-centre or desktop part.
GpuLimits typicalGpu(int architecture);

} // namespace stan

#endif // STAN_TOOLS_STAN_GPU_H
