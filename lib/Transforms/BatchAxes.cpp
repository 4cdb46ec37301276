//===- BatchAxes.cpp - Keeps the samples of a batch apart -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BatchAxes.h"

#include "stan/Dialect/Stan/TensorBuilder.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::stan;

namespace {
/// Index i along `axis` belongs to sample i / inner % batch size.
struct Place {
  int64_t axis = 0;
  int64_t inner = 1;
  bool operator==(const Place &) const = default;
};

class BatchTracker {
public:
  explicit BatchTracker(int64_t batchSize) : batchSize(batchSize) {}

  /// False if the op mixes samples.
  bool visit(Operation *op);

  bool isBatchFirst(Value value) const {
    const auto found = places.find(value);
    return found != places.end() && found->second == Place();
  }

private:
  /// Where an operand's batch goes in the result; none if it is mixed.
  std::optional<Place> follow(OpOperand &use, Place place) const;
  std::optional<Place> follow(ReshapeOp op, Place place) const;

  int64_t batchSize;
  /// A value that depends on no sample has none.
  DenseMap<Value, Place> places;
};
} // namespace

static std::optional<Place> keepIf(bool holds, Place place) {
  return holds ? std::optional(place) : std::nullopt;
}

std::optional<Place> BatchTracker::follow(ReshapeOp op, Place place) const {
  const int64_t stride =
      place.inner *
      countElements(getShape(op.getInput()).drop_front(place.axis + 1));
  const ArrayRef<int64_t> shape = getShape(op.getResult());
  for (const int64_t axis : llvm::seq(std::ssize(shape))) {
    const int64_t own = countElements(shape.drop_front(axis + 1));
    if (stride % own == 0 && own * shape[axis] % (stride * batchSize) == 0)
      return Place{axis, stride / own};
  }
  return std::nullopt;
}

static std::optional<Place> followMatmul(OpOperand &use, Place place) {
  Operation *op = use.getOwner();
  const bool isLeft = use.getOperandNumber() == 0;
  const int64_t rank = std::ssize(getShape(use.get()));
  int64_t fromEnd = rank - place.axis;
  if (rank == 1 || fromEnd == (isLeft ? 1 : 2))
    return std::nullopt;
  const bool isOtherVector =
      getShape(op->getOperand(isLeft ? 1 : 0)).size() == 1;
  if (isOtherVector && fromEnd > 1)
    --fromEnd;
  return Place{std::ssize(getShape(op->getResult(0))) - fromEnd, place.inner};
}

std::optional<Place> BatchTracker::follow(OpOperand &use, Place place) const {
  Operation *op = use.getOwner();
  const ArrayRef<int64_t> shape = getShape(use.get());
  const size_t rank = shape.size();
  auto broadcast = [&] {
    return Place{place.axis + std::ssize(getShape(op->getResult(0))) -
                     std::ssize(shape),
                 place.inner};
  };
  if (op->hasTrait<Pointwise>())
    return broadcast();

  return TypeSwitch<Operation *, std::optional<Place>>(op)
      .Case([&](ReshapeOp reshape) { return follow(reshape, place); })
      .Case([&](MatmulOp) { return followMatmul(use, place); })
      .Case([&](TransposeOp transpose) {
        const auto order = resolveAxes(transpose.getOrder(), rank);
        return Place{llvm::find(order, place.axis) - order.begin(),
                     place.inner};
      })
      .Case<ConcatOp, LogSoftmaxOp, SliceOp, SoftmaxOp>([&](auto layer) {
        return keepIf(resolveAxis(layer.getAxis(), rank) != place.axis, place);
      })
      .Case([&](LayerNormOp norm) {
        const size_t whole = getShape(norm.getInput()).size();
        return keepIf(broadcast().axis < resolveAxis(norm.getAxis(), whole),
                      broadcast());
      })
      .Case([&](PadOp pad) {
        const int64_t i =
            place.axis - std::ssize(shape) + std::ssize(pad.getBefore());
        return keepIf(i < 0 || pad.getBefore()[i] + pad.getAfter()[i] == 0,
                      place);
      })
      .Case<ReduceLogSumExpOp, ReduceMaxOp, ReduceMeanOp, ReduceMinOp,
            ReduceSumOp>([&](auto reduce) {
        const auto axes = resolveAxes(reduce.getAxes(), rank);
        const int64_t dropped = llvm::count_if(axes, [&](int64_t axis) {
          return axis < place.axis && !reduce.getKeepDims();
        });
        return keepIf(!llvm::is_contained(axes, place.axis),
                      {place.axis - dropped, place.inner});
      })
      .Case<AttentionOp, CrossEntropyOp, GruOp, LstmOp, SequenceCrossEntropyOp,
            SigmoidCrossEntropyOp, SquaredErrorOp>(
          [&](auto) { return keepIf(place == Place(), place); })
      .Default([&](Operation *) {
        return keepIf(use.getOperandNumber() == 0 && place == Place(), place);
      });
}

bool BatchTracker::visit(Operation *op) {
  if (isa<InputOp, LabelsOp, TargetsOp>(op))
    places[op->getResult(0)] = {};
  for (OpOperand &use : op->getOpOperands()) {
    const auto found = places.find(use.get());
    if (found == places.end())
      continue;
    if (isa<OutputOp>(op)) {
      if (found->second != Place())
        return false;
      continue;
    }
    const std::optional<Place> place = follow(use, found->second);
    if (!place ||
        places.try_emplace(op->getResult(0), *place).first->second != *place)
      return false;
  }
  return true;
}

LogicalResult stan::checkSamplesStayApart(ModelOp model, int64_t batchSize) {
  BatchTracker tracker(batchSize);
  for (Operation &op : *model.getBody())
    if (batchSize > 1 && !tracker.visit(&op))
      return emitLayerError(&op)
             << "would mix the samples of a batch, which only "
                "'stan.batch_norm' may do; check its axes, and any reshape or "
                "transpose before it";
  return success();
}

DenseSet<Value> stan::findRowWise(ModelOp model, int64_t batchSize) {
  BatchTracker tracker(batchSize);
  DenseSet<Value> rowWise;
  for (Operation *layer : model.getOps<ShapeRule>()) {
    const Value result = layer->getResult(0);
    const bool isBatchFirst = batchSize == 1 || (tracker.visit(layer) &&
                                                 tracker.isBatchFirst(result));
    if (isBatchFirst && getShape(result).take_front() == ArrayRef(batchSize))
      rowWise.insert(result);
  }
  return rowWise;
}
