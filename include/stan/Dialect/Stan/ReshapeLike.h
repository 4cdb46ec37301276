//===- ReshapeLike.h - Layers that only change a shape ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_RESHAPELIKE_H
#define STAN_DIALECT_STAN_RESHAPELIKE_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// Whether the result has the operand's elements, in the same row-major order.
bool isReshapeLike(Operation *op);

/// Follows `value` back through the layers that are `isReshapeLike`.
Value findValueBeforeReshapes(Value value);

} // namespace mlir::stan

#endif // STAN_DIALECT_STAN_RESHAPELIKE_H
