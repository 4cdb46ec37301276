//===- FormLaunches.cpp - Groups stages into launches ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Buckets.h"
#include "CostModel.h"
#include "LaunchCosts.h"
#include "PassDetail.h"
#include "Teams.h"

#include <deque>
#include <set>

namespace mlir::stan {
#define GEN_PASS_DEF_FORMLAUNCHESPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;
using stank::DomainAttr;

/// These bound the size of a kernel, and the time to compile it.
static constexpr size_t MostStagesInStack = 48;
static constexpr size_t MostStagesInLaunch = 16;

static DomainAttr getDomain(Operation *stage) {
  return stage->getAttrOfType<DomainAttr>("domain");
}

/// Whether this access touches only what belongs to the stage's own sample.
static bool isOwnSample(OpOperand &use, Operation *stage) {
  if (stank::getBufferType(use.get()).isBySample())
    return true;
  Operation *access = use.getOwner();
  if (access == stage)
    return use.getOperandNumber() == 0;
  const ValueRange indices = stank::getIndices(access);
  return !indices.empty() && stank::getIndexNumber(indices[0], stage) == 0U;
}

static bool mustBeStacked(Operation *stage) {
  auto product = dyn_cast<stank::ProductOp>(stage);
  return product && product.getRole() != ProductRole::WeightGrad &&
         product.getAlgorithm().getMethod() == Method::Resident;
}

/// Whether the stage reads and rewrites entries of more than a few bits. It is
/// then bound by memory, and best runs beside a launch that is not.
static bool rewritesEntries(Operation *stage) {
  bool reads = false;
  bool writes = false;
  stank::forEachAccess(stage, [&](OpOperand &use) {
    const stank::BufferType type = stank::getBufferType(use.get());
    if (type.getSpace() == stank::Space::Entries &&
        isa<FloatType>(type.getElementType()))
      (stank::isWrite(use) ? writes : reads) = true;
  });
  return reads && writes;
}

static bool isWorthStacking(Operation *stage, stank::ProgramOp program) {
  const TargetAttr target = program.getTarget();
  const auto batch = static_cast<int64_t>(program.getBatchSize());
  const DomainAttr domain = getDomain(stage);
  if (!domain || domain.getRank() == 0 || domain.getShape()[0] != batch ||
      domain.getLanes() == 0 || stank::getTallyDomain(stage))
    return false;

  auto reduce = dyn_cast<stank::ReduceOp>(stage);
  if (reduce && !reduce.getRow().empty())
    return false;
  auto product = dyn_cast<stank::ProductOp>(stage);
  if (!target.isCuda()) {
    if (!product || batch < target.getUnits())
      return batch >= target.getUnits();
    // Every sample reads all the weights, so they must stay in the cache, and
    // already be in the order in which the template reads them.
    const stank::BufferType weights = product.getRhs().getType();
    return product.getWindow() &&
           llvm::is_contained({Method::Blocked, Method::Paired},
                              product.getAlgorithm().getMethod()) &&
           product.getRole() != ProductRole::WeightGrad &&
           weights.getNumBytes() <= target.getSharedBytes() &&
           weights.getDomain().getLanes() ==
               (product.getRole() == ProductRole::Forward ? 0 : 1);
  }
  if (product)
    return mustBeStacked(stage);
  if (reduce ? !reduce.getSkip().empty()
             : domain.getRank() > 2 && rewritesEntries(stage))
    return false;

  constexpr double LanesPerCycle = 64;
  constexpr double StageCycles = 250;
  constexpr double CyclesPerStoredElement = 0.2;
  const auto units = static_cast<double>(target.getUnits());
  const double work = countScalarWork(stage) / LanesPerCycle;
  const double stacked = std::ceil(static_cast<double>(batch) / units) *
                         (work / static_cast<double>(batch) + StageCycles);
  const double traffic =
      static_cast<double>(domain.getNumElements()) * CyclesPerStoredElement;
  return stacked <= (work + traffic) / units + LaunchCycles;
}

namespace {
/// A list scheduler over the dependences between one step's stages.
class Scheduler {
public:
  Scheduler(stank::StepOp step, stank::ProgramOp program, bool isolates,
            int64_t bucketBytes)
      : step(step), target(program.getTarget()), isLoop(needsLoop(step)),
        bucketBytes(bucketBytes), mostInStack(isolates ? 1 : MostStagesInStack),
        mostInLaunch(isolates ? 1 : MostStagesInLaunch) {
    for (Operation &op : *step.getBody())
      if (stank::isStage(&op))
        nodes.push_back({&op, isWorthStacking(&op, program)});
    findDependences();
    for (const size_t index : llvm::seq(nodes.size()))
      if (nodes[index].waitsFor == 0)
        makeReady(index);
  }

