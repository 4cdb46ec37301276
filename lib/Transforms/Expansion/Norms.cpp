//===- Norms.cpp - Layers that normalise ----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"

using namespace mlir;
using namespace mlir::stan;

namespace {
struct Moments {
  Value mean, variance;
};
} // namespace

/// The variance takes a second pass, over the differences from the mean, so
/// that nothing cancels. In a stack, that pass reads from the cache.
static Moments measure(TensorBuilder &b, Value x, ArrayRef<int64_t> dimensions,
                       const Twine &name) {
  const ArrayRef<int64_t> shape = getShape(x);
  double share = 1;
  for (const int64_t dim : dimensions)
    share /= static_cast<double>(shape[dim]);
  auto average = [&](Value value, StringRef what) {
    return b.scale(TensorBuilder::named(b.sum(value, dimensions), name + what),
                   share);
  };
  const Value mean = average(x, ".mean");
  const Value centred = b.sub(x, b.spread(mean, shape, dimensions));
  return {mean, average(b.mul(centred, centred), ".variance")};
}

/// Joins the moments of each sample, so that unused slots can be left out.
static Moments measureBatch(TensorBuilder &b, Value x, Value weights,
                            const Twine &name) {
  const Moments own = getShape(x).size() == 2
                          ? Moments{x, nullptr}
                          : measure(b, x, {2, 3}, name + ".sample");
  const ArrayRef<int64_t> shape = getShape(own.mean);
  auto average = [&](Value value, StringRef what) {
    return b.sumOverRanks(TensorBuilder::named(
        b.sum(b.mul(value, b.broadcast(weights, shape, {0})), {0}),
        name + what));
  };
  const Value mean = average(own.mean, ".mean");
  const Value offset = b.sub(own.mean, mean);
  const Value square = b.mul(offset, offset);
  return {mean, average(own.variance ? b.add(square, own.variance) : square,
                        ".variance")};
}

/// One pass, in which the variance loses as many bits as the square of the mean
/// outweighs it by. That suits bf16, where the images have lost more already.
static Moments measureBatchAtOnce(TensorBuilder &b, Value x, Value weights,
                                  const Twine &name) {
  const ArrayRef<int64_t> shape = getShape(x);
  auto average = [&](Value value, StringRef what) {
    const Value weighted = b.mul(value, b.broadcast(weights, shape, {0}));
    return b.scale(b.sumOverRanks(TensorBuilder::named(
                       b.sum(weighted, {0, 2, 3}), name + what)),
                   1 / static_cast<double>(shape[2] * shape[3]));
  };
  const Value mean = average(x, ".mean");
  const Value square = average(b.mul(x, x), ".square");
  return {mean,
          b.apply<MaxOp>(b.sub(square, b.mul(mean, mean)), b.constant(0))};
}

static Value getGain(TensorBuilder &b, Value variance, double epsilon) {
  return b.div(b.constant(1),
               b.apply<SqrtOp>(b.add(variance, b.constant(epsilon))));
}

void LayerExpander::track(Value running, Value statistic, Value share) {
  Value &next = statistics.try_emplace(running, running).first->second;
  const Value kept = b.mul(next, b.sub(b.constant(1), share));
  next = b.add(kept, b.mul(statistic, share));
}

Value LayerExpander::expand(BatchNormOp op) {
  const Value x = getImages(op);
  const Shape shape = getShape(x);
  const Shape channels = shape.slice(1, 1);
  auto get = [&](unsigned index, StringRef role, double initial) {
    const Value parameter = getParameter(
        op, {index, role, channels, channels, initially("constant", initial)});
    return parameter ? parameter : b.constant(initial);
  };
  const Value runningMean = get(1, "running_mean", 0);
  const Value runningVariance = get(2, "running_var", 1);
  SmallVector<int64_t> column(shape.size() - 1, 1);
  column[0] = shape[1];
  auto byChannel = [&](Value value) {
    return getShape(value).empty() ? value : b.reshape(value, column);
  };
  const Value scale = byChannel(get(3, "weight", 1));
  const Value bias = byChannel(get(4, "bias", 0));

  const Value count =
      getParameter(op, {5, "running_count", 1, 1, initially("constant", 0)});

  if (training ? op.getUseRunning() : !op.getUseBatch()) {
    const Value gain = byChannel(getGain(b, runningVariance, op.getEpsilon()));
    const Value centred = b.sub(x, byChannel(runningMean));
    return b.add(b.mul(centred, b.mul(gain, scale)), bias);
  }

  const StringRef name = getLayerName(op);
  const TargetAttr target = op->getParentOfType<ModelOp>().getTargetAttr();
  const bool isCoarse = target && target.isCuda() &&
                        target.getPrecision() == Precision::BF16 &&
                        shape.size() == 4;
  const auto [mean, variance] = (isCoarse ? measureBatchAtOnce : measureBatch)(
      b, x, sampleWeights(), name);
  const Value gain = TensorBuilder::named(getGain(b, variance, op.getEpsilon()),
                                          name + ".gain");

  // Each of n values has the share 1 / n, and the first slot is always used,
  // though not each rank's. The variance of a single value stays 0.
  const bool isSharded = getSharding(op) != nullptr;
  const double pixelShare =
      1 / static_cast<double>(countElements(shape.drop_front(2)));
  const Value share =
      b.scale(isSharded ? b.feed("sample_share")
                        : b.restride(sampleWeights(), 0, {0, 1}),
              pixelShare);
  if (training) {
    Value momentum = b.constant(op.getMomentum());
    if (count) {
      statistics[count] =
          b.add(b.scale(count, 1 - op.getMomentum()), b.constant(1));
      momentum = b.div(b.constant(1), statistics[count]);
    }
    const Value rest =
        b.apply<MaxOp>(b.sub(b.constant(1), share), b.constant(0.5));
    track(runningMean, mean, momentum);
    track(runningVariance, b.div(variance, rest), momentum);
  }

  const Value centre = byChannel(mean);
  const Value factor = byChannel(gain);
  return NormalizeOp::create(
      b, x.getType(), x, centre, factor, scale, bias,
      b.scale(b.broadcast(sampleWeights(), shape, {0}), pixelShare), isSharded);
}

