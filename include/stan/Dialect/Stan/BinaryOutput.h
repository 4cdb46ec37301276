//===- BinaryOutput.h - Outputs that decide yes or no -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_BINARYOUTPUT_H
#define STAN_DIALECT_STAN_BINARYOUTPUT_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// A prediction whose elements a binary cross-entropy compares with the
/// targets.
struct BinaryOutput {
  TargetsOp targets;
  /// Whether the prediction is the sigmoid of the logits, and not those.
  bool isProbability;

  /// An element above it predicts 1.
  double getThreshold() const { return isProbability ? 0.5 : 0; }
  /// Whether the data may give one class for each sample, as a one-hot target.
  bool allowsOneHotTargets() const;

  static std::optional<BinaryOutput> find(ModelOp model);
};

} // namespace mlir::stan

#endif // STAN_DIALECT_STAN_BINARYOUTPUT_H
