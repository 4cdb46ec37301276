//===- Views.cpp - Layers that move elements about ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Pointwise layers are here too, as they move ahead of reshapes.
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::stan;

SmallVector<int64_t> stan::asImages(ArrayRef<int64_t> shape) {
  SmallVector<int64_t> images(shape);
  if (shape.size() == 3)
    images.insert(images.begin() + 2, 1);
  return images;
}

bool stan::hasHeightOne(Value value) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  return reshape && getShape(value).size() == 3 &&
         getShape(reshape.getInput()) == ArrayRef(asImages(getShape(value)));
}

Value LayerExpander::getImages(Operation *layer) {
  const Value input = values.lookup(layer->getOperand(0));
  return b.reshape(input, asImages(getShape(input)));
}

Value LayerExpander::skipReshape(Value batch) const {
  auto reshape = batch.getDefiningOp<ReshapeOp>();
  const bool keepsRows = reshape && getShape(reshape.getInput()).take_front() ==
                                        getShape(batch).take_front();
  return keepsRows ? reshape.getInput() : batch;
}

//===----------------------------------------------------------------------===//
// Pointwise layers
//===----------------------------------------------------------------------===//

/// `shape` broadcasts to the result of `reshape`. Finds the shape in which it
/// would broadcast to the input likewise, if there is one.
static std::optional<SmallVector<int64_t>> moveBefore(ReshapeOp reshape,
                                                      ArrayRef<int64_t> shape) {
  const ArrayRef<int64_t> result = getShape(reshape.getResult());
  SmallVector<int64_t> aligned(result.size() - shape.size(), 1);
  llvm::append_range(aligned, shape);
  ArrayRef<int64_t> rest = aligned;
  SmallVector<int64_t> moved;
  for (auto [from, to] :
       findRegroupings(getShape(reshape.getInput()), result)) {
    const ArrayRef<int64_t> own = rest.take_front(to.size());
    rest = rest.drop_front(to.size());
    if (countElements(own) == 1)
      moved.append(moved.empty() ? 0 : from.size(), 1);
    else if (own == to)
      llvm::append_range(moved, from);
    else
      return std::nullopt;
  }
  return moved;
}

Value LayerExpander::expandPointwise(Operation *op) {
  Operation *copy = b.clone(*op, values);
  const Shape shape = getShape(op->getResult(0));
  if (shape.size() == 3 &&
      llvm::any_of(copy->getOperands(), isComputedAsSteps)) {
    b.setInsertionPoint(copy);
    for (OpOperand &use : copy->getOpOperands())
      use.set(toSteps(b, use.get()));
    b.setInsertionPointAfter(copy);
    insertProbes(op, copy);
    copy->getResult(0).setType(b.floats({shape[0], shape[2], 1, shape[1]}));
    return fromSteps(b, copy->getResult(0), getLayerName(op));
  }
  for (const Value operand : copy->getOperands()) {
    auto reshape = operand.getDefiningOp<ReshapeOp>();
    if (!reshape || getShape(operand) != shape)
      continue;
    SmallVector<SmallVector<int64_t>> shapes;
    for (const Value each : copy->getOperands()) {
      if (getShape(each) == shape)
        shapes.emplace_back(getShape(reshape.getInput()));
      else if (auto moved = moveBefore(reshape, getShape(each)))
        shapes.push_back(*moved);
    }
    if (shapes.size() < copy->getNumOperands())
      continue;

    const OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(copy);
    for (auto [use, moved] : llvm::zip(copy->getOpOperands(), shapes))
      use.set(b.reshape(use.get(), moved));
    copy->getResult(0).setType(reshape.getInput().getType());
    break;
  }
  insertProbes(op, copy);
  return copy->getResult(0);
}

