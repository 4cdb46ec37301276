//===- Descriptions.h - What people and the runtime are told ----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_LOWERING_DESCRIPTIONS_H
#define STAN_LIB_TRANSFORMS_LOWERING_DESCRIPTIONS_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// One line on what a stage does, such as
/// "conv1: 1x28x28 -> 20x24x24, then bias and relu1 (lenet.mlir:4)".
std::string summarize(StageOp stage);

/// The manifest's entry for a parameter, variable, feed or entry matrix;
/// otherwise null.
mlir::DictionaryAttr describeStorage(Operation *storage);

/// The manifest's entries on the model as a whole.
mlir::DictionaryAttr describeModel(ModelOp model);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_LOWERING_DESCRIPTIONS_H
