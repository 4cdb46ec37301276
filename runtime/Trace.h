//===- Trace.h - The schedule of a step, for a viewer -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_TRACE_H
#define STAN_RUNTIME_TRACE_H

#include "runtime/Manifest.h"

namespace stan {

/// Such as "stream 1" or "the link".
std::string nameQueue(const Manifest &model, int queue);

/// The compiler's prediction of one training step on one rank, in the Trace
/// Event Format, which Perfetto opens. Each launch has its measured `seconds`
/// among its arguments.
std::string formatTrace(const Manifest &model, std::span<const double> seconds);

} // namespace stan

#endif // STAN_RUNTIME_TRACE_H
