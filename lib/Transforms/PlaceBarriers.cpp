//===- PlaceBarriers.cpp - Lets a stack's independent stages overlap ------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_PLACEBARRIERSPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// Whether two buffers have a byte in common while a stack runs.
static bool mayAlias(Value a, Value b) {
  auto x = a.getDefiningOp<stank::BufferOp>();
  auto y = b.getDefiningOp<stank::BufferOp>();
  if (x.getType().getSpace() != stank::Space::Shared ||
      y.getType().getSpace() != stank::Space::Shared || !x.getOffset() ||
      !y.getOffset())
    return a == b;
  const int64_t gap = y.getOffsetAttr().getInt() - x.getOffsetAttr().getInt();
  return gap < x.getType().getNumBytes() && -gap < y.getType().getNumBytes();
}

static void placeBarriers(stank::StackOp stack) {
  SmallVector<OpOperand *> sinceBarrier;
  SmallVector<bool> overlaps;
  for (Operation &stage : *stack.getBody()) {
    if (!stank::isStage(&stage))
      continue;
    SmallVector<OpOperand *> own;
    bool conflicts = false;
    stank::forEachAccess(&stage, [&](OpOperand &use) {
      own.push_back(&use);
      conflicts |= llvm::any_of(sinceBarrier, [&](OpOperand *earlier) {
        return (stank::isWrite(use) || stank::isWrite(*earlier)) &&
               mayAlias(use.get(), earlier->get());
      });
    });
    if (conflicts)
      sinceBarrier.clear();
    overlaps.push_back(!sinceBarrier.empty());
    sinceBarrier.append(own);
  }
  stack.setOverlaps(overlaps);
}

namespace {
struct PlaceBarriers : stan::impl::PlaceBarriersPassBase<PlaceBarriers> {
  void runOnOperation() override {
    if (getOperation().getTarget().isCuda())
      getOperation().walk(placeBarriers);
  }
};
} // namespace
