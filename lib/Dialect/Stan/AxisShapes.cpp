//===- AxisShapes.cpp - Shapes of ops that work along axes ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::stan;

RankedTensorType stan::detail::inferReducedType(Operation *op,
                                                ArrayRef<int64_t> axes,
                                                bool keepsDimensions) {
  if (axes.empty()) {
    emitLayerError(op) << "needs at least one axis";
    return nullptr;
  }
  if (!areAxes(op, axes))
    return nullptr;
  const ArrayRef<int64_t> input = getShape(op->getOperand(0));
  const SmallVector<int64_t> reduced = resolveAxes(axes, input.size());
  SmallVector<int64_t> shape;
  for (const int64_t dim : llvm::seq(std::ssize(input))) {
    if (!llvm::is_contained(reduced, dim))
      shape.push_back(input[dim]);
    else if (keepsDimensions)
      shape.push_back(1);
  }
  return floats(op, shape);
}

RankedTensorType SoftmaxOp::inferType(int64_t /*batchSize*/) {
  return areAxes(*this, getAxis()) ? floats(*this, getShape(getInput()))
                                   : nullptr;
}

RankedTensorType LogSoftmaxOp::inferType(int64_t /*batchSize*/) {
  return areAxes(*this, getAxis()) ? floats(*this, getShape(getInput()))
                                   : nullptr;
}

RankedTensorType MatmulOp::inferType(int64_t /*batchSize*/) {
  const ArrayRef<int64_t> a = getShape(getLhs());
  const ArrayRef<int64_t> b = getShape(getRhs());
  auto leading = [](ArrayRef<int64_t> shape) {
    return shape.drop_back(std::min<size_t>(shape.size(), 2));
  };
  SmallVector<int64_t> shape(leading(a));
  if (a.empty() || b.empty() || a.back() != b[leading(b).size()] ||
      !broadcastInto(shape, leading(b)))
    return blame(emitLayerError(*this) << "cannot multiply " << formatShape(a)
                                       << " by " << formatShape(b),
                 getRhs());
  if (a.size() > 1)
    shape.push_back(a[a.size() - 2]);
  if (b.size() > 1)
    shape.push_back(b.back());
  return floats(*this, shape);
}

RankedTensorType ReshapeOp::inferType(int64_t batchSize) {
  const ArrayRef<int64_t> input = stan::getShape(getInput());
  const int64_t elements = countElements(input);
  SmallVector<int64_t> shape = getShape();
  llvm::replace(shape, int64_t{0}, batchSize);
  if (auto *rest = llvm::find(shape, -1); rest != shape.end()) {
    *rest = 1;
    *rest = elements / countElements(shape);
  }
  if (llvm::any_of(shape, [](int64_t size) { return size < 1; }) ||
      countElements(shape) != elements)
    return blame(emitLayerError(*this)
                     << "cannot reshape " << formatShape(input) << " to "
                     << getShapeAttr()
                     << "; 0 is the batch size, and one -1 takes the rest",
                 getInput());
  return floats(*this, shape);
}

RankedTensorType TransposeOp::inferType(int64_t /*batchSize*/) {
  const ArrayRef<int64_t> input = getShape(getInput());
  if (getOrder().size() != input.size())
    return blame(emitLayerError(*this)
                     << "orders " << getOrder().size()
                     << " dimensions, but its input is " << formatShape(input),
                 getInput());
  if (!areAxes(*this, getOrder()))
    return nullptr;
  return floats(*this,
                llvm::map_to_vector(resolveAxes(getOrder(), input.size()),
                                    [&](int64_t dim) { return input[dim]; }));
}

RankedTensorType ConcatOp::inferType(int64_t /*batchSize*/) {
  if (getInputs().empty()) {
    emitLayerError(*this) << "needs at least one input";
    return nullptr;
  }
  if (!areAxes(*this, getAxis()))
    return nullptr;
  const ArrayRef<int64_t> first = getShape(getInputs().front());
  const int64_t axis = resolveAxis(getAxis(), first.size());
  SmallVector<int64_t> shape(first);
  for (const Value input : getInputs().drop_front()) {
    const ArrayRef<int64_t> next = getShape(input);
    if (next.size() != first.size() ||
        next.take_front(axis) != first.take_front(axis) ||
        next.drop_front(axis + 1) != first.drop_front(axis + 1))
      return blame(emitLayerError(*this)
                       << "cannot join " << formatShape(first) << " and "
                       << formatShape(next) << " along axis " << axis,
                   input);
    shape[axis] += next[axis];
  }
  return floats(*this, shape);
}

std::pair<int64_t, int64_t> SliceOp::getRange() {
  const ArrayRef<int64_t> shape = getShape(getInput());
  const int64_t size = shape[resolveAxis(getAxis(), shape.size())];
  const int64_t step = std::clamp(getStep(), -size, size);
  const int64_t low = step < 0 ? -1 : 0;
  const int64_t high = low + size;
  auto resolve = [&](std::optional<int64_t> index, int64_t otherwise) {
    return index ? std::clamp(*index < 0 ? *index + size : *index, low, high)
                 : otherwise;
  };
  const int64_t start = resolve(getStart(), step < 0 ? high : low);
  const int64_t stop = resolve(getStop(), step < 0 ? low : high);
  return {start,
          std::max<int64_t>(llvm::divideCeilSigned(stop - start, step), 0)};
}

RankedTensorType SliceOp::inferType(int64_t /*batchSize*/) {
  if (!areAxes(*this, getAxis()))
    return nullptr;
  SmallVector<int64_t> shape(getShape(getInput()));
  const int64_t axis = resolveAxis(getAxis(), shape.size());
  if (getStep() == 0 || getRange().second == 0)
    return blame(emitLayerError(*this) << "takes nothing from axis " << axis
                                       << " of " << formatShape(shape),
                 getInput());
  shape[axis] = getRange().second;
  return floats(*this, shape);
}

RankedTensorType PadOp::inferType(int64_t /*batchSize*/) {
  SmallVector<int64_t> shape(getShape(getInput()));
  if (getBefore().size() > shape.size())
    return blame(emitLayerError(*this)
                     << "pads " << getBefore().size()
                     << " dimensions, but its input is " << formatShape(shape),
                 getInput());
  for (auto [size, before, after] :
       llvm::zip(MutableArrayRef(shape).take_back(getBefore().size()),
                 getBefore(), getAfter())) {
    if (getMode() == "reflect" && std::max(before, after) >= size)
      return blame(emitLayerError(*this)
                       << "cannot reflect " << std::max(before, after)
                       << " elements of a dimension of " << size,
                   getInput());
    size += before + after;
  }
  return floats(*this, shape);
}
