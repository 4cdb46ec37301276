//===- Shapes.cpp - The shape rule of each layer --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ShapeRules.h"
#include "llvm/ADT/SmallSet.h"

using namespace mlir;
using namespace mlir::stan;

static RankedTensorType batchOf(Operation *op, int64_t batchSize,
                                SmallVector<int64_t> sample) {
  sample.insert(sample.begin(), batchSize);
  return floats(op, sample);
}

RankedTensorType stan::blame(InFlightDiagnostic error, Value operand) {
  if (Operation *source = operand.getDefiningOp()) {
    const StringRef name = getLayerName(source);
    error.attachNote(source->getLoc())
        << "the input comes from "
        << (name.empty() ? "here" : ("'" + name + "'").str());
  }
  return nullptr;
}

bool stan::isBatch(Operation *op, int64_t batchSize, size_t least, size_t most,
                   StringRef wanted) {
  const Value operand = op->getOperand(0);
  const ArrayRef<int64_t> shape = getShape(operand);
  if (shape.size() > least && shape.size() <= most + 1 &&
      shape.front() == batchSize)
    return true;
  blame(emitLayerError(op) << "needs " << wanted << ", but its input is "
                           << formatShape(shape),
        operand);
  return false;
}

bool stan::hasShape(Operation *op, Value parameter, StringRef what,
                    ArrayRef<int64_t> wanted) {
  if (getShape(parameter) == wanted)
    return true;
  blame(emitLayerError(op) << "needs a " << what << " of "
                           << formatShape(wanted) << ", but is given "
                           << formatShape(getShape(parameter)),
        parameter);
  return false;
}

bool stan::areAxes(Operation *op, ArrayRef<int64_t> axes) {
  const ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  llvm::SmallSet<int64_t, MaxRank> seen;
  for (const int64_t axis : axes) {
    if (axis < -std::ssize(shape) || axis >= std::ssize(shape)) {
      blame(emitLayerError(op) << "names axis " << axis << ", but its input is "
                               << formatShape(shape),
            op->getOperand(0));
      return false;
    }
    if (!seen.insert(resolveAxis(axis, shape.size())).second) {
      emitLayerError(op) << "names axis " << axis << " twice";
      return false;
    }
  }
  return true;
}

static bool isSamples(Operation *op, int64_t batchSize) {
  return isBatch(op, batchSize, 1, MaxRank - 1, "a batch of samples");
}

static bool isRows(Operation *op, int64_t batchSize) {
  const ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  const bool isFlat =
      shape.size() > 2 && countElements(shape.drop_front(2)) == 1;
  return isBatch(op, batchSize, 1, isFlat ? MaxRank - 1 : 1,
                 "a score for each class (batch x classes)");
}

LogicalResult stan::detail::verifyInferredType(Operation *op,
                                               int64_t batchSize) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type)
    return success();
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<PendingType>))
    return emitLayerError(op) << "has a type, but its operands have none";
  const RankedTensorType inferred = cast<ShapeRule>(op).inferType(batchSize);
  if (inferred && inferred != type)
    return emitLayerError(op) << "gives " << inferred << ", not " << type;
  return success(inferred != nullptr);
}

RankedTensorType stan::detail::inferBroadcastType(Operation *op) {
  if (auto shape = broadcastShapes(op->getOperands()))
    return floats(op, *shape);
  const ValueRange operands = op->getOperands();
  size_t fitting = 1;
  while (broadcastShapes(operands.take_front(fitting + 1)))
    ++fitting;
  return blame(emitLayerError(op)
                   << "cannot broadcast "
                   << formatShape(
                          *broadcastShapes(operands.take_front(fitting)))
                   << " with " << formatShape(getShape(operands[fitting])),
               operands[fitting]);
}

//===----------------------------------------------------------------------===//
// Layers with weights
//===----------------------------------------------------------------------===//

SmallVector<int64_t> DenseOp::getWeightShape() {
  return {getUnits(), countElements(getShape(getInput()).drop_front())};
}

