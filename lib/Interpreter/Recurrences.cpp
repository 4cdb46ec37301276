//===- Recurrences.cpp - stan.recur and its gradient ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

#include <array>
#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

namespace {
/// A number, and its derivatives by a unit's four sums and its carry. So the
/// cells need no formulas for their gradients, which the kernels have.
struct Dual {
  static constexpr size_t Variables = RecurOp::NumGates + 1;
  double value = 0;
  std::array<double, Variables> slopes = {};
};
} // namespace

/// f(a, b), given its value and its two partial derivatives.
static Dual chain(double value, double byA, const Dual &a, double byB = 0,
                  const Dual &b = {}) {
  Dual result{value};
  for (size_t i = 0; i < Dual::Variables; ++i)
    result.slopes[i] = byA * a.slopes[i] + byB * b.slopes[i];
  return result;
}

static Dual operator+(const Dual &a, const Dual &b) {
  return chain(a.value + b.value, 1, a, 1, b);
}

static Dual operator*(const Dual &a, const Dual &b) {
  return chain(a.value * b.value, b.value, a, a.value, b);
}

/// The sigmoid of `sign * x`.
static Dual gate(const Dual &x, double sign = 1) {
  const double y = logistic(sign * x.value);
  return chain(y, sign * y * (1 - y), x);
}

static Dual squash(const Dual &x) {
  const double y = std::tanh(x.value);
  return chain(y, 1 - y * y, x);
}

/// The next hidden state and carry of unit `u` of sample `n`, at time `t`.
static std::pair<Dual, Dual> runCell(Cell cell, const Tensor &sums,
                                     const Tensor &carries, int64_t n,
                                     int64_t u, int64_t t) {
  std::array<Dual, Dual::Variables> x;
  for (int64_t g = 0; g < RecurOp::NumGates; ++g)
    x[g].value = sums[{n, g * carries.getSize(1) + u, 0, t}];
  x.back().value = carries[{n, u, 0, t}];
  for (auto [i, variable] : llvm::enumerate(x))
    variable.slopes[i] = 1;
  if (cell == Cell::Lstm) {
    const Dual c = gate(x[1]) * x[4] + gate(x[0]) * squash(x[2]);
    return {gate(x[3]) * squash(c), c};
  }
  const Dual h =
      gate(x[1]) * x[4] + gate(x[1], -1) * squash(x[2] + gate(x[0]) * x[3]);
  return {h, h};
}

/// Calls `visit(n, t)` for the steps of each sample.
static void forEachStep(const Tensor &lengths, bool falls,
                        function_ref<void(int64_t, int64_t)> visit) {
  for (int64_t n = 0; n < lengths.getSize(0); ++n) {
    const int64_t length = std::llround(lengths[n]);
    for (int64_t step = 0; step < length; ++step)
      visit(n, falls ? length - 1 - step : step);
  }
}

SmallVector<Tensor, 0> interpreter::evaluateRecur(RecurOp op,
                                                  Evaluation &state) {
  const Tensor &weights = state[op.getWeights()];
  const Tensor &inputs = state[op.getInputs()];
  Tensor hidden = state[op.getFirstHidden()];
  Tensor carry = state[op.getFirstCarry()];
  Tensor sums = Tensor::filled(inputs.getShape(), 0);
  Tensor outputs = Tensor::filled(getShape(op.getOutputs()), 0);
  Tensor carries = outputs;
  Tensor previous = outputs;
  forEachStep(
      state[op.getLengths()], op.getReverse(), [&](int64_t n, int64_t t) {
        for (int64_t j = 0; j < sums.getSize(1); ++j) {
          double &sum = sums[{n, j, 0, t}] = inputs[{n, j, 0, t}];
          for (auto [w, h] :
               llvm::zip_equal(weights.getRow(j), hidden.getRow(n)))
            sum += w * h;
        }
        for (int64_t u = 0; u < hidden.getSize(1); ++u) {
          previous[{n, u, 0, t}] = hidden[{n, u}];
          carries[{n, u, 0, t}] = carry[{n, u}];
          const auto [h, c] = runCell(op.getCell(), sums, carries, n, u, t);
          outputs[{n, u, 0, t}] = hidden[{n, u}] = h.value;
          carry[{n, u}] = c.value;
        }
      });
  SmallVector<Tensor, 0> results = {hidden, carry,   outputs,
                                    sums,   carries, previous};
  results.truncate(op->getNumResults());
  return results;
}

SmallVector<Tensor, 0> interpreter::evaluateRecur(RecurGradOp op,
                                                  Evaluation &state) {
  const Tensor &weights = state[op.getWeights()];
  Tensor hidden = state[op.getFirstHidden()];
  Tensor carry = state[op.getFirstCarry()];
  Tensor sums = Tensor::filled(getShape(op.getSums()), 0);
  const int64_t units = hidden.getSize(1);
  forEachStep(
      state[op.getLengths()], !op.getReverse(), [&](int64_t n, int64_t t) {
        for (int64_t u = 0; u < units; ++u) {
          const auto [h, c] = runCell(op.getCell(), state[op.getInputs()],
                                      state[op.getCarries()], n, u, t);
          const double byHidden =
              hidden[{n, u}] + state[op.getOutputGradients()][{n, u, 0, t}];
          const Dual loss = chain(0, byHidden, h, carry[{n, u}], c);
          for (int64_t g = 0; g < RecurOp::NumGates; ++g)
            sums[{n, g * units + u, 0, t}] = loss.slopes[g];
          carry[{n, u}] = loss.slopes.back();
        }
        for (int64_t u = 0; u < units; ++u) {
          double &sum = hidden[{n, u}] = 0;
          for (int64_t j = 0; j < sums.getSize(1); ++j)
            sum += weights[{u, j, 0, 0}] * sums[{n, j, 0, t}];
        }
      });
  return {hidden, carry, sums};
}
