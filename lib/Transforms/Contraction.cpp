//===- Contraction.cpp - Sums that are matrix products --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Contraction.h"

#include "stan/Dialect/Stan/TensorBuilder.h"

using namespace mlir;
using namespace mlir::stan;

/// How often a factor must be read to be worth a buffer of its own.
static constexpr int64_t LeastRereads = 4;
/// In multiply-adds of whole vectors, for each element.
static constexpr double TransposingCost = 2, JoiningLanesCost = 8;

static bool varies(BroadcastOp factor, int64_t dim) {
  return llvm::is_contained(factor.getDimensions(), dim);
}

static double countStored(Value value) {
  return static_cast<double>(countElements(getShape(value)));
}

std::optional<Contraction> Contraction::match(ReduceOp sum) {
  auto product = sum.getInput().getDefiningOp<MulOp>();
  if (!product || sum.getCombiner() != Combiner::Sum)
    return std::nullopt;
  const std::array factors = {product.getLhs().getDefiningOp<BroadcastOp>(),
                              product.getRhs().getDefiningOp<BroadcastOp>()};
  for (BroadcastOp factor : factors) {
    if (!factor || factor.getType() != product.getType() ||
        countStored(factor) < LeastRereads * countStored(factor.getInput()))
      return std::nullopt;
    for (const int64_t dim : sum.getDimensions())
      if (!varies(factor, dim))
        return std::nullopt;
  }
  return Contraction{sum, factors};
}

bool Contraction::isFactor(Operation *op) {
  if (!isa<BroadcastOp>(op))
    return false;
  for (Operation *product : op->getUsers())
    for (Operation *user : product->getUsers())
      if (auto sum = dyn_cast<ReduceOp>(user); sum && match(sum))
        return true;
  return false;
}

int64_t Contraction::chooseLanes(std::array<int64_t, 2> own,
                                 int64_t lanePadding) const {
  ReduceOp op = sum;
  const ArrayRef<int64_t> shape = getShape(op.getInput());
  auto estimate = [&](int64_t dim) {
    const double vectors =
        countStored(op.getInput()) / static_cast<double>(shape[dim]) *
        static_cast<double>(llvm::divideCeilSigned(shape[dim], lanePadding));
    double cost = llvm::is_contained(op.getDimensions(), dim)
                      ? JoiningLanesCost * countStored(op)
                      : 0;
    for (const size_t i : {0, 1})
      if (BroadcastOp factor = factors[i]; varies(factor, dim))
        cost += vectors + (own[i] == dim ? 0
                                         : TransposingCost *
                                               countStored(factor.getInput()));
    return cost;
  };
  // Lanes along the first dimension would keep a stack from taking the sum.
  int64_t best = 1;
  for (const int64_t dim : llvm::seq<int64_t>(2, std::ssize(shape)))
    if (estimate(dim) < estimate(best))
      best = dim;
  return best;
}
