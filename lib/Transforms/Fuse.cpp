//===- Fuse.cpp - Groups primitives into stages ---------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An op is either a *root*, which belongs to one stage and can be stored, or is
// *inlined*: computed afresh in every stage that needs it. An anchor starts a
// stage. Any other root joins the last stage that it depends on, provided that
// it needs only the matching element from there.
//
//===----------------------------------------------------------------------===//

#include "Contraction.h"
#include "CostModel.h"
#include "PassDetail.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::stan {
#define GEN_PASS_DEF_FUSEPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// How many ops a value with several users may take to recompute.
static constexpr int MostRecomputedOps = 12;
/// Bounds the recursion of this pass and of the lowering.
static constexpr int MostInlinedDepth = 24;
/// Each sum of a stage takes a vector of registers.
static constexpr int MostSums = 4;

/// Whether each element that the user computes needs just the same element of
/// this operand.
static bool isMatching(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isSink(user))
    return use.getOperandNumber() == 1;
  if (isa<GatherOp, TallyOp>(user))
    return use.getOperandNumber() == 0;
  return user->hasTrait<Pointwise>() &&
         getShape(use.get()) == getShape(user->getResult(0));
}

/// Products, contractions and windows read an element many times, so theirs are
/// in memory. So are those of a maximum, whose gradient must find the very same
/// bits.
static bool needsMemory(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto reduce = dyn_cast<ReduceOp>(user))
    return reduce.getCombiner() == Combiner::Max;
  if (isa<KthLargestOp>(user))
    return use.getOperandNumber() == 0;
  return isSink(user) ? isMatching(use)
                      : isAnchor(user) || Contraction::isFactor(user);
}

static bool isResident(Value value) {
  auto product = value.getDefiningOp<ProductOp>();
  return product && product.getAlgorithmAttr().getMethod() == Method::Resident;
}

/// A resident product's epilogue makes narrow accesses, one after another, so
/// entries pass through the stack's shared memory in stages of their own.
static bool startsStage(Operation *op) {
  auto predicated = dyn_cast<PredicatedOp>(op);
  if (!predicated)
    return false;
  auto reuse = predicated.getInput().getDefiningOp<ReuseOp>();
  for (Operation *user : op->getUsers())
    reuse = reuse ? reuse : dyn_cast<ReuseOp>(user);
  return predicated.getBulky() || (reuse && isResident(reuse.getOtherwise()));
}

static bool mustBeRoot(Operation &op) {
  return isAnchor(&op) || isSink(&op) || isa<TallyOp, ReuseOp>(op) ||
         startsStage(&op) || llvm::any_of(op.getUses(), needsMemory);
}

/// Maps each op that is needed just once for each element to the op that needs
/// it: a root, or a view that only moves elements.
static DenseMap<Operation *, Operation *> findSoleConsumers(StepOp step) {
  DenseMap<Operation *, Operation *> consumers;
  auto getConsumer = [&](OpOperand &use) -> Operation * {
    Operation *user = use.getOwner();
    if (isMatching(use) || isa<ReduceOp>(user))
      return consumers.lookup_or(user, user);
    const bool moves = isa<ReshapeOp, RestrideOp, TransposeOp>(user);
    return moves && (consumers.contains(user) || mustBeRoot(*user)) ? user
                                                                    : nullptr;
  };
  for (Operation &op : llvm::reverse(*step.getBody())) {
    if (op.use_empty() || mustBeRoot(op))
      continue;
    const auto all = llvm::map_to_vector(op.getUses(), getConsumer);
    if (all.front() && llvm::all_equal(all))
      consumers[&op] = all.front();
  }
  return consumers;
}

static DenseSet<Operation *> findInlined(StepOp step) {
  struct Cost {
    int ops = 1;
    int depth = 1;
    bool isCheap = true;
  };
  const auto consumers = findSoleConsumers(step);
  DenseMap<Operation *, Cost> inlined;
  for (Operation &op : *step.getBody()) {
    if (mustBeRoot(op))
      continue;
    Cost cost;
    for (const Value operand : op.getOperands()) {
      Operation *source = operand.getDefiningOp();
      if (auto found = inlined.find(source); found != inlined.end()) {
        cost.ops += found->second.ops;
        cost.depth = std::max(cost.depth, found->second.depth + 1);
        cost.isCheap &= found->second.isCheap;
      } else if (!source->hasTrait<Storage>() && !op.hasTrait<View>()) {
        cost.isCheap = false;
      }
    }
    // A broadcast may be far too large to store.
    cost.isCheap &= cost.ops <= MostRecomputedOps || isa<BroadcastOp>(op);
    if (cost.isCheap ||
        (consumers.contains(&op) && cost.depth <= MostInlinedDepth)) {
      cost.ops = std::min(cost.ops, MostRecomputedOps + 1);
      inlined[&op] = cost;
    }
  }
  auto ops = llvm::make_first_range(inlined);
  return {ops.begin(), ops.end()};
}

