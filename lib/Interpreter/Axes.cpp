//===- Axes.cpp - The layers that work along axes -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// As in Layers.cpp, nothing here uses the primitives.
//
//===----------------------------------------------------------------------===//

#include "LayerRun.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

/// The elements of `x` that differ from `index` only along `axes`.
static SmallVector<double> getFibre(const Tensor &x, Index index, Shape axes) {
  const auto sizes = llvm::map_to_vector(
      axes, [&](int64_t axis) { return x.getSize(wrapAxis(axis, index)); });
  SmallVector<int64_t> at(index);
  SmallVector<double> fibre;
  forEachIndex(sizes, [&](Index along) {
    for (auto [axis, position] : llvm::zip(axes, along))
      at[wrapAxis(axis, index)] = position;
    fibre.push_back(x[at]);
  });
  return fibre;
}

static double getSum(ArrayRef<double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

static double getMean(ArrayRef<double> values) {
  return getSum(values) / static_cast<double>(values.size());
}

static double getVariance(ArrayRef<double> values) {
  const double mean = getMean(values);
  return getMean(llvm::map_to_vector(
      values, [&](double value) { return std::pow(value - mean, 2); }));
}

static double getLogSumExp(ArrayRef<double> values) {
  const double largest = *llvm::max_element(values);
  return largest +
         std::log(getSum(llvm::map_to_vector(
             values, [&](double value) { return std::exp(value - largest); })));
}

/// One value for each fibre, in a tensor that broadcasts to `x`.
static Tensor summarize(const Tensor &x, Shape axes,
                        function_ref<double(ArrayRef<double>)> ofFibre) {
  SmallVector<int64_t> shape(x.getShape());
  for (const int64_t axis : axes)
    shape[wrapAxis(axis, shape)] = 1;
  return Tensor::generate(
      shape, [&](Index i) { return ofFibre(getFibre(x, i, axes)); });
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

Tensor LayerRun::reduce(Operation *op, Shape axes) {
  auto ofFibre = [&](ArrayRef<double> fibre) {
    if (isa<ReduceMaxOp>(op))
      return *llvm::max_element(fibre);
    if (isa<ReduceMinOp>(op))
      return *llvm::min_element(fibre);
    if (isa<ReduceLogSumExpOp>(op))
      return getLogSumExp(fibre);
    return isa<ReduceSumOp>(op) ? getSum(fibre) : getMean(fibre);
  };
  return summarize(state[op->getOperand(0)], axes, ofFibre)
      .reshape(getShape(op->getResult(0)));
}

static Tensor getLogSoftmax(const Tensor &x, int64_t axis) {
  const Tensor totals = summarize(x, axis, getLogSumExp);
  return Tensor::generate(
      x.getShape(), [&](Index i) { return x[i] - totals.getBroadcast(i); });
}

Tensor LayerRun::evaluate(LogSoftmaxOp op) {
  return getLogSoftmax(state[op.getInput()], op.getAxis());
}

Tensor LayerRun::evaluate(SoftmaxOp op) {
  const Tensor logs = getLogSoftmax(state[op.getInput()], op.getAxis());
  return Tensor::generate(logs.getShape(),
                          [&](Index i) { return std::exp(logs[i]); });
}

Tensor LayerRun::evaluate(CrossEntropyOp op) {
  const Tensor logs = getLogSoftmax(getJudged(op.getLogits()), 1);
  const int64_t classes = logs.getSize(1);
  const bool smooths =
      isTraining &&
      getRecipeEntry(op->getParentOfType<ModelOp>(), "label_smoothing");
  const double smoothing = smooths ? state.readFeed("label_smoothing")[{}] : 0;
  return Tensor::generate(batchSize, [&](Index i) {
    const ArrayRef<double> row = logs.getRow(i[0]);
    double loss = -(1 - smoothing) *
                  row[state.readIndex(state[op.getLabels()], i[0], classes)];
    if (smooths)
      for (const double log : row)
        loss -= smoothing / static_cast<double>(classes) * log;
    return loss;
  });
}

Tensor LayerRun::evaluate(MatmulOp op) {
  Tensor a = state[op.getLhs()];
  Tensor b = state[op.getRhs()];
  SmallVector<int64_t> shape(getShape(op.getResult()));
  if (b.getShape().size() == 1) {
    b = b.reshape({b.getSize(0), 1});
    shape.push_back(1);
  }
  if (a.getShape().size() == 1) {
    a = a.reshape({1, a.getSize(0)});
    shape.insert(shape.end() - 1, 1);
  }
  return Tensor::generate(shape, [&](Index i) {
    SmallVector<int64_t> left(i);
    SmallVector<int64_t> right(i);
    double dot = 0;
    for (const int64_t k : llvm::seq(a.getShape().back())) {
      left.back() = right.end()[-2] = k;
      dot += a.getBroadcast(left) * b.getBroadcast(right);
    }
    return dot;
  });
}

//===----------------------------------------------------------------------===//
// Normalisation
//===----------------------------------------------------------------------===//

Tensor LayerRun::evaluate(BatchNormOp op) {
  const Tensor &x = state[op.getInput()];
  const int64_t channels = x.getSize(1);
  Tensor mean = getParameter(op, 1, "running_mean", channels);
  Tensor variance = getParameter(op, 2, "running_var", channels);
  const Tensor weight = getParameter(op, 3, "weight", channels, 1);
  const Tensor bias = getParameter(op, 4, "bias", channels);

  if (isTraining ? !op.getUseRunning() : op.getUseBatch()) {
    double momentum = op.getMomentum();
    if (isTraining && op.getDebias()) {
      Tensor count = getParameter(op, 5, "running_count", 1);
      count[0] = (1 - momentum) * count[0] + 1;
      momentum = 1 / count[0];
      const std::string name = (getLayerName(op) + ".running_count").str();
      state.getNextStore().parameters[name] = count;
    }
    const Tensor weights = getWeights();
    std::vector<std::vector<double>> values(channels);
    forEachIndex(x.getShape(), [&](Index i) {
      if (weights[i[0]] > 0)
        values[i[1]].push_back(x[i]);
    });
    auto track = [&](unsigned index, StringRef role, int64_t c, double value) {
      const std::string name =
          op.getParameters().empty()
              ? (getLayerName(op) + "." + role).str()
              : getLayerName(op->getOperand(index).getDefiningOp()).str();
      const auto found = state.getNextStore().parameters.find(name);
      if (isTraining && found != state.getNextStore().parameters.end())
        found->second[c] += momentum * (value - found->second[c]);
    };
    for (const int64_t c : llvm::seq(channels)) {
      mean[c] = getMean(values[c]);
      variance[c] = getVariance(values[c]);
      const auto n = static_cast<double>(values[c].size());
      track(1, "running_mean", c, mean[c]);
      track(2, "running_var", c, variance[c] * n / std::max(n - 1, 1.0));
    }
  }
  return Tensor::generate(x.getShape(), [&](Index i) {
    const int64_t c = i[1];
    return (x[i] - mean[c]) / std::sqrt(variance[c] + op.getEpsilon()) *
               weight[c] +
           bias[c];
  });
}

Tensor LayerRun::evaluate(LayerNormOp op) {
  const Tensor &x = state[op.getInput()];
  const int64_t first = wrapAxis(op.getAxis(), x.getShape());
  const auto axes = llvm::to_vector(llvm::seq(first, std::ssize(x.getShape())));
  const Shape shape = x.getShape().drop_front(first);
  const Tensor mean = summarize(x, axes, getMean);
  const Tensor variance = summarize(x, axes, getVariance);
  const Tensor weight = getParameter(op, 1, "weight", shape, 1);
  const Tensor bias = getParameter(op, 2, "bias", shape);
  return Tensor::generate(x.getShape(), [&](Index i) {
    const double deviation =
        std::sqrt(variance.getBroadcast(i) + op.getEpsilon());
    return (x[i] - mean.getBroadcast(i)) / deviation * weight.getBroadcast(i) +
           bias.getBroadcast(i);
  });
}

//===----------------------------------------------------------------------===//
// Moving elements
//===----------------------------------------------------------------------===//

Tensor LayerRun::evaluate(ConcatOp op) {
  return Tensor::generate(getShape(op.getResult()), [&](Index i) {
    SmallVector<int64_t> from(i);
    const int64_t axis = wrapAxis(op.getAxis(), i);
    auto piece = op.getInputs().begin();
    for (; !state[*piece].contains(from); ++piece)
      from[axis] -= state[*piece].getSize(axis);
    return state[*piece][from];
  });
}

Tensor LayerRun::evaluate(SliceOp op) {
  const Tensor &x = state[op.getInput()];
  const int64_t axis = wrapAxis(op.getAxis(), x.getShape());
  const int64_t size = x.getSize(axis);
  const int64_t start = op.getStart().value_or(op.getStep() < 0 ? -1 : 0);
  const int64_t first =
      std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - 1);
  return Tensor::generate(getShape(op.getResult()), [&](Index i) {
    SmallVector<int64_t> from(i);
    from[axis] = first + i[axis] * op.getStep();
    return x[from];
  });
}

Tensor LayerRun::evaluate(PadOp op) {
  const Tensor &x = state[op.getInput()];
  const SmallVector<int64_t> before = op.getBefore();
  return Tensor::generate(getShape(op.getResult()), [&](Index i) {
    SmallVector<int64_t> from(i);
    for (auto [index, size, added] :
         llvm::zip(llvm::reverse(from), llvm::reverse(x.getShape()),
                   llvm::reverse(before))) {
      index -= added;
      if (op.getMode() == "edge")
        index = std::clamp<int64_t>(index, 0, size - 1);
      else if (op.getMode() == "reflect")
        index = index < size ? std::abs(index) : 2 * (size - 1) - index;
    }
    return x.contains(from) ? x[from] : op.getValue().value_or(0);
  });
}
