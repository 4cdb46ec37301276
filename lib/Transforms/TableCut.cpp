//===- TableCut.cpp - Where a table best stands for the layers before -----===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TableCut.h"

#include "BatchAxes.h"
#include "MinCut.h"
#include "PassDetail.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;

/// Costs are in multiply-adds. A processor does about this many in the time
/// that it takes to read an element of a table from memory.
static constexpr double ReadCost = 64;

/// The same for a table that is too large for memory, and so is streamed.
static constexpr double StreamCost = 512;

/// A table is worth having if it saves this share of a training step.
static constexpr double LeastSaving = 0.1;

static double countValues(Value value) {
  return static_cast<double>(countElements(getShape(value)));
}

static double countWork(Operation *layer) {
  const double results = countValues(layer->getResult(0));
  auto countTerms = [](auto op) {
    return static_cast<double>(
        countElements(ArrayRef<int64_t>(op.getWeightShape()).drop_front()));
  };
  auto countFeatures = [&] {
    return static_cast<double>(getShape(layer->getOperand(0)).back());
  };
  return TypeSwitch<Operation *, double>(layer)
      .Case<ConvOp, DenseOp>([&](auto op) { return results * countTerms(op); })
      .Case([&](ConvTransposeOp op) {
        return countValues(op.getInput()) * countTerms(op);
      })
      .Case<LinearOp, MatmulOp>([&](auto) { return results * countFeatures(); })
      .Case<GruOp, LstmOp>([&](auto op) {
        return results * RecurOp::NumGates *
               (countFeatures() + static_cast<double>(op.getUnits()));
      })
      .Case([&](AttentionOp op) {
        return 2 * results * static_cast<double>(getShape(op.getKey())[1]);
      })
      .Case<ConstantOp, FlattenOp, InputOp, ParameterOp, ReshapeOp>(
          [](auto) { return 0; })
      .Default([&](Operation *) {
        return layer->getNumOperands() == 0
                   ? results
                   : std::max(results, countValues(layer->getOperand(0)));
      });
}

/// With the padding that channels have in a table.
static double countStoredValues(Operation *layer) {
  const TargetAttr target = layer->getParentOfType<ModelOp>().getTargetAttr();
  SmallVector<int64_t> shape(getShape(layer->getResult(0)));
  if (target && shape.size() > 1)
    shape[1] = alignUp(shape[1], target.getLanePadding());
  return static_cast<double>(countElements(shape));
}

CutFinder::CutFinder(ModelOp model)
    : steadiness(model), input(*model.getOps<InputOp>().begin()),
      rowWise(findRowWise(model, getShape(input.getResult())[0])) {
  const DenseSet<Operation *> live =
      findUpstream({*model.getOps<OutputOp>().begin()});
  for (Operation *layer : model.getOps<ShapeRule>())
    if (live.contains(layer))
      (steadiness.isSteady(layer) ? steady : others).push_back(layer);
}

/// Each layer is two nodes. On the sink's side, the first says that a step
/// computes the layer, and the second that a step needs its result. So a cut
/// between the two stores it.
TableCut CutFinder::findCheapestCut() const {
  DenseMap<Operation *, size_t> computes;
  // The input is stored only if nothing else will do, as that saves nothing.
  double lastResort = 1;
  for (Operation *layer : steady) {
    computes.try_emplace(layer, 2 * computes.size());
    lastResort += countWork(layer) + ReadCost * countStoredValues(layer);
  }
  const size_t source = 2 * steady.size();
  const size_t sink = source + 1;

  FlowGraph graph(sink + 1);
  for (Operation *layer : steady) {
    const size_t node = computes[layer];
    if (isa<InputOp>(layer)) {
      graph.addEdge(source, node, HUGE_VAL);
      graph.addEdge(node, node + 1, lastResort);
    } else {
      graph.addEdge(source, node, countWork(layer));
      graph.addEdge(node, node + 1,
                    rowWise.contains(layer->getResult(0))
                        ? ReadCost * countStoredValues(layer)
                        : HUGE_VAL);
    }
    // A recurrent layer's last state is not in its result.
    if (isa<LastCellOp, LastHiddenOp>(layer))
      graph.addEdge(computes[layer->getOperand(0).getDefiningOp()], node,
                    HUGE_VAL);
    for (Operation *user : layer->getUsers())
      if (computes.contains(user))
        graph.addEdge(node + 1, computes[user], HUGE_VAL);
      else if (isa<OutputOp>(user) || llvm::is_contained(others, user))
        graph.addEdge(node + 1, sink, HUGE_VAL);
  }

  const llvm::BitVector inStep = graph.cutNearSink(source, sink);
  TableCut cut;
  for (Operation *layer : steady) {
    if (inStep[computes[layer]])
      continue;
    cut.savedWork += countWork(layer);
    if (inStep[computes[layer] + 1]) {
      cut.stored.push_back(layer);
      cut.storedValues += countStoredValues(layer);
    }
  }
  return cut;
}

bool CutFinder::isWorthStoring(const TableCut &cut) {
  // A layer that is trained has two more products, on the way back.
  double stepWork = 0;
  for (Operation *layer : steady)
    stepWork += countWork(layer);
  for (Operation *layer : others)
    stepWork += 3 * countWork(layer);

  const double values =
      cut.storedValues * (input.getFlip() || input.getTestFlip() ? 2 : 1);
  const bool outgrowsData = values > countValues(input);
  return cut.savedWork - values * (outgrowsData ? StreamCost : ReadCost) >=
         LeastSaving * stepWork;
}

std::string CutFinder::explainEnd() const {
  for (Operation *layer : others) {
    const bool followsSteady =
        llvm::any_of(layer->getOperands(), [&](Value operand) {
          return steadiness.isSteady(operand.getDefiningOp());
        });
    if (followsSteady || isa<InputOp>(layer))
      return steadiness.explain(layer);
  }
  return "the output does not depend on any layer";
}

void CutFinder::remarkOnFrozenLayers() const {
  for (Operation *layer : others) {
    if (!isa<ConvOp, ConvTransposeOp, DenseOp, GruOp, LinearOp, LstmOp>(
            layer) ||
        !steadiness.inheritsVariation(layer))
      continue;
    emitRemark(UnknownLoc::get(layer->getContext()))
        << "'" << getLayerName(layer) << "' is frozen, but is computed in "
        << "every step, as " << steadiness.explain(layer);
    return;
  }
}
