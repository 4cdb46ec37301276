//===- ShapeRules.h - What the shape rules share ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each check reports its own misfit, at the op's location.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_DIALECT_STAN_SHAPERULES_H
#define STAN_LIB_DIALECT_STAN_SHAPERULES_H

#include "stan/Dialect/Stan/TensorBuilder.h"

namespace mlir::stan {

inline RankedTensorType floats(Operation *op, llvm::ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, Float32Type::get(op->getContext()));
}

/// Ends an error with where `operand` comes from, and returns null.
RankedTensorType blame(InFlightDiagnostic error, Value operand);

/// Whether the input is a batch of samples with `least` to `most` dimensions.
bool isBatch(Operation *op, int64_t batchSize, size_t least, size_t most,
             llvm::StringRef wanted);

/// Whether `axes` are different dimensions of the input.
bool areAxes(Operation *op, llvm::ArrayRef<int64_t> axes);

bool hasShape(Operation *op, Value parameter, llvm::StringRef what,
              llvm::ArrayRef<int64_t> wanted);

/// Checks the weight and the bias, if they follow the input as operands.
bool parametersFit(Operation *op, llvm::ArrayRef<int64_t> weight, int64_t bias);

/// Checks the attributes that set up the parameters `roles`. A layer whose
/// parameters `areGiven` as operands may have none.
LogicalResult verifyOwnParameters(Operation *op,
                                  llvm::ArrayRef<llvm::StringRef> roles,
                                  bool areGiven);

} // namespace mlir::stan

#endif // STAN_LIB_DIALECT_STAN_SHAPERULES_H
