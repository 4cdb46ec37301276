//===- LaunchPrinter.cpp - A launch as a call of the stream ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LaunchPrinter.h"

#include <fmt/ranges.h>

using namespace mlir;
using namespace mlir::stan;

using Arguments = SmallVector<std::string>;

static std::string instantiate(StringRef name, const Arguments &arguments) {
  return fmt::format("{}<{}>", name.str(), fmt::join(arguments, ", "));
}

static Arguments listStages(Operation *launch, const StageNames &stages) {
  auto stack = dyn_cast<stank::StackOp>(launch);
  const auto overlaps = stack ? stack.getOverlaps() : std::nullopt;
  Arguments names;
  launch->walk([&](Operation *stage) {
    if (!stank::isStage(stage))
      return;
    const std::string &name = stages.at(stage);
    names.push_back(overlaps && (*overlaps)[names.size()]
                        ? instantiate("Overlapped", {name})
                        : name);
  });
  return names;
}

static std::string spellPhase(Operation *launch, const StageNames &stages) {
  if (auto stack = dyn_cast<stank::StackOp>(launch))
    return fmt::format("Phase<BySample<{}, {}, {}>>", stack.getTogether(),
                       stack.getSharedBytes(),
                       fmt::join(listStages(launch, stages), ", "));
  Arguments jobs;
  for (Operation &stage : launch->getRegion(0).getOps()) {
    const std::string &name = stages.at(&stage);
    auto first = stage.getAttrOfType<IntegerAttr>("first_block");
    jobs.push_back(first ? fmt::format("BySlice<{}, {}>", name, first.getInt())
                         : instantiate("Anywhere", {name}));
  }
  return instantiate("Phase", jobs);
}

static std::string spellLoop(stank::RepeatOp loop, const StageNames &stages,
                             const BufferNames &buffers) {
  Arguments holds;
  Arguments phases(loop.getAhead() ? 0 : 1, "Phase<>");
  for (Operation &op : *loop.getBody()) {
    if (auto hold = dyn_cast<stank::HoldOp>(op))
      holds.push_back(
          fmt::format("Hold<{}, {}, {}>", buffers.at(hold.getHome()),
                      buffers.at(hold.getHeld()), hold.getFirstBlock()));
    else if (auto mirror = dyn_cast<stank::MirrorOp>(op))
      holds.push_back(instantiate("Mirror", {buffers.at(mirror.getSource()),
                                             buffers.at(mirror.getCopy())}));
    else if (!isa<stank::BufferOp>(op))
      phases.push_back(spellPhase(&op, stages));
  }
  // The template takes what runs ahead, and at least two more.
  phases.resize(std::max<size_t>(phases.size(), 3), "Phase<>");
  if (loop.getOverlaps())
    phases[1] = instantiate("Overlapped", {phases[1]});
  return fmt::format("loop<{}, {}, {}, {}>", loop.getBlocks(),
                     loop.getSharedBytes(), instantiate("Holding", holds),
                     fmt::join(phases, ", "));
}

std::string stan::spellLaunch(Operation *launch, const StageNames &stages,
                              const BufferNames &buffers) {
  if (auto loop = dyn_cast<stank::RepeatOp>(launch))
    return spellLoop(loop, stages, buffers);
  Arguments arguments = listStages(launch, stages);
  if (auto stack = dyn_cast<stank::StackOp>(launch))
    arguments.insert(arguments.begin(), std::to_string(stack.getSharedBytes()));
  return instantiate(launch->getName().stripDialect(), arguments);
}

std::string stan::spellPlacement(Operation *launch) {
  const stank::PlacementAttr placement = stank::getPlacement(launch);
  std::string calls;
  if (placement && placement.getQueue() > 0)
    calls += fmt::format("queue({}).", placement.getQueue());
  if (placement && !placement.getAfter().empty())
    calls +=
        fmt::format("after({{{}}}).", fmt::join(placement.getAfter(), ", "));
  return calls;
}
