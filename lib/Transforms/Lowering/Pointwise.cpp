//===- Pointwise.cpp - The scalar code of pointwise ops -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Selects are written so that a NaN passes through, and stops the run.
//
//===----------------------------------------------------------------------===//

#include "Elements.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::stan;

namespace {
class Formulas {
public:
  explicit Formulas(ScalarBuilder &b) : b(b) {}

  Value build(Operation *op, ArrayRef<Value> x);

private:
  template <class Op, class... Values>
  Value apply(Values... operands) {
    return b.createOrFold<Op>(operands...);
  }
  Value mul(Value x, Value y) { return apply<arith::MulFOp>(x, y); }
  Value mul(Value x, double y) { return mul(x, b.number(y)); }
  Value add(Value x, double y) { return b.add(x, b.number(y)); }
  Value invert(Value x) { return apply<arith::DivFOp>(b.number(1), x); }
  Value exp(Value x) { return apply<math::ExpOp>(x); }
  Value neg(Value x) { return apply<arith::NegFOp>(x); }
  Value less(Value x, Value y) {
    return apply<arith::CmpFOp>(arith::CmpFPredicate::OLT, x, y);
  }
  Value max(Value x, Value y) { return b.select(less(x, y), y, x); }
  Value min(Value x, Value y) { return b.select(less(y, x), y, x); }
  /// `x` where it is positive.
  Value rectify(Value x, Value otherwise) {
    return b.select(less(b.number(0), x), x, otherwise);
  }

  Value clip(Value x, std::optional<double> least, std::optional<double> most);
  Value softplus(Value x);
  Value gelu(Value x, bool isApproximate);
  Value pow(PowOp op, Value base, Value power);

  ScalarBuilder &b;
};
} // namespace

Value Formulas::clip(Value x, std::optional<double> least,
                     std::optional<double> most) {
  if (least)
    x = max(x, b.number(*least));
  return most ? min(x, b.number(*most)) : x;
}

/// Where 1 + e would round e away, the logarithm is taken from its series.
Value Formulas::softplus(Value x) {
  constexpr double SeriesLimit = 0.02;
  const Value e = exp(neg(apply<math::AbsFOp>(x)));
  const Value series = mul(e, add(mul(e, add(mul(e, 1.0 / 3), -0.5)), 1));
  const Value isSmall = less(e, b.number(SeriesLimit));
  const Value tail = b.select(isSmall, series, apply<math::LogOp>(add(e, 1)));
  return b.add(max(x, b.number(0)), tail);
}

Value Formulas::gelu(Value x, bool isApproximate) {
  const Value s =
      isApproximate
          ? apply<math::TanhOp>(
                mul(x, add(mul(mul(x, x), GeluSlope * GeluCubic), GeluSlope)))
          : apply<math::ErfOp>(mul(x, 1 / std::numbers::sqrt2));
  return mul(x, add(mul(s, 0.5), 0.5));
}

/// Small whole and half powers are products, which are faster and more exact.
Value Formulas::pow(PowOp op, Value base, Value power) {
  constexpr double MostFactors = 8;
  auto fixed = op.getRhs().getDefiningOp<ConstantOp>();
  const double halves = fixed ? 2 * std::abs(fixed.getValue()) : INFINITY;
  if (halves > 2 * MostFactors || halves != std::floor(halves))
    return apply<math::PowFOp>(base, power);
  const auto count = static_cast<int>(halves);
  Value product = count % 2 == 0 ? b.number(1) : apply<math::SqrtOp>(base);
  for (int factor = 0; factor < count / 2; ++factor)
    product = mul(product, base);
  return fixed.getValue() < 0 ? invert(product) : product;
}

Value Formulas::build(Operation *op, ArrayRef<Value> x) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](ReluOp) { return max(x[0], b.number(0)); })
      .Case([&](LeakyReluOp relu) {
        return rectify(x[0], mul(x[0], relu.getSlope()));
      })
      .Case([&](PreluOp) { return rectify(x[0], mul(x[0], x[1])); })
      .Case([&](EluOp elu) {
        return rectify(x[0], mul(add(exp(x[0]), -1), elu.getAlpha()));
      })
      .Case([&](ClipOp bounds) {
        return clip(x[0], bounds.getMin(), bounds.getMax());
      })
      .Case([&](HardSigmoidOp line) {
        return clip(add(mul(x[0], line.getAlpha()), line.getBeta()), 0, 1);
      })
      .Case([&](HardSwishOp) {
        return mul(x[0], clip(add(mul(x[0], 1.0 / 6), 0.5), 0, 1));
      })
      .Case([&](SigmoidOp) { return invert(add(exp(neg(x[0])), 1)); })
      .Case([&](SoftplusOp) { return softplus(x[0]); })
      .Case([&](GeluOp kind) { return gelu(x[0], kind.getApproximate()); })
      .Case([&](TanhOp) { return apply<math::TanhOp>(x[0]); })
      .Case([&](ErfOp) { return apply<math::ErfOp>(x[0]); })
      .Case([&](AbsOp) { return apply<math::AbsFOp>(x[0]); })
      .Case([&](NegOp) { return neg(x[0]); })
      .Case([&](ExpOp) { return exp(x[0]); })
      .Case([&](LogOp) { return apply<math::LogOp>(x[0]); })
      .Case([&](SqrtOp) { return apply<math::SqrtOp>(x[0]); })
      .Case([&](AddOp) { return b.add(x[0], x[1]); })
      .Case([&](SubOp) { return b.sub(x[0], x[1]); })
      .Case([&](MulOp) { return mul(x[0], x[1]); })
      .Case([&](DivOp) { return apply<arith::DivFOp>(x[0], x[1]); })
      .Case([&](PowOp power) { return pow(power, x[0], x[1]); })
      .Case([&](MinOp) { return min(x[0], x[1]); })
      .Case([&](MaxOp) { return max(x[0], x[1]); })
      .Case([&](WhereOp) {
        return b.select(less(b.number(0), x[0]), x[1], x[2]);
      })
      .Case([&](NormalizeOp) {
        const Value centred = b.sub(x[0], x[1]);
        return b.add(mul(centred, mul(x[2], x[3])), x[4]);
      })
      .Case<DetachOp, PredicatedOp, ThinOp>([&](auto) { return x[0]; })
      .Case([&](ProbeOp probe) {
        return b.select(less(b.number(probe.getDistance()), x[1]),
                        add(mul(x[0], 0.0), 1), x[0]);
      })
      .Case([&](KeepOp) {
        const Value isSmall = less(apply<math::AbsFOp>(x[0]), x[1]);
        return b.select(isSmall, b.number(0), x[0]);
      })
      .Case([&](LessOp) { return less(x[0], x[1]); })
      .Case([&](EqualOp) {
        return b.compare(arith::CmpIPredicate::eq, x[0], x[1]);
      })
      .Case([&](BothOp) { return b.both(x[0], x[1]); })
      .Case<SelectOp, ReuseOp>([&](auto) { return b.select(x[0], x[1], x[2]); })
      .Default([](Operation *other) -> Value {
        llvm::reportFatalInternalError(other->getName().getStringRef() +
                                       " has no scalar code");
      });
}

Value stan::buildFormula(ScalarBuilder &b, Operation *op, ArrayRef<Value> x) {
  return Formulas(b).build(op, x);
}
