//===- Primitives.cpp - Verifiers of the primitives -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/TensorBuilder.h"

using namespace mlir;
using namespace mlir::stan;

static LogicalResult require(Operation *op, bool holds, StringRef what) {
  return holds ? success() : op->emitOpError("needs ") << what;
}

static bool areIncreasingBelow(ArrayRef<int64_t> dimensions, size_t rank) {
  int64_t previous = -1;
  for (const int64_t dimension : dimensions)
    if (std::exchange(previous, dimension) >= dimension)
      return false;
  return previous < static_cast<int64_t>(rank);
}

static SmallVector<int64_t> pickSizes(Value value, ArrayRef<int64_t> dims) {
  return llvm::map_to_vector(dims,
                             [&](int64_t dim) { return getShape(value)[dim]; });
}

/// Whether `perSample` has one element for each row of `batch`.
static bool isPerSample(Value perSample, Value batch) {
  return !getShape(batch).empty() &&
         getShape(perSample) == getShape(batch).take_front();
}

static LogicalResult verifyRows(Operation *op, Value table, Value ids,
                                Value rows) {
  return require(op,
                 table.getDefiningOp<TableOp>() && isPerSample(ids, rows) &&
                     getShape(table).drop_front() ==
                         getShape(rows).drop_front(),
                 "a table, and an id for each of its rows");
}

static LogicalResult verifyClasses(Operation *op, Value scores, Value classes) {
  return require(op,
                 getShape(scores).size() == 2 && isPerSample(classes, scores),
                 "a matrix, and one class for each row");
}

static LogicalResult verifyWindow(Operation *op, WindowAttr window) {
  const ArrayRef<int64_t> input = getShape(op->getOperand(0));
  const ArrayRef<int64_t> result = getShape(op->getResult(0));
  const size_t rank = window.getRank();
  return require(op,
                 input.size() == result.size() && input.size() > rank &&
                     input.drop_back(rank) == result.drop_back(rank),
                 "the same sizes in and out, outside the window");
}

LogicalResult stan::detail::verifyPointwise(Operation *op) {
  // Layers have their own, friendlier, check.
  if (isa<ShapeRule>(op))
    return success();
  auto shape = broadcastShapes(op->getOperands());
  return require(op, shape && *shape == getShape(op->getResult(0)),
                 "operands that broadcast to its result");
}

/// The shapes of all that a stage computes one element of at a time.
static SmallVector<ArrayRef<int64_t>> getExtents(StageOp stage) {
  SmallVector<ArrayRef<int64_t>> shapes;
  for (Operation &op : *stage.getBody()) {
    if (isRecurrence(&op))
      return {getShape(op.getResult(0))};
    if (isAnchor(&op))
      shapes.push_back(getShape(op.getResult(0)));
    else if (isSink(&op))
      shapes.push_back(getShape(op.getOperand(1)));
    else if (auto tally = dyn_cast<TallyOp>(op))
      shapes.push_back(getShape(tally.getInput()));
  }
  for (const Value result : stage.getBody()->getTerminator()->getOperands())
    if (!result.getDefiningOp<TallyOp>())
      shapes.push_back(getShape(result));
  return shapes;
}

ArrayRef<int64_t> StageOp::getExtent() { return getExtents(*this).front(); }

bool stan::areAlike(Operation *first, Operation *second) {
  auto a = dyn_cast<ReduceOp>(first);
  auto b = dyn_cast<ReduceOp>(second);
  return a && b && a.getCombiner() == b.getCombiner() &&
         a.getDimensions() == b.getDimensions() &&
         a.getInput().getType() == b.getInput().getType();
}

LogicalResult StageOp::verifyRegions() {
  const auto anchors =
      llvm::filter_to_vector(llvm::make_pointer_range(*getBody()), isAnchor);
  for (Operation *anchor : anchors)
    if (anchor != anchors.front() && !areAlike(anchor, anchors.front()))
      return emitOpError("has more than one product, reduction or window");
  const auto shapes = getExtents(*this);
  return require(*this,
                 getBody()->getTerminator()->getOperandTypes() ==
                         getResultTypes() &&
                     !shapes.empty() && llvm::all_equal(shapes),
                 "to yield its results, all of one shape");
}

LogicalResult TallyOp::verify() {
  return require(*this,
                 getShape(getResult()).size() == 2 &&
                     getShape(getResult())[1] == getShape(getInput())[1],
                 "a result of [parts, channels]");
}

LogicalResult TableOp::verify() {
  const ArrayRef<int64_t> shape = getShape(getResult());
  return require(*this,
                 llvm::is_contained({"inputs", "labels", "values", "entries"},
                                    getRole()) &&
                     !shape.empty() && ShapedType::isDynamic(shape.front()) &&
                     !ShapedType::isDynamicShape(shape.drop_front()),
                 "a known role, and any number of rows of one shape");
}

