//===- Elements.cpp - The scalar code of each primitive -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elements.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

void Elements::set(Value tensor, ArrayRef<Value> indices, Value element) {
  known[tensor].emplace_back(indices, element);
}

Value Elements::get(Value tensor, ArrayRef<Value> indices) {
  for (const auto &[where, element] : known[tensor])
    if (ArrayRef(where) == indices)
      return element;

  if (buffers.contains(tensor)) {
    Value element = load(tensor, indices);
    if (cast<ShapedType>(tensor.getType()).getElementType().isInteger(1))
      element = b.compare(CmpIPredicate::ne, element, b.integer(0));
    set(tensor, indices, element);
    return element;
  }
  Operation *op = tensor.getDefiningOp();
  const Values elements = build(op, indices);
  for (auto [result, element] : llvm::zip_equal(op->getResults(), elements))
    set(result, indices, element);
  return elements[cast<OpResult>(tensor).getResultNumber()];
}

void Elements::write(Operation *sink, Value buffer, ArrayRef<Value> indices) {
  const Value value = get(sink->getOperand(1), indices);
  auto scatter = dyn_cast<ScatterOp>(sink);
  if (!scatter)
    return b.store(value, buffer, indices);
  Indices row(indices);
  row[0] = get(scatter.getIds(), indices[0]);
  b.store(value, buffer, row, get(scatter.getCondition(), indices[0]));
}

Elements::Values Elements::build(Operation *op, At at) {
  return TypeSwitch<Operation *, Values>(op)
      .Case<ConstantOp, BroadcastOp, ReshapeOp, RestrideOp, TransposeOp,
            UnfoldOp, GatherOp, IotaOp, LookupOp, PickOp, OneHotOp, RandomOp,
            AugmentOp, WindowCountOp, ArgMaxOp, WindowSumOp, WindowMaxOp,
            WindowSpreadOp>([&](auto known) { return build(known, at); })
      .Case([&](ReuseOp reuse) {
        return Values{buildPointwise(op, at), get(reuse.getCondition(), at)};
      })
      .Default([&](Operation *) -> Values { return {buildPointwise(op, at)}; });
}

