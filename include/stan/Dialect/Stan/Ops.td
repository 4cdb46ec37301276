//===- Ops.td - All of the stan dialect --------------------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_OPS_TD
#define STAN_DIALECT_STAN_OPS_TD

include "stan/Dialect/Stan/ModelOps.td"
include "stan/Dialect/Stan/Collectives.td"
include "stan/Dialect/Stan/SequencePrimitives.td"

#endif // STAN_DIALECT_STAN_OPS_TD
