//===- Reshaping.cpp - Imports Reshape and its relatives ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

static int64_t countOrZero(ArrayRef<int64_t> shape) {
  return llvm::is_contained(shape, 0) ? 0 : countElements(shape);
}

/// In row-major order, a tensor with a batch is [outer, batch, inner].
static int64_t countOuterElements(Node &node, Value value, size_t batchAxis) {
  return countElements(getShape(value).take_front(batchAxis)) *
         node.getNetwork().getOuterSize(value);
}

/// How much of `outer` falls into dimension `axis`, if the batch fits there.
static std::optional<int64_t> fitBatch(ArrayRef<int64_t> shape, size_t axis,
                                       int64_t outer, int64_t batchSize) {
  const int64_t before = countElements(shape.take_front(axis));
  if (outer % before != 0 || shape[axis] % batchSize != 0 ||
      shape[axis] / batchSize % (outer / before) != 0)
    return std::nullopt;
  return outer / before;
}

Item onnx_import::reshape(Node &node, const Item &item,
                          ArrayRef<int64_t> shape) {
  if (node.hasFailed() || item.getShape() == shape)
    return item;
  if (llvm::any_of(shape, [](int64_t size) { return size < 0; }) ||
      countOrZero(shape) != countOrZero(item.getShape()))
    return node.reject("cannot reshape " + formatShape(item.getShape()) +
                       " to " + formatShape(shape));
  if (const Constant *constant = item.constant.get()) {
    size_t next = 0;
    return node.fold(constant->type, shape, [&](ArrayRef<int64_t>) {
      return constant->values[next++];
    });
  }

  const Value input = node.toOperand(item);
  const std::optional<size_t> from = findBatch(item.getShape());
  const std::optional<size_t> to = findBatch(shape);
  if (!from || !to)
    return node.add<ReshapeOp>(input, {{"shape", Shape(shape)}});
  const std::optional<int64_t> outer =
      fitBatch(shape, *to, countOuterElements(node, input, *from), AnyBatch);
  if (!outer)
    return node.refuse("that mixes the samples of a batch");
  if (shape.size() == 2 && shape[0] == AnyBatch && item.getRank() > 1 &&
      item.getShape()[0] == AnyBatch)
    return node.add<FlattenOp>(input);
  Shape written(shape);
  written[*to] = shape[*to] == AnyBatch ? 0 : -1;
  const Value result = node.add<ReshapeOp>(input, {{"shape", written}});
  if (result)
    node.getNetwork().setOuterSize(result, *outer);
  return result;
}

static void inferRest(Shape &shape, int64_t elements) {
  auto *rest = llvm::find(shape, -1);
  if (rest == shape.end())
    return;
  *rest = 1;
  if (llvm::all_of(shape, [](int64_t size) { return size > 0; }))
    *rest = elements / countElements(shape);
}

/// A file with a fixed batch has that size multiplied into its shapes. Finds
/// the dimension where the input's samples end up, and frees it.
static void restoreBatch(Node &node, Shape &shape, int64_t batchSize) {
  const ArrayRef<int64_t> input = node.inputs[0].getShape();
  const size_t from = *findBatch(input);
  const int64_t elements = countElements(input) / AnyBatch * batchSize;
  inferRest(shape, elements);
  if (llvm::any_of(shape, [](int64_t size) { return size < 1; }) ||
      countElements(shape) != elements)
    return;
  const int64_t outer = countOuterElements(node, node.inputs[0].value, from);
  SmallVector<size_t> axes;
  for (const size_t axis : llvm::seq(shape.size()))
    if (fitBatch(shape, axis, outer, batchSize))
      axes.push_back(axis);
  if (axes.empty()) {
    node.refuse("that mixes the samples of a batch");
    return;
  }
  // Only a batch of 1 leaves a choice. It takes a dimension of its own if there
  // is one, or else the neighbour that has not simply been kept.
  const auto *own =
      llvm::find_if(axes, [&](size_t axis) { return shape[axis] == 1; });
  const bool keepsNext =
      from + 1 < input.size() && shape[axes.back()] == input[from + 1];
  size_t axis = keepsNext ? axes.front() : axes.back();
  if (own != axes.end())
    axis = *own;
  shape[axis] = shape[axis] / batchSize * AnyBatch;
}

