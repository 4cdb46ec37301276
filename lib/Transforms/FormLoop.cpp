//===- FormLoop.cpp - Keep weights on the chip across steps ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "HeldState.h"
#include "Teams.h"

namespace mlir::stan {
#define GEN_PASS_DEF_FORMLOOPPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;
using stank::BufferType;
using stank::Space;

/// Where the warps of a sliced product add up their shares.
static constexpr int64_t ProductScratchBytes = 16 * int64_t{1024};
/// Blocks beyond those with slices or samples, for whatever else a phase has.
static constexpr int64_t SpareBlocks = 16;
/// With more, a trial's own steps get slow, and late rungs have few trials.
static constexpr int64_t MostTrialsOnChip = 16;
/// What is left of a trial's state stays in the last cache, and is soon read.
static constexpr double LeastHeldShare = 0.95;

static DenseSet<Value> findWritten(Operation *op) {
  DenseSet<Value> written;
  stank::forEachAccess(op, [&](OpOperand &use) {
    if (stank::isWrite(use))
      written.insert(use.get());
  });
  return written;
}

/// Whether `phase` uses any of `buffers` that one step's blocks pass to other
/// blocks in the next.
static bool usesAny(Operation *phase, const DenseSet<Value> &buffers) {
  bool uses = false;
  stank::forEachAccess(phase, [&](OpOperand &use) {
    uses |= buffers.contains(use.get()) &&
            !llvm::is_contained({Space::Arena, Space::Shared, Space::Held},
                                stank::getBufferType(use.get()).getSpace());
  });
  return uses;
}

namespace {

class LoopFormer {
public:
  LoopFormer(stank::StepOp step, stank::ProgramOp program)
      : target(program.getTarget()),
        batchSize(static_cast<int64_t>(program.getBatchSize())),
        b(OpBuilder::atBlockEnd(step.getBody())) {
    for (Operation &op : *step.getBody())
      if (!isa<stank::BufferOp>(op))
        phases.push_back(&op);
    loop = stank::RepeatOp::create(b, step.getLoc(), /*blocks=*/1,
                                   /*shared_bytes=*/0);
    Block *body = b.createBlock(&loop.getRegion());
    for (Operation *phase : phases)
      phase->moveBefore(body, body->end());
    b.setInsertionPoint(phases.front());
    loop.walk([&](Operation *op) {
      if (stank::isStage(op))
        stages.push_back(op);
    });

    int64_t busiest = batchSize;
    for (Operation *phase : phases) {
      int64_t slices = 0;
      for (const stank::ProductOp product :
           phase->getRegion(0).getOps<stank::ProductOp>())
        slices += countSlices(product);
      busiest = std::max(busiest, slices);
    }
    blocks = std::min(busiest + SpareBlocks, target.getUnits());
  }

  void run() {
    shareDevice();
    loop.setBlocks(blocks);
    const HeldState held = planHolding(blocks);
    held.apply(b);
    loop.setSharedBytes(held.getEnd());
    groupSamples();
    overlapSteps();
    mirror();
  }

private:
  HeldState planHolding(int64_t count) {
    int64_t scratch = ProductScratchBytes;
    for (stank::StackOp stack : loop.getOps<stank::StackOp>())
      scratch = std::max(scratch, static_cast<int64_t>(stack.getSharedBytes()));
    return {stages, count, scratch, target.getSharedBytes()};
  }

  /// Settles `blocks`, so that the most trials can each hold their state.
  void shareDevice() {
    for (int64_t trials = std::min(
             {target.getTrials(), MostTrialsOnChip, target.getUnits()});
         trials > 1; --trials) {
      const int64_t count = std::min(blocks, target.getUnits() / trials);
      if (planHolding(count).getShare() >= LeastHeldShare) {
        blocks = count;
        return;
      }
    }
  }

