//===- LayerSelection.h - Finds layers of a model ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_LAYERSELECTION_H
#define STAN_LIB_TRANSFORMS_LAYERSELECTION_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

using LayerList = llvm::SmallVector<Operation *>;

/// The convolutions and dense layers of `model`.
LayerList findWeightedLayers(ModelOp model);

/// Those of them that `names` lists. Reports a name that is none of them.
FailureOr<LayerList> findNamedLayers(ModelOp model,
                                     llvm::ArrayRef<std::string> names);

/// The parameter that `value` is, or is a view of; null if there is none.
ParameterOp findParameter(Value value);

/// The ops that any of `layers` depends on.
llvm::DenseSet<Operation *> findUpstream(LayerList layers);

/// The layers that are or have a parameter `NAME` or `NAME.*`, and all that
/// they depend on. Reports a name that is none of those.
FailureOr<llvm::DenseSet<Operation *>> findUpTo(ModelOp model,
                                                llvm::StringRef name);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_LAYERSELECTION_H
