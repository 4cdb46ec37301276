//===- Ops.h - The stank dialect --------------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STANK_OPS_H
#define STAN_DIALECT_STANK_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "stan/Dialect/Stan/Attributes.h"
#include "llvm/ADT/SetVector.h"

#include "stan/Dialect/Stank/Dialect.h.inc"
#include "stan/Dialect/Stank/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "stan/Dialect/Stank/Attributes.h.inc"
#define GET_TYPEDEF_CLASSES
#include "stan/Dialect/Stank/Types.h.inc"
#define GET_OP_CLASSES
#include "stan/Dialect/Stank/Ops.h.inc"

namespace mlir::stan::stank {

/// Whether `op` is a stage that is a launch by itself.
inline bool standsAlone(Operation *op) {
  return isa<CallOp, RecurrenceOp, ExchangeOp>(op);
}

inline bool isStage(Operation *op) {
  return isa<MapOp, ReduceOp, ProductOp, FetchOp>(op) || standsAlone(op);
}

inline BufferType getBufferType(Value buffer) {
  return cast<BufferType>(buffer.getType());
}

/// The step's launches, stacks and stages that stand alone, in order.
llvm::SmallVector<Operation *> getLaunches(StepOp step);

/// Null until the launch has been scheduled.
PlacementAttr getPlacement(Operation *launch);
void setPlacement(Operation *launch, PlacementAttr placement);

/// Those of a stage's product or of its sum's terms, without any padding.
int64_t countFlops(Operation *stage);

/// What a stage or launch must pass to and from the device's memory or its last
/// cache.
int64_t countTraffic(Operation *op);

/// The shapes of a product whose operands are not in shared memory yet.
ProductShapes getShapes(ProductOp product);

/// The partial sums that a stage tallies, [parts, lanes]; null if it has none.
DomainAttr getTallyDomain(Operation *stage);

/// The indices of a load or a store.
ValueRange getIndices(Operation *access);

/// Which of the stage's indices `index` is, if it is one.
std::optional<unsigned> getIndexNumber(Value index, Operation *stage);

/// Whether this use of a buffer writes it.
bool isWrite(OpOperand &use);

/// Calls `visit` for each use of a buffer by `op` or by anything inside it.
void forEachAccess(Operation *op, llvm::function_ref<void(OpOperand &)> visit);

} // namespace mlir::stan::stank

#endif // STAN_DIALECT_STANK_OPS_H
