//===- ModelOps.td - The ops of a model file ---------------*- tablegen -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_MODELOPS_TD
#define STAN_DIALECT_STAN_MODELOPS_TD

include "stan/Dialect/Stan/Arithmetic.td"
include "stan/Dialect/Stan/Layers.td"
include "stan/Dialect/Stan/Shaping.td"
include "stan/Dialect/Stan/Sequences.td"

#endif // STAN_DIALECT_STAN_MODELOPS_TD
