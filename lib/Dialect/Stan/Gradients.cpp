//===- Gradients.cpp - The gradient rule of each primitive ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/TensorBuilder.h"

#include <numbers>

using namespace mlir;
using namespace mlir::stan;

using Gradients = SmallVector<Value>;

//===----------------------------------------------------------------------===//
// Pointwise. A rule reads its result, where it can, and not its input, so that
// only one of the two is kept for the backward pass. The pass sums over
// whatever was broadcast.
//===----------------------------------------------------------------------===//

Gradients ReluOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.mask(b.isPositive(getResult()), gradient)};
}

Gradients SigmoidOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value rest = b.sub(b.constant(1), getResult());
  return {b.mul(gradient, b.mul(getResult(), rest))};
}

Gradients TanhOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value square = b.mul(getResult(), getResult());
  return {b.mul(gradient, b.sub(b.constant(1), square))};
}

Gradients NegOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.apply<NegOp>(gradient)};
}

Gradients ExpOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.mul(gradient, getResult())};
}

Gradients LogOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.div(gradient, getInput())};
}

/// The subgradient at 0 is 0, as in PyTorch's `norm`, `std` and `cdist`, which
/// are exported as roots.
Gradients SqrtOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.mask(b.isPositive(getResult()),
                 b.div(gradient, b.scale(getResult(), 2)))};
}

Gradients AddOp::differentiate(TensorBuilder & /*b*/, Value gradient) {
  return {gradient, gradient};
}

Gradients SubOp::differentiate(TensorBuilder &b, Value gradient) {
  return {gradient, b.apply<NegOp>(gradient)};
}

Gradients MulOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.mul(gradient, getRhs()), b.mul(gradient, getLhs())};
}

Gradients DivOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value share = b.div(gradient, getRhs());
  return {share, b.apply<NegOp>(b.mul(share, getResult()))};
}

/// As in PyTorch, 0 ^ b has no gradient for b, and a ^ 0 none for a. Any
/// root has the subgradient of `stan.sqrt`.
Gradients PowOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value base = getLhs();
  const Value power = getRhs();
  auto isNonZero = [&](Value x) { return b.isPositive(b.apply<AbsOp>(x)); };
  auto fixed = power.getDefiningOp<ConstantOp>();
  const Value lower =
      fixed ? b.constant(fixed.getValue() - 1) : b.sub(power, b.constant(1));
  Value byBase = b.mul(power, b.apply<PowOp>(base, lower));
  if (!fixed || fixed.getValue() < 1)
    byBase =
        b.select(isNonZero(base), byBase,
                 b.select(b.less(lower, b.constant(0)), b.constant(0), byBase));
  const Value byPower = b.mul(getResult(), b.apply<LogOp>(base));
  return {b.mul(gradient, b.mask(isNonZero(power), byBase)),
          b.mul(gradient, b.mask(isNonZero(base), byPower))};
}

/// All of it where `below` < `above`, and half where they tie.
static Value shareWhereLess(TensorBuilder &b, Value gradient, Value below,
                            Value above) {
  const Value tied =
      b.select(b.less(above, below), b.constant(0), b.scale(gradient, 0.5));
  return b.select(b.less(below, above), gradient, tied);
}

Gradients MinOp::differentiate(TensorBuilder &b, Value gradient) {
  return {shareWhereLess(b, gradient, getLhs(), getRhs()),
          shareWhereLess(b, gradient, getRhs(), getLhs())};
}

Gradients MaxOp::differentiate(TensorBuilder &b, Value gradient) {
  return {shareWhereLess(b, gradient, getRhs(), getLhs()),
          shareWhereLess(b, gradient, getLhs(), getRhs())};
}

Gradients PreluOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value x = getLhs();
  return {b.select(b.isPositive(x), gradient, b.mul(gradient, getRhs())),
          b.select(b.isPositive(x), b.constant(0), b.mul(gradient, x))};
}

Gradients WhereOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value holds = b.isPositive(getCondition());
  return {nullptr, b.mask(holds, gradient),
          b.select(holds, b.constant(0), gradient)};
}

Gradients AbsOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.withSign(gradient, getInput())};
}

Gradients ErfOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value bell =
      b.apply<ExpOp>(b.apply<NegOp>(b.mul(getInput(), getInput())));
  return {b.mul(gradient, b.scale(bell, 2 * std::numbers::inv_sqrtpi))};
}

