//===- PartialSums.h - Spread a sum over the device -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_PARTIALSUMS_H
#define STAN_LIB_TRANSFORMS_PARTIALSUMS_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// Has a weight gradient compute `parts` partial sums, and adds them after it.
void splitIntoParts(ProductOp product, int64_t parts);

/// Splits each reduction over the batch and more in two, of which the first can
/// be fused with what computes its terms. The products must have algorithms.
void splitBatchSums(StepOp step, TargetAttr target);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_PARTIALSUMS_H