namespace {
/// The last stage that touches something, and whether it does so only at the
/// matching element.
struct LastStage {
  int index = -1;
  bool isMatching = true;

  void update(int stage, bool matching) {
    if (stage > index)
      *this = {stage, matching};
    else if (stage == index)
      isMatching &= matching;
  }
};

struct Stage {
  ArrayRef<int64_t> shape;
  /// The op that it was started for.
  Operation *first;
  int sums = 0;
  llvm::SetVector<Operation *> ops = {};

  bool takesEpilogue() const {
    auto product = dyn_cast<ProductOp>(first);
    return product ? !product.getAlgorithmAttr().isLibrary()
                   : !isRecurrence(first) && !isCollective(first);
  }

  bool takesTally() const {
    auto product = dyn_cast<ProductOp>(first);
    return sums < MostSums && !isa<ReduceOp, SumByTokenOp>(first) &&
           !isRecurrence(first) && !isCollective(first) &&
           (!product || countRowTiles(product));
  }
};

class Fuser {
public:
  Fuser(StepOp step, TargetAttr target)
      : step(step), joinsSums(target && target.isCuda()),
        inlined(findInlined(step)) {}

  void run() {
    const auto ops = llvm::to_vector(llvm::make_pointer_range(*step.getBody()));
    // Sinks go last: all of a step's reads see the old value.
    for (const bool sinks : {false, true})
      for (Operation *op : ops)
        if (!inlined.contains(op) && isSink(op) == sinks)
          place(op);

    auto builder = OpBuilder::atBlockEnd(step.getBody());
    IRMapping results;
    for (Stage &stage : stages)
      build(builder, stage, results);
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }

private:
  /// The inlined ops behind a root, and the values that those read. Each comes
  /// with whether only its matching element is needed.
  struct Expression {
    llvm::SetVector<Operation *> ops;
    SmallVector<std::pair<Value, bool>> reads;
    DenseSet<llvm::PointerIntPair<Operation *, 1, bool>> visited;
  };

  void collect(Operation *op, bool matching, Expression &expression) {
    if (!expression.visited.insert({op, matching}).second)
      return;
    for (OpOperand &use : op->getOpOperands()) {
      Operation *source = use.get().getDefiningOp();
      const bool stillMatching = matching && isMatching(use);
      if (inlined.contains(source))
        collect(source, stillMatching, expression);
      else if (!isSink(op) || use.getOperandNumber() > 0)
        expression.reads.emplace_back(use.get(), stillMatching);
    }
    expression.ops.insert(op);
  }

  /// A stage of sums like `root`, which also waits for the stage `source`. One
  /// pass over memory then serves both.
  std::optional<int> findSibling(Operation *root, int source) {
    SmallVector<int, 2> &candidates = sumsAfter[source];
    llvm::erase_if(candidates,
                   [&](int index) { return stages[index].sums >= MostSums; });
    for (const int index : candidates) {
      Operation *first = stages[index].first;
      const bool areTallies =
          isa<TallyOp>(first) && isa<TallyOp>(root) &&
          first->getOperand(0).getType() == root->getOperand(0).getType();
      if (areTallies || areAlike(first, root))
        return index;
    }
    return std::nullopt;
  }

  int chooseStage(Operation *root, LastStage last) {
    const bool isTally = isa<TallyOp>(root);
    const ArrayRef<int64_t> shape =
        getShape(isSink(root) || isTally ? root->getOperand(isTally ? 0 : 1)
                                         : root->getResult(0));
    if (!isAnchor(root) && !startsStage(root) && last.index >= 0 &&
        last.isMatching) {
      const Stage &source = stages[last.index];
      if (source.shape == shape &&
          (isTally ? source.takesTally() : source.takesEpilogue()))
        return last.index;
    }
    const int index = static_cast<int>(stages.size());
    if (joinsSums && isa<ReduceOp, TallyOp>(root)) {
      if (const std::optional<int> sibling = findSibling(root, last.index))
        return *sibling;
      sumsAfter[last.index].push_back(index);
    }
    stages.push_back({shape, root});
    return index;
  }