/// The mask goes by an element's position in its sample, whatever the shape.
Value LayerExpander::expand(DropoutOp op) {
  if (!training)
    return values.lookup(op.getInput());
  const Value x = skipReshape(values.lookup(op.getInput()));
  const Value key =
      b.feed(op.getSteady() ? "period_key" : "epoch_key", b.integers({}));
  const auto salt = static_cast<uint32_t>(llvm::xxh3_64bits(getLayerName(op)));
  const Value rate = setting(op, "rate", op.getRate());
  auto drop = [&](Value value, Value draws) {
    const Value isDropped = b.less(draws, rate);
    const Value gain = b.div(b.constant(1), b.sub(b.constant(1), rate));
    return b.select(isDropped, b.constant(0), b.mul(value, gain));
  };
  const Value draws = RandomOp::create(b, x.getType(), key, sampleIds(), salt);
  if (!isComputedAsSteps(x))
    return drop(x, draws);
  const Value steps = toSteps(b, x);
  return fromSteps(b, drop(steps, toSteps(b, draws)), getLayerName(op));
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

Value LayerExpander::expand(TransposeOp op) {
  return b.transpose(values.lookup(op.getInput()),
                     resolveAxes(op.getOrder(), op.getOrder().size()));
}

/// Each piece is padded with zeros to the whole, and they are added.
static Value concatenate(TensorBuilder &b, ArrayRef<Value> pieces,
                         int64_t axis) {
  int64_t size = 0;
  for (const Value piece : pieces)
    size += getShape(piece)[axis];
  Value whole;
  int64_t offset = 0;
  for (const Value piece : pieces) {
    const Value padded = b.restride(piece, axis, {-offset, size});
    whole = whole ? b.add(whole, padded) : padded;
    offset += getShape(piece)[axis];
  }
  return whole;
}

std::pair<Value, int64_t> LayerExpander::getInputAndAxis(Operation *layer,
                                                         int64_t axis) {
  const Value input = values.lookup(layer->getOperand(0));
  const int64_t dim = resolveAxis(axis, getShape(input).size());
  if (hasHeightOne(input))
    return {getImages(layer), dim == 2 ? 3 : dim};
  return {input, dim};
}

Value LayerExpander::expand(ConcatOp op) {
  if (isComputedAsSteps(values.lookup(op.getInputs().front())) &&
      resolveAxis(op.getAxis(), 3) == 2) {
    const auto steps = llvm::map_to_vector(
        op.getInputs(), [&](Value input) { return getSteps(input); });
    return fromSteps(b, concatenate(b, steps, 1), getLayerName(op));
  }
  const auto [first, axis] = getInputAndAxis(op, op.getAxis());
  SmallVector<Value> pieces;
  for (const Value input : op.getInputs()) {
    SmallVector<int64_t> shape(getShape(first));
    shape[axis] =
        getShape(input)[resolveAxis(op.getAxis(), getShape(input).size())];
    pieces.push_back(b.reshape(values.lookup(input), shape));
  }
  return concatenate(b, pieces, axis);
}

Value LayerExpander::expand(SliceOp op) {
  const auto [input, axis] = getInputAndAxis(op, op.getAxis());
  const auto [start, count] = op.getRange();
  return b.restride(input, axis, {start, count, count == 1 ? 1 : op.getStep()});
}

/// `count` copies of the element at `index` along `axis`.
static Value repeat(TensorBuilder &b, Value x, int64_t axis, int64_t index,
                    int64_t count) {
  SmallVector<int64_t> shape(getShape(x));
  shape[axis] = count;
  SmallVector<int64_t> rest(shape);
  rest.erase(rest.begin() + axis);
  return b.spread(b.reshape(b.restride(x, axis, {index, 1}), rest), shape,
                  axis);
}

Value LayerExpander::expand(PadOp op) {
  if (op.getBefore().empty())
    return values.lookup(op.getInput());
  Value x = getInputAndAxis(op, -1).first;
  int64_t fromEnd = -std::ssize(op.getBefore());
  for (auto [before, after] : llvm::zip(op.getBefore(), op.getAfter())) {
    const int64_t axis = getInputAndAxis(op, fromEnd++).second;
    const int64_t size = getShape(x)[axis];
    if (op.getMode() == "constant") {
      x = b.restride(x, axis, {-before, before + size + after},
                     op.getValue().value_or(0));
      continue;
    }
    const bool reflects = op.getMode() == "reflect";
    SmallVector<Value> pieces;
    if (before > 0)
      pieces.push_back(reflects ? b.restride(x, axis, {before, before, -1})
                                : repeat(b, x, axis, 0, before));
    pieces.push_back(x);
    if (after > 0)
      pieces.push_back(reflects ? b.restride(x, axis, {size - 2, after, -1})
                                : repeat(b, x, axis, size - 1, after));
    x = concatenate(b, pieces, axis);
  }
  return x;
}