  void run() {
    for (advanceBuckets(); !ready.empty(); advanceBuckets()) {
      SmallVector<size_t> group = takeStack();
      const bool isChained = llvm::any_of(group, [&](size_t index) {
        return nodes[index].followsInStack || mustBeStacked(nodes[index].op);
      });
      if (isChained)
        emit<stank::StackOp>(group);
      else
        emitSideBySide(group);
      ++launch;
    }
  }

private:
  struct Edge {
    size_t to;
    bool isWithinSample;
  };
  struct Node {
    Operation *op;
    bool isStackable;
    SmallVector<Edge> successors = {};
    int waitsFor = 0;
    /// The first launch that it may be in, and the first that would not need a
    /// stack to order it.
    int earliestStack = 0;
    int earliestLaunch = 0;
    bool followsInStack = false;
  };

  void findDependences() {
    struct History {
      SmallVector<Edge, 1> writes, reads;
    };
    DenseMap<Value, History> histories;
    for (auto [index, node] : llvm::enumerate(nodes)) {
      stank::forEachAccess(node.op, [&](OpOperand &use) {
        History &history = histories[use.get()];
        const bool isOwn = isOwnSample(use, node.op);
        auto follow = [&](ArrayRef<Edge> earlier) {
          for (const Edge access : earlier) {
            if (access.to == index)
              continue;
            nodes[access.to].successors.push_back(
                {index, isOwn && access.isWithinSample});
            ++node.waitsFor;
          }
        };
        follow(history.writes);
        if (stank::isWrite(use))
          follow(history.reads);
        (stank::isWrite(use) ? history.writes : history.reads)
            .push_back({index, isOwn});
      });
    }
  }

  void makeReady(size_t index) {
    auto exchange = dyn_cast<stank::ExchangeOp>(nodes[index].op);
    if (!exchange || !exchange.getDeferred()) {
      ready.insert(index);
      if (nodes[index].isStackable)
        readyStackable.insert(index);
      return;
    }
    openBucket.push_back(index);
    openBytes += exchange.getNumBytes();
  }

  /// A bucket starts once it is full. What needs it comes after all else, so
  /// that the backward pass hides its time.
  void advanceBuckets() {
    if (!openBucket.empty() && (ready.empty() || openBytes >= bucketBytes)) {
      emitExchanges(openBucket);
      startedBuckets.push_back(std::exchange(openBucket, {}));
      openBytes = 0;
    }
    for (; ready.empty() && !startedBuckets.empty(); startedBuckets.pop_front())
      for (const size_t index : startedBuckets.front())
        take(index);
  }

  void emitExchanges(ArrayRef<size_t> group) {
    emitInBuckets(llvm::map_to_vector(group,
                                      [&](size_t index) {
                                        return cast<stank::ExchangeOp>(
                                            nodes[index].op);
                                      }),
                  bucketBytes);
  }

  void take(size_t index) {
    ready.erase(index);
    readyStackable.erase(index);
    for (const Edge edge : nodes[index].successors) {
      Node &next = nodes[edge.to];
      next.earliestLaunch = launch + 1;
      next.earliestStack =
          std::max(next.earliestStack, launch + (edge.isWithinSample ? 0 : 1));
      if (--next.waitsFor == 0)
        makeReady(edge.to);
    }
  }

