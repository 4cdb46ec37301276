//===- Contraction.h - Sums that are matrix products ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_CONTRACTION_H
#define STAN_LIB_TRANSFORMS_CONTRACTION_H

#include "stan/Dialect/Stan/Ops.h"

#include <array>

namespace mlir::stan {

/// A sum of the product of two broadcasts, each of which repeats its input
/// along a dimension of the result. Attention, a batched `matmul` and their
/// gradients expand to these.
struct Contraction {
  static std::optional<Contraction> match(ReduceOp sum);
  static bool isFactor(Operation *op);

  /// The dimension of the terms in which the sum runs fastest, given the one
  /// along which each factor has its lanes now.
  int64_t chooseLanes(std::array<int64_t, 2> own, int64_t lanePadding) const;

  ReduceOp sum;
  std::array<BroadcastOp, 2> factors;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_CONTRACTION_H
