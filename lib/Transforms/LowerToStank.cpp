//===- LowerToStank.cpp - From stages on tensors to stages on buffers -----===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Contraction.h"
#include "Lowering/Descriptions.h"
#include "Lowering/Elements.h"
#include "Lowering/Layouts.h"
#include "PassDetail.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::stan {
#define GEN_PASS_DEF_LOWERTOSTANKPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;
using stank::DomainAttr;
using Values = SmallVector<Value>;

/// Each value that the stage yields, with the result that it becomes.
static auto getSources(StageOp stage) {
  return llvm::zip_equal(stage.getBody()->getTerminator()->getOperands(),
                         stage.getResults());
}

/// What tells a result's buffer from those of its op's other results.
static StringRef getSuffix(OpResult result) {
  static constexpr StringRef OfRecur[] = {".hidden", ".carry",   "",
                                          ".sums",   ".carries", ".previous"};
  if (isRecurrence(result.getOwner()))
    return OfRecur[result.getResultNumber()];
  if (result.getResultNumber() == 0)
    return "";
  return isa<ReuseOp>(result.getOwner()) ? ".is_reused" : ".taps";
}

namespace {

class ModelLowering {
public:
  explicit ModelLowering(ModelOp model)
      : model(model), layouts(model), b(model.getLoc(), model) {}

  stank::ProgramOp run() {
    auto program = stank::ProgramOp::create(
        b, model.getTitle(), model.getTargetAttr(), getBatchSize(model),
        describeModel(model), DictionaryAttr(), model.getShardingAttr());
    b.createBlock(&program.getRegion());
    for (Operation &op : *model.getBody())
      if (op.hasTrait<Storage>() && !op.use_empty())
        buffers[op.getResult(0)] = declare(
            &op, getLayerName(&op), layouts.getBufferType(op.getResult(0)),
            describeStorage(&op));

    // An update writes every copy of its parameter, so all must be known first.
    SmallVector<std::pair<Value, Value>> stale;
    model.walk([&](Operation *op) {
      const size_t copied = isa<ProductOp>(op) ? 2 : isRecurrence(op);
      for (OpOperand &use : op->getOpOperands().take_front(copied))
        if (use.get().getDefiningOp<ParameterOp>())
          if (auto [copy, isNew] =
                  findOrDeclareCopy(use.get(), layouts.getOperandType(use));
              isNew)
            stale.emplace_back(buffers[use.get()], copy);
    });
    buildStep("prepare", [&] {
      for (auto [parameter, copy] : stale)
        buildCopy(parameter, copy);
    });
    for (StepOp step : model.getOps<StepOp>())
      buildStep(step.getTitle(), [&] {
        for (const StageOp stage : step.getOps<StageOp>())
          lower(stage);
      });
    return program;
  }

private:
  Value declare(Operation *source, const Twine &title, stank::BufferType type,
                DictionaryAttr details = nullptr) {
    return stank::BufferOp::create(b, source->getLoc(), type,
                                   b.getStringAttr(title), IntegerAttr(),
                                   details);
  }

  void buildStep(StringRef title, function_ref<void()> body) {
    const OpBuilder::InsertionGuard guard(b);
    b.createBlock(&stank::StepOp::create(b, title).getRegion());
    body();
  }

  /// `body` gets `numbers` floats and then `indices` indices, and returns what
  /// to yield.
  void buildRegion(Region &region, size_t numbers, size_t indices,
                   function_ref<Values(Elements &, ArrayRef<Value>)> body) {
    const OpBuilder::InsertionGuard guard(b);
    Block *block = b.createBlock(&region);
    Indices arguments;
    for (const size_t i : llvm::seq(numbers + indices))
      arguments.push_back(block->addArgument(
          i < numbers ? Type(b.getF32Type()) : b.getI32Type(), b.getLoc()));
    Elements elements(b, buffers);
    stank::YieldOp::create(b, body(elements, arguments));
  }

  /// A buffer of this type for `tensor`; true if it is a new one.
  std::pair<Value, bool> findOrDeclareCopy(Value tensor,
                                           stank::BufferType type) {
    const Value own = buffers[tensor];
    if (own.getType() == type)
      return {own, false};
    for (const Value copy : copies[tensor])
      if (copy.getType() == type)
        return {copy, false};
    auto original = own.getDefiningOp<stank::BufferOp>();
    const StringRef suffix = type.getElementType().isBF16() ? ".bf16" : ".copy";
    return {copies[tensor].emplace_back(
                declare(original, original.getTitle() + suffix, type)),
            true};
  }

