//===- LaunchCosts.cpp - How long a launch or an exchange takes -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LaunchCosts.h"

#include "CostModel.h"

using namespace mlir;
using namespace mlir::stan;

namespace {
/// In a microsecond, by a multiprocessor or by a rank's one core.
struct UnitRates {
  double flops, scalarOps, bytes;
};
} // namespace

static UnitRates getUnitRates(TargetAttr target) {
  if (!target.isCuda())
    return {.flops = 60e3, .scalarOps = 8e3, .bytes = 20e3};
  const double terms = target.getPrecision() == Precision::BF16 ? 1400 : 64;
  return {.flops = 2 * terms * CyclesPerMicrosecond,
          .scalarOps = 64 * CyclesPerMicrosecond,
          .bytes = 16 * CyclesPerMicrosecond};
}

double stan::countScalarWork(Operation *stage) {
  auto domain = stage->getAttrOfType<stank::DomainAttr>("domain");
  if (!domain)
    return 0;
  double work = 0;
  stage->walk([&](Operation *op) {
    auto repeats = static_cast<double>(domain.getNumElements());
    if (auto loop = op->getParentOfType<stank::LoopOp>())
      repeats *= static_cast<double>(loop.getCount());
    auto reduce = dyn_cast<stank::ReduceOp>(stage);
    if (reduce && reduce.getTerm().isAncestor(op->getParentRegion()))
      repeats *=
          static_cast<double>(reduce.getReduced().getNumElements()) /
          (reduce.getRow().empty() ? 1
                                   : static_cast<double>(domain.getShape()[0]));
    if (op->getNumResults() == 1 && op->getResult(0).getType().isF32())
      work += repeats;
  });
  return work;
}

/// What the cost model gave a GPU product's algorithm, without the launch; 0 if
/// it does not rank it.
template <class Op>
static double estimateProduct(Op product, stank::DomainAttr result,
                              TargetAttr target) {
  auto shapeOf = [](Value buffer) {
    return stank::getBufferType(buffer).getDomain().getShape();
  };
  const ProductShapes shapes =
      ProductShapes::get(product.getRole(), shapeOf(product.getLhs()),
                         shapeOf(product.getRhs()), result.getShape());
  const AlgorithmAttr algorithm = product.getAlgorithm();
  for (const Plan &plan :
       ProductCosts(target, product.getRole(), shapes, product.getWindowAttr())
           .rank(1))
    if (plan.method == algorithm.getMethod())
      return (plan.cycles -
              (plan.method == Method::Resident ? 0 : LaunchCycles)) /
             CyclesPerMicrosecond;
  return 0;
}

static LaunchCost estimateStage(Operation *stage, TargetAttr target) {
  const UnitRates rates = getUnitRates(target);
  const double arithmetic =
      countScalarWork(stage) / rates.scalarOps +
      (isa<stank::ReduceOp>(stage)
           ? 0
           : static_cast<double>(stank::countFlops(stage)) / rates.flops);
  const double memory =
      static_cast<double>(stank::countTraffic(stage)) / rates.bytes;
  const double onOneUnit = std::max(arithmetic, memory);
  if (!target.isCuda())
    return {onOneUnit, onOneUnit};

  const double busy = onOneUnit / static_cast<double>(target.getUnits());
  double alone = 0;
  if (auto product = dyn_cast<stank::ProductOp>(stage))
    alone = estimateProduct(product, product.getDomain(), target);
  else if (auto call = dyn_cast<stank::CallOp>(stage))
    alone =
        estimateProduct(call, call.getOutput().getType().getDomain(), target);
  return {std::max(alone, busy), busy};
}

/// The latency is a tree's, and the traffic a ring's. On a CPU the rank's own
/// core does the copying.
static LaunchCost estimateExchange(stank::ExchangeOp exchange,
                                   stank::ProgramOp program, LinkRates link) {
  const bool isCuda = program.getTarget().isCuda();
  if (link.gigabytesPerSecond == 0)
    link.gigabytesPerSecond = isCuda ? 200 : 3;
  if (link.latencyMicroseconds == 0)
    link.latencyMicroseconds = 4;
  const auto ranks = static_cast<double>(program.getShardingAttr().getRanks());
  const double rounds =
      exchange.getCollective() == Collective::AllReduce ? 2 : 1;
  const double sentBytes =
      static_cast<double>(exchange.getNumBytes()) * (ranks - 1) / ranks;
  const double time =
      rounds * (std::ceil(std::log2(ranks)) * link.latencyMicroseconds +
                sentBytes / (1e3 * link.gigabytesPerSecond));
  if (!isCuda)
    return {time, time};
  return {time + LaunchCycles / CyclesPerMicrosecond, 0};
}

LaunchCost stan::estimateLaunch(Operation *launch, LinkRates link) {
  auto program = launch->getParentOfType<stank::ProgramOp>();
  if (auto exchange = dyn_cast<stank::ExchangeOp>(launch))
    return estimateExchange(exchange, program, link);
  const TargetAttr target = program.getTarget();
  LaunchCost cost;
  launch->walk([&](Operation *stage) {
    if (!stank::isStage(stage))
      return;
    const LaunchCost own = estimateStage(stage, target);
    cost.busy += own.busy;
    cost.alone = isa<stank::StackOp>(launch) ? cost.alone + own.alone
                                             : std::max(cost.alone, own.alone);
  });
  cost.alone = std::max(cost.alone, cost.busy);
  if (target.isCuda())
    cost.alone += LaunchCycles / CyclesPerMicrosecond;
  return cost;
}
