//===- Primitives.cpp - Views, reductions and products --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evaluation.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <limits>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

static constexpr double Infinity = std::numeric_limits<double>::infinity();

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

/// Visits the taps of the window of `output`, in row-major order, with the
/// index that each reads. That may lie outside the input.
static void forEachTap(WindowAttr window, Index output,
                       function_ref<void(int64_t tap, Index input)> visit) {
  SmallVector<int64_t> input(output);
  const size_t first = output.size() - window.getRank();
  const ArrayRef<int64_t> stride = window.getStride();
  const ArrayRef<int64_t> dilation = window.getDilation();
  const ArrayRef<int64_t> before = window.getBefore();
  int64_t number = 0;
  forEachIndex(window.getKernel(), [&](Index tap) {
    for (size_t i = 0; i < tap.size(); ++i)
      input[first + i] =
          output[first + i] * stride[i] + tap[i] * dilation[i] - before[i];
    visit(number++, input);
  });
}

static Tensor evaluate(WindowSumOp op, Evaluation &state) {
  const Tensor &x = state[op.getInput()];
  return Tensor::generate(getShape(op.getResult()), [&](Index output) {
    double sum = 0;
    forEachTap(op.getWindow(), output,
               [&](int64_t, Index input) { sum += x.getPadded(input); });
    return sum;
  });
}

std::pair<Tensor, Tensor>
mlir::stan::interpreter::evaluateWindowMax(WindowMaxOp op,
                                           const Tensor &input) {
  Tensor maxima = Tensor::filled(getShape(op.getResult()), -Infinity);
  Tensor taps = Tensor::filled(maxima.getShape(), 0);
  forEachIndex(maxima.getShape(), [&](Index output) {
    forEachTap(op.getWindow(), output, [&](int64_t tap, Index index) {
      if (input.contains(index) && input[index] > maxima[output]) {
        maxima[output] = input[index];
        taps[output] = static_cast<double>(tap);
      }
    });
  });
  return {maxima, taps};
}

static Tensor evaluate(WindowSpreadOp op, Evaluation &state) {
  const Tensor &values = state[op.getInput()];
  Tensor result = Tensor::filled(getShape(op.getResult()), 0);
  forEachIndex(values.getShape(), [&](Index from) {
    forEachTap(op.getWindow(), from, [&](int64_t tap, Index to) {
      const bool isChosen = !op.getTaps() || state[op.getTaps()][from] ==
                                                 static_cast<double>(tap);
      if (isChosen && result.contains(to))
        result[to] += values[from];
    });
  });
  return result;
}