static Item importReshape(Node &node) {
  const Item &input = node.inputs[0];
  Shape shape = node.getKnownIntegers(1);
  if (!node.getInteger("allowzero", 0))
    for (auto [size, original] : llvm::zip(shape, input.getShape()))
      size = size == 0 ? original : size;
  const std::optional<int64_t> fixed = node.getNetwork().getFixedBatch();
  if (fixed && findBatch(input.getShape()) && !findBatch(shape))
    restoreBatch(node, shape, *fixed);
  inferRest(shape, countOrZero(input.getShape()));
  return reshape(node, input, shape);
}

static Item importFlatten(Node &node) {
  const ArrayRef<int64_t> shape = node.inputs[0].getShape();
  int64_t axis = node.getInteger("axis", 1);
  if (axis != std::ssize(shape) && !node.resolveAxes(axis, std::ssize(shape)))
    return {};
  return reshape(node, node.inputs[0],
                 {countOrZero(shape.take_front(axis)),
                  countOrZero(shape.drop_front(axis))});
}

static Item importSqueeze(Node &node) {
  const Item &input = node.inputs[0];
  Shape axes = node.getAxes(1);
  if (!node.resolveAxes(axes, input.getRank()) ||
      !node.keepsSamplesApart(input.getShape(), axes))
    return {};
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(input.getShape()))
    if (axes.empty() ? size != 1
                     : !llvm::is_contained(axes, static_cast<int64_t>(axis)))
      shape.push_back(size);
  return reshape(node, input, shape);
}

static Item importUnsqueeze(Node &node) {
  Shape shape(node.inputs[0].getShape());
  Shape axes = node.getAxes(1);
  if (!node.resolveAxes(axes, std::ssize(shape) + std::ssize(axes)))
    return {};
  llvm::sort(axes);
  for (const int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return reshape(node, node.inputs[0], shape);
}

Item onnx_import::transpose(Node &node, const Item &item,
                            ArrayRef<int64_t> order) {
  if (node.hasFailed() || llvm::is_sorted(order))
    return item;
  const Constant *constant = item.constant.get();
  if (!constant)
    return node.add<TransposeOp>(node.toOperand(item),
                                 {{"order", Shape(order)}});
  const Shape shape = llvm::map_to_vector(
      order, [&](int64_t axis) { return constant->shape[axis]; });
  return node.fold(constant->type, shape, [&](ArrayRef<int64_t> index) {
    Shape source(index.size());
    for (auto [axis, i] : llvm::zip(order, index))
      source[axis] = i;
    return constant->at(source);
  });
}

static Item importTranspose(Node &node) {
  const int64_t rank = node.inputs[0].getRank();
  Shape order =
      node.getIntegers("perm", llvm::to_vector(llvm::reverse(llvm::seq(rank))));
  if (std::ssize(order) != rank)
    return node.reject("orders " + Twine(order.size()) + " dimensions of " +
                       formatShape(node.inputs[0].getShape()));
  node.resolveAxes(order, rank);
  return transpose(node, node.inputs[0], order);
}

/// The dialect broadcasts only in arithmetic, so this adds zeros.
Item onnx_import::expand(Node &node, const Item &item, ArrayRef<int64_t> with) {
  if (node.hasFailed())
    return {};
  const std::optional<Shape> shape = broadcast(item.getShape(), with);
  if (!shape)
    return node.reject("cannot broadcast " + formatShape(item.getShape()) +
                       " with " + formatShape(with));
  const std::optional<size_t> batch = findBatch(*shape);
  if (const Constant *constant = item.constant.get(); constant && !batch)
    return node.fold(constant->type, *shape, [&](ArrayRef<int64_t> index) {
      return constant->at(index);
    });

  Shape own(shape->size() - item.getRank(), 1);
  llvm::append_range(own, item.getShape());
  Value result = node.toOperand(reshape(node, item, own));
  for (auto [axis, size] : llvm::enumerate(*shape)) {
    if (size == own[axis])
      continue;
    Shape line(shape->size() - axis, 1);
    line.front() = size;
    Item zeros;
    if (size == AnyBatch) {
      const Value rows = node.add<FlattenOp>(node.getNetwork().getInput());
      const Value column = node.add<SliceOp>(rows, {{"stop", int64_t{1}}});
      zeros = reshape(node, node.add<MulOp>({column, node.addNumber(0)}), line);
    } else {
      zeros = node.fold(Constant::Type::Float, line,
                        [](ArrayRef<int64_t>) { return 0; });
    }
    result = node.add<AddOp>({result, node.toOperand(zeros)});
  }
  return result;
}

Item onnx_import::dropTracedBatch(Node &node, const Item &item,
                                  ArrayRef<int64_t> shape) {
  const std::optional<size_t> batch = findBatch(shape);
  if (!batch || !item.constant || item.getRank() != std::ssize(shape) ||
      item.getShape()[*batch] != node.getNetwork().getFixedBatch() ||
      !llvm::all_equal(item.constant->values))
    return item;
  return slice(node, item, static_cast<int64_t>(*batch), 0, 1);
}

static Item importExpand(Node &node) {
  const Item &input = node.inputs[0];
  Shape shape = node.getKnownIntegers(1);
  const int64_t fixed = node.getNetwork().getFixedBatch().value_or(1);
  for (auto [size, own] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(input.getShape())))
    if (hasBatch(own) && size == own / AnyBatch * fixed)
      size = own;
  return expand(node, dropTracedBatch(node, input, shape), shape);
}

