//===- FinalActivation.cpp - The activation behind a prediction -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FinalActivation.h"

#include "stan/Dialect/Stan/ReshapeLike.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;

FinalActivation::FinalActivation(Value prediction)
    : activation(prediction.getDefiningOp()) {
  const bool hasFirstDefaults =
      activation->getParentOfType<ModelOp>().hasFirstDefaults();
  while (hasFirstDefaults
             ? isa<FlattenOp, ReshapeOp>(activation)
             : isa<TransposeOp>(activation) || isReshapeLike(activation)) {
    views.push_back(activation);
    activation = activation->getOperand(0).getDefiningOp();
  }
  std::ranges::reverse(views);
}

/// The axis of the view's result that has the elements of the operand's `axis`;
/// -1 if the view splits or merges it.
static int64_t followAxis(Operation *view, int64_t axis) {
  const ArrayRef<int64_t> from = getShape(view->getOperand(0));
  const ArrayRef<int64_t> to = getShape(view->getResult(0));
  if (auto transpose = dyn_cast<TransposeOp>(view)) {
    const auto order = resolveAxes(transpose.getOrder(), from.size());
    return llvm::find(order, axis) - order.begin();
  }
  for (const int64_t candidate : llvm::seq(std::ssize(to)))
    if (to[candidate] == from[axis] &&
        countElements(to.drop_front(candidate)) ==
            countElements(from.drop_front(axis)))
      return candidate;
  return -1;
}

bool FinalActivation::isSoftmaxAlong(int64_t axis) const {
  const std::optional<int64_t> ownAxis =
      TypeSwitch<Operation *, std::optional<int64_t>>(activation)
          .Case<LogSoftmaxOp, SoftmaxOp>([](auto op) {
            return resolveAxis(op.getAxis(), getShape(op.getInput()).size());
          })
          .Default([](Operation *) { return std::nullopt; });
  if (activation->getParentOfType<ModelOp>().hasFirstDefaults())
    return isa<SoftmaxOp>(activation) && views.empty() && ownAxis == 1;
  int64_t current = ownAxis.value_or(-1);
  for (Operation *view : views)
    current = current < 0 ? current : followAxis(view, current);
  return current == axis;
}

Value FinalActivation::buildLogits(TensorBuilder &b) const {
  ArrayRef<Operation *> needed = views;
  while (!needed.empty() && !isa<TransposeOp>(needed.back()))
    needed = needed.drop_back();
  Value logits = activation->getOperand(0);
  for (Operation *view : needed) {
    if (isa<DropoutOp>(view))
      continue;
    Operation *copy = b.clone(*view);
    copy->setOperand(0, logits);
    logits = copy->getResult(0);
  }
  return logits;
}
