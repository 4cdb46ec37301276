//===- BatchAxes.h - Keeps the samples of a batch apart ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_BATCHAXES_H
#define STAN_LIB_TRANSFORMS_BATCHAXES_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// Follows the batch through the shaped layers of `model`, and reports one that
/// would mix samples. Its result would depend on the batch size, and on the
/// unused slots of a short batch.
LogicalResult checkSamplesStayApart(ModelOp model, int64_t batchSize);

/// Of a model that passes that check, the values whose row n is sample n's.
llvm::DenseSet<Value> findRowWise(ModelOp model, int64_t batchSize);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_BATCHAXES_H
