//===- Slicing.cpp - Imports ops that cut, join and pad -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

#include <numeric>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

/// Each piece of a Gather or a sequence becomes a layer.
static constexpr int64_t MostPieces = 1024;

Item onnx_import::slice(Node &node, const Item &item, int64_t axis,
                        int64_t start, int64_t count, int64_t step) {
  if (node.hasFailed())
    return {};
  Shape shape(item.getShape());
  if (count == shape[axis] && step == 1)
    return item;
  if (!node.keepsSamplesApart(shape, axis))
    return {};
  shape[axis] = count;
  if (const Constant *constant = item.constant.get())
    return node.fold(constant->type, shape, [&](ArrayRef<int64_t> index) {
      Shape source(index);
      source[axis] = start + index[axis] * step;
      return constant->at(source);
    });
  if (count == 0)
    return node.refuse("that makes an empty tensor");
  const int64_t stop = start + (count - 1) * step + (step > 0 ? 1 : -1);
  return node.add<SliceOp>(node.toOperand(item),
                           {{"axis", axis},
                            {"start", start},
                            Setting{"stop", stop}.unless(stop < 0),
                            Setting{"step", step}.unless(step == 1)});
}

static Item importSlice(Node &node) {
  Item result = node.inputs[0];
  const Shape starts = node.getKnownIntegers(1);
  const Shape ends = node.getKnownIntegers(2);
  Shape axes = node.hasInput(3)
                   ? node.getKnownIntegers(3)
                   : llvm::to_vector(llvm::seq(std::ssize(starts)));
  const Shape steps =
      node.hasInput(4) ? node.getKnownIntegers(4) : Shape(starts.size(), 1);
  if (!llvm::all_equal(
          {starts.size(), ends.size(), axes.size(), steps.size()}) ||
      llvm::is_contained(steps, 0))
    return node.reject(
        "needs a start, an end and a step other than 0 for each axis");
  if (!node.resolveAxes(axes, result.getRank()))
    return {};

  for (auto [start, end, axis, step] : llvm::zip(starts, ends, axes, steps)) {
    const int64_t size = node.inputs[0].getShape()[axis];
    if (size == 0 || (size == AnyBatch && start == 0 && step == 1 &&
                      end == node.getNetwork().getFixedBatch()))
      continue;
    if (!hasBatch(size) && (hasBatch(start) || hasBatch(end) || hasBatch(step)))
      return node.refuse("by the batch size");
    const int64_t shift = step < 0 ? 1 : 0;
    const int64_t first =
        std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - shift);
    const int64_t last =
        std::clamp(end < 0 ? end + size : end, -shift, size - shift);
    const int64_t count =
        std::max<int64_t>(llvm::divideCeilSigned(last - first, step), 0);
    result = slice(node, result, axis, first, count, count > 1 ? step : 1);
  }
  return result;
}

static Item concatConstants(Node &node, ArrayRef<Item> items, int64_t axis) {
  Shape shape(items.front().getShape());
  Shape ends;
  for (const Item &item : items) {
    shape[axis] = item.getShape()[axis];
    if (item.getShape() != ArrayRef(shape))
      return node.reject("cannot join " + formatShape(items[0].getShape()) +
                         " and " + formatShape(item.getShape()));
    ends.push_back((ends.empty() ? 0 : ends.back()) + shape[axis]);
  }
  shape[axis] = ends.back();
  return node.fold(
      items[0].constant->type, shape, [&](ArrayRef<int64_t> index) {
        const size_t i = llvm::upper_bound(ends, index[axis]) - ends.begin();
        Shape source(index);
        source[axis] -= i > 0 ? ends[i - 1] : 0;
        return items[i].constant->at(source);
      });
}

Item onnx_import::concat(Node &node, ArrayRef<Item> items, int64_t axis) {
  if (node.hasFailed() || items.size() == 1)
    return items.front();
  const int64_t rank = items.front().getRank();
  if (llvm::any_of(items, [&](const Item &item) {
        return !item || item.getRank() != rank;
      }))
    return node.reject("joins tensors of different ranks");
  if (llvm::all_of(items, [](const Item &item) { return !!item.constant; }))
    return concatConstants(node, items, axis);

  // At a fixed batch of 1, what each sample gets a copy of was never expanded.
  Shape samples;
  for (const Item &item : items) {
    node.keepsSamplesApart(item.getShape(), axis);
    const std::optional<size_t> batch = findBatch(item.getShape());
    if (batch && node.getNetwork().getFixedBatch() == 1) {
      samples.assign(rank - *batch, 1);
      samples.front() = item.getShape()[*batch];
    }
  }
  SmallVector<Value> operands;
  for (const Item &item : items)
    if (item.value || item.sequence || !item.constant->values.empty())
      operands.push_back(
          node.toOperand(samples.empty() ? item : expand(node, item, samples)));
  return node.add<ConcatOp>(operands, {{"axis", axis}});
}

