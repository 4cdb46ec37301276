//===- FinalActivation.h - The activation behind a prediction ---*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_FINALACTIVATION_H
#define STAN_LIB_TRANSFORMS_FINALACTIVATION_H

#include "stan/Dialect/Stan/TensorBuilder.h"

namespace mlir::stan {

/// The last layer that computes a prediction's values, and the layers after it
/// that only rearrange them. The model's shapes must be inferred.
class FinalActivation {
public:
  explicit FinalActivation(Value prediction);

  bool isSigmoid() const { return isa<SigmoidOp>(activation); }
  /// Whether it is a softmax or a log-softmax along what becomes the
  /// prediction's `axis`.
  bool isSoftmaxAlong(int64_t axis) const;

  /// The activation's input, with its elements in the prediction's order, but
  /// perhaps in another shape.
  Value buildLogits(TensorBuilder &b) const;

private:
  Operation *activation;
  /// In the order in which they run.
  SmallVector<Operation *> views;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_FINALACTIVATION_H
