//===- Layouts.h - How tensors lie in memory --------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_LOWERING_LAYOUTS_H
#define STAN_LIB_TRANSFORMS_LOWERING_LAYOUTS_H

#include "stan/Dialect/Stan/Ops.h"
#include "stan/Dialect/Stank/Ops.h"

namespace mlir::stan {

/// The stage's product, reduction or window; null if it has none.
mlir::Operation *getAnchor(StageOp stage);

/// Decides the lane dimension and the element type of every tensor in a fused
/// model. A tensor has the lanes of the stage that writes it, so that all
/// stores are whole vectors. Any load is correct, and most are vectors too.
class Layouts {
public:
  explicit Layouts(ModelOp model);

  stank::DomainAttr makeDomain(llvm::ArrayRef<int64_t> shape,
                               int64_t lanes) const;
  stank::DomainAttr getDomain(StageOp stage) const;

  /// The lane dimension of what `reduce` combines.
  int64_t getTermLanes(ReduceOp reduce) const;

  /// The buffer of a stage's result or of a storage op.
  stank::BufferType getBufferType(Value value) const;

  /// The buffer in which a product or a collective needs an operand, or a
  /// recurrence its weights.
  stank::BufferType getOperandType(OpOperand &use) const;
  /// The buffer in which a contraction needs the input of a factor.
  stank::BufferType getFactorType(ReduceOp sum, BroadcastOp factor) const;
  /// The operand and the result of a recurrence's product.
  llvm::SmallVector<stank::BufferType>
  getScratchTypes(Operation *recurrence) const;

  /// Whether the terms of a direct product run along the lanes.
  static bool sumsAlongLanes(ProductOp product);

private:
  int64_t chooseLanes(StageOp stage) const;
  /// The lanes of a stage's result, or of views of one; otherwise none.
  int64_t traceLanes(Value value) const;
  /// The lanes in which `stage` best reads its tensors of `shape`.
  int64_t findLanes(StageOp stage, llvm::ArrayRef<int64_t> shape) const;
  int64_t getWeightLanes(ProductOp product) const;
  Type getOperandElementType() const;
  Type chooseElementType(OpResult result) const;

  TargetAttr target;
  llvm::DenseMap<Operation *, int64_t> lanes;
  /// The shapes of dense weights of which some product reads single rows. On a
  /// CPU their other products follow suit, to spare the update a second copy.
  llvm::DenseSet<llvm::ArrayRef<int64_t>> readByRows;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_LOWERING_LAYOUTS_H