LogicalResult AssignOp::verify() {
  return require(
      *this,
      isa_and_present<ParameterOp, VariableOp>(getStorage().getDefiningOp()),
      "a parameter or a variable");
}

LogicalResult GradientOp::verify() {
  return require(*this, getStorage().getDefiningOp<ParameterOp>() != nullptr,
                 "a parameter");
}

LogicalResult ScatterOp::verify() {
  if (!isPerSample(getCondition(), getValue()))
    return emitOpError("needs a condition for each row");
  return verifyRows(*this, getStorage(), getIds(), getValue());
}

LogicalResult GatherOp::verify() {
  return verifyRows(*this, getTable(), getIds(), getResult());
}

LogicalResult BroadcastOp::verify() {
  return require(
      *this,
      areIncreasingBelow(getDimensions(), getShape(getResult()).size()) &&
          llvm::equal(pickSizes(getResult(), getDimensions()),
                      getShape(getInput())),
      "the places of its input's dimensions, in order");
}

LogicalResult RestrideOp::verify() {
  const ArrayRef<int64_t> input = getShape(getInput());
  const auto others = otherDimensions(input.size(), getAxis());
  return require(
      *this,
      others.size() < input.size() && getStep() != 0 && getSpacing() > 0 &&
          getShape(getResult()).size() == input.size() &&
          pickSizes(getInput(), others) == pickSizes(getResult(), others),
      "a step, a positive spacing, and the same sizes off its axis");
}

LogicalResult UnfoldOp::verify() {
  const ArrayRef<int64_t> input = getShape(getInput());
  const ArrayRef<int64_t> result = getShape(getResult());
  return require(*this,
                 getWindow().getRank() == 2 && result.size() == 4 &&
                     result[0] == input[0] &&
                     result[1] == input[1] * getWindow().getNumTaps(),
                 "images with a channel for each channel and tap of its input");
}

LogicalResult PickOp::verify() {
  if (getShape(getResult()) != getShape(getLabels()))
    return emitOpError("needs one result for each label");
  return verifyClasses(*this, getInput(), getLabels());
}

LogicalResult OneHotOp::verify() {
  return verifyClasses(*this, getResult(), getLabels());
}

LogicalResult ArgMaxOp::verify() {
  return verifyClasses(*this, getInput(), getResult());
}

LogicalResult KthLargestOp::verify() {
  return require(*this,
                 getShape(getInput()).size() >= 2 &&
                     isPerSample(getResult(), getInput()),
                 "rows, and a result for each");
}

LogicalResult ReuseOp::verify() {
  return require(*this, getShape(getReused()) == getShape(getResult()),
                 "results of one shape");
}

LogicalResult RandomOp::verify() {
  return require(*this, isPerSample(getIds(), getResult()),
                 "an id for each row");
}

LogicalResult WindowCountOp::verify() {
  return require(*this,
                 llvm::all_equal({getWindow().getRank(), getExtent().size(),
                                  getShape(getResult()).size()}),
                 "a window, an extent and a result of one rank");
}

LogicalResult ReduceOp::verify() {
  const size_t rank = getShape(getInput()).size();
  return require(
      *this,
      areIncreasingBelow(getDimensions(), rank) &&
          llvm::equal(
              pickSizes(getInput(), otherDimensions(rank, getDimensions())),
              getShape(getResult())),
      "its input's shape, less `dimensions`, as its result's");
}

LogicalResult WindowSumOp::verify() { return verifyWindow(*this, getWindow()); }

LogicalResult WindowMaxOp::verify() {
  if (getShape(getTaps()) != getShape(getResult()))
    return emitOpError("needs a tap for each maximum");
  return verifyWindow(*this, getWindow());
}

LogicalResult WindowSpreadOp::verify() {
  if (getTaps() && getShape(getTaps()) != getShape(getInput()))
    return emitOpError("needs a tap for each value");
  return verifyWindow(*this, getWindow());
}

ProductShapes ProductOp::getShapes() {
  return ProductShapes::get(getRole(), getShape(getLhs()), getShape(getRhs()),
                            getShape(getResult()));
}

ReuseOp ProductOp::getReuse() {
  if (!getResult().hasOneUse())
    return nullptr;
  auto reuse = dyn_cast<ReuseOp>(*getResult().user_begin());
  return reuse && reuse.getOtherwise() == getResult() ? reuse : nullptr;
}

LogicalResult ProductOp::verify() {
  if (getSkips() && (!getReuse() || getRole() != ProductRole::Forward))
    return require(*this, false,
                   "a 'stan.reuse' of its forward result to skip");
  return require(*this, getShapes().areConsistent(getWindowAttr()),
                 "the shapes of a convolution or a dense layer");
}