  void place(Operation *root) {
    Expression expression;
    collect(root, /*matching=*/true, expression);
    const auto &[ops, reads, visited] = expression;

    LastStage last;
    if (isSink(root))
      last = readers.lookup(root->getOperand(0));
    for (auto [value, matching] : reads)
      last.update(stageOf.lookup_or(value.getDefiningOp(), -1), matching);

    const int index = chooseStage(root, last);
    if (isa<ReduceOp, TallyOp>(root))
      ++stages[index].sums;
    auto product = dyn_cast<ProductOp>(stages[index].first);
    if (auto tally = dyn_cast<TallyOp>(root); tally && product)
      tally.getResult().setType(tally.getType().clone(
          {countRowTiles(product).value_or(1), stages[index].shape[1]}));
    stageOf[root] = index;
    stages[index].ops.insert_range(ops);
    for (auto [value, matching] : reads) {
      if (value.getDefiningOp()->hasTrait<Storage>())
        readers[value].update(index, matching);
      else if (stageOf[value.getDefiningOp()] != index)
        stored.insert(value);
    }
  }

  static StringRef chooseTitle(const Stage &stage) {
    for (const bool anchorsOnly : {true, false})
      for (Operation *op : stage.ops)
        if ((!anchorsOnly || isAnchor(op)) && !op->hasTrait<View>() &&
            !getLayerName(op).empty())
          return getLayerName(op);
    Operation *last = stage.ops.back();
    if (!getLayerName(last).empty())
      return getLayerName(last);
    return isSink(last) ? getLayerName(last->getOperand(0).getDefiningOp())
                        : last->getName().stripDialect();
  }

  void build(OpBuilder &builder, const Stage &stage, IRMapping &results) {
    SmallVector<Value> yielded;
    for (Operation *op : stage.ops)
      for (const Value result : op->getResults())
        if (stored.contains(result) || isRecurrence(op))
          yielded.push_back(result);
    auto anchors = llvm::make_filter_range(stage.ops, isAnchor);
    SmallVector<Location> sources = {
        (anchors.empty() ? stage.ops.back() : *anchors.begin())->getLoc()};
    for (Operation *op : stage.ops)
      if (!op->hasTrait<View>() && !isa<ConstantOp>(op))
        sources.push_back(op->getLoc());
    const Location location = builder.getFusedLoc(sources);
    auto stageOp = StageOp::create(
        builder, location, ValueRange(yielded).getTypes(), chooseTitle(stage));

    auto inside = OpBuilder::atBlockEnd(&stageOp.getRegion().emplaceBlock());
    for (Operation *op : stage.ops)
      inside.clone(*op, results);
    YieldOp::create(inside, location,
                    llvm::map_to_vector(yielded, [&](Value value) {
                      return results.lookup(value);
                    }));
    results.map(yielded, stageOp.getResults());
  }

  StepOp step;
  bool joinsSums;
  DenseSet<Operation *> inlined;
  std::vector<Stage> stages;
  DenseMap<Operation *, int> stageOf;
  DenseMap<Value, LastStage> readers;
  /// The stages of sums, by the last stage that they wait for.
  DenseMap<int, SmallVector<int, 2>> sumsAfter;
  /// The values that one stage passes to another.
  DenseSet<Value> stored;
};

struct Fuse : stan::impl::FusePassBase<Fuse> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!requireSteps(model))
      return signalPassFailure();
    for (StepOp step : model.getOps<StepOp>()) {
      const bool areChosen = llvm::all_of(*step.getBody(), [](Operation &op) {
        return (!isa<ProductOp>(op) && !isRecurrence(&op)) ||
               op.hasAttr("algorithm");
      });
      if (!requirePass(model, step.getOps<MinimizeOp>().empty(),
                       "stan-differentiate") ||
          !requirePass(model, step.getOps<GradientOp>().empty(),
                       "stan-apply-optimizer") ||
          !requirePass(model, areChosen, "stan-choose-algorithms"))
        return signalPassFailure();
      eraseDeadOps(*step.getBody());
      if (step.getOps<StageOp>().empty())
        Fuser(step, model.getTargetAttr()).run();
    }
  }
};
} // namespace