  void buildCopy(Value from, Value to) {
    const StringRef title = to.getDefiningOp<stank::BufferOp>().getTitle();
    const DomainAttr domain = stank::getBufferType(to).getDomain();
    auto map = stank::MapOp::create(b, title, title, domain);
    buildRegion(map.getRegion(), 0, domain.getRank(),
                [&](Elements &, ArrayRef<Value> at) {
                  b.store(b.load(from, at), to, at);
                  return Values();
                });
  }

  Value getBuffer(Value tensor, stank::BufferType type) {
    auto [buffer, isNew] = findOrDeclareCopy(tensor, type);
    if (isNew)
      buildCopy(buffers[tensor], buffer);
    return buffer;
  }

  Value getOperandBuffer(OpOperand &use) {
    return getBuffer(use.get(), layouts.getOperandType(use));
  }

  /// Stores the stage's results, runs its sinks, and returns the terms of its
  /// tallies. All loads come first, as a sink may overwrite what one reads.
  Values buildOutputs(StageOp stage, Elements &elements, ArrayRef<Value> at) {
    for (Operation &op : *stage.getBody())
      if (isSink(&op))
        elements.get(op.getOperand(1), at);
    Values terms;
    SmallVector<std::pair<Value, Value>> stores;
    for (auto [source, result] : getSources(stage)) {
      if (auto tally = source.getDefiningOp<TallyOp>())
        terms.push_back(elements.get(tally.getInput(), at));
      else
        stores.emplace_back(elements.get(source, at), buffers[result]);
    }
    for (auto [element, buffer] : stores)
      b.store(element, buffer, at);
    for (Operation &op : *stage.getBody()) {
      if (!isSink(&op))
        continue;
      elements.write(&op, buffers[op.getOperand(0)], at);
      for (const Value copy : copies.lookup(op.getOperand(0)))
        elements.write(&op, copy, at);
    }
    return terms;
  }

  void buildTally(StageOp stage, Region &region) {
    Values outputs;
    for (auto [source, result] : getSources(stage))
      if (source.getDefiningOp<TallyOp>())
        outputs.push_back(buffers[result]);
    if (outputs.empty())
      return;
    buildRegion(region, outputs.size(), 2,
                [&](Elements &, ArrayRef<Value> arguments) {
                  for (auto [sum, output] : llvm::zip(arguments, outputs))
                    b.store(sum, output, arguments.take_back(2));
                  return Values();
                });
  }

  /// A map that only passes entries on is needed when they are.
  void buildIdle(StageOp stage, Region &region) {
    auto predicated = stage.getOps<PredicatedOp>();
    if (!llvm::hasSingleElement(predicated))
      return;
    buildRegion(region, 0, 0, [&](Elements &elements, ArrayRef<Value>) {
      const Value needed = elements.get((*predicated.begin()).getNeeded(), {});
      return Values{b.compare(arith::CmpIPredicate::ne, needed, b.truth())};
    });
  }

  void buildEpilogue(StageOp stage, Region &region, DomainAttr domain) {
    const auto anchors = llvm::filter_to_vector(
        llvm::make_pointer_range(*stage.getBody()), isAnchor);
    buildRegion(region, anchors.size(), domain.getRank(),
                [&](Elements &elements, ArrayRef<Value> arguments) {
                  const ArrayRef<Value> at =
                      arguments.drop_front(anchors.size());
                  for (auto [anchor, value] : llvm::zip(anchors, arguments))
                    elements.set(anchor->getResult(0), at, value);
                  return buildOutputs(stage, elements, at);
                });
  }

  stank::ReduceOp
  buildReduce(StageOp stage, Combiner combiner, DomainAttr reduced,
              function_ref<Values(Elements &, ArrayRef<Value>, ArrayRef<Value>)>
                  terms) {
    const DomainAttr domain = layouts.getDomain(stage);
    auto op =
        stank::ReduceOp::create(b, stage.getTitle(), summarize(stage), domain,
                                reduced, combiner, /*team=*/1, IntegerAttr());
    const size_t rank = domain.getRank();
    buildRegion(op.getTerm(), 0, rank + reduced.getRank(),
                [&](Elements &elements, ArrayRef<Value> at) {
                  return terms(elements, at.take_front(rank),
                               at.drop_front(rank));
                });
    buildEpilogue(stage, op.getEpilogue(), domain);
    return op;
  }

