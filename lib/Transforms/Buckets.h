//===- Buckets.h - Exchanges that travel together ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_BUCKETS_H
#define STAN_LIB_TRANSFORMS_BUCKETS_H

#include "stan/Dialect/Stank/Ops.h"

namespace mlir::stan {

/// Moves exchanges that do not depend on one another to the end of their step.
/// Those that are an `all_reduce` of under `bucketBytes` become one.
void emitInBuckets(llvm::ArrayRef<stank::ExchangeOp> exchanges,
                   int64_t bucketBytes);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_BUCKETS_H