Value Elements::buildPointwise(Operation *op, At at) {
  Values x;
  for (const Value operand : op->getOperands()) {
    const ArrayRef<int64_t> own = getShape(operand);
    Indices indices(at.take_back(own.size()));
    for (auto [index, size, full] : llvm::zip(
             indices, own, getShape(op->getResult(0)).take_back(own.size())))
      if (size != full)
        index = b.integer(0);
    x.push_back(get(operand, indices));
  }
  return buildFormula(b, op, x);
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

Elements::Values Elements::build(ConstantOp op, At /*at*/) {
  return {b.number(op.getValue())};
}

Elements::Values Elements::build(BroadcastOp op, At at) {
  return {get(op.getInput(),
              llvm::map_to_vector(op.getDimensions(),
                                  [&](int64_t dim) { return at[dim]; }))};
}

/// A dimension that is left alone keeps its index, and so its lanes.
Elements::Values Elements::build(ReshapeOp op, At at) {
  Indices indices;
  for (auto [from, to] :
       findRegroupings(getShape(op.getInput()), getShape(op.getResult()))) {
    if (from == to)
      indices.push_back(at.front());
    else
      indices.append(
          b.delinearize(b.linearize(at.take_front(to.size()), to), from));
    at = at.drop_front(to.size());
  }
  return {get(op.getInput(), indices)};
}

Elements::Values Elements::build(TransposeOp op, At at) {
  Indices indices(at.size());
  for (auto [dim, index] : llvm::zip(resolveAxes(op.getOrder(), at.size()), at))
    indices[dim] = index;
  return {get(op.getInput(), indices)};
}

Elements::Values Elements::build(RestrideOp op, At at) {
  const int64_t axis = op.getAxis();
  const int64_t size = getShape(op.getInput())[axis];
  const int64_t spacing = op.getSpacing();
  const int64_t first = op.getStart();
  const int64_t last =
      first + (getShape(op.getResult())[axis] - 1) * op.getStep();

  const Value spaced = b.add(
      first == last ? b.integer(0) : b.mul(at[axis], op.getStep()), first);
  Value isInside =
      b.compare(CmpIPredicate::eq, b.rem(spaced, spacing), b.integer(0));
  Indices indices(at);
  indices[axis] =
      b.confine(b.div(spaced, spacing), std::min(first, last) / spacing,
                std::max(first, last) / spacing, size, isInside);
  if (op.getStep() == 1 && spacing == 1 && first != last &&
      indices[axis] != at[axis])
    indices[axis] =
        stank::ShiftOp::create(b, b.getI32Type(), at[axis],
                               b.getI32IntegerAttr(static_cast<int32_t>(first)),
                               b.getI32IntegerAttr(static_cast<int32_t>(size)));
  return {
      b.select(isInside, get(op.getInput(), indices), b.number(op.getFill()))};
}

Elements::Values Elements::build(UnfoldOp op, At at) {
  const WindowAttr window = op.getWindow();
  const int64_t taps = window.getNumTaps();
  Indices indices = {at[0], b.div(at[1], taps)};
  Value isInside = b.truth();
  for (auto [dim, kernel] : llvm::enumerate(window.getKernel())) {
    const Value tap =
        kernel == 1 ? b.integer(0)
                    : b.rem(b.div(at[1], dim == 0 ? taps / kernel : 1), kernel);
    indices.push_back(b.followTap(window, dim, at[2 + dim], tap,
                                  getShape(op.getInput())[2 + dim],
                                  getShape(op.getResult())[2 + dim], isInside));
  }
  return {b.mask(isInside, get(op.getInput(), indices))};
}

Elements::Values Elements::build(GatherOp op, At at) {
  Indices row(at);
  row[0] = get(op.getIds(), at[0]);
  if (op.getNeeded())
    row[0] = b.mask(get(op.getNeeded(), {}), row[0]);
  return {get(op.getTable(), row)};
}

Elements::Values Elements::build(IotaOp /*op*/, At at) {
  return {b.createOrFold<arith::SIToFPOp>(b.getF32Type(), at[0])};
}

/// The lanes of the padding may ask for any token.
Elements::Values Elements::build(LookupOp op, At at) {
  const Value token = arith::FPToSIOp::create(
      b, b.getI32Type(), get(op.getTokens(), {at[0], at[3]}));
  const Value row = b.min(b.max(token, 0), getShape(op.getTable())[0] - 1);
  return {get(op.getTable(), {row, at[1], b.integer(0), b.integer(0)})};
}

Elements::Values Elements::build(PickOp op, At at) {
  return {get(op.getInput(), {at[0], get(op.getLabels(), at[0])})};
}

Elements::Values Elements::build(OneHotOp op, At at) {
  const Value label = get(op.getLabels(), at[0]);
  return {b.mask(b.compare(CmpIPredicate::eq, at[1], label), b.number(1))};
}

Elements::Values Elements::build(RandomOp op, At at) {
  const Value element =
      b.linearize(at.drop_front(), getShape(op.getResult()).drop_front());
  return {stank::UniformOp::create(b, b.getF32Type(), get(op.getKey(), {}),
                                   b.integer(op.getSalt()),
                                   get(op.getIds(), at[0]), element)};
}

Elements::Values Elements::build(WindowCountOp op, At at) {
  const WindowAttr window = op.getWindow();
  Value count = b.integer(1);
  for (auto [dim, size] : llvm::enumerate(op.getExtent())) {
    const int64_t kernel = window.getKernel()[dim];
    const int64_t stride = window.getStride()[dim];
    const int64_t before = window.getBefore()[dim];
    // The edges of what counts, from the start of the padding.
    const int64_t low = op.getCountPadding() ? 0 : before;
    const int64_t high =
        before + size + (op.getCountPadding() ? window.getAfter()[dim] : 0);
    const int64_t last = (getShape(op.getResult())[dim] - 1) * stride;
    const Value start = b.mul(at[dim], stride);
    const int64_t dilation = window.getDilation()[dim];
    auto countBelow = [&](int64_t edge) {
      const Value room = b.sub(b.integer(edge + dilation - 1), start);
      return b.min(b.div(b.max(room, 0), dilation), kernel);
    };
    Value taps = last + (kernel - 1) * dilation < high ? b.integer(kernel)
                                                       : countBelow(high);
    if (low > 0)
      taps = b.sub(taps, countBelow(low));
    count = b.createOrFold<arith::MulIOp>(count, taps);
  }
  return {b.createOrFold<arith::SIToFPOp>(b.getF32Type(), count)};
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// In this form, it is one predicated instruction.
static Value addIf(ScalarBuilder &b, Value condition, Value sum, Value term) {
  const bool isFirst = matchPattern(sum, m_AnyZeroFloat());
  return b.select(condition, isFirst ? term : b.add(sum, term), sum);
}

/// The first largest of `count` candidates, and its number.
Elements::Values
Elements::findMaximum(int64_t count,
                      function_ref<Value(Value, Value &)> candidate) {
  const Value lowest = b.number(std::numeric_limits<float>::lowest());
  return b.loop(count, {lowest, b.integer(0)}, [&](Value i, ValueRange best) {
    Value isInside = b.truth();
    const Value value = candidate(i, isInside);
    const Value wins = b.both(
        isInside, arith::CmpFOp::create(b, CmpFPredicate::UGT, value, best[0]));
    return Values{b.select(wins, value, best[0]), b.select(wins, i, best[1])};
  });
}

Elements::Values Elements::build(ArgMaxOp op, At at) {
  return {findMaximum(getShape(op.getInput())[1], [&](Value column, Value &) {
    return load(op.getInput(), {at[0], column});
  })[1]};
}

Value Elements::loadTap(Operation *op, WindowAttr window, At at, Value tap,
                        Value &isInside) {
  const size_t outer = at.size() - window.getRank();
  Indices indices(at);
  for (auto [dim, offset] :
       llvm::enumerate(b.delinearize(tap, window.getKernel())))
    indices[outer + dim] =
        b.followTap(window, dim, at[outer + dim], offset,
                    getShape(op->getOperand(0))[outer + dim],
                    getShape(op->getResult(0))[outer + dim], isInside);
  return load(op->getOperand(0), indices);
}

Elements::Values Elements::build(WindowSumOp op, At at) {
  const WindowAttr window = op.getWindow();
  return b.loop(window.getNumTaps(), b.number(0),
                [&](Value tap, ValueRange sum) {
                  Value isInside = b.truth();
                  const Value value = loadTap(op, window, at, tap, isInside);
                  return Values{addIf(b, isInside, sum[0], value)};
                });
}

Elements::Values Elements::build(WindowMaxOp op, At at) {
  const WindowAttr window = op.getWindow();
  return findMaximum(window.getNumTaps(), [&](Value tap, Value &isInside) {
    return loadTap(op, window, at, tap, isInside);
  });
}

/// Each element gathers from the windows that cover it. Without dilation, those
/// are the last one to start at or before it, and a few before that.
Elements::Values Elements::build(WindowSpreadOp op, At at) {
  const WindowAttr window = op.getWindow();
  const size_t outer = at.size() - window.getRank();
  SmallVector<int64_t> covering(window.getKernel());
  for (auto [dim, count] : llvm::enumerate(covering))
    if (window.getDilation()[dim] == 1)
      count = llvm::divideCeilSigned(count, window.getStride()[dim]);

  auto addWindow = [&](Value i, ValueRange sum) {
    Value isInside = b.truth();
    Indices indices(at);
    Indices taps = b.delinearize(i, covering);
    for (auto [dim, tap] : llvm::enumerate(taps)) {
      const int64_t inputs = getShape(op.getResult())[outer + dim];
      const int64_t outputs = getShape(op.getInput())[outer + dim];
      Value &index = indices[outer + dim];
      if (window.getDilation()[dim] != 1) {
        index =
            b.retraceTap(window, dim, index, tap, inputs, outputs, isInside);
        continue;
      }
      const int64_t stride = window.getStride()[dim];
      const int64_t before = window.getBefore()[dim];
      const Value padded = b.add(index, before);
      index = b.confine(b.sub(b.div(padded, stride), tap),
                        before / stride - covering[dim] + 1,
                        (inputs - 1 + before) / stride, outputs, isInside);
      tap = b.add(b.rem(padded, stride), b.mul(tap, stride));
      b.confine(tap, 0, covering[dim] * stride - 1, window.getKernel()[dim],
                isInside);
    }
    if (op.getTaps()) {
      const Value own = b.select(
          isInside, b.linearize(taps, window.getKernel()), b.integer(-1));
      isInside = b.compare(CmpIPredicate::eq, load(op.getTaps(), indices), own);
    }
    return Values{addIf(b, isInside, sum[0], load(op.getInput(), indices))};
  };
  return b.loop(countElements(covering), b.number(0), addWindow);
}