  /// A stack's time is mostly latency, which samples that run together share.
  void groupSamples() {
    for (stank::StackOp stack : loop.getOps<stank::StackOp>()) {
      const int64_t bytes =
          alignUp(static_cast<int64_t>(stack.getSharedBytes()), CopyAlignment);
      const int64_t together =
          std::min(llvm::divideCeilSigned(batchSize, blocks),
                   ProductScratchBytes / std::max(bytes, CopyAlignment));
      if (together <= 1)
        continue;
      stack.setTogether(together);
      stack.setSharedBytes(bytes);
      for (const stank::ReduceOp reduce : stack.getOps<stank::ReduceOp>())
        chooseTeam(reduce, target, /*isInLoop=*/true);
    }
  }

  /// A barrier empties the block's cache, so these would otherwise cost a trip
  /// to the last one in each phase that reads them.
  void mirror() {
    const ArrayRef<Operation *> readers =
        ArrayRef(phases).drop_front(loop.getAhead() ? 1 : 0);
    const DenseSet<Value> early =
        loop.getAhead() ? findWritten(phases.front()) : DenseSet<Value>();
    llvm::SetVector<Value> feeds, operands;
    for (Operation *phase : readers) {
      stank::forEachAccess(phase, [&](OpOperand &use) {
        if (stank::getBufferType(use.get()).getSpace() == Space::Feed)
          feeds.insert(use.get());
        else if (early.contains(use.get()) &&
                 isa<stank::ProductOp>(use.getOwner()))
          operands.insert(use.get());
      });
    }
    for (const Value source : llvm::concat<const Value>(feeds, operands)) {
      const BufferType type =
          moveTo(Space::Mirror, stank::getBufferType(source), 16);
      const int64_t offset = loop.getSharedBytesAttr().getInt();
      // Two turns, and a barrier.
      const int64_t end = offset +
                          2 * alignUp(type.getNumBytes(), CopyAlignment) +
                          CopyAlignment;
      if (end > target.getSharedBytes())
        continue;
      loop.setSharedBytes(end);
      stank::MirrorOp::create(b, source.getLoc(), source,
                              replaceBuffer(b, source, type, offset, readers));
    }
  }

  void overlapSteps() {
    ArrayRef<Operation *> rest = phases;
    Operation *first = rest.front();
    loop.setAhead(rest.size() > 2 && isa<stank::LaunchOp>(first) &&
                  llvm::all_of(first->getRegion(0).getOps(),
                               llvm::IsaPred<stank::MapOp>) &&
                  !usesAny(first, findWritten(loop)));
    rest = rest.drop_front(loop.getAhead() ? 1 : 0);
    // What runs ahead does so in the second phase, and needs a barrier after
    // it.
    loop.setOverlaps(rest.size() > 2 &&
                     !usesAny(rest.front(), findWritten(rest.back())) &&
                     !usesAny(rest.back(), findWritten(rest.front())));
  }

  TargetAttr target;
  int64_t batchSize;
  OpBuilder b;
  stank::RepeatOp loop;
  SmallVector<Operation *> phases;
  SmallVector<Operation *> stages;
  int64_t blocks = 0;
};

struct FormLoop : stan::impl::FormLoopPassBase<FormLoop> {
  void runOnOperation() override {
    stank::ProgramOp program = getOperation();
    if (!requireLaunches(program))
      return signalPassFailure();
    for (stank::StepOp step : program.getOps<stank::StepOp>()) {
      if (!needsLoop(step) || !step.getOps<stank::RepeatOp>().empty())
        continue;
      const WalkResult result = step.walk([](Operation *op) -> WalkResult {
        auto algorithm = op->getAttrOfType<AlgorithmAttr>("algorithm");
        auto reduce = dyn_cast<stank::ReduceOp>(op);
        if (stank::getTallyDomain(op) ||
            (reduce &&
             !(reduce.getSkip().empty() && reduce.getRow().empty())) ||
            (algorithm && algorithm.getMethod() != Method::Sliced))
          return op->emitOpError("cannot share a step with a sliced product");
        return success();
      });
      if (result.wasInterrupted())
        return signalPassFailure();
      LoopFormer(step, program).run();
    }
  }
};

} // namespace