  void lower(StageOp stage, ReduceOp reduce) {
    const ArrayRef<int64_t> dropped = reduce.getDimensions();
    const auto shape = llvm::map_to_vector(
        dropped, [&](int64_t dim) { return getShape(reduce.getInput())[dim]; });
    const auto *lane = llvm::find(dropped, layouts.getTermLanes(reduce));
    const DomainAttr reduced = layouts.makeDomain(
        shape,
        lane == dropped.end() ? DomainAttr::NoLanes : lane - dropped.begin());
    SmallVector<std::pair<BroadcastOp, Value>> factors;
    if (const std::optional<Contraction> contraction =
            Contraction::match(reduce))
      for (BroadcastOp factor : contraction->factors)
        if (factor.getInput().getDefiningOp<StageOp>())
          factors.emplace_back(
              factor, getBuffer(factor.getInput(),
                                layouts.getFactorType(reduce, factor)));
    buildReduce(
        stage, reduce.getCombiner(), reduced,
        [&](Elements &elements, ArrayRef<Value> kept, ArrayRef<Value> at) {
          Indices indices(kept);
          for (auto [dim, index] : llvm::zip(dropped, at))
            indices.insert(indices.begin() + dim, index);
          for (auto [factor, buffer] : factors)
            elements.set(
                factor, indices,
                b.load(buffer, llvm::map_to_vector(
                                   factor.getDimensions(),
                                   [&](int64_t dim) { return indices[dim]; })));
          Values terms;
          for (ReduceOp sibling : stage.getOps<ReduceOp>())
            terms.push_back(elements.get(sibling.getInput(), indices));
          return terms;
        });
  }

  void lowerDirect(StageOp stage, ProductOp product, Value lhs, Value rhs) {
    const DomainAttr reduced = layouts.makeDomain(
        Elements::getTermShape(product),
        Layouts::sumsAlongLanes(product) ? 0 : DomainAttr::NoLanes);
    auto op = buildReduce(
        stage, Combiner::Sum, reduced,
        [&](Elements &elements, ArrayRef<Value> kept, ArrayRef<Value> at) {
          return Values{elements.getTerm(product, lhs, rhs, kept, at)};
        });
    buildSkip(product, op.getSkip());
  }

  void buildSkip(ProductOp product, Region &region) {
    if (product.getSkips())
      buildRegion(region, 0, product.getType().getRank(),
                  [&](Elements &elements, ArrayRef<Value> at) {
                    return Values{
                        elements.get(product.getReuse().getCondition(), at)};
                  });
  }

  void lower(StageOp stage, KthLargestOp kth) {
    auto op = buildReduce(
        stage, Combiner::Sum,
        layouts.makeDomain(getShape(kth.getInput()).drop_front(), 0),
        [&](Elements &elements, ArrayRef<Value> kept, ArrayRef<Value> at) {
          Indices indices(kept);
          llvm::append_range(indices, at);
          return Values{
              math::AbsFOp::create(b, elements.get(kth.getInput(), indices))};
        });
    buildRegion(op.getRank(), 0, 1, [&](Elements &elements, ArrayRef<Value>) {
      return Values{elements.get(kth.getK(), {})};
    });
  }

  void lower(StageOp stage, SumByTokenOp sum) {
    auto op = buildReduce(
        stage, Combiner::Sum,
        layouts.makeDomain(getShape(sum.getTokens()), DomainAttr::NoLanes),
        [&](Elements &elements, ArrayRef<Value> kept, ArrayRef<Value> at) {
          return Values{
              elements.get(sum.getInput(), {at[0], kept[1], kept[2], at[1]})};
        });
    buildRegion(op.getRow(), 0, 2, [&](Elements &elements, ArrayRef<Value> at) {
      return Values{elements.get(sum.getTokens(), at)};
    });
  }

  void lower(StageOp stage, ProductOp product) {
    const Value lhs = getOperandBuffer(product.getLhsMutable());
    const Value rhs = getOperandBuffer(product.getRhsMutable());
    const AlgorithmAttr algorithm = product.getAlgorithmAttr();
    if (algorithm.getMethod() == Method::Direct)
      return lowerDirect(stage, product, lhs, rhs);
    if (algorithm.isLibrary()) {
      stank::CallOp::create(b, stage.getTitle(), summarize(stage), lhs, rhs,
                            product.getRole(), product.getWindowAttr(),
                            algorithm, buffers[stage.getResult(0)]);
      return;
    }
    auto op = stank::ProductOp::create(b, stage.getTitle(), summarize(stage),
                                       lhs, rhs, product.getRole(),
                                       product.getWindowAttr(), algorithm,
                                       layouts.getDomain(stage), IntegerAttr());
    buildEpilogue(stage, op.getEpilogue(), op.getDomain());
    buildSkip(product, op.getSkip());
    buildTally(stage, op.getTally());
  }

