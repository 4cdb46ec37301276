//===- Augmentation.cpp - Scalar code for `stan.augment` ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elements.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::stan;
using arith::CmpIPredicate;

static Value roundDown(ScalarBuilder &b, Value number) {
  return b.createOrFold<arith::FPToSIOp>(b.getI32Type(), number);
}

static Value isWithin(ScalarBuilder &b, Value index, Value size) {
  const Value isPastStart = b.compare(CmpIPredicate::sge, index, b.integer(0));
  return b.both(isPastStart, b.compare(CmpIPredicate::slt, index, size));
}

/// Where the channel is the lane dimension, all of this is scalar arithmetic
/// that the lanes of a pixel share.
Elements::Values Elements::build(AugmentOp op, At at) {
  const ArrayRef<int64_t> stored = getShape(op.getInput()).take_back(2);
  const ArrayRef<int64_t> cropped = getShape(op.getResult()).take_back(2);
  const At pixel = at.take_back(2);
  auto choose = [&](int64_t draw, Value count) {
    const Value share = get(op.getDraws(), {at[0], b.integer(draw)});
    const Value range = b.createOrFold<arith::SIToFPOp>(b.getF32Type(), count);
    return roundDown(b, arith::MulFOp::create(b, share, range));
  };

  Indices source(at);
  if (op.getFlip()) {
    const Value coin = choose(AugmentOp::FlipDraw, b.integer(2));
    const Value mirrors = b.compare(CmpIPredicate::eq, coin, b.integer(1));
    source[3] =
        b.select(mirrors, b.sub(b.integer(cropped[1] - 1), at[3]), at[3]);
  }

  const Value padding = roundDown(b, get(op.getPadding(), {}));
  const bool isPadded = !matchPattern(padding, m_Zero());
  const int64_t scale = op.getScale().value_or(1);
  Value isInside = b.truth();
  for (const int64_t dim : {0, 1}) {
    const int64_t slack = (stored[dim] - cropped[dim]) / scale;
    Value start = b.integer(slack / 2);
    if (op.getDraws() && (isPadded || slack > 0))
      start = b.sub(choose(AugmentOp::CropDraws + dim,
                           b.add(b.mul(padding, 2), slack + 1)),
                    padding);
    Value &index = source[2 + dim];
    index = b.add(index, b.mul(start, scale));
    if (isPadded)
      index = b.confine(index, -MaxSize, stored[dim] + MaxSize, stored[dim],
                        isInside);
  }
  Value value = get(op.getInput(), source);
  if (isPadded)
    value = b.select(isInside, value,
                     get(op.getBorder(), ArrayRef(source).drop_front()));

  const Value side = roundDown(b, get(op.getCutout(), {}));
  if (!op.getDraws() || matchPattern(side, m_Zero()))
    return {value};
  Value isErased = b.truth();
  for (const int64_t dim : {0, 1}) {
    const Value centre =
        choose(AugmentOp::CutoutDraws + dim, b.integer(cropped[dim]));
    const Value start = b.sub(centre, b.div(side, 2));
    isErased = b.both(isErased, isWithin(b, b.sub(pixel[dim], start), side));
  }
  return {b.select(isErased, b.number(0), value)};
}
