//===- Arithmetic.cpp - Element-by-element ops ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

/// One element of the result, from the same element of each operand.
using Formula = std::function<double(ArrayRef<double> x)>;

template <class... Ops>
static Formula getIf(Operation *op, const Formula &formula) {
  return isa<Ops...>(op) ? formula : nullptr;
}

static double clamp(double x, double least, double most) {
  return std::min(std::max(x, least), most);
}

static double gelu(double x, bool isApproximate) {
  const double cubic = x + 0.044715 * std::pow(x, 3);
  return x / 2 *
         (1 + (isApproximate
                   ? std::tanh(std::sqrt(2 / std::numbers::pi) * cubic)
                   : std::erf(x / std::numbers::sqrt2)));
}

double mlir::stan::interpreter::logistic(double x) {
  return 1 / (1 + std::exp(-x));
}

double mlir::stan::interpreter::softplus(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

static Formula getFormulaWithSettings(Operation *op) {
  using X = ArrayRef<double>;
  if (auto relu = dyn_cast<LeakyReluOp>(op))
    return [slope = relu.getSlope()](X x) {
      return x[0] > 0 ? x[0] : slope * x[0];
    };
  if (auto elu = dyn_cast<EluOp>(op))
    return [alpha = elu.getAlpha()](X x) {
      return x[0] > 0 ? x[0] : alpha * std::expm1(x[0]);
    };
  if (auto line = dyn_cast<HardSigmoidOp>(op))
    return [alpha = line.getAlpha(), beta = line.getBeta()](X x) {
      return clamp(alpha * x[0] + beta, 0, 1);
    };
  if (auto clip = dyn_cast<ClipOp>(op))
    return [least = clip.getMin(), most = clip.getMax()](X x) {
      return clamp(x[0], least.value_or(-INFINITY), most.value_or(INFINITY));
    };
  if (auto kind = dyn_cast<GeluOp>(op))
    return [is = kind.getApproximate()](X x) { return gelu(x[0], is); };
  if (auto probe = dyn_cast<ProbeOp>(op))
    return [distance = probe.getDistance()](X x) {
      return distance < x[1] ? 0 * x[0] + 1 : x[0];
    };
  return nullptr;
}

static Formula getFormula(Operation *op) {
  using X = ArrayRef<double>;
  const Formula cases[] = {
      getIf<ReluOp>(op, [](X x) { return std::max(x[0], 0.0); }),
      getIf<SigmoidOp>(op, [](X x) { return logistic(x[0]); }),
      getIf<TanhOp>(op, [](X x) { return std::tanh(x[0]); }),
      getIf<NegOp>(op, [](X x) { return -x[0]; }),
      getIf<ExpOp>(op, [](X x) { return std::exp(x[0]); }),
      getIf<LogOp>(op, [](X x) { return std::log(x[0]); }),
      getIf<SqrtOp>(op, [](X x) { return std::sqrt(x[0]); }),
      getIf<AddOp>(op, [](X x) { return x[0] + x[1]; }),
      getIf<SubOp>(op, [](X x) { return x[0] - x[1]; }),
      getIf<MulOp>(op, [](X x) { return x[0] * x[1]; }),
      getIf<DivOp>(op, [](X x) { return x[0] / x[1]; }),
      getIf<PowOp>(op, [](X x) { return std::pow(x[0], x[1]); }),
      getIf<MinOp>(op, [](X x) { return std::min(x[0], x[1]); }),
      getIf<MaxOp>(op, [](X x) { return std::max(x[0], x[1]); }),
      getIf<PreluOp>(op, [](X x) { return x[0] > 0 ? x[0] : x[0] * x[1]; }),
      getIf<WhereOp>(op, [](X x) { return x[0] > 0 ? x[1] : x[2]; }),
      getIf<AbsOp>(op, [](X x) { return std::abs(x[0]); }),
      getIf<ErfOp>(op, [](X x) { return std::erf(x[0]); }),
      getIf<SoftplusOp>(op, [](X x) { return softplus(x[0]); }),
      getIf<HardSwishOp>(op,
                         [](X x) { return x[0] * clamp(x[0] + 3, 0, 6) / 6; }),
      getIf<NormalizeOp>(
          op, [](X x) { return (x[0] - x[1]) * x[2] * x[3] + x[4]; }),
      getIf<LessOp>(op, [](X x) -> double { return x[0] < x[1]; }),
      getIf<EqualOp>(op, [](X x) -> double { return x[0] == x[1]; }),
      getIf<BothOp>(op, [](X x) -> double { return x[0] != 0 && x[1] != 0; }),
      getIf<DetachOp, PredicatedOp, ThinOp>(op, [](X x) { return x[0]; }),
      getIf<KeepOp>(op, [](X x) { return std::abs(x[0]) < x[1] ? 0 : x[0]; }),
      getIf<SelectOp, ReuseOp>(op, [](X x) { return x[0] != 0 ? x[1] : x[2]; }),
  };
  for (const Formula &formula : cases)
    if (formula)
      return formula;
  return getFormulaWithSettings(op);
}

Tensor mlir::stan::interpreter::evaluateArithmetic(Operation *op,
                                                   Evaluation &state) {
  if (auto constant = dyn_cast<ConstantOp>(op))
    return constant.getValue();
  if (isa<FlattenOp, ReshapeOp>(op))
    return state[op->getOperand(0)].reshape(getShape(op->getResult(0)));
  if (auto transpose = dyn_cast<TransposeOp>(op)) {
    const SmallVector<int64_t> order = transpose.getOrder();
    SmallVector<int64_t> from(order.size());
    return Tensor::generate(getShape(transpose.getResult()), [&](Index to) {
      for (auto [axis, index] : llvm::zip(order, to))
        from[wrapAxis(axis, to)] = index;
      return state[transpose.getInput()][from];
    });
  }
  const Formula formula = getFormula(op);
  if (!formula) {
    state.fail() << "has no case in the interpreter";
    return {};
  }
  SmallVector<double> elements(op->getNumOperands());
  return Tensor::generate(getShape(op->getResult(0)), [&](Index index) {
    for (auto [element, operand] : llvm::zip(elements, op->getOperands()))
      element = state[operand].getBroadcast(index);
    return formula(elements);
  });
}

static uint32_t mix(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7feb352d;
  x = (x ^ (x >> 15)) * 0x846ca68b;
  return x ^ (x >> 16);
}

/// The low 32 bits of a whole number, which may be negative.
static uint32_t toWord(double number) {
  return static_cast<uint32_t>(static_cast<int64_t>(number));
}

Tensor mlir::stan::interpreter::drawRandom(Shape shape, double key,
                                           uint32_t salt, const Tensor &ids) {
  constexpr uint32_t Golden = 0x9e3779b9;
  return Tensor::generate(shape, [&](Index index) {
    const uint32_t stream =
        mix(mix(toWord(key) + salt * Golden) ^ toWord(ids[index[0]]));
    const auto position = static_cast<uint32_t>(
        linearize(index.drop_front(), shape.drop_front()));
    return std::ldexp(mix(stream + position * Golden) >> 8, -24);
  });
}