Item onnx_import::detach(Node &node, const Item &item) {
  if (!item.value || item.type != Constant::Type::Float ||
      item.value == node.getNetwork().getInput())
    return item;
  // Some rules need the values of a frozen parameter.
  auto parameter = item.value.getDefiningOp<ParameterOp>();
  return parameter && parameter.getFrozen() ? item
                                            : node.add<DetachOp>(item.value);
}

static Item importIdentity(Node &node) {
  return node.getMark() == DetachMark ? detach(node, node.inputs[0])
                                      : node.inputs[0];
}

static Item importDepthToSpace(Node &node) {
  const ArrayRef<int64_t> input = node.inputs[0].getShape();
  const int64_t block = node.getInteger("blocksize", 0);
  if (input.size() != 4 || block < 1 || block > MaxSize ||
      findBatch(input.drop_front()))
    return node.reject("needs images and a positive 'blocksize'");
  const int64_t channels = input[1] / block / block;
  const bool isDepthFirst = node.getWord("mode", "DCR") == "DCR";
  const Item blocks =
      reshape(node, node.inputs[0],
              {input[0], isDepthFirst ? block : channels, block,
               isDepthFirst ? channels : block, input[2], input[3]});
  const Shape order =
      isDepthFirst ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3};
  return reshape(node, transpose(node, blocks, order),
                 {input[0], channels, input[2] * block, input[3] * block});
}

ArrayRef<Rule> onnx_import::getReshapingRules() {
  static const Rule Rules[] = {
      {"DepthToSpace",
       {1, 1},
       "blocksize:i mode:s=DCR|CRD",
       importDepthToSpace},
      {"Expand", {2, 2}, "", importExpand},
      {"Flatten", {1, 1}, "axis:i", importFlatten},
      {"Identity", {1, 1}, "", importIdentity},
      {"Reshape", {2, 2}, "allowzero:i", importReshape},
      {"Squeeze", {1, 2}, "axes:I", importSqueeze},
      {"Transpose", {1, 1}, "perm:I", importTranspose},
      {"Unsqueeze", {1, 2}, "axes:I", importUnsqueeze},
  };
  return Rules;
}