static Item importConcat(Node &node) {
  int64_t axis = node.getInteger("axis", 0);
  if (!node.findAttribute("axis"))
    return node.reject("has no 'axis'");
  node.resolveAxes(axis, node.inputs[0].getRank());
  return concat(node, node.inputs, axis);
}

static Item importTile(Node &node) {
  Item result = node.inputs[0];
  const Shape repeats = node.getKnownIntegers(1);
  if (std::ssize(repeats) != result.getRank() ||
      llvm::any_of(repeats, [](int64_t count) { return count < 1; }))
    return node.reject("needs a positive count for each dimension");
  for (auto [axis, count] : llvm::enumerate(repeats)) {
    if (node.hasFailed())
      return {};
    if (Shape shape(result.getShape()); shape[axis] == 1) {
      shape[axis] = count;
      result = expand(node, result, shape);
    } else if (count > MostPieces) {
      return node.refuse("by the batch size, or over 1024 times");
    } else {
      result = concat(node, SmallVector<Item>(count, result),
                      static_cast<int64_t>(axis));
    }
  }
  return result;
}

static Item importGather(Node &node) {
  if (node.getNetwork().holdsTokens(node.inputs[1].value))
    return importEmbedding(node);
  if (node.inputs[1].value)
    return node.refuse(
        "whose indices are neither constants nor the input itself");
  const Item &input = node.inputs[0];
  int64_t axis = node.getInteger("axis", 0);
  Shape indices = node.getKnownIntegers(1);
  if (!node.resolveAxes(axis, input.getRank()) ||
      !node.keepsSamplesApart(input.getShape(), axis))
    return {};
  const int64_t size = input.getShape()[axis];
  for (int64_t &index : indices) {
    if (index < -size || index >= size)
      return node.reject("takes element " + Twine(index) + " of " +
                         Twine(size));
    index += index < 0 ? size : 0;
  }
  if (indices.empty())
    return node.refuse("that makes an empty tensor");

  // Each run of evenly spaced indices is one slice.
  const std::optional<int64_t> paddingRow = findPaddingRow(node);
  SmallVector<Item> pieces;
  for (size_t begin = 0, end = 1; begin < indices.size(); begin = end++) {
    const bool goesOn = end < indices.size() && indices[end] != indices[begin];
    const int64_t step = goesOn ? indices[end] - indices[begin] : 1;
    const bool isPadding = indices[begin] == paddingRow;
    while (end < indices.size() && indices[end] - indices[end - 1] == step &&
           !isPadding && indices[end] != paddingRow)
      ++end;
    pieces.push_back(slice(node, input, axis, indices[begin],
                           static_cast<int64_t>(end - begin), step));
    if (isPadding)
      pieces.back() = detach(node, pieces.back());
    if (std::ssize(pieces) > MostPieces)
      return node.refuse("of over 1024 scattered elements");
  }
  Shape shape(input.getShape().take_front(axis));
  llvm::append_range(shape, node.inputs[1].getShape());
  llvm::append_range(shape, input.getShape().drop_front(axis + 1));
  return reshape(node, concat(node, pieces, axis), shape);
}

/// With one index for each element, this is a Gather along the first axis.
/// PyTorch's newer exporter writes some 1-D interpolations so.
static Item importGatherNd(Node &node) {
  Item &indices = node.inputs[1];
  if (!indices.constant || indices.getRank() < 1 ||
      indices.getShape().back() != 1)
    return node.refuse("other than by constant indices of one axis");
  indices = reshape(node, indices, indices.getShape().drop_back());
  return node.hasFailed() ? Item() : importGather(node);
}

/// Pieces of `length`, of which the last may be shorter.
static Shape cutEvenly(Node &node, int64_t size, int64_t length) {
  if (length < 1 || size / length > MostPieces) {
    node.refuse("into over 1024 pieces");
    return {};
  }
  Shape sizes(size / length, length);
  if (size % length != 0)
    sizes.push_back(size % length);
  return sizes;
}

static std::vector<Item> split(Node &node, int64_t axis, const Shape &sizes) {
  const int64_t size = node.inputs[0].getShape()[axis];
  if (llvm::any_of(sizes, [&](int64_t n) { return n < 0 || n > size; }) ||
      std::reduce(sizes.begin(), sizes.end()) != size)
    node.reject("has pieces that do not add up to " + Twine(size));
  std::vector<Item> pieces;
  for (int64_t start = 0; const int64_t count : sizes) {
    if (node.hasFailed())
      break;
    pieces.push_back(slice(node, node.inputs[0], axis, start, count));
    start += count;
  }
  return pieces;
}

static FailureOr<int64_t> getSplitAxis(Node &node) {
  int64_t axis = node.getInteger("axis", 0);
  if (!node.resolveAxes(axis, node.inputs[0].getRank()) ||
      !node.keepsSamplesApart(node.inputs[0].getShape(), axis))
    return failure();
  return axis;
}

