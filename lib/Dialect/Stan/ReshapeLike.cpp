//===- ReshapeLike.cpp - Layers that only change a shape ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/ReshapeLike.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;

bool stan::isReshapeLike(Operation *op) {
  if (op->getNumOperands() != 1 ||
      countElements(getShape(op->getOperand(0))) !=
          countElements(getShape(op->getResult(0))))
    return false;
  return TypeSwitch<Operation *, bool>(op)
      .Case<ConcatOp, FlattenOp, PadOp, ReduceLogSumExpOp, ReduceMaxOp,
            ReduceMeanOp, ReduceMinOp, ReduceSumOp, ReshapeOp>(
          [](auto) { return true; })
      .Case([](SliceOp slice) { return slice.getRange().first == 0; })
      .Case([](DropoutOp dropout) { return dropout.getRate() == 0; })
      .Case<AvgPoolOp, MaxPoolOp>(
          [](auto pool) { return pool.getKernel() == Pair{1, 1}; })
      .Default([](Operation *) { return false; });
}

Value stan::findValueBeforeReshapes(Value value) {
  while (isReshapeLike(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}