  /// Stages become ready in the order of the program, so one sweep finds all.
  SmallVector<size_t> takeWhile(const std::set<size_t> &candidates, size_t most,
                                function_ref<bool(Node &)> fits) {
    SmallVector<size_t> group;
    for (auto next = candidates.begin();
         next != candidates.end() && group.size() < most;) {
      const size_t index = *next;
      if (fits(nodes[index])) {
        group.push_back(index);
        take(index);
      }
      next = candidates.upper_bound(index);
    }
    return group;
  }

  SmallVector<size_t> takeStack() {
    return takeWhile(readyStackable, mostInStack, [&](Node &node) {
      node.followsInStack = node.earliestLaunch > launch;
      return node.earliestStack <= launch;
    });
  }

  /// `group` starts with independent stages that gain nothing from a stack.
  void emitSideBySide(SmallVector<size_t> group) {
    const size_t room = mostInLaunch - std::min(group.size(), mostInLaunch);
    group.append(takeWhile(ready, room, [&](Node &node) {
      return node.earliestLaunch <= launch && !mustBeStacked(node.op);
    }));
    auto isExchange = [&](size_t index) {
      return isa<stank::ExchangeOp>(nodes[index].op);
    };
    const auto exchanges = llvm::filter_to_vector(group, isExchange);
    llvm::erase_if(group, isExchange);
    emitExchanges(exchanges);
    llvm::erase_if(group, [&](size_t index) {
      Operation *op = nodes[index].op;
      if (stank::standsAlone(op))
        op->moveBefore(step.getBody(), step.getBody()->end());
      return stank::standsAlone(op);
    });
    // Blocks start in order. A small stage is all latency, which the others
    // hide; then come the blocks that run longest.
    auto rank = [&](size_t index) {
      Operation *op = nodes[index].op;
      if (auto product = dyn_cast<stank::ProductOp>(op)) {
        const ProductShapes shapes = stank::getShapes(product);
        return std::tuple(1, -countElements(shapes.y.drop_front(2)), index);
      }
      const bool isSmall = getDomain(op).getNumElements() <= StackThreads * 4;
      return std::tuple(isSmall ? 0 : 2, int64_t{0}, index);
    };
    llvm::sort(group, [&](size_t x, size_t y) { return rank(x) < rank(y); });
    if (!group.empty())
      emit<stank::LaunchOp>(group);
  }

  template <class LaunchOp>
  void emit(ArrayRef<size_t> group) {
    auto builder = OpBuilder::atBlockEnd(step.getBody());
    auto launchOp =
        LaunchOp::create(builder, nodes[group[0]].op->getLoc(), TypeRange(),
                         ValueRange(), ArrayRef<NamedAttribute>());
    Block &body = launchOp.getRegion().emplaceBlock();
    for (const size_t index : group) {
      nodes[index].op->moveBefore(&body, body.end());
      auto reduce = dyn_cast<stank::ReduceOp>(nodes[index].op);
      if (reduce && target.isCuda())
        chooseTeam(reduce, target, isLoop);
    }
  }

  stank::StepOp step;
  TargetAttr target;
  bool isLoop;
  int64_t bucketBytes;
  size_t mostInStack, mostInLaunch;
  std::vector<Node> nodes;
  std::set<size_t> ready, readyStackable;
  /// Deferred exchanges: those yet to start, and those that nothing awaits yet.
  SmallVector<size_t> openBucket;
  int64_t openBytes = 0;
  std::deque<SmallVector<size_t>> startedBuckets;
  int launch = 0;
};

struct FormLaunches : stan::impl::FormLaunchesPassBase<FormLaunches> {
  using Base::Base;

  void runOnOperation() override {
    const WalkResult result = getOperation().walk([&](stank::ProductOp op) {
      if (!mustBeStacked(op) || isWorthStacking(op, getOperation()))
        return WalkResult::advance();
      op.emitOpError("is resident, and so needs a row for each sample");
      return WalkResult::interrupt();
    });
    if (result.wasInterrupted())
      return signalPassFailure();
    for (stank::StepOp step : getOperation().getOps<stank::StepOp>())
      if (llvm::none_of(
              *step.getBody(),
              llvm::IsaPred<stank::LaunchOp, stank::StackOp, stank::RepeatOp>))
        Scheduler(step, getOperation(), isolates, bucketBytes).run();
  }
};
} // namespace
