//===- Collectives.cpp - Exchanges between ranks --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Ops.h"

using namespace mlir;
using namespace mlir::stan;

LogicalResult ShardingAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   Scheme /*scheme*/, int64_t ranks,
                                   int64_t batchSize) {
  if (ranks < 1 || ranks > batchSize)
    return emitError() << ranks << " ranks cannot share a batch of "
                       << batchSize << "; each needs a sample";
  return success();
}

ShardingAttr stan::getSharding(Operation *op) {
  auto model = op->getParentOfType<ModelOp>();
  return model ? model.getShardingAttr() : nullptr;
}

static LogicalResult verifySharded(Operation *op) {
  return getSharding(op) ? success()
                         : op->emitOpError("needs a model with a 'sharding'");
}

/// Checks that `share` is one rank's share of the rows of `whole`.
static LogicalResult verifyShare(Operation *op, Value share, Value whole) {
  if (failed(verifySharded(op)))
    return failure();
  SmallVector<int64_t> wanted(getShape(share));
  if (!wanted.empty())
    wanted[0] *= getSharding(op).getRanks();
  if (wanted.empty() || getShape(whole) != ArrayRef(wanted))
    return op->emitOpError("needs rows for each rank on one side, and for one "
                           "rank on the other");
  return success();
}

LogicalResult AllReduceOp::verify() {
  if (getInput().getType() != getType())
    return emitOpError("needs a result like its input");
  return verifySharded(*this);
}

LogicalResult AllGatherOp::verify() {
  return verifyShare(*this, getInput(), getResult());
}

LogicalResult ReduceScatterOp::verify() {
  return verifyShare(*this, getResult(), getInput());
}

LogicalResult AllToAllOp::verify() {
  if (failed(verifySharded(*this)))
    return failure();
  const ArrayRef<int64_t> shape = getShape(getInput());
  if (getInput().getType() != getType() || shape.empty() ||
      shape[0] % getSharding(*this).getRanks() != 0)
    return emitOpError("needs as many rows for each rank, on both sides");
  return success();
}