  template <class Op>
  void lowerRecurrence(StageOp stage, Op op) {
    Values reads = {getOperandBuffer(op.getWeightsMutable())};
    for (const Value operand : op->getOperands().drop_front())
      reads.push_back(buffers.at(operand));
    const auto writes = llvm::map_to_vector(
        stage.getResults(), [&](Value result) { return buffers.at(result); });
    Values scratch;
    if (op.getAlgorithmAttr().getMethod() != Method::Sliced)
      for (const stank::BufferType type : layouts.getScratchTypes(op))
        scratch.push_back(declare(
            op, stage.getTitle() + (scratch.empty() ? ".operand" : ".dots"),
            type));
    stank::RecurrenceOp::create(b, stage.getTitle(), summarize(stage),
                                op.getCell(), std::is_same_v<Op, RecurGradOp>,
                                op.getReverse(), op.getAlgorithmAttr(), reads,
                                writes, scratch);
  }

  void lowerCollective(StageOp stage, Operation *op) {
    const StringRef kind = op->getName().stripDialect();
    const Value read = getOperandBuffer(op->getOpOperand(0));
    auto sum = dyn_cast<AllReduceOp>(op);
    stank::ExchangeOp::create(
        b, stage.getTitle(), (kind + " of " + summarize(stage)).str(),
        symbolizeCollective(kind).value_or(Collective::AllReduce),
        sum && sum.getDeferred(), read, buffers.at(stage.getResult(0)));
  }

  void lower(StageOp stage) {
    b.setLoc(stage.getLoc());
    for (auto [source, result] : getSources(stage)) {
      const StringRef name = getLayerName(source.getDefiningOp());
      const StringRef suffix = getSuffix(cast<OpResult>(source));
      buffers[result] =
          declare(source.getDefiningOp(),
                  (name.empty() ? stage.getTitle() : name) + suffix,
                  layouts.getBufferType(result));
    }

    Operation *anchor = getAnchor(stage);
    if (auto product = dyn_cast_or_null<ProductOp>(anchor))
      return lower(stage, product);
    if (auto reduce = dyn_cast_or_null<ReduceOp>(anchor))
      return lower(stage, reduce);
    if (auto recur = dyn_cast_or_null<RecurOp>(anchor))
      return lowerRecurrence(stage, recur);
    if (auto back = dyn_cast_or_null<RecurGradOp>(anchor))
      return lowerRecurrence(stage, back);
    if (auto kth = dyn_cast_or_null<KthLargestOp>(anchor))
      return lower(stage, kth);
    if (auto sum = dyn_cast_or_null<SumByTokenOp>(anchor))
      return lower(stage, sum);
    if (isCollective(anchor))
      return lowerCollective(stage, anchor);
    const DomainAttr domain = layouts.getDomain(stage);
    auto map =
        stank::MapOp::create(b, stage.getTitle(), summarize(stage), domain);
    buildRegion(map.getRegion(), 0, domain.getRank(),
                [&](Elements &elements, ArrayRef<Value> at) {
                  return buildOutputs(stage, elements, at);
                });
    buildTally(stage, map.getTally());
    buildIdle(stage, map.getIdle());
  }

  ModelOp model;
  Layouts layouts;
  ScalarBuilder b;
  DenseMap<Value, Value> buffers;
  /// The same tensor in the other layouts or types that products need.
  DenseMap<Value, SmallVector<Value, 1>> copies;
};
} // namespace

/// Kernels index with 32 bits.
static LogicalResult checkSizes(stank::ProgramOp program) {
  const WalkResult result = program.walk([](stank::BufferOp buffer) {
    if (llvm::isInt<32>(buffer.getType().getDomain().getNumElements()))
      return WalkResult::advance();
    emitError(buffer.getLoc())
        << "'" << buffer.getTitle() << "' has over 2^31 elements once its "
        << "channels are padded; try a smaller --batch-size";
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct LowerToStank : stan::impl::LowerToStankPassBase<LowerToStank> {
  void runOnOperation() override {
    for (ModelOp model : llvm::to_vector(getOperation().getOps<ModelOp>())) {
      const bool isFused =
          llvm::all_of(model.getOps<StepOp>(), [](StepOp step) {
            return llvm::all_of(*step.getBody(), llvm::IsaPred<StageOp>);
          });
      if (!requireSteps(model) || !requireTarget(model) ||
          !requirePass(model, isFused, "stan-fuse"))
        return signalPassFailure();
      const stank::ProgramOp program = ModelLowering(model).run();
      model.erase();
      if (failed(checkSizes(program)))
        return signalPassFailure();

      IRRewriter rewriter(&getContext());
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, program);
      program->walk([](Block *block) { eraseDeadOps(*block); });
    }
  }
};
} // namespace
