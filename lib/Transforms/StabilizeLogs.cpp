//===- StabilizeLogs.cpp - Rewrites logarithms that would overflow --------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::stan {
#define GEN_PASS_DEF_STABILIZELOGSPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

namespace {
/// Builds the logarithm of a value from that value's operands. Types may be
/// pending.
class LogBuilder {
public:
  explicit LogBuilder(LogOp log) : b(log.getLoc(), log) {}

  /// Null, with nothing built, if `value` has no stable form.
  Value buildLog(Value value);

private:
  template <class Op>
  Value createUnary(Value x) {
    return Op::create(b, x.getType(), x);
  }
  /// -softplus(x), which is log(sigmoid(-x)).
  Value buildNegatedSoftplus(Value x) {
    return createUnary<NegOp>(createUnary<SoftplusOp>(x));
  }
  /// An op with the type and attributes of `original`.
  template <class Op>
  Value createLike(Operation *original, Value operand) {
    return Op::create(b, original->getResultTypes(), operand,
                      original->getAttrs());
  }
  /// The input x of `value` = view(Op(x)), with the same views; or null.
  template <class Op>
  Value buildInputOf(Value value);
  Value buildLogOfSum(AddOp sum);
  Value cloneViews(ArrayRef<Operation *> views, Value value);

  ImplicitLocOpBuilder b;
};
} // namespace

static bool isOne(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  return constant && constant.getValue() == 1;
}

/// Moves `value` back through the ops that commute with a pointwise one, and
/// returns those, last first.
static SmallVector<Operation *> skipViews(Value &value) {
  SmallVector<Operation *> views;
  while (
      isa<FlattenOp, ReshapeOp, SliceOp, TransposeOp>(value.getDefiningOp())) {
    views.push_back(value.getDefiningOp());
    value = views.back()->getOperand(0);
  }
  return views;
}

static bool isExponential(Value value) {
  skipViews(value);
  return isa<ExpOp>(value.getDefiningOp());
}

Value LogBuilder::cloneViews(ArrayRef<Operation *> views, Value value) {
  if (!value)
    return nullptr;
  for (Operation *view : llvm::reverse(views)) {
    Operation *copy = b.clone(*view);
    copy->setOperand(0, value);
    value = copy->getResult(0);
  }
  return value;
}

template <class Op>
Value LogBuilder::buildInputOf(Value value) {
  const SmallVector<Operation *> views = skipViews(value);
  auto op = value.getDefiningOp<Op>();
  return op ? cloneViews(views, op.getInput()) : nullptr;
}

Value LogBuilder::buildLogOfSum(AddOp sum) {
  for (const unsigned index : {0, 1})
    if (isOne(sum->getOperand(index)))
      if (const Value x = buildInputOf<ExpOp>(sum->getOperand(1 - index)))
        return createUnary<SoftplusOp>(x);
  if (!llvm::all_of(sum->getOperands(), isExponential))
    return nullptr;
  // log(exp(x) + exp(y)) = max(x, y) + softplus(-|x - y|).
  const Value x = buildInputOf<ExpOp>(sum.getLhs());
  const Value y = buildInputOf<ExpOp>(sum.getRhs());
  const Type type = sum.getType();
  const Value tail = createUnary<SoftplusOp>(
      createUnary<NegOp>(createUnary<AbsOp>(SubOp::create(b, type, x, y))));
  return AddOp::create(b, type, MaxOp::create(b, type, x, y), tail);
}

Value LogBuilder::buildLog(Value value) {
  const SmallVector<Operation *> views = skipViews(value);
  const Value log =
      TypeSwitch<Operation *, Value>(value.getDefiningOp())
          .Case([](ExpOp op) { return op.getInput(); })
          .Case([&](SigmoidOp op) {
            return buildNegatedSoftplus(createUnary<NegOp>(op.getInput()));
          })
          .Case([&](SoftmaxOp op) {
            return createLike<LogSoftmaxOp>(op, op.getInput());
          })
          .Case([&](SubOp op) -> Value {
            const Value x = isOne(op.getLhs())
                                ? buildInputOf<SigmoidOp>(op.getRhs())
                                : nullptr;
            return x ? buildNegatedSoftplus(x) : nullptr;
          })
          .Case([&](AddOp op) { return buildLogOfSum(op); })
          .Case([&](ReduceSumOp op) -> Value {
            const Value x = buildInputOf<ExpOp>(op.getInput());
            return x ? createLike<ReduceLogSumExpOp>(op, x) : nullptr;
          })
          .Default([](Operation *) { return Value(); });
  return cloneViews(views, log);
}

namespace {
struct StabilizeLogs : stan::impl::StabilizeLogsPassBase<StabilizeLogs> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    if (model.hasFirstDefaults())
      return;
    for (LogOp log : llvm::to_vector(model.getOps<LogOp>())) {
      const Value stable = LogBuilder(log).buildLog(log.getInput());
      if (!stable)
        continue;
      if (const StringRef name = getLayerName(log); !name.empty())
        TensorBuilder::named(stable, name);
      log.replaceAllUsesWith(stable);
      eraseIfUnused(log);
    }
  }
};
} // namespace