Gradients SoftplusOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.mul(gradient, b.apply<SigmoidOp>(getInput()))};
}

Gradients HardSwishOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value x = getInput();
  const Value slope = b.add(b.scale(x, 1.0 / 3), b.constant(0.5));
  const Value upper =
      b.select(b.less(x, b.constant(3)), b.mul(gradient, slope), gradient);
  return {b.mask(b.less(b.constant(-3), x), upper)};
}

Gradients LeakyReluOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value sign = getSlope() >= 0 ? getResult() : getInput();
  return {
      b.select(b.isPositive(sign), gradient, b.scale(gradient, getSlope()))};
}

Gradients EluOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value sign = getAlpha() >= 0 ? getResult() : getInput();
  const Value slope = b.add(getResult(), b.constant(getAlpha()));
  return {b.select(b.isPositive(sign), gradient, b.mul(gradient, slope))};
}

Gradients HardSigmoidOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value isInside = b.apply<BothOp>(b.isPositive(getResult()),
                                         b.less(getResult(), b.constant(1)));
  return {b.mask(isInside, b.scale(gradient, getAlpha()))};
}

Gradients ClipOp::differentiate(TensorBuilder &b, Value gradient) {
  // A result that is stored in bf16 equals a bound only if bf16 can hold it.
  auto isExact = [](std::optional<double> bound) {
    APFloat value(bound.value_or(0));
    bool isRounded = false;
    value.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &isRounded);
    return !isRounded;
  };
  const Value x =
      isExact(getMin()) && isExact(getMax()) ? getResult() : getInput();
  if (const std::optional<double> least = getMin())
    gradient = b.mask(b.less(b.constant(*least), x), gradient);
  if (const std::optional<double> most = getMax())
    gradient = b.mask(b.less(x, b.constant(*most)), gradient);
  return {gradient};
}

/// y = x (1 + s) / 2, where s runs from -1 to 1.
Gradients GeluOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value x = getInput();
  const Value one = b.constant(1);
  const Value square = b.mul(x, x);
  Value s;
  Value slope;
  if (getApproximate()) {
    const Value inner = b.mul(x, b.add(one, b.scale(square, GeluCubic)));
    s = b.apply<TanhOp>(b.scale(inner, GeluSlope));
    slope = b.mul(b.sub(one, b.mul(s, s)),
                  b.add(one, b.scale(square, 3 * GeluCubic)));
  } else {
    s = b.apply<ErfOp>(b.scale(x, 1 / std::numbers::sqrt2));
    slope = b.apply<ExpOp>(b.scale(square, -0.5));
  }
  const Value twice = b.add(b.add(one, s), b.mul(x, b.scale(slope, GeluSlope)));
  return {b.mul(gradient, b.scale(twice, 0.5))};
}

Gradients SelectOp::differentiate(TensorBuilder &b, Value gradient) {
  return {nullptr, b.mask(getCondition(), gradient),
          b.apply<SelectOp>(getCondition(), b.constant(0), gradient)};
}

Gradients ReuseOp::differentiate(TensorBuilder & /*b*/, Value gradient) {
  return {nullptr, nullptr, gradient};
}

Gradients ProbeOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value isBypassed =
      b.less(b.constant(getDistance()), getBypassedGradients());
  return {b.select(isBypassed, b.constant(0), gradient), nullptr, nullptr};
}

Gradients ThinOp::differentiate(TensorBuilder &b, Value gradient) {
  const ArrayRef<int64_t> shape = getShape(gradient);
  const Value least = TensorBuilder::named(
      KthLargestOp::create(b, b.floats(shape.front()), gradient, getCount()),
      getLayerName(*this) + ".least_kept");
  return {b.apply<KeepOp>(gradient, b.broadcast(least, shape, {0})), nullptr};
}

