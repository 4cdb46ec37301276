//===- TensorBuilder.h - Builds primitives as formulas ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_TENSORBUILDER_H
#define STAN_DIALECT_STAN_TENSORBUILDER_H

#include "stan/Dialect/Stan/Ops.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::stan {

/// Works out result types, so that a rule reads like its formula.
class TensorBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Shape = llvm::ArrayRef<int64_t>;

  RankedTensorType floats(Shape shape);
  RankedTensorType integers(Shape shape);

  Value constant(double value);
  /// 0, 1, 2 and so on.
  Value iota(int64_t count);

  /// A pointwise op, whose result is a mask if it is a test.
  template <class Op, class... Values>
  Value apply(Values... operands) {
    const bool isTest = llvm::is_one_of<Op, LessOp, EqualOp, BothOp>::value;
    return Op::create(*this, broadcastType({operands...}, isTest), operands...);
  }
  Value add(Value a, Value b) { return apply<AddOp>(a, b); }
  Value sub(Value a, Value b) { return apply<SubOp>(a, b); }
  Value mul(Value a, Value b) { return apply<MulOp>(a, b); }
  Value div(Value a, Value b) { return apply<DivOp>(a, b); }
  Value less(Value a, Value b) { return apply<LessOp>(a, b); }
  Value isPositive(Value a) { return less(constant(0), a); }
  /// Whether two floats that hold whole numbers are equal.
  Value isSameWhole(Value a, Value b) {
    return less(apply<AbsOp>(sub(a, b)), constant(1));
  }
  Value select(Value condition, Value chosen, Value otherwise) {
    return apply<SelectOp>(condition, chosen, otherwise);
  }
  /// `value` times the sign of `sign`, which is 0 at 0.
  Value withSign(Value value, Value sign);
  /// `value` where the condition holds, and 0 elsewhere.
  Value mask(Value condition, Value value) {
    return apply<SelectOp>(condition, value, constant(0));
  }
  /// `value * factor`, or just `value` if that is the same.
  Value scale(Value value, double factor);

  Value reshape(Value value, Shape shape);
  Value transpose(Value value, Shape order);
  /// `count` elements along `axis`, as in `stan.restride`.
  struct Run {
    int64_t start, count;
    int64_t step = 1;
    int64_t spacing = 1;
  };
  Value restride(Value value, int64_t axis, Run run, double fill = 0);
  Value broadcast(Value value, Shape shape, Shape dimensions);
  Value reduce(Combiner combiner, Value value, Shape dimensions);
  Value sum(Value value, Shape dimensions) {
    return reduce(Combiner::Sum, value, dimensions);
  }
  /// Undoes a reduction along `dimensions` of a tensor of `shape`.
  Value spread(Value value, Shape shape, Shape dimensions);
  /// Undoes NumPy's broadcasting of a tensor of `shape`, by summing.
  Value sumTo(Value value, Shape shape);
  /// Just `value`, unless the model is sharded.
  Value sumOverRanks(Value value);

  Value product(ProductRole role, Value lhs, Value rhs, Shape shape,
                WindowAttr window);

  /// These are declared once, at the top of the model.
  Value feed(const llvm::Twine &name, RankedTensorType type,
             std::optional<double> value = std::nullopt);
  Value feed(const llvm::Twine &name) { return feed(name, floats({})); }
  Value variable(const llvm::Twine &name, llvm::StringRef role, Shape shape);
  Value table(const llvm::Twine &name, llvm::StringRef role, Shape row,
              DictionaryAttr details = {}, IntegerAttr bits = {});

  /// Names the op that defines `value`, unless it has a name already.
  static Value named(Value value, const llvm::Twine &name);

private:
  RankedTensorType broadcastType(llvm::ArrayRef<Value> operands, bool isTest);
  template <class Op, class... Arguments>
  Value declare(const llvm::Twine &name, llvm::StringRef scope,
                Arguments... arguments);

  /// What this builder has declared, by scope and name.
  llvm::StringMap<Value> declared;
};

/// NumPy's rule; none if the shapes do not broadcast.
std::optional<llvm::SmallVector<int64_t>> broadcastShapes(ValueRange values);
/// Widens `shape` to what it and `other` broadcast to, if they do.
bool broadcastInto(llvm::SmallVector<int64_t> &shape,
                   llvm::ArrayRef<int64_t> other);

/// The numbers below `rank` that are not among `dimensions`.
llvm::SmallVector<int64_t> otherDimensions(size_t rank,
                                           llvm::ArrayRef<int64_t> dimensions);

/// A negative axis counts from the end.
inline int64_t resolveAxis(int64_t axis, size_t rank) {
  return axis < 0 ? axis + static_cast<int64_t>(rank) : axis;
}
llvm::SmallVector<int64_t> resolveAxes(llvm::ArrayRef<int64_t> axes,
                                       size_t rank);

/// A run of dimensions before a reshape, and the run after it that holds the
/// same elements. Either may be empty if the other has one element.
struct Regrouping {
  llvm::ArrayRef<int64_t> from, to;
};
/// The shortest such runs, in order.
llvm::SmallVector<Regrouping> findRegroupings(llvm::ArrayRef<int64_t> from,
                                              llvm::ArrayRef<int64_t> to);

/// Erases the pure ops of `block` that nothing uses.
void eraseDeadOps(Block &block);

} // namespace mlir::stan

#endif // STAN_DIALECT_STAN_TENSORBUILDER_H
