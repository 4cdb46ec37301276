//===- LayerUsage.h - What each layer runs and holds ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A layer leaves its name in the location of every op that is made for it.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_CODEGEN_LAYERUSAGE_H
#define STAN_LIB_CODEGEN_LAYERUSAGE_H

#include "stan/Dialect/Stank/Ops.h"

namespace mlir::stan {

/// For each launch of the training step, its `stages` and their `layers`.
SmallVector<Attribute> describeLaunches(stank::ProgramOp program);

/// For each layer, in the order of the training step, what memory it takes.
SmallVector<Attribute> describeLayers(stank::ProgramOp program);

} // namespace mlir::stan

#endif // STAN_LIB_CODEGEN_LAYERUSAGE_H