Gradients NormalizeOp::differentiate(TensorBuilder &b, Value gradient) {
  const ArrayRef<int64_t> shape = getShape(getMean());
  // Each user has its own, which is then recomputed and never stored.
  auto centre = [&] { return b.sub(getInput(), getMean()); };
  const Value total = b.sumTo(gradient, shape);
  const Value moment = b.sumTo(b.mul(gradient, centre()), shape);
  // The parameters get this rank's sums, as they do from every other op.
  auto overAll = [&](Value sum) {
    return getSpansRanks() ? b.sumOverRanks(sum) : sum;
  };
  const Value squaredGain = b.mul(getGain(), getGain());
  const Value slope = b.mul(squaredGain, overAll(moment));
  const Value tilt = b.mul(centre(), slope);
  const Value shared = b.mul(getShare(), b.add(overAll(total), tilt));

  const int64_t count = countElements(shape);
  const Value flat = TensorBuilder::named(b.reshape(moment, count),
                                          getLayerName(*this) + ".moment");
  const Value byScale = b.mul(flat, b.reshape(getGain(), count));
  return {b.mul(b.sub(gradient, shared), b.mul(getGain(), getScale())),
          nullptr,
          nullptr,
          b.reshape(byScale, shape),
          total,
          nullptr};
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

Gradients BroadcastOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.sum(gradient,
                otherDimensions(getShape(gradient).size(), getDimensions()))};
}

Gradients ReshapeOp::differentiate(TensorBuilder &b, Value gradient) {
  return {b.reshape(gradient, stan::getShape(getInput()))};
}

Gradients TransposeOp::differentiate(TensorBuilder &b, Value gradient) {
  SmallVector<int64_t> inverse = getOrder();
  for (auto [to, from] :
       llvm::enumerate(resolveAxes(getOrder(), inverse.size())))
    inverse[from] = static_cast<int64_t>(to);
  return {b.transpose(gradient, inverse)};
}

Gradients RestrideOp::differentiate(TensorBuilder &b, Value gradient) {
  const int64_t sign = getStep() < 0 ? -1 : 1;
  return {b.restride(gradient, getAxis(),
                     {.start = -sign * getStart(),
                      .count = getShape(getInput())[getAxis()],
                      .step = sign * getSpacing(),
                      .spacing = sign * getStep()})};
}

Gradients PickOp::differentiate(TensorBuilder &b, Value gradient) {
  const Value isPicked = OneHotOp::create(b, getInput().getType(), getLabels());
  return {b.mul(isPicked, b.broadcast(gradient, getShape(getInput()), {0})),
          nullptr};
}

//===----------------------------------------------------------------------===//
// Anchors
//===----------------------------------------------------------------------===//

/// The three roles are one trilinear form, so each has the other two as its
/// gradients. The input's comes first: it reads w, which the stage of the
/// weight's may then overwrite.
Gradients ProductOp::differentiate(TensorBuilder &b, Value gradient) {
  auto product = [&](ProductRole role, Value lhs, Value rhs, Value like) {
    return b.product(role, lhs, rhs, getShape(like), getWindowAttr());
  };
  const Value lhs = getLhs();
  const Value rhs = getRhs();
  switch (getRole()) {
  case ProductRole::Forward:
    return {product(ProductRole::InputGrad, gradient, rhs, lhs),
            product(ProductRole::WeightGrad, gradient, lhs, rhs)};
  case ProductRole::InputGrad:
    return {product(ProductRole::Forward, gradient, rhs, lhs),
            product(ProductRole::WeightGrad, lhs, gradient, rhs)};
  case ProductRole::WeightGrad:
    return {product(ProductRole::Forward, rhs, gradient, lhs),
            product(ProductRole::InputGrad, lhs, gradient, rhs)};
  }
  llvm_unreachable("every role is handled");
}

Gradients ReduceOp::differentiate(TensorBuilder &b, Value gradient) {
  const ArrayRef<int64_t> shape = getShape(getInput());
  auto spread = [&](Value value) {
    return b.spread(value, shape, getDimensions());
  };
  if (getCombiner() == Combiner::Sum)
    return {spread(gradient)};
  if (getCombiner() == Combiner::LogSumExp)
    return {b.mul(spread(gradient),
                  b.apply<ExpOp>(b.sub(getInput(), spread(getResult()))))};

  auto atMaxima = [&](Value value) {
    return b.select(b.less(getInput(), spread(getResult())), b.constant(0),
                    value);
  };
  const Value ties = b.sum(atMaxima(b.constant(1)), getDimensions());
  return {atMaxima(spread(b.div(gradient, ties)))};
}

Gradients WindowSumOp::differentiate(TensorBuilder &b, Value gradient) {
  return {WindowSpreadOp::create(b, getInput().getType(), gradient, Value(),
                                 getWindow())};
}

Gradients WindowMaxOp::differentiate(TensorBuilder &b, Value gradient) {
  return {WindowSpreadOp::create(b, getInput().getType(), gradient, getTaps(),
                                 getWindow())};
}
