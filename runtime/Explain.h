//===- Explain.h - What --explain prints ------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_EXPLAIN_H
#define STAN_RUNTIME_EXPLAIN_H

#include "runtime/Console.h"
#include "runtime/Session.h"

namespace stan {

/// Times each launch of the training step, and prints it with its stages and
/// its roofline. Then prints the schedule, and writes it to `trace`. This does
/// not affect training.
void explain(Session &session, Console &console, const Path &trace);

} // namespace stan

#endif // STAN_RUNTIME_EXPLAIN_H
