//===- Steadiness.h - Which values of a model can change --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_STEADINESS_H
#define STAN_LIB_TRANSFORMS_STEADINESS_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// Sorts the layers of a model by what their results depend on, in training and
/// in evaluation alike.
class Steadiness {
public:
  explicit Steadiness(ModelOp model);

  /// Whether it depends on the sample, and otherwise only on whether that is
  /// mirrored and on frozen parameters.
  bool isSteady(Operation *layer) const { return steady.contains(layer); }

  bool varies(Operation *layer) const { return causes.contains(layer); }

  /// Whether a layer that varies would not, if its first operand did not.
  bool inheritsVariation(Operation *layer) const;

  /// Why a layer varies, such as "'drop1' draws a new mask in each epoch".
  std::string explain(Operation *layer) const;

private:
  struct Cause {
    Operation *layer;
    llvm::StringRef predicate;
  };

  /// The layers whose every path to the output passes a `stan.detach`.
  llvm::DenseSet<Operation *> detached;
  llvm::DenseSet<Operation *> steady;
  llvm::DenseMap<Operation *, Cause> causes;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_STEADINESS_H
