//===- TensorBuilder.cpp - Builds primitives as formulas ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/TensorBuilder.h"

using namespace mlir;

namespace mlir::stan {

bool broadcastInto(SmallVector<int64_t> &shape, ArrayRef<int64_t> other) {
  if (other.size() > shape.size())
    shape.insert(shape.begin(), other.size() - shape.size(), 1);
  for (auto [size, next] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(other))) {
    if (size != next && size != 1 && next != 1)
      return false;
    size = std::max(size, next);
  }
  return true;
}

std::optional<SmallVector<int64_t>> broadcastShapes(ValueRange values) {
  SmallVector<int64_t> shape;
  for (const Value value : values)
    if (!broadcastInto(shape, getShape(value)))
      return std::nullopt;
  return shape;
}

SmallVector<int64_t> otherDimensions(size_t rank,
                                     ArrayRef<int64_t> dimensions) {
  auto others = llvm::to_vector(llvm::seq(static_cast<int64_t>(rank)));
  llvm::erase_if(others, [&](int64_t dimension) {
    return llvm::is_contained(dimensions, dimension);
  });
  return others;
}

SmallVector<int64_t> resolveAxes(ArrayRef<int64_t> axes, size_t rank) {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return resolveAxis(axis, rank); });
}

SmallVector<Regrouping> findRegroupings(ArrayRef<int64_t> from,
                                        ArrayRef<int64_t> to) {
  SmallVector<Regrouping> runs;
  while (!from.empty() || !to.empty()) {
    size_t taken =
        from.empty() || (!to.empty() && to[0] < 2 && from[0] > 1) ? 0 : 1;
    size_t given =
        to.empty() || (!from.empty() && from[0] < 2 && to[0] > 1) ? 0 : 1;
    auto surplus = [&] {
      return countElements(from.take_front(taken)) -
             countElements(to.take_front(given));
    };
    while (surplus() != 0)
      ++(surplus() < 0 ? taken : given);
    runs.push_back({from.take_front(taken), to.take_front(given)});
    from = from.drop_front(taken);
    to = to.drop_front(given);
  }
  return runs;
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

RankedTensorType TensorBuilder::floats(Shape shape) {
  return RankedTensorType::get(shape, getF32Type());
}

RankedTensorType TensorBuilder::integers(Shape shape) {
  return RankedTensorType::get(shape, getI32Type());
}

RankedTensorType TensorBuilder::broadcastType(ArrayRef<Value> operands,
                                              bool isTest) {
  const auto shape = broadcastShapes(operands);
  if (!shape)
    llvm::report_fatal_error("a rule combined shapes that do not broadcast");
  return isTest ? RankedTensorType::get(*shape, getI1Type()) : floats(*shape);
}

Value TensorBuilder::constant(double value) {
  return ConstantOp::create(*this, floats({}), getF64FloatAttr(value));
}

Value TensorBuilder::iota(int64_t count) {
  return IotaOp::create(*this, floats(count));
}

Value TensorBuilder::scale(Value value, double factor) {
  return factor == 1 ? value : mul(value, constant(factor));
}

Value TensorBuilder::withSign(Value value, Value sign) {
  const Value otherwise = mask(less(sign, constant(0)), apply<NegOp>(value));
  return select(isPositive(sign), value, otherwise);
}

Value TensorBuilder::reshape(Value value, Shape shape) {
  if (auto earlier = value.getDefiningOp<ReshapeOp>())
    value = earlier.getInput();
  if (getShape(value) == shape)
    return value;
  return ReshapeOp::create(*this, floats(shape), value, getI64ArrayAttr(shape));
}

Value TensorBuilder::transpose(Value value, Shape order) {
  SmallVector<int64_t> whole(order);
  if (auto earlier = value.getDefiningOp<TransposeOp>()) {
    const auto first = resolveAxes(earlier.getOrder(), order.size());
    for (int64_t &dim : whole)
      dim = first[dim];
    value = earlier.getInput();
  }
  if (llvm::is_sorted(whole))
    return value;
  const auto shape = llvm::map_to_vector(
      whole, [&](int64_t dim) { return getShape(value)[dim]; });
  return TransposeOp::create(*this, floats(shape), value,
                             getI64ArrayAttr(whole));
}

Value TensorBuilder::restride(Value value, int64_t axis, Run run, double fill) {
  SmallVector<int64_t> shape(getShape(value));
  const int64_t size = std::exchange(shape[axis], run.count);
  if (run.start == 0 && run.count == size && run.step == run.spacing)
    return value;
  return RestrideOp::create(
      *this, floats(shape), value, getI64IntegerAttr(axis),
      getI64IntegerAttr(run.start), getI64IntegerAttr(run.step),
      getI64IntegerAttr(run.spacing), getF64FloatAttr(fill));
}

Value TensorBuilder::spread(Value value, Shape shape, Shape dimensions) {
  return broadcast(value, shape, otherDimensions(shape.size(), dimensions));
}

Value TensorBuilder::broadcast(Value value, Shape shape, Shape dimensions) {
  if (getShape(value) == shape)
    return value;
  return BroadcastOp::create(*this, floats(shape), value, dimensions);
}

Value TensorBuilder::reduce(Combiner combiner, Value value, Shape dimensions) {
  if (dimensions.empty())
    return value;
  SmallVector<int64_t> shape;
  for (const int64_t kept : otherDimensions(getShape(value).size(), dimensions))
    shape.push_back(getShape(value)[kept]);
  return ReduceOp::create(*this, floats(shape), value, combiner, dimensions);
}

Value TensorBuilder::sumTo(Value value, Shape shape) {
  const Shape full = getShape(value);
  const int64_t missing = std::ssize(full) - std::ssize(shape);
  SmallVector<int64_t> repeated;
  for (const int64_t dim : llvm::seq(std::ssize(full)))
    if (dim < missing || shape[dim - missing] != full[dim])
      repeated.push_back(dim);
  return repeated.empty() ? value : reshape(sum(value, repeated), shape);
}

Value TensorBuilder::sumOverRanks(Value value) {
  if (!getSharding(getInsertionBlock()->getParentOp()))
    return value;
  const Value total = AllReduceOp::create(*this, value.getType(), value);
  const StringRef name = getLayerName(value.getDefiningOp());
  return name.empty() ? total : named(total, name + ".total");
}

Value TensorBuilder::product(ProductRole role, Value lhs, Value rhs,
                             Shape shape, WindowAttr window) {
  return ProductOp::create(*this, floats(shape), lhs, rhs, role, window,
                           AlgorithmAttr(), StringAttr());
}

Value TensorBuilder::named(Value value, const Twine &name) {
  if (getLayerName(value.getDefiningOp()).empty())
    setLayerName(value.getDefiningOp(), name);
  return value;
}

template <class Op, class... Arguments>
Value TensorBuilder::declare(const Twine &name, StringRef scope,
                             Arguments... arguments) {
  Value &value = declared[(scope + " " + name).str()];
  if (!value) {
    Operation *step = getInsertionBlock()->getParentOp();
    const InsertionGuard guard(*this);
    while (isa_and_present<StepOp>(step->getPrevNode()))
      step = step->getPrevNode();
    setInsertionPoint(step);
    value = named(Op::create(*this, arguments...), name);
  }
  return value;
}

Value TensorBuilder::feed(const Twine &name, RankedTensorType type,
                          std::optional<double> value) {
  return declare<FeedOp>(name, "feed", type,
                         value ? getF64FloatAttr(*value) : Attribute());
}

Value TensorBuilder::variable(const Twine &name, StringRef role, Shape shape) {
  return declare<VariableOp>(name, role, floats(shape), role, IntegerAttr());
}

Value TensorBuilder::table(const Twine &name, StringRef role, Shape row,
                           DictionaryAttr details, IntegerAttr bits) {
  SmallVector<int64_t> shape = {ShapedType::kDynamic};
  llvm::append_range(shape, row);
  return declare<TableOp>(name, role,
                          role == "labels" ? integers(shape) : floats(shape),
                          role, details, bits);
}

} // namespace mlir::stan
