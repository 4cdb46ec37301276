//===- LayerUsage.cpp - What each layer runs and holds --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerUsage.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::stan;
using stank::Space;

using LayerNames = llvm::SmallSetVector<Attribute, 8>;

static void addLayers(Location location, LayerNames &layers) {
  location->walk([&](Location part) {
    auto named = dyn_cast<NameLoc>(part);
    if (!named)
      return WalkResult::advance();
    layers.insert(named.getName());
    return WalkResult::skip();
  });
}

static stank::StepOp getTrainingStep(stank::ProgramOp program) {
  for (stank::StepOp step : program.getOps<stank::StepOp>())
    if (step.getTitle() == "train")
      return step;
  return nullptr;
}

SmallVector<Attribute> stan::describeLaunches(stank::ProgramOp program) {
  stank::StepOp step = getTrainingStep(program);
  if (!step)
    return {};
  Builder b(program.getContext());
  SmallVector<Attribute> launches;
  for (Operation &launch : *step.getBody()) {
    if (isa<stank::BufferOp>(launch))
      continue;
    SmallVector<Attribute> stages;
    SmallVector<Attribute> summaries;
    LayerNames layers;
    int64_t flops = 0;
    launch.walk([&](Operation *stage) {
      if (!stank::isStage(stage) || isa<stank::FetchOp>(stage))
        return;
      stages.push_back(stage->getAttr("title"));
      summaries.push_back(stage->getAttr("summary"));
      addLayers(stage->getLoc(), layers);
      flops += stank::countFlops(stage);
    });
    NamedAttrList details(
        {{"kind", b.getStringAttr(launch.getName().stripDialect())},
         {"stages", b.getArrayAttr(stages)},
         {"summaries", b.getArrayAttr(summaries)},
         {"flops", b.getI64IntegerAttr(flops)},
         {"bytes", b.getI64IntegerAttr(stank::countTraffic(&launch))},
         {"layers", b.getArrayAttr(layers.getArrayRef())}});
    if (const stank::PlacementAttr placement = stank::getPlacement(&launch)) {
      details.set("queue", b.getI64IntegerAttr(placement.getQueue()));
      details.set("start_ns", b.getI64IntegerAttr(placement.getStart()));
      details.set("finish_ns", b.getI64IntegerAttr(placement.getFinish()));
    }
    launches.push_back(b.getDictionaryAttr(details));
  }
  return launches;
}

namespace {
struct Usage {
  int64_t parameters = 0;
  int64_t stateBytes = 0;
  int64_t arenaBytes = 0;

  void add(stank::BufferOp buffer) {
    const stank::BufferType type = buffer.getType();
    if (type.getSpace() == Space::State)
      stateBytes += type.getNumBytes();
    if (type.getSpace() == Space::Arena)
      arenaBytes += type.getNumBytes();
    const DictionaryAttr details = buffer.getDetailsAttr();
    auto role = details ? details.getAs<StringAttr>("role") : nullptr;
    if (role && role == "parameter")
      parameters += countElements(type.getDomain().getShape());
  }
};
} // namespace

SmallVector<Attribute> stan::describeLayers(stank::ProgramOp program) {
  stank::StepOp step = getTrainingStep(program);
  if (!step)
    return {};
  LayerNames order;
  step.walk([&](Operation *op) {
    if (stank::isStage(op))
      addLayers(op->getLoc(), order);
  });
  llvm::MapVector<Attribute, Usage> usage;
  for (const Attribute layer : order)
    usage[layer] = {};

  for (Block *block : {program.getBody(), step.getBody()})
    for (const stank::BufferOp buffer : block->getOps<stank::BufferOp>())
      if (auto owner = buffer->getLoc()->findInstanceOf<NameLoc>())
        usage[owner.getName()].add(buffer);

  Builder b(program.getContext());
  SmallVector<Attribute> layers;
  for (const auto &[name, used] : usage)
    layers.push_back(b.getDictionaryAttr(
        {{"name", name},
         {"parameters", b.getI64IntegerAttr(used.parameters)},
         {"state_bytes", b.getI64IntegerAttr(used.stateBytes)},
         {"arena_bytes", b.getI64IntegerAttr(used.arenaBytes)}}));
  return layers;
}
