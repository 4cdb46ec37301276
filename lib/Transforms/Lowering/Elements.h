//===- Elements.h - The scalar code of each primitive -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_LOWERING_ELEMENTS_H
#define STAN_LIB_TRANSFORMS_LOWERING_ELEMENTS_H

#include "ScalarBuilder.h"
#include "stan/Dialect/Stan/TensorBuilder.h"

namespace mlir::stan {

/// One element of a pointwise op, from those of its operands.
Value buildFormula(ScalarBuilder &b, Operation *op, llvm::ArrayRef<Value> x);

/// Builds single elements of one stage's tensors, within one region.
class Elements {
public:
  /// `buffers` holds every tensor that comes from outside the stage.
  Elements(ScalarBuilder &b, const llvm::DenseMap<Value, Value> &buffers)
      : b(b), buffers(buffers) {}

  Value get(Value tensor, llvm::ArrayRef<Value> indices);

  /// Supplies an element that a template computes.
  void set(Value tensor, llvm::ArrayRef<Value> indices, Value element);

  /// Builds the stores of an assignment or a scatter, to `buffer`.
  void write(Operation *sink, Value buffer, llvm::ArrayRef<Value> indices);

  /// The term of a direct product for the element at `indices`. `reduced`
  /// indexes `getTermShape`, and the operands are in `lhs` and `rhs`.
  Value getTerm(ProductOp product, Value lhs, Value rhs,
                llvm::ArrayRef<Value> indices, llvm::ArrayRef<Value> reduced);
  static llvm::SmallVector<int64_t> getTermShape(ProductOp product);

private:
  using Values = llvm::SmallVector<Value>;
  using At = llvm::ArrayRef<Value>;

  Values build(Operation *op, At at);
  Value buildPointwise(Operation *op, At at);
  Values build(ConstantOp op, At at);
  Values build(BroadcastOp op, At at);
  Values build(ReshapeOp op, At at);
  Values build(TransposeOp op, At at);
  Values build(RestrideOp op, At at);
  Values build(UnfoldOp op, At at);
  Values build(GatherOp op, At at);
  Values build(IotaOp op, At at);
  Values build(LookupOp op, At at);
  Values build(PickOp op, At at);
  Values build(OneHotOp op, At at);
  Values build(RandomOp op, At at);
  Values build(AugmentOp op, At at);
  Values build(WindowCountOp op, At at);
  Values build(ArgMaxOp op, At at);
  Values build(WindowSumOp op, At at);
  Values build(WindowMaxOp op, At at);
  Values build(WindowSpreadOp op, At at);

  /// For loops, whose values must not be remembered past their end.
  Value load(Value tensor, At at) { return b.load(buffers.at(tensor), at); }
  Value loadTap(Operation *op, WindowAttr window, At at, Value tap,
                Value &isInside);
  Values findMaximum(int64_t count,
                     llvm::function_ref<Value(Value, Value &)> candidate);

  ScalarBuilder &b;
  const llvm::DenseMap<Value, Value> &buffers;
  llvm::DenseMap<Value, llvm::SmallVector<std::pair<Indices, Value>, 1>> known;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_LOWERING_ELEMENTS_H
