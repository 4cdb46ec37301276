//===- SequencePrimitives.cpp - Lookups and recurrences -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Sequences.h"
#include "stan/Dialect/Stan/TensorBuilder.h"

using namespace mlir;
using namespace mlir::stan;

WindowAttr stan::getPixelWindow(MLIRContext *context) {
  return WindowAttr::get(context, {1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}, 1);
}

Value stan::spreadTokens(TensorBuilder &b, Value tokens, int64_t channels) {
  const SmallVector<int64_t> shape = {getShape(tokens)[0], channels, 1,
                                      getShape(tokens)[1]};
  const Value channel = b.broadcast(b.iota(channels), shape, {1});
  return b.mask(b.isSameWhole(channel, b.broadcast(tokens, shape, {0, 3})),
                b.constant(1));
}

static LogicalResult verifyLookup(Operation *op, ArrayRef<int64_t> table,
                                  ArrayRef<int64_t> tokens,
                                  ArrayRef<int64_t> steps) {
  if (table.size() != 4 || countElements(table.drop_front(2)) != 1 ||
      steps != ArrayRef<int64_t>{tokens[0], table[1], 1, tokens[1]})
    return op->emitOpError(
        "needs rows of one pixel, and a pixel for each token");
  return success();
}

LogicalResult LookupOp::verify() {
  return verifyLookup(*this, getShape(getTable()), getShape(getTokens()),
                      getShape(getResult()));
}

LogicalResult SumByTokenOp::verify() {
  return verifyLookup(*this, getShape(getResult()), getShape(getTokens()),
                      getShape(getInput()));
}

/// A GPU sums a frequent token's terms one after another, so with few rows a
/// product with one-hot images is faster.
SmallVector<Value> LookupOp::differentiate(TensorBuilder &b, Value gradient) {
  constexpr int64_t MostOneHotRows = 2048;
  const ArrayRef<int64_t> shape = getShape(getTable());
  const TargetAttr target = (*this)->getParentOfType<ModelOp>().getTargetAttr();
  if (!target || !target.isCuda() || shape[0] > MostOneHotRows)
    return {SumByTokenOp::create(b, b.floats(shape), gradient, getTokens()),
            nullptr};
  const Value picks = TensorBuilder::named(
      spreadTokens(b, getTokens(), shape[0]), getLayerName(*this) + ".picks");
  return {b.product(ProductRole::WeightGrad, picks, gradient, shape,
                    getPixelWindow(getContext())),
          nullptr};
}

//===----------------------------------------------------------------------===//
// Recurrences
//===----------------------------------------------------------------------===//

StepProduct::StepProduct(Operation *recurrence)
    : weights(getShape(recurrence->getOperand(0))) {
  const int64_t batch = getShape(recurrence->getResult(0)).front();
  operand = {batch, weights[1], 1, 1};
  dots = {batch, weights[0]};
}

/// `narrow` have a feature for each unit, and `wide` one for each gate of it.
template <class Op>
static LogicalResult verifyRecurrence(Op op, ValueRange narrow,
                                      ValueRange wide) {
  const int64_t batch = getShape(op.getHidden())[0];
  const int64_t units = getShape(op.getHidden())[1];
  const int64_t sums = RecurOp::NumGates * units;
  const int64_t steps = getShape(op.getInputs())[3];
  auto all = [](ValueRange values, ArrayRef<int64_t> shape) {
    return llvm::all_of(values,
                        [&](Value value) { return getShape(value) == shape; });
  };
  SmallVector<int64_t> weights = {sums, units, 1, 1};
  if (isa<RecurGradOp>(op))
    std::swap(weights[0], weights[1]);
  if (units % RecurOp::UnitMultiple == 0 && all(op.getWeights(), weights) &&
      all(op.getLengths(), batch) &&
      all({op.getFirstHidden(), op.getFirstCarry(), op.getCarry()},
          {batch, units}) &&
      all(narrow, {batch, units, 1, steps}) &&
      all(op.getInputs(), {batch, sums, 1, steps}) &&
      all(wide, {batch, sums, 1, steps}))
    return success();
  return op.emitOpError("needs shapes that agree, and a multiple of ")
         << RecurOp::UnitMultiple << " units";
}

LogicalResult RecurOp::verify() {
  const ValueRange saved = getSaved();
  if (saved.empty())
    return verifyRecurrence(*this, getOutputs(), {});
  if (saved.size() != 3)
    return emitOpError("saves three sequences or none");
  return verifyRecurrence(*this, {getOutputs(), saved[1], saved[2]}, saved[0]);
}

LogicalResult RecurGradOp::verify() {
  return verifyRecurrence(*this, {getCarries(), getOutputGradients()},
                          getSums());
}

SmallVector<Value> RecurOp::differentiateAll(TensorBuilder &b,
                                             ArrayRef<Value> gradients) {
  if (getSaved().empty())
    return {};
  auto orZeros = [&](size_t index) {
    return gradients[index]
               ? gradients[index]
               : TensorBuilder::named(
                     b.broadcast(b.constant(0), getShape(getResult(index)), {}),
                     getLayerName(*this) + ".no_grad");
  };
  const Value transposed =
      TensorBuilder::named(b.transpose(getWeights(), {1, 0, 2, 3}),
                           getLayerName(*this) + ".transposed");
  const Value hidden = orZeros(0);
  const Value carry = orZeros(1);
  const Value outputs = orZeros(2);
  auto back = RecurGradOp::create(
      b, hidden.getType(), carry.getType(), getInputs().getType(), transposed,
      getLengths(), hidden, carry, getSaved()[0], getSaved()[1], outputs,
      getCell(), getReverse(), AlgorithmAttr(), StringAttr());
  setLayerName(back, getLayerName(*this) + ".grad");
  return {b.product(ProductRole::WeightGrad, back.getSums(), getSaved()[2],
                    getShape(getWeights()), getPixelWindow(getContext())),
          nullptr, back.getHidden(), back.getCarry(), back.getSums()};
}
