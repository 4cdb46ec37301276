//===- ScalarBuilder.cpp - Builds scalar code in arith and math -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ScalarBuilder.h"

using namespace mlir;
using namespace mlir::stan;
using arith::CmpIPredicate;

Value ScalarBuilder::number(double value) {
  return arith::ConstantOp::create(*this,
                                   getF32FloatAttr(static_cast<float>(value)));
}

Value ScalarBuilder::integer(int64_t value) {
  return arith::ConstantOp::create(
      *this, getI32IntegerAttr(static_cast<int32_t>(value)));
}

Value ScalarBuilder::truth() {
  return arith::ConstantOp::create(*this, getBoolAttr(true));
}

Value ScalarBuilder::add(Value a, Value b) {
  return isa<FloatType>(a.getType()) ? createOrFold<arith::AddFOp>(a, b)
                                     : createOrFold<arith::AddIOp>(a, b);
}

Value ScalarBuilder::sub(Value a, Value b) {
  return isa<FloatType>(a.getType()) ? createOrFold<arith::SubFOp>(a, b)
                                     : createOrFold<arith::SubIOp>(a, b);
}

Value ScalarBuilder::mul(Value a, int64_t b) {
  return createOrFold<arith::MulIOp>(a, integer(b));
}

Value ScalarBuilder::div(Value a, int64_t b) {
  return createOrFold<arith::DivSIOp>(a, integer(b));
}

Value ScalarBuilder::rem(Value a, int64_t b) {
  return createOrFold<arith::RemSIOp>(a, integer(b));
}

Value ScalarBuilder::min(Value a, int64_t b) {
  return createOrFold<arith::MinSIOp>(a, integer(b));
}

Value ScalarBuilder::max(Value a, int64_t b) {
  return createOrFold<arith::MaxSIOp>(a, integer(b));
}

Value ScalarBuilder::compare(CmpIPredicate predicate, Value a, Value b) {
  return createOrFold<arith::CmpIOp>(predicate, a, b);
}

Value ScalarBuilder::both(Value a, Value b) {
  return createOrFold<arith::AndIOp>(a, b);
}

Value ScalarBuilder::select(Value condition, Value a, Value b) {
  return createOrFold<arith::SelectOp>(condition, a, b);
}

Value ScalarBuilder::mask(Value condition, Value value) {
  return select(condition, value,
                isa<FloatType>(value.getType()) ? number(0) : integer(0));
}

Value ScalarBuilder::load(Value buffer, ValueRange indices) {
  return stank::LoadOp::create(
      *this, stank::getBufferType(buffer).getValueType(), buffer, indices);
}

void ScalarBuilder::store(Value value, Value buffer, ValueRange indices,
                          Value condition) {
  if (value.getType().isInteger(1))
    value = mask(value, integer(1));
  stank::StoreOp::create(*this, value, buffer, indices, condition);
}

Value ScalarBuilder::linearize(ArrayRef<Value> indices,
                               ArrayRef<int64_t> shape) {
  Value position = integer(0);
  for (auto [index, size] : llvm::zip_equal(indices, shape))
    position = add(mul(position, size), index);
  return position;
}

Indices ScalarBuilder::delinearize(Value position, ArrayRef<int64_t> shape) {
  Indices indices;
  for (auto [dim, size] : llvm::enumerate(shape)) {
    const Value index = div(position, countElements(shape.drop_front(dim + 1)));
    const bool isOutermost = countElements(shape.take_front(dim)) == 1;
    indices.push_back(isOutermost && size > 1 ? index : rem(index, size));
  }
  return indices;
}

SmallVector<Value>
ScalarBuilder::loop(int64_t count, ValueRange initial,
                    function_ref<SmallVector<Value>(Value, ValueRange)> body) {
  if (count == 1)
    return body(integer(0), initial);
  auto op = stank::LoopOp::create(*this, initial.getTypes(), count, initial);
  const InsertionGuard guard(*this);
  Block *block = createBlock(&op.getRegion(), {}, getI32Type(), getLoc());
  for (const Type type : initial.getTypes())
    block->addArgument(type, getLoc());
  stank::YieldOp::create(
      *this, body(block->getArgument(0), block->getArguments().drop_front()));
  return op.getResults();
}

Value ScalarBuilder::confine(Value index, int64_t least, int64_t most,
                             int64_t size, Value &isInside) {
  Value safe = index;
  if (least < 0) {
    isInside = both(isInside, compare(CmpIPredicate::sge, index, integer(0)));
    safe = max(safe, 0);
  }
  if (most >= size) {
    isInside =
        both(isInside, compare(CmpIPredicate::slt, index, integer(size)));
    safe = min(safe, size - 1);
  }
  return safe;
}

Value ScalarBuilder::followTap(WindowAttr window, size_t dim, Value output,
                               Value tap, int64_t inputs, int64_t outputs,
                               Value &isInside) {
  const int64_t stride = window.getStride()[dim];
  const int64_t dilation = window.getDilation()[dim];
  const int64_t before = window.getBefore()[dim];
  const int64_t reach = (window.getKernel()[dim] - 1) * dilation;
  const Value input =
      sub(add(mul(output, stride), mul(tap, dilation)), integer(before));
  return confine(input, -before, (outputs - 1) * stride + reach - before,
                 inputs, isInside);
}

Value ScalarBuilder::retraceTap(WindowAttr window, size_t dim, Value input,
                                Value tap, int64_t inputs, int64_t outputs,
                                Value &isInside) {
  const int64_t stride = window.getStride()[dim];
  const int64_t dilation = window.getDilation()[dim];
  const int64_t before = window.getBefore()[dim];
  const int64_t reach = (window.getKernel()[dim] - 1) * dilation;
  const Value scaled = sub(add(input, before), mul(tap, dilation));
  isInside = both(isInside,
                  compare(CmpIPredicate::eq, rem(scaled, stride), integer(0)));
  return confine(div(scaled, stride), before - reach,
                 (inputs - 1 + before) / stride, outputs, isInside);
}
