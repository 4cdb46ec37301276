//===- DirectProducts.cpp - Products as plain reductions ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These serve what the templates do not: narrow groups, small dense layers
// inside a stack, and outputs that a guard may skip one by one.
//
//===----------------------------------------------------------------------===//

#include "Elements.h"

using namespace mlir;
using namespace mlir::stan;

SmallVector<int64_t> Elements::getTermShape(ProductOp product) {
  const ProductShapes shapes = product.getShapes();
  const WindowAttr window = product.getWindowAttr();
  if (product.getRole() == ProductRole::Forward)
    return SmallVector<int64_t>(shapes.w.drop_front());
  if (product.getRole() == ProductRole::InputGrad) {
    if (!window)
      return {shapes.w[0]};
    return {shapes.w[0] / window.getGroups(), shapes.w[2], shapes.w[3]};
  }
  SmallVector<int64_t> shape(shapes.y.drop_front());
  shape[0] =
      llvm::divideCeilSigned(shapes.y[0], std::max<int64_t>(shapes.parts, 1));
  return shape;
}

static Indices join(ArrayRef<Value> front, ArrayRef<Value> back) {
  return llvm::to_vector<6>(llvm::concat<const Value>(front, back));
}

Value Elements::getTerm(ProductOp product, Value lhs, Value rhs, At at,
                        At reduced) {
  const ProductShapes shapes = product.getShapes();
  const WindowAttr window = product.getWindowAttr();
  const int64_t groups = window ? window.getGroups() : 1;
  const int64_t channels = shapes.w[1];
  const int64_t filters = shapes.w[0] / groups;
  Value isInside = b.truth();

  auto groupOf = [&](Value index, int64_t width) {
    return groups == 1 ? b.integer(0) : b.div(index, width);
  };
  // The element of x that output `pixel` of `sample` multiplies with w[`tap`].
  auto input = [&](Value sample, At pixel, At tap) {
    Indices x = join(sample, tap.drop_front());
    if (!window)
      return x;
    x[1] = b.add(b.mul(groupOf(tap[0], filters), channels),
                 channels == 1 ? b.integer(0) : tap[1]);
    for (const size_t dim : {0, 1})
      x[2 + dim] = b.followTap(window, dim, pixel[dim], tap[2 + dim],
                               shapes.x[2 + dim], shapes.y[2 + dim], isInside);
    return x;
  };

  Indices left;
  Indices right;
  if (product.getRole() == ProductRole::Forward) {
    right = join(at[1], reduced);
    left = input(at[0], at.drop_front(2), right);
  } else if (product.getRole() == ProductRole::WeightGrad) {
    Value sample = reduced[0];
    if (shapes.parts > 0) {
      const int64_t run = llvm::divideCeilSigned(shapes.y[0], shapes.parts);
      sample = b.confine(run == 1 ? at[0] : b.add(b.mul(at[0], run), sample), 0,
                         shapes.parts * run - 1, shapes.y[0], isInside);
      at = at.drop_front();
    }
    left = join({sample, at[0]}, reduced.drop_front());
    right = input(sample, reduced.drop_front(), at);
  } else if (window) {
    const Value filter = b.add(b.mul(groupOf(at[1], channels), filters),
                               filters == 1 ? b.integer(0) : reduced[0]);
    left = {at[0], filter};
    for (const size_t dim : {0, 1})
      left.push_back(b.retraceTap(window, dim, at[2 + dim], reduced[1 + dim],
                                  shapes.x[2 + dim], shapes.y[2 + dim],
                                  isInside));
    right = join({filter, groups == 1 ? at[1] : b.rem(at[1], channels)},
                 reduced.drop_front());
  } else {
    left = {at[0], reduced[0]};
    right = join(reduced[0], at.drop_front());
  }
  const Value a = b.load(lhs, left);
  return b.mask(isInside, arith::MulFOp::create(b, a, b.load(rhs, right)));
}
