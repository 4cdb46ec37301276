//===- Layers.cpp - Each layer, straight from its formula -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Nothing here uses the primitives, or the windows that the dialect derives, so
// that comparing a model with its expansion compares two implementations.
//
//===----------------------------------------------------------------------===//

#include "LayerRun.h"

#include "llvm/Support/xxhash.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

namespace {
/// How a kernel moves along the height or the width of an image.
struct Axis {
  int64_t size, kernel, stride, dilation;
  int64_t before = 0;
  int64_t after = 0;

  int64_t locate(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - before;
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

/// With height 1, if it is 1-D.
static SmallVector<int64_t> lift(Shape shape) {
  if (shape.size() == 3)
    return {shape[0], shape[1], 1, shape[2]};
  return SmallVector<int64_t>(shape);
}

static Tensor lift(const Tensor &x) { return x.reshape(lift(x.getShape())); }

/// `which` counts the image's `rank` dimensions.
static Axis pad(Axis axis, Attribute padding, size_t which, size_t rank) {
  const int64_t span = (axis.kernel - 1) * axis.dilation + 1;
  auto word = dyn_cast_or_null<StringAttr>(padding);
  if (word && word == "full") {
    axis.before = axis.after = span - 1;
  } else if (word && word == "same") {
    const int64_t outputs = llvm::divideCeilSigned(axis.size, axis.stride);
    const int64_t missing =
        std::max<int64_t>((outputs - 1) * axis.stride + span - axis.size, 0);
    axis.before = missing / 2;
    axis.after = missing - axis.before;
  } else if (auto sides = dyn_cast_or_null<ArrayAttr>(padding)) {
    axis.before = toInteger(sides[which]);
    axis.after =
        toInteger(sides[sides.size() == 2 * rank ? rank + which : which]);
  } else if (padding && !word) {
    axis.before = axis.after = toInteger(padding);
  }
  return axis;
}

template <class Op>
static std::array<Axis, 2> getAxes(Op op, Pair defaultStride) {
  const Shape image = getShape(op.getInput()).drop_front(2);
  const Pair stride = op.getStride().value_or(defaultStride);
  const Pair dilation = op.getDilation().value_or(Pair{1, 1});
  auto along = [&](size_t i) {
    // Padding is that of the convolution, whose input a transposed one gives.
    const int64_t size = image[i] * (isa<ConvTransposeOp>(op) ? stride[i] : 1);
    return pad({size, op.getKernel()[i], stride[i], dilation[i]},
               op.getPaddingAttr(), i, image.size());
  };
  if (image.size() == 1)
    return {Axis{1, 1, 1, 1}, along(0)};
  return {along(0), along(1)};
}

/// The elements of `x` in the pooling window of `output`.
static SmallVector<double> getWindow(const Tensor &x, std::array<Axis, 2> axes,
                                     Index output) {
  SmallVector<double> elements;
  forEachIndex({axes[0].kernel, axes[1].kernel}, [&](Index tap) {
    const std::array at = {output[0], output[1],
                           axes[0].locate(output[2], tap[0]),
                           axes[1].locate(output[3], tap[1])};
    if (x.contains(at))
      elements.push_back(x[at]);
  });
  return elements;
}

Tensor LayerRun::evaluate(MaxPoolOp op) {
  const Tensor x = lift(state[op.getInput()]);
  const auto axes = getAxes(op, op.getKernel());
  return Tensor::generate(lift(getShape(op.getResult())), [&](Index i) {
    return *llvm::max_element(getWindow(x, axes, i));
  });
}

Tensor LayerRun::evaluate(AvgPoolOp op) {
  const Tensor x = lift(state[op.getInput()]);
  const auto axes = getAxes(op, op.getKernel());
  auto countPadded = [](const Axis &axis, int64_t output) {
    return llvm::count_if(llvm::seq(axis.kernel), [&](int64_t tap) {
      return axis.locate(output, tap) < axis.size + axis.after;
    });
  };
  return Tensor::generate(lift(getShape(op.getResult())), [&](Index i) {
    const SmallVector<double> window = getWindow(x, axes, i);
    const int64_t divisor =
        op.getCountPadding()
            ? countPadded(axes[0], i[2]) * countPadded(axes[1], i[3])
            : std::ssize(window);
    return std::accumulate(window.begin(), window.end(), 0.0) /
           static_cast<double>(divisor);
  });
}

Tensor LayerRun::evaluate(LrnOp op) {
  const Tensor &x = state[op.getInput()];
  const StringRef name = getLayerName(op);
  const double alpha = state.readSetting(name + ".alpha", op.getAlpha());
  const double beta = state.readSetting(name + ".beta", op.getBeta());
  const int64_t channels = op.getWithinChannel() ? 1 : op.getSize();
  const int64_t side = op.getWithinChannel() ? op.getSize() : 1;
  return Tensor::generate(x.getShape(), [&](Index i) {
    double squares = 0;
    forEachIndex({channels, side, side}, [&](Index tap) {
      squares += std::pow(x.getPadded({i[0], i[1] - (channels - 1) / 2 + tap[0],
                                       i[2] - (side - 1) / 2 + tap[1],
                                       i[3] - (side - 1) / 2 + tap[2]}),
                          2);
    });
    const double mean = squares / static_cast<double>(channels * side * side);
    return x[i] * std::pow(op.getK() + alpha * mean, -beta);
  });
}

//===----------------------------------------------------------------------===//
// Layers with weights
//===----------------------------------------------------------------------===//

template <class Op>
Tensor LayerRun::guardAndBias(Op op, Tensor dots, int64_t terms) {
  if (isTraining && op.getGuard())
    guard(op, *op.getGuard(), dots, terms);
  const Tensor bias = getParameter(op, 2, "bias", dots.getSize(1));
  return Tensor::generate(dots.getShape(),
                          [&](Index i) { return dots[i] + bias[i[1]]; });
}

Tensor LayerRun::evaluate(ConvOp op) {
  const Tensor x = lift(state[op.getInput()]);
  const auto axes = getAxes(op, {1, 1});
  const int64_t channels = x.getSize(1) / op.getGroups();
  const int64_t filters = op.getFilters() / op.getGroups();
  const Tensor w = lift(getParameter(op, 1, "weight", op.getWeightShape()));
  const Tensor dots =
      Tensor::generate(lift(getShape(op.getResult())), [&](Index i) {
        const int64_t firstChannel = i[1] / filters * channels;
        double dot = 0;
        forEachIndex(w.getShape().drop_front(), [&](Index k) {
          dot += w[{i[1], k[0], k[1], k[2]}] *
                 x.getPadded({i[0], firstChannel + k[0],
                              axes[0].locate(i[2], k[1]),
                              axes[1].locate(i[3], k[2])});
        });
        return dot;
      });
  return guardAndBias(op, dots, std::ssize(w.getRow(0)));
}

Tensor LayerRun::evaluate(ConvTransposeOp op) {
  const Tensor x = lift(state[op.getInput()]);
  const auto axes = getAxes(op, {1, 1});
  const Tensor w = lift(getParameter(op, 1, "weight", op.getWeightShape()));
  const Tensor bias = getParameter(op, 2, "bias", op.getFilters());
  Tensor y = Tensor::generate(lift(getShape(op.getResult())),
                              [&](Index i) { return bias[i[1]]; });
  forEachIndex(x.getShape(), [&](Index i) {
    const int64_t group = i[1] / (x.getSize(1) / op.getGroups());
    forEachIndex(w.getShape().drop_front(), [&](Index k) {
      const std::array to = {i[0], group * w.getSize(1) + k[0],
                             axes[0].locate(i[2], k[1]),
                             axes[1].locate(i[3], k[2])};
      if (y.contains(to))
        y[to] += x[i] * w[{i[1], k[0], k[1], k[2]}];
    });
  });
  return y;
}

Tensor LayerRun::evaluate(DenseOp op) {
  const Tensor &x = state[op.getInput()];
  const int64_t terms = std::ssize(x.getRow(0));
  const Tensor w = getParameter(op, 1, "weight", {op.getUnits(), terms});
  const Tensor dots = Tensor::generate(getShape(op.getResult()), [&](Index i) {
    const ArrayRef<double> row = x.getRow(i[0]);
    return std::inner_product(row.begin(), row.end(), w.getRow(i[1]).begin(),
                              0.0);
  });
  return guardAndBias(op, dots, terms);
}

//===----------------------------------------------------------------------===//
// The other layers
//===----------------------------------------------------------------------===//

Tensor LayerRun::evaluate(DropoutOp op) {
  const Tensor &x = state[op.getInput()];
  if (!isTraining)
    return x;
  const StringRef name = getLayerName(op);
  const double rate = state.readSetting(name + ".rate", op.getRate());
  const Tensor random = drawRandom(
      x.getShape(),
      state.readFeed(op.getSteady() ? "period_key" : "epoch_key")[{}],
      static_cast<uint32_t>(llvm::xxh3_64bits(name)), getIds());
  return Tensor::generate(x.getShape(), [&](Index i) {
    return random[i] < rate ? 0 : x[i] / (1 - rate);
  });
}

Tensor LayerRun::evaluate(SigmoidCrossEntropyOp op) {
  const Tensor x = getJudged(op.getLogits());
  return Tensor::generate(batchSize, [&](Index i) {
    double sum = 0;
    for (auto [logit, p] :
         llvm::zip(x.getRow(i[0]), state[op.getTarget()].getRow(i[0])))
      sum += p * softplus(-logit) + (1 - p) * softplus(logit);
    return sum / static_cast<double>(x.getRow(0).size());
  });
}

Tensor LayerRun::evaluate(SquaredErrorOp op) {
  const Tensor x = getJudged(op.getPrediction());
  Tensor target = state[op.getTarget()];
  if (op.getTarget() == labels) {
    target = Tensor::filled(x.getShape(), 0);
    for (int64_t n = 0; n < batchSize; ++n)
      target.getRow(n)[state.readIndex(state[labels], n, x.getSize(1))] = 1;
  }
  return Tensor::generate(batchSize, [&](Index i) {
    double sum = 0;
    for (auto [given, wanted] : llvm::zip(x.getRow(i[0]), target.getRow(i[0])))
      sum += (given - wanted) * (given - wanted);
    return sum / static_cast<double>(x.getRow(0).size());
  });
}
