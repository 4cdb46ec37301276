//===- Teams.cpp - How many threads share one result ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Teams.h"

using namespace mlir;

void mlir::stan::chooseTeam(stank::ReduceOp reduce, TargetAttr target,
                            bool isInLoop) {
  constexpr int64_t Warp = 32;
  // Enough to fill a multiprocessor.
  constexpr int64_t ThreadsPerUnit = 512;
  auto stack = dyn_cast<stank::StackOp>(reduce->getParentOp());
  const stank::DomainAttr domain = reduce.getDomain();
  const bool sumsLanes = reduce.getReduced().hasLanes();
  const int64_t terms = reduce.getReduced().getNumElements() /
                        (sumsLanes ? target.getLanePadding() : 1);
  const int64_t results = domain.getStride(stack ? 0 : -1) /
                          (!sumsLanes && domain.hasLanes() ? 4 : 1);
  const int64_t threads =
      stack ? StackThreads / static_cast<int64_t>(stack.getTogether())
            : (isInLoop ? target : target.ofOneTrial()).getUnits() *
                  ThreadsPerUnit;
  // Neighbours that read along the lanes fill whole sectors between them.
  int64_t team = std::max<int64_t>(threads / results, sumsLanes ? 4 : 1);
  // A wider team meets at barriers, and its reads would split sectors at 256.
  const bool maySpanWarps =
      !stack && !isInLoop && !sumsLanes && domain.hasLanes();
  team =
      std::min({team, terms,
                maySpanWarps ? std::clamp(terms / 4, Warp, 4 * Warp) : Warp});
  // A warp for each output, so that a skipped output frees a whole warp.
  reduce.setTeam(reduce.getSkip().empty() ? llvm::bit_floor<uint64_t>(team)
                                          : Warp);
}
