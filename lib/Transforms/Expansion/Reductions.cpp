//===- Reductions.cpp - Pools and reductions ------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"

using namespace mlir;
using namespace mlir::stan;

Value LayerExpander::expand(MaxPoolOp op) {
  const WindowAttr window = op.getWindow();
  const Type tap =
      b.getIntegerType(llvm::isInt<8>(window.getNumTaps()) ? 8 : 32);
  RankedTensorType type = b.floats(asImages(getShape(op.getResult())));
  return WindowMaxOp::create(b, type, type.clone(tap), getImages(op), window)
      .getResult();
}

Value LayerExpander::expand(AvgPoolOp op) {
  const Value input = getImages(op);
  const Value sum = TensorBuilder::named(
      WindowSumOp::create(b, b.floats(asImages(getShape(op.getResult()))),
                          input, op.getWindow()),
      getLayerName(op));
  const Value count = WindowCountOp::create(
      b, b.floats(getShape(sum).take_back(2)), op.getWindow(),
      getShape(input).take_back(2), op.getCountPadding());
  return b.mul(sum, b.div(b.constant(1), count));
}

Value LayerExpander::expandReduction(Operation *layer, Shape axes) {
  Value x = values.lookup(layer->getOperand(0));
  SmallVector<int64_t> dimensions = resolveAxes(axes, getShape(x).size());
  llvm::sort(dimensions);
  if (hasHeightOne(x)) {
    x = getImages(layer);
    if (dimensions.back() == 2)
      dimensions.push_back(3);
  }
  auto reduce = [&](Combiner combiner, Value value) {
    return TensorBuilder::named(b.reduce(combiner, value, dimensions),
                                getLayerName(layer));
  };
  if (isa<ReduceLogSumExpOp>(layer))
    return reduce(Combiner::LogSumExp, x);
  if (isa<ReduceMaxOp>(layer))
    return reduce(Combiner::Max, x);
  if (isa<ReduceMinOp>(layer))
    return b.apply<NegOp>(reduce(Combiner::Max, b.apply<NegOp>(x)));
  const Value sum = reduce(Combiner::Sum, x);
  if (isa<ReduceSumOp>(layer))
    return sum;
  return b.scale(sum, static_cast<double>(countElements(getShape(sum))) /
                          static_cast<double>(countElements(getShape(x))));
}
