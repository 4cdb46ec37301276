//===- Sequences.cpp - Layers on tokens and sequences ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Sequences.h"
#include "LayerRun.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

int64_t LayerRun::readToken(double token, int64_t count) {
  return state.readIndex(Tensor::filled(1, token), 0, count);
}

Tensor LayerRun::evaluate(PreviousOp op) {
  const Tensor &tokens = state[op.getTokens()];
  return Tensor::generate(tokens.getShape(), [&](Index i) {
    return i[1] == 0 ? StartToken : tokens[{i[0], i[1] - 1}];
  });
}

Tensor LayerRun::evaluate(LengthsOp op) {
  const Tensor &tokens = state[op.getTokens()];
  return Tensor::generate(batchSize, [&](Index n) {
    ArrayRef<double> row = tokens.getRow(n[0]);
    while (!row.empty() && row.back() == 0)
      row = row.drop_back();
    return static_cast<double>(row.size());
  });
}

Tensor LayerRun::evaluate(EmbeddingOp op) {
  const int64_t rows = *countTokens(op.getTokens());
  const Tensor table = getParameter(op, 1, "weight", {rows, op.getUnits()});
  const Tensor &tokens = state[op.getTokens()];
  return Tensor::generate(getShape(op.getResult()), [&](Index i) {
    return table[{readToken(tokens[i.take_front(2)], rows), i[2]}];
  });
}

/// `weight * x + bias`, for a vector `x`.
static std::vector<double> applyAffine(const Tensor &weight, const Tensor &bias,
                                       ArrayRef<double> x) {
  std::vector<double> y(bias.getValues());
  for (int64_t row = 0; row < std::ssize(y); ++row)
    for (auto [w, element] : llvm::zip_equal(weight.getRow(row), x))
      y[row] += w * element;
  return y;
}

static ArrayRef<double> getStep(const Tensor &sequences, int64_t n, int64_t t) {
  const int64_t features = sequences.getSize(2);
  return sequences.getRow(n).slice(t * features, features);
}

Tensor LayerRun::evaluate(LinearOp op) {
  const Tensor &x = state[op.getInput()];
  const Tensor weight = getParameter(op, 1, "weight", op.getWeightShape());
  const Tensor bias = getParameter(op, 2, "bias", op.getUnits());
  std::vector<double> y;
  forEachIndex(x.getShape().drop_back(), [&](Index i) {
    llvm::append_range(y, applyAffine(weight, bias, getStep(x, i[0], i[1])));
  });
  return {getShape(op.getResult()), y};
}

/// `fromInput` and `fromState` have a run of units for each gate.
static void stepCells(Cell cell, ArrayRef<double> fromInput,
                      ArrayRef<double> fromState, MutableArrayRef<double> h,
                      MutableArrayRef<double> c) {
  const size_t units = h.size();
  for (size_t u = 0; u < units; ++u) {
    auto sum = [&](size_t gate) {
      return fromInput[gate * units + u] + fromState[gate * units + u];
    };
    if (cell == Cell::Lstm) {
      c[u] = logistic(sum(1)) * c[u] + logistic(sum(0)) * std::tanh(sum(2));
      h[u] = logistic(sum(3)) * std::tanh(c[u]);
    } else {
      const double z = logistic(sum(1));
      const double fresh =
          std::tanh(fromInput[2 * units + u] +
                    logistic(sum(0)) * fromState[2 * units + u]);
      h[u] = z * h[u] + (1 - z) * fresh;
    }
  }
}

Tensor LayerRun::evaluateRecurrent(Operation *op) {
  const RecurrentLayer layer = *RecurrentLayer::match(op);
  SmallVector<Tensor, 0> given;
  for (auto [index, role] : llvm::enumerate(RecurrentLayer::Roles))
    given.push_back(layer.parameters.empty()
                        ? state.readParameter(getLayerName(op) + "." + role,
                                              layer.getParameterShape(index))
                        : state[layer.parameters[index]]);
  auto &[h, c] = lastStates[op];
  h = c = Tensor::filled({batchSize, layer.units}, 0);
  if (!layer.state.empty()) {
    h = state[layer.state.front()];
    c = state[layer.state.back()];
  }

  const Tensor &x = state[layer.input];
  Tensor y = Tensor::filled(getShape(op->getResult(0)), 0);
  for (int64_t n = 0; n < batchSize; ++n) {
    const int64_t length =
        layer.lengths ? std::llround(state[layer.lengths][n]) : x.getSize(1);
    for (int64_t step = 0; step < length; ++step) {
      const int64_t t = layer.isReversed ? length - 1 - step : step;
      stepCells(layer.cell, applyAffine(given[0], given[2], getStep(x, n, t)),
                applyAffine(given[1], given[3], h.getRow(n)), h.getRow(n),
                c.getRow(n));
      llvm::copy(h.getRow(n), &y[{n, t, 0}]);
    }
  }
  return y;
}