Value LayerExpander::expand(LayerNormOp op) {
  Value x = values.lookup(op.getInput());
  const int64_t axis = resolveAxis(op.getAxis(), getShape(x).size());
  const Shape normalized = getShape(x).drop_front(axis);
  auto dimensions = llvm::to_vector(llvm::seq(axis, std::ssize(getShape(x))));
  const bool isBySteps = isComputedAsSteps(x) && axis == 2;
  if (isBySteps) {
    x = toSteps(b, x);
    dimensions = {1, 2};
  }
  const auto [mean, variance] = measure(b, x, dimensions, getLayerName(op));
  SmallVector<int64_t> kept(getShape(x));
  for (const int64_t dim : dimensions)
    kept[dim] = 1;
  const Value centre = b.reshape(mean, kept);
  const Value gain = b.reshape(getGain(b, variance, op.getEpsilon()), kept);
  const Value one = b.constant(1);
  const Value zero = b.constant(0);
  Value y = b.apply<NormalizeOp>(
      x, centre, gain, one, zero,
      b.constant(1 / static_cast<double>(countElements(normalized))));
  setLayerName(y.getDefiningOp(), getLayerName(op) + ".normalized");

  auto get = [&](unsigned index, StringRef role, double initial) {
    const Value parameter =
        index < op->getNumOperands()
            ? values.lookup(op->getOperand(index))
            : getParameter(op, {index, role, normalized, normalized,
                                initially("constant", initial)});
    return parameter && isBySteps ? toSteps(b, parameter) : parameter;
  };
  if (const Value scale = get(1, "weight", 1))
    y = b.mul(y, scale);
  const Value bias = get(2, "bias", 0);
  if (bias)
    y = b.add(y, bias);
  return isBySteps ? fromSteps(b, y, getLayerName(op)) : y;
}

Value LayerExpander::expand(LrnOp op) {
  const int64_t size = op.getSize();
  auto along = [&](int64_t window, int64_t elsewhere) {
    return op.getWithinChannel()
               ? SmallVector<int64_t>{window, window}
               : SmallVector<int64_t>{window, elsewhere, elsewhere};
  };
  const auto window =
      WindowAttr::get(b.getContext(), along(size, 1), along(1, 1), along(1, 1),
                      along((size - 1) / 2, 0), along(size / 2, 0), 1);
  const Value x = values.lookup(op.getInput());
  const Value squares = TensorBuilder::named(
      WindowSumOp::create(b, x.getType(), b.mul(x, x), window),
      getLayerName(op));
  const Value alpha = b.scale(setting(op, "alpha", op.getAlpha()),
                              1 / static_cast<double>(window.getNumTaps()));
  const Value base = b.add(b.constant(op.getK()), b.mul(alpha, squares));
  const Value power = b.apply<NegOp>(setting(op, "beta", op.getBeta()));
  return b.mul(x, b.apply<ExpOp>(b.mul(power, b.apply<LogOp>(base))));
}

Value LayerExpander::subtractLargest(Value x, int64_t dim, const Twine &name) {
  const Value detached = b.apply<DetachOp>(x);
  const Value largest = TensorBuilder::named(
      b.reduce(Combiner::Max, detached, dim), name + ".largest");
  return b.sub(x, b.spread(largest, getShape(x), dim));
}

Value LayerExpander::expand(SoftmaxOp op) {
  const StringRef name = getLayerName(op);
  const Value x = values.lookup(op.getInput());
  const int64_t dim = resolveAxis(op.getAxis(), getShape(x).size());
  const Value weights = TensorBuilder::named(
      b.apply<ExpOp>(subtractLargest(x, dim, name)), name + ".weights");
  const Value total =
      TensorBuilder::named(b.sum(weights, dim), name + ".total");
  return b.div(weights, b.spread(total, getShape(x), dim));
}

Value LayerExpander::expand(LogSoftmaxOp op) {
  const StringRef name = getLayerName(op);
  const int64_t dim = resolveAxis(op.getAxis(), getShape(op.getInput()).size());
  const Value x = subtractLargest(values.lookup(op.getInput()), dim, name);
  const Value total = TensorBuilder::named(
      b.reduce(Combiner::LogSumExp, x, dim), name + ".total");
  return b.sub(x, b.spread(total, getShape(x), dim));
}