bool stan::parametersFit(Operation *op, ArrayRef<int64_t> weight,
                         int64_t bias) {
  const ValueRange given = op->getOperands().drop_front();
  return (given.empty() || hasShape(op, given[0], "weight", weight)) &&
         (given.size() < 2 || hasShape(op, given[1], "bias", bias));
}

RankedTensorType DenseOp::inferType(int64_t batchSize) {
  if (!isSamples(*this, batchSize) ||
      !parametersFit(*this, getWeightShape(), getUnits()))
    return nullptr;
  return floats(*this, {batchSize, getUnits()});
}

RankedTensorType BatchNormOp::inferType(int64_t batchSize) {
  if (!isBatch(*this, batchSize, 1, 3,
               "batch x channels, and up to two more dimensions"))
    return nullptr;
  const ArrayRef<int64_t> shape = getShape(getInput());
  static constexpr StringRef Roles[] = {"mean", "variance", "weight", "bias"};
  for (auto [parameter, role] : llvm::zip(getParameters(), Roles))
    if (!hasShape(*this, parameter, role, shape[1]))
      return nullptr;
  return floats(*this, shape);
}

RankedTensorType LayerNormOp::inferType(int64_t /*batchSize*/) {
  if (!areAxes(*this, getAxis()))
    return nullptr;
  const ArrayRef<int64_t> shape = getShape(getInput());
  for (const Value parameter : getParameters()) {
    SmallVector<int64_t> both(shape);
    if (!broadcastInto(both, getShape(parameter)) || both != shape)
      return blame(emitLayerError(*this) << "cannot broadcast "
                                         << formatShape(getShape(parameter))
                                         << " to " << formatShape(shape),
                   parameter);
  }
  return floats(*this, shape);
}

//===----------------------------------------------------------------------===//
// Other layers
//===----------------------------------------------------------------------===//

RankedTensorType InputOp::inferType(int64_t batchSize) {
  return batchOf(*this, batchSize, getShape());
}

RankedTensorType TargetsOp::inferType(int64_t batchSize) {
  return batchOf(*this, batchSize, getShape());
}

RankedTensorType LabelsOp::inferType(int64_t batchSize) {
  return RankedTensorType::get({batchSize}, IntegerType::get(getContext(), 32));
}

RankedTensorType ParameterOp::inferType(int64_t /*batchSize*/) {
  return floats(*this, getShape());
}

RankedTensorType ConstantOp::inferType(int64_t /*batchSize*/) {
  return floats(*this, {});
}

RankedTensorType DropoutOp::inferType(int64_t batchSize) {
  return isSamples(*this, batchSize) ? floats(*this, getShape(getInput()))
                                     : nullptr;
}

RankedTensorType FlattenOp::inferType(int64_t batchSize) {
  if (!isSamples(*this, batchSize))
    return nullptr;
  return floats(*this,
                {batchSize, countElements(getShape(getInput()).drop_front())});
}

RankedTensorType CrossEntropyOp::inferType(int64_t batchSize) {
  if (!isRows(*this, batchSize))
    return nullptr;
  if (!getLabels().getDefiningOp<LabelsOp>())
    return blame(emitLayerError(*this)
                     << "needs 'stan.labels' as its second operand",
                 getLabels());
  return floats(*this, {batchSize});
}

static RankedTensorType inferComparison(Operation *op, int64_t batchSize) {
  if (!isSamples(op, batchSize))
    return nullptr;
  const Value target = op->getOperand(1);
  const ArrayRef<int64_t> predicted = getShape(op->getOperand(0));
  if (getShape(target) != predicted)
    return blame(emitLayerError(op)
                     << "compares " << formatShape(predicted) << " with "
                     << formatShape(getShape(target)),
                 target);
  return floats(op, {batchSize});
}

RankedTensorType SigmoidCrossEntropyOp::inferType(int64_t batchSize) {
  return inferComparison(*this, batchSize);
}

RankedTensorType SquaredErrorOp::inferType(int64_t batchSize) {
  if (!getTarget().getDefiningOp<LabelsOp>())
    return inferComparison(*this, batchSize);
  return isRows(*this, batchSize) ? floats(*this, {batchSize}) : nullptr;
}
