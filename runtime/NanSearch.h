//===- NanSearch.h - Finds the layer that produced a NaN --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_NANSEARCH_H
#define STAN_RUNTIME_NANSEARCH_H

#include "runtime/Stepper.h"

namespace stan {

/// After `stepper` has thrown `Divergence`, names the first layer that produced
/// NaN or infinity, with the pass and the step. The result is empty if the
/// search is interrupted or fails. It overwrites the session's state.
std::string findNanSource(const RunPlan &plan, Session &session,
                          Stepper &stepper, const RunFolder &directory);

} // namespace stan

#endif // STAN_RUNTIME_NANSEARCH_H
