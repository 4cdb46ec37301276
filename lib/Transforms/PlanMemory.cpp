//===- PlanMemory.cpp - Gives each buffer its offset ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "QueueOrder.h"
#include "stan/Transforms/MemoryPlanner.h"

namespace mlir::stan {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;
using stank::BufferOp;
using stank::Space;

/// A cache line on a GPU, and what cuDNN and cuBLAS like best.
static constexpr int64_t Alignment = 256;
static constexpr int64_t CacheLine = 64;

/// Libraries are told of padded filters as well as padded channels, so that
/// their tensors are packed. The rows for those follow the real ones.
static int64_t getAllocatedBytes(BufferOp buffer, TargetAttr target) {
  const stank::BufferType type = buffer.getType();
  const stank::DomainAttr domain = type.getDomain();
  if (type.isBySample() || domain.getLanes() != 1 ||
      llvm::none_of(buffer->getUsers(), stank::standsAlone))
    return type.getNumBytes();
  const int64_t rows = domain.getShape()[0];
  return type.getNumBytes() / rows * target.getLanePadding() *
         llvm::divideCeilSigned(rows, target.getLanePadding());
}

/// Buffers that outlive a step lie one after another. Returns their size.
static int64_t layOut(stank::ProgramOp program, Space space,
                      int64_t alignment) {
  int64_t end = 0;
  for (BufferOp buffer : program.getOps<BufferOp>()) {
    if (buffer.getType().getSpace() != space)
      continue;
    buffer.setOffset(end);
    end += alignUp(getAllocatedBytes(buffer, program.getTarget()), alignment);
  }
  return alignUp(end, CacheLine);
}

/// The blocks of a launch run at their own pace, so a buffer is in use for the
/// whole of any launch that touches it, and of any that may run beside that.
static int64_t planArena(stank::StepOp step, TargetAttr target) {
  Block *launches = step.getBody();
  for (stank::RepeatOp loop : step.getOps<stank::RepeatOp>())
    launches = loop.getBody();
  DenseMap<Operation *, int64_t> times;
  QueueOrder order;
  for (Operation &op : *launches) {
    if (isa<BufferOp>(op))
      continue;
    times.try_emplace(&op, times.size());
    if (const stank::PlacementAttr placement = stank::getPlacement(&op))
      order.append(placement.getQueue(), placement.getAfter());
    else
      order.append(0, {});
  }
  const auto lastBeside =
      llvm::map_to_vector(llvm::seq<int64_t>(times.size()), [&](int64_t time) {
        return order.findLastBeside(time);
      });

  const auto buffers = llvm::to_vector(step.getOps<BufferOp>());
  SmallVector<Lifetime> lifetimes;
  for (const BufferOp buffer : buffers) {
    Lifetime lifetime{getAllocatedBytes(buffer, target), times.size(), 0};
    for (Operation *user : buffer->getUsers()) {
      // Some blocks may still be copying it when others have begun the step.
      const int64_t time = times[isa<stank::MirrorOp>(user)
                                     ? &launches->back()
                                     : launches->findAncestorOpInBlock(*user)];
      lifetime.first = std::min(lifetime.first, time);
      lifetime.last = std::max(lifetime.last, lastBeside[time]);
    }
    lifetimes.push_back(lifetime);
  }

  const MemoryPlan plan = planMemory(lifetimes, Alignment);
  for (auto [buffer, offset] : llvm::zip(buffers, plan.offsets))
    BufferOp(buffer).setOffset(offset);
  // A loop's steps overlap, and so take turns in two halves of the arena.
  return alignUp(plan.bytes, Alignment) * (launches == step.getBody() ? 1 : 2);
}

namespace {
struct PlanMemory : stan::impl::PlanMemoryPassBase<PlanMemory> {
  void runOnOperation() override {
    stank::ProgramOp program = getOperation();
    if (!requireLaunches(program))
      return signalPassFailure();
    int64_t arenaBytes = 0;
    for (const stank::StepOp step : program.getOps<stank::StepOp>())
      arenaBytes = std::max(arenaBytes, planArena(step, program.getTarget()));
    for (const Space table : {Space::Inputs, Space::Targets})
      layOut(program, table, 1);

    Builder b(&getContext());
    auto size = [&](StringRef name, int64_t bytes) {
      return b.getNamedAttr(name, b.getI64IntegerAttr(bytes));
    };
    program.setSizesAttr(b.getDictionaryAttr(
        {size("state_bytes", layOut(program, Space::State, Alignment)),
         size("arena_bytes", alignUp(arenaBytes, 2 * Alignment)),
         size("feed_bytes",
              std::max(layOut(program, Space::Feed, sizeof(float)), CacheLine)),
         size("entry_row_bytes", layOut(program, Space::Entries, CacheLine))}));
  }
};
} // namespace
