//===- Work.cpp - How much a stage computes and moves ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stank/Ops.h"

using namespace mlir;

namespace mlir::stan::stank {

int64_t countFlops(Operation *stage) {
  if (auto reduce = dyn_cast<ReduceOp>(stage)) {
    const ArrayRef<int64_t> kept = reduce.getDomain().getShape();
    return 2 * countElements(kept.drop_front(reduce.getRow().empty() ? 0 : 1)) *
           countElements(reduce.getReduced().getShape());
  }
  if (auto recurrence = dyn_cast<RecurrenceOp>(stage)) {
    auto shapeOf = [](Value buffer) {
      return getBufferType(buffer).getDomain().getShape();
    };
    const ArrayRef<int64_t> steps = shapeOf(recurrence.getWrites()[2]);
    return 2 * countElements(shapeOf(recurrence.getReads()[0])) * steps[0] *
           steps[3];
  }
  if (!isa<ProductOp, CallOp>(stage))
    return 0;
  auto shapeOf = [&](unsigned operand) {
    return getBufferType(stage->getOperand(operand)).getDomain().getShape();
  };
  auto product = dyn_cast<ProductOp>(stage);
  const ProductShapes shapes = ProductShapes::get(
      stage->getAttrOfType<ProductRoleAttr>("role").getValue(), shapeOf(0),
      shapeOf(1), product ? product.getDomain().getShape() : shapeOf(2));
  // The weights may have the shape of their copy in shared memory.
  auto window = stage->getAttrOfType<WindowAttr>("window");
  return 2 * countElements(shapes.y) *
         (window ? window.getNumTaps() * shapes.x[1] / window.getGroups()
                 : countElements(shapes.x.drop_front()));
}

int64_t countTraffic(Operation *op) {
  const int64_t batch =
      op->getParentOfType<ProgramOp>().getBatchSizeAttr().getInt();
  DenseSet<std::pair<Value, int>> seen;
  int64_t bytes = 0;
  forEachAccess(op, [&](OpOperand &use) {
    const BufferType type = getBufferType(use.get());
    if (!llvm::is_contained({Space::Mirror, Space::Shared, Space::Held},
                            type.getSpace()) &&
        !isa<HoldOp>(use.getOwner()) &&
        seen.insert({use.get(), isWrite(use)}).second)
      bytes += type.getNumBytes() * (type.isBySample() ? batch : 1);
  });
  return bytes;
}

} // namespace mlir::stan::stank