Tensor LayerRun::evaluate(LastHiddenOp op) {
  return lastStates.at(op.getLayer().getDefiningOp()).first;
}

Tensor LayerRun::evaluate(LastCellOp op) {
  return lastStates.at(op.getLayer().getDefiningOp()).second;
}

static double sumExponentials(ArrayRef<double> scores, double largest) {
  double sum = 0;
  for (const double score : scores)
    sum += std::exp(score - largest);
  return sum;
}

Tensor LayerRun::evaluate(AttentionOp op) {
  const Tensor &query = state[op.getQuery()];
  const Tensor &key = state[op.getKey()];
  const Tensor &value = state[op.getValue()];
  const int64_t depth = query.getSize(2) / op.getHeads();
  const int64_t width = value.getSize(2) / op.getHeads();
  const double scale = op.getScale().value_or(1 / std::sqrt(depth));
  Tensor y = Tensor::filled(getShape(op.getResult()), 0);
  forEachIndex({batchSize, query.getSize(1), op.getHeads()}, [&](Index i) {
    const auto [n, t, head] = std::tuple(i[0], i[1], i[2]);
    int64_t seen = op.getLengths() ? std::llround(state[op.getLengths()][n])
                                   : key.getSize(1);
    if (op.getCausal())
      seen = std::min(seen, t + 1);
    if (seen == 0)
      return;
    std::vector<double> scores(seen);
    for (int64_t s = 0; s < seen; ++s)
      for (int64_t k = head * depth; k < (head + 1) * depth; ++k)
        scores[s] += scale * query[{n, t, k}] * key[{n, s, k}];
    const double largest = *llvm::max_element(scores);
    const double sum = sumExponentials(scores, largest);
    for (int64_t s = 0; s < seen; ++s)
      for (int64_t k = head * width; k < (head + 1) * width; ++k)
        y[{n, t, k}] += std::exp(scores[s] - largest) / sum * value[{n, s, k}];
  });
  return y;
}

Tensor LayerRun::evaluate(SequenceCrossEntropyOp op) {
  const Tensor &logits = state[op.getLogits()];
  const Tensor &tokens = state[op.getTokens()];
  const bool smooths =
      isTraining &&
      getRecipeEntry(op->getParentOfType<ModelOp>(), "label_smoothing");
  const double smoothing = smooths ? state.readFeed("label_smoothing")[{}] : 0;
  const Tensor weights = getWeights();
  Tensor loss = Tensor::filled(batchSize, 0);
  Tensor isRight = Tensor::filled(batchSize, 1);
  double meanTokens = 0;
  const TargetPadding padding = getTargetPadding(op.getTokens());
  const bool isZeroPadding = padding == TargetPadding::All ||
                             state.readFeed("zero_is_padding")[{}] > 0;
  InputOp input = *op->getParentOfType<ModelOp>().getOps<InputOp>().begin();
  auto isPastInput = [&](Index i) {
    return padding == TargetPadding::PastInputLength &&
           llvm::all_of(state[input.getResult()].getRow(i[0]).drop_front(i[1]),
                        [](double token) { return token == 0; });
  };
  forEachIndex(tokens.getShape(), [&](Index i) {
    const ArrayRef<double> row = getStep(logits, i[0], i[1]);
    const int64_t token = readToken(tokens[i], std::ssize(row));
    if (token == 0 && (isZeroPadding || isPastInput(i)))
      return;
    const double largest = *llvm::max_element(row);
    loss[i[0]] += largest + std::log(sumExponentials(row, largest)) -
                  (1 - smoothing) * row[token];
    for (const double logit : row)
      loss[i[0]] -= smoothing * logit / static_cast<double>(row.size());
    if (row[token] < largest)
      isRight[i[0]] = 0;
    meanTokens += weights[i[0]];
  });
  if (!isTraining)
    accumulate("correct", [&](int64_t n) { return isRight[n]; });
  for (double &own : loss.getValues())
    own = meanTokens > 0 ? own / meanTokens : 0;
  return loss;
}