static Item importSplit(Node &node) {
  const FailureOr<int64_t> axis = getSplitAxis(node);
  if (failed(axis))
    return {};
  const int64_t size = node.inputs[0].getShape()[*axis];
  const int64_t count = std::ssize(node.outputs);
  Shape sizes =
      node.hasInput(1) ? node.getKnownIntegers(1) : node.getIntegers("split");
  if (sizes.empty())
    sizes = cutEvenly(node, size, llvm::divideCeilSigned(size, count));
  if (std::ssize(sizes) != count ||
      node.getInteger("num_outputs", count) != count)
    return node.reject("does not have an output for each piece");
  llvm::copy(split(node, *axis, sizes), node.outputs.begin());
  return node.outputs.front();
}

static Item importSplitToSequence(Node &node) {
  const FailureOr<int64_t> axis = getSplitAxis(node);
  if (failed(axis))
    return {};
  Shape shape(node.inputs[0].getShape());
  Shape sizes = node.hasInput(1) ? node.getKnownIntegers(1) : Shape{1};
  if (!node.hasFailed() && (!node.hasInput(1) || node.inputs[1].getRank() == 0))
    sizes = cutEvenly(node, shape[*axis], sizes.front());
  std::vector<Item> pieces = split(node, *axis, sizes);
  shape.erase(shape.begin() + *axis);
  if (!node.hasInput(1) && !node.getInteger("keepdims", 1))
    for (Item &piece : pieces)
      piece = reshape(node, piece, shape);
  Item result;
  result.sequence = std::make_shared<std::vector<Item>>(std::move(pieces));
  return result;
}

static Item importSequenceAt(Node &node) {
  const std::vector<Item> *sequence = node.inputs[0].sequence.get();
  const Shape index = node.getKnownIntegers(1);
  const int64_t size = sequence ? std::ssize(*sequence) : 0;
  if (index.size() != 1 || index[0] < -size || index[0] >= size)
    return node.reject("needs a sequence, and a position in it");
  return (*sequence)[index[0] < 0 ? index[0] + size : index[0]];
}

static Item importPad(Node &node) {
  Item result = node.inputs[0];
  const int64_t rank = result.getRank();
  const Shape pads = node.getKnownIntegers(1);
  Shape axes = node.hasInput(3) ? node.getKnownIntegers(3)
                                : llvm::to_vector(llvm::seq(rank));
  const std::vector<double> fill =
      node.hasInput(2) ? node.getKnownNumbers(2) : std::vector<double>{0};
  if (pads.size() != 2 * axes.size() || fill.size() != 1)
    return node.reject("needs two counts for each axis, and one value");
  if (!node.resolveAxes(axes, rank))
    return {};

  const StringRef mode = node.getWord("mode", "constant");
  Shape before(rank);
  Shape after(rank);
  int64_t first = rank;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    const int64_t front = pads[i];
    const int64_t back = pads[axes.size() + i];
    if (front == 0 && back == 0)
      continue;
    node.keepsSamplesApart(node.inputs[0].getShape(), axis);
    if (hasBatch(front) || hasBatch(back))
      return node.refuse("by the batch size");
    before[axis] = std::max<int64_t>(front, 0);
    after[axis] = std::max<int64_t>(back, 0);
    // A negative count cuts.
    const int64_t kept = node.inputs[0].getShape()[axis] +
                         (front - before[axis]) + (back - after[axis]);
    if (kept < 1 || (mode != "constant" && std::min(front, back) < 0))
      return node.refuse("with these negative counts");
    result = slice(node, result, axis, before[axis] - front, kept);
    if (front > 0 || back > 0)
      first = std::min(first, axis);
  }
  if (first == rank)
    return result;
  return node.add<PadOp>(
      node.toOperand(result),
      {{"before", Shape(ArrayRef(before).drop_front(first))},
       {"after", Shape(ArrayRef(after).drop_front(first))},
       Setting{"mode", mode}.unless(mode == "constant"),
       Setting{"value", fill[0]}.unless(mode != "constant" || fill[0] == 0)});
}

ArrayRef<Rule> onnx_import::getSlicingRules() {
  static const Rule Rules[] = {
      {"Concat", {1, AnyNumber}, "axis:i", importConcat},
      {"Gather", {2, 2}, "axis:i", importGather},
      {"GatherND", {2, 2}, "batch_dims:i=0", importGatherNd},
      {"Pad", {2, 4}, "mode:s=constant|reflect|edge", importPad},
      {"SequenceAt", {2, 2}, "", importSequenceAt},
      {"Slice", {3, 5}, "", importSlice},
      {"Split", {1, 2}, "axis:i num_outputs:i split:I", importSplit},
      {"SplitToSequence", {1, 2}, "axis:i keepdims:i", importSplitToSequence},
      {"Tile", {2, 2}, "", importTile},
  };
  return Rules;
}