static Tensor evaluate(WindowCountOp op, Evaluation & /*state*/) {
  const WindowAttr window = op.getWindow();
  auto counts = [&](Index input) {
    for (auto [at, extent, before, after] : llvm::zip(
             input, op.getExtent(), window.getBefore(), window.getAfter()))
      if (op.getCountPadding() ? at < -before || at >= extent + after
                               : at < 0 || at >= extent)
        return false;
    return true;
  };
  return Tensor::generate(getShape(op.getResult()), [&](Index output) {
    double count = 0;
    forEachTap(window, output,
               [&](int64_t, Index input) { count += counts(input) ? 1 : 0; });
    return count;
  });
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

/// Visits each term of y = x * w, with the positions of its three elements.
static void
forEachTerm(Shape x, Shape w, Shape y, WindowAttr window,
            function_ref<void(int64_t x, int64_t w, int64_t y)> visit) {
  const int64_t terms = countElements(w.drop_front());
  forEachIndex(y, [&](Index output) {
    const int64_t n = output[0];
    const int64_t filter = output[1];
    const int64_t to = linearize(output, y);
    if (!window) {
      for (int64_t k = 0; k < terms; ++k)
        visit(n * terms + k, filter * terms + k, to);
      return;
    }
    const int64_t group = filter / (w[0] / window.getGroups());
    forEachTap(window, output, [&](int64_t tap, Index at) {
      if (at[2] < 0 || at[2] >= x[2] || at[3] < 0 || at[3] >= x[3])
        return;
      for (int64_t c = 0; c < w[1]; ++c)
        visit(linearize({n, group * w[1] + c, at[2], at[3]}, x),
              filter * terms + c * w[2] * w[3] + tap, to);
    });
  });
}

static Tensor evaluate(ProductOp op, Evaluation &state) {
  const Shape lhsShape = getShape(op.getLhs());
  const Shape rhsShape = getShape(op.getRhs());
  const Shape shape = getShape(op.getResult());
  const ArrayRef<double> lhs = state[op.getLhs()].getValues();
  const ArrayRef<double> rhs = state[op.getRhs()].getValues();
  Tensor result = Tensor::filled(shape, 0);
  const MutableArrayRef<double> sums = result.getValues();

  switch (op.getRole()) {
  case ProductRole::Forward:
    forEachTerm(lhsShape, rhsShape, shape, op.getWindowAttr(),
                [&](auto x, auto w, auto y) { sums[y] += lhs[x] * rhs[w]; });
    break;
  case ProductRole::InputGrad:
    forEachTerm(shape, rhsShape, lhsShape, op.getWindowAttr(),
                [&](auto x, auto w, auto y) { sums[x] += lhs[y] * rhs[w]; });
    break;
  case ProductRole::WeightGrad: {
    const Shape weight = shape.take_back(rhsShape.size());
    const int64_t parts = weight == shape ? 1 : shape[0];
    const int64_t partOfY = llvm::divideCeilSigned(lhsShape[0], parts) *
                            countElements(lhsShape.drop_front());
    const int64_t partOfSums = countElements(weight);
    forEachTerm(rhsShape, weight, lhsShape, op.getWindowAttr(),
                [&](auto x, auto w, auto y) {
                  sums[y / partOfY * partOfSums + w] += lhs[y] * rhs[x];
                });
    break;
  }
  }
  return result;
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

static double addLogarithms(double a, double b) {
  const auto [low, high] = std::minmax(a, b);
  return std::isinf(low) ? high : high + std::log1p(std::exp(low - high));
}

static Tensor evaluate(ReduceOp op, Evaluation &state) {
  const Tensor &x = state[op.getInput()];
  const bool isSum = op.getCombiner() == Combiner::Sum;
  Tensor result =
      Tensor::filled(getShape(op.getResult()), isSum ? 0 : -Infinity);
  forEachIndex(x.getShape(), [&](Index index) {
    SmallVector<int64_t> kept(index);
    for (const int64_t dimension : llvm::reverse(op.getDimensions()))
      kept.erase(kept.begin() + dimension);
    double &total = result[kept];
    if (op.getCombiner() == Combiner::Max)
      total = std::max(total, x[index]);
    else
      total = isSum ? total + x[index] : addLogarithms(total, x[index]);
  });
  return result;
}

static Tensor evaluate(TallyOp op, Evaluation &state) {
  const Tensor &x = state[op.getInput()];
  Tensor result = Tensor::filled(getShape(op.getResult()), 0);
  forEachIndex(x.getShape(), [&](Index index) {
    result[{index[0] % result.getSize(0), index[1]}] += x[index];
  });
  return result;
}

static Tensor evaluate(KthLargestOp op, Evaluation &state) {
  const auto k = static_cast<size_t>(state[op.getK()][{}]);
  return Tensor::generate(getShape(op.getResult()), [&](Index index) {
    auto sizes = llvm::map_to_vector(state[op.getInput()].getRow(index[0]),
                                     [](double x) { return std::abs(x); });
    llvm::sort(sizes, std::greater());
    return k >= 1 && k <= sizes.size() ? sizes[k - 1] : 0;
  });
}

static Tensor evaluate(ArgMaxOp op, Evaluation &state) {
  return Tensor::generate(getShape(op.getResult()), [&](Index index) {
    const ArrayRef<double> row = state[op.getInput()].getRow(index[0]);
    return static_cast<double>(llvm::max_element(row) - row.begin());
  });
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static Tensor evaluate(BroadcastOp op, Evaluation &state) {
  return Tensor::generate(getShape(op.getResult()), [&](Index index) {
    return state[op.getInput()][llvm::map_to_vector(
        op.getDimensions(), [&](int64_t from) { return index[from]; })];
  });
}

static Tensor evaluate(RestrideOp op, Evaluation &state) {
  const Tensor &x = state[op.getInput()];
  return Tensor::generate(getShape(op.getResult()), [&](Index index) {
    SmallVector<int64_t> from(index);
    const int64_t spaced = op.getStart() + index[op.getAxis()] * op.getStep();
    from[op.getAxis()] = spaced / op.getSpacing();
    return spaced % op.getSpacing() == 0 && x.contains(from) ? x[from]
                                                             : op.getFill();
  });
}

static Tensor evaluate(UnfoldOp op, Evaluation &state) {
  const Tensor &x = state[op.getInput()];
  const int64_t taps = op.getWindow().getNumTaps();
  Tensor result = Tensor::filled(getShape(op.getResult()), 0);
  forEachIndex(
      {x.getSize(0), x.getSize(1), result.getSize(2), result.getSize(3)},
      [&](Index at) {
        forEachTap(op.getWindow(), at, [&](int64_t tap, Index input) {
          result[{at[0], at[1] * taps + tap, at[2], at[3]}] =
              x.getPadded(input);
        });
      });
  return result;
}

static Tensor evaluate(GatherOp op, Evaluation &state) {
  const Tensor &ids = state[op.getIds()];
  const bool isNeeded = !op.getNeeded() || state[op.getNeeded()][{}] != 0;
  return state.gather(state[op.getTable()],
                      isNeeded ? ids : Tensor::filled(ids.getShape(), 0));
}

static Tensor evaluate(IotaOp op, Evaluation & /*state*/) {
  return Tensor::generate(getShape(op.getResult()),
                          [](Index i) { return static_cast<double>(i[0]); });
}

static Tensor evaluate(LookupOp op, Evaluation &state) {
  const Tensor &table = state[op.getTable()];
  const Tensor &tokens = state[op.getTokens()];
  const Tensor flat = tokens.reshape(std::ssize(tokens.getValues()));
  return Tensor::generate(getShape(op.getResult()), [&](Index i) {
    const int64_t at = i[0] * tokens.getSize(1) + i[3];
    return table[{state.readIndex(flat, at, table.getSize(0)), i[1], 0, 0}];
  });
}

static Tensor evaluate(SumByTokenOp op, Evaluation &state) {
  const Tensor &terms = state[op.getInput()];
  const Tensor &tokens = state[op.getTokens()];
  return Tensor::generate(getShape(op.getResult()), [&](Index i) {
    double sum = 0;
    for (const int64_t n : llvm::seq(tokens.getSize(0)))
      for (const int64_t t : llvm::seq(tokens.getSize(1)))
        if (tokens[{n, t}] == static_cast<double>(i[0]))
          sum += terms[{n, i[1], 0, t}];
    return sum;
  });
}

static Tensor evaluate(PickOp op, Evaluation &state) {
  const Tensor &x = state[op.getInput()];
  return Tensor::generate(getShape(op.getResult()), [&](Index index) {
    const int64_t n = index[0];
    return x[{n, state.readIndex(state[op.getLabels()], n, x.getSize(1))}];
  });
}

static Tensor evaluate(OneHotOp op, Evaluation &state) {
  return Tensor::generate(getShape(op.getResult()), [&](Index index) {
    return state[op.getLabels()][index[0]] == static_cast<double>(index[1]);
  });
}

static Tensor evaluate(RandomOp op, Evaluation &state) {
  return drawRandom(getShape(op.getResult()), state[op.getKey()][{}],
                    op.getSalt(), state[op.getIds()]);
}

Tensor mlir::stan::interpreter::evaluatePrimitive(Operation *op,
                                                  Evaluation &state) {
  return TypeSwitch<Operation *, Tensor>(op)
      .Case<ArgMaxOp, BroadcastOp, GatherOp, IotaOp, KthLargestOp, LookupOp,
            OneHotOp, PickOp, ProductOp, RandomOp, ReduceOp, RestrideOp,
            SumByTokenOp, TallyOp, UnfoldOp, WindowCountOp, WindowSpreadOp,
            WindowSumOp>([&](auto known) { return evaluate(known, state); })
      .Case([&](AugmentOp augment) { return evaluateAugment(augment, state); })
      .Default([&](Operation *) { return evaluateArithmetic(op, state); });
}
