//===- Teams.h - How many threads share one result --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_TEAMS_H
#define STAN_LIB_TRANSFORMS_TEAMS_H

#include "PassDetail.h"

namespace mlir::stan {

/// As in runtime/cuda/Block.h.
inline constexpr int64_t StackThreads = 512;

/// For a reduce in a GPU's launch or stack: as many threads as have terms to
/// add, while there are threads to spare.
void chooseTeam(stank::ReduceOp reduce, TargetAttr target, bool isInLoop);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_TEAMS_H
