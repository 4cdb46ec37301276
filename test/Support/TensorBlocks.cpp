//===- TensorBlocks.cpp - Blocks of general tensor ops --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Support/NetWriter.h"

#include <algorithm>
#include <cmath>

using namespace mlir::stan::test::random;
using std::format;

/// A sample's dimension `dim`, as an axis that may count from the end.
std::string Writer::nameAxis(const Operand &x, int64_t dim) {
  return format("{}", dice.oneIn(2) ? dim + 1 : dim - std::ssize(x.shape));
}

Operand Writer::reshape(const Operand &x, const Sizes &shape) {
  Sizes given = shape;
  given.insert(given.begin(), 0);
  if (dice.oneIn(2))
    given[dice.between(0, std::ssize(shape))] = -1;
  return emit("reshape", {x}, shape, {"shape = " + list(given)});
}

Operand Writer::curve(const Operand &x) {
  using Choice = std::pair<const char *, const char *>;
  const auto [op, settings] =
      dice.pick<Choice>({{"abs", ""},
                         {"erf", ""},
                         {"softplus", ""},
                         {"hard_swish", ""},
                         {"leaky_relu", "slope = 0.2"},
                         {"elu", "alpha = 0.5"},
                         {"hard_sigmoid", "alpha = 0.75, beta = 0.25"},
                         {"clip", "min = -0.75, max = 1"},
                         {"gelu", "approximate = true"}});
  return emit(op, {x}, x.shape,
              *settings && !dice.oneIn(3) ? Attributes{settings}
                                          : Attributes());
}

Operand Writer::pairwise(const Operand &x) {
  const std::string_view op =
      dice.pick({"min", "max", "prelu", "pow", "where"});
  if (op == "pow" && dice.oneIn(2)) {
    const Operand base = apply("tanh", x);
    return emit(op, {base, constant(dice.pick({2.0, 3.0}))}, x.shape);
  }
  Sizes shape(x.shape.size(), 1);
  shape[0] = x.shape[0];
  const Operand other = parameter(shape, "constant = 0.25");
  // A condition that moved would be a jump, which has no gradient to check.
  if (op == "where")
    return emit(op,
                {parameter(x.shape, "uniform = 1, frozen = true"), x, other},
                x.shape);
  return emit(op, {op == "pow" ? apply("sigmoid", x) : x, other}, x.shape);
}

/// The tanh keeps a bias from reaching the mean, where it has no gradient.
Operand Writer::normalize(const Operand &input) {
  const Operand x = apply("tanh", input);
  const bool isBatch = dice.oneIn(2);
  const int64_t first = isBatch ? 0 : dice.between(0, std::ssize(x.shape) - 1);
  const Sizes shape(x.shape.begin() + first,
                    isBatch ? x.shape.begin() + 1 : x.shape.end());
  Attributes attributes = {"epsilon = 0.0625"};
  if (!isBatch)
    attributes.push_back("axis = " + nameAxis(x, first));
  else if (dice.oneIn(2))
    attributes.emplace_back(dice.pick(
        {"momentum = 0.25", "use_running = true", "use_batch = true"}));

  std::vector<Operand> operands = {x};
  if (dice.oneIn(3)) {
    if (isBatch) {
      operands.push_back(parameter(shape, "frozen = true"));
      operands.push_back(parameter(shape, "frozen = true, constant = 1"));
    }
    for (int64_t count = dice.between(0, 2); count > 0; --count)
      operands.push_back(parameter(shape, "constant = 0.75"));
  } else if (dice.oneIn(2)) {
    attributes.emplace_back(dice.pick(
        {"weight = false", "bias = false", "weight = {frozen = true}"}));
  } else if (isBatch) {
    attributes.emplace_back("debias = true");
  }
  return emit(isBatch ? "batch_norm" : "layer_norm", operands, x.shape,
              attributes);
}

Operand Writer::upsample(const Operand &input) {
  const Operand x =
      input.shape.size() == 1 ? reshape(input, {1, input.count()}) : input;
  const int64_t groups = x.shape[0] % 2 == 0 && dice.oneIn(2) ? 2 : 1;
  const int64_t kernel = dice.between(1, 3);
  const int64_t stride = dice.between(1, 2);
  const int64_t dilation = dice.pick({1, 1, 3});
  const int64_t extra = dice.between(0, std::max(stride, dilation) - 1);
  const int64_t reach = (kernel - 1) * dilation;
  const int64_t padding = dice.between(0, reach / 2);
  const bool isSame = dice.oneIn(4);
  Sizes shape = {groups * dice.between(1, 4)};
  for (size_t dim = 1; dim < x.shape.size(); ++dim)
    shape.push_back(x.shape[dim] * stride + extra +
                    (isSame ? 0 : reach + 1 - stride - 2 * padding));
  return emit(
      "conv_transpose", {x}, shape,
      {format("filters = {}, kernel = {}, stride = {}, dilation = {}, "
              "groups = {}, output_padding = {}",
              shape[0], kernel, stride, dilation, groups, extra),
       isSame ? R"(padding = "same")" : format("padding = {}", padding),
       dice.pick({"bias = false", R"(weight = {uniform = "glorot"})"})});
}

/// A 1-D convolution and a dilated pool.
Operand Writer::signal(const Operand &input) {
  const int64_t length = input.count() / input.shape[0];
  const Operand x = reshape(input, {input.shape[0], length});
  const int64_t filters = pickWidth();
  Operand y = weighted(
      "conv", x, {filters, length + 2}, {filters, x.shape[0], 2},
      {format("filters = {}", filters), "kernel = 2", "padding = [1, 2]"});
  y = dice.oneIn(2) ? normalize(y) : pairwise(y);
  const int64_t stride = dice.between(1, 2);
  return emit(
      dice.pick({"max_pool", "avg_pool"}), {y},
      {filters, (length + 1) / stride + 1},
      {format("kernel = 2, dilation = 2, padding = 1, stride = {}", stride)});
}

Operand Writer::matmul(const Operand &x) {
  const std::string_view kind =
      dice.pick({"right", "transposed", "left", "vector", "batched"});
  const int64_t units = pickWidth();
  const int64_t depth = x.shape.back();
  const std::string spread = format("uniform = {:.3f}", 1.5 / std::sqrt(depth));
  const size_t rank = x.shape.size();
  Sizes shape = x.shape;
  if (rank > 1 && kind == "left") {
    const Operand weight =
        parameter({units, x.shape[rank - 2]}, R"(uniform = "lecun")");
    shape[rank - 2] = units;
    return emit("matmul", {weight, x}, shape);
  }
  if (rank > 1 && kind == "vector") {
    shape.pop_back();
    return emit("matmul", {x, parameter({depth}, spread)}, shape);
  }
  if (rank > 1 && kind == "batched" && x.shape[rank - 2] < 20) {
    shape.back() = x.shape[rank - 2];
    const Operand keys =
        emit("transpose", {apply("tanh", x)}, {},
             {rank == 2 ? "order = [0, 2, 1]" : "order = [0, 1, -1, -2]"});
    const Operand scores = emit("matmul", {x, keys}, shape);
    return emit("matmul", {emit("softmax", {scores}, shape, {"axis = -1"}), x},
                x.shape);
  }
  shape.back() = units;
  if (kind != "transposed")
    return emit("matmul", {x, parameter({depth, units}, spread)}, shape);
  const Operand weight = parameter({units, depth}, spread);
  return emit("matmul",
              {x, emit("transpose", {weight}, {}, {"order = [1, 0]"})}, shape);
}

Operand Writer::reduce(const Operand &x) {
  const std::string op =
      dice.pick({"sum", "mean", "max", "min", "log_sum_exp"});
  Sizes kept = x.shape;
  Sizes rest;
  Attributes axes;
  for (int64_t dim = 0; dim < std::ssize(kept); ++dim) {
    if (dice.oneIn(2) || (axes.empty() && dim + 1 == std::ssize(kept))) {
      axes.push_back(nameAxis(x, dim));
      kept[dim] = 1;
    } else {
      rest.push_back(kept[dim]);
    }
  }
  const std::string named = fmt::format("axes = [{}]", fmt::join(axes, ", "));
  if (!rest.empty() && dice.oneIn(2))
    return apply("erf", emit("reduce_" + op, {x}, rest, {named}));
  const Operand summary =
      emit("reduce_" + op, {x}, kept, {named, "keep_dims = true"});
  return combine(x, apply("erf", summary));
}

Operand Writer::alongAxis(const Operand &x) {
  const int64_t dim = dice.between(0, std::ssize(x.shape) - 1);
  const std::string axis = "axis = " + nameAxis(x, dim);
  const std::string_view op = dice.pick({"concat", "slice", "log_softmax"});
  const int64_t size = x.shape[dim];
  Sizes shape = x.shape;
  if (op == "log_softmax")
    return apply("sigmoid", emit(op, {x}, shape, {axis}));
  if (op == "concat") {
    std::vector<Operand> pieces = {x, curve(x)};
    if (dim == 0 && x.isImage())
      pieces.insert(pieces.begin(), project(x, dice.pick({3, 8, 16})));
    shape[dim] = 0;
    for (const Operand &piece : pieces)
      shape[dim] += piece.shape[dim];
    return emit(op, pieces, shape, {axis});
  }
  const int64_t step = dice.pick({1, 2, -1, -3});
  const int64_t skipped = dice.between(0, size / 2);
  shape[dim] = (size - skipped - 1) / std::abs(step) + 1;
  return emit(
      op, {x}, shape,
      {axis, format("start = {}, stop = {}, step = {}",
                    step > 0 ? skipped : -1 - skipped, 100000 * step, step)});
}

Operand Writer::pad(const Operand &x) {
  const std::string_view mode = dice.pick({"constant", "reflect", "edge"});
  Sizes shape = x.shape;
  Sizes before;
  Sizes after;
  for (int64_t dim = dice.between(0, std::ssize(shape) - 1);
       dim < std::ssize(shape); ++dim) {
    const int64_t most =
        std::min<int64_t>(2, shape[dim] - (mode == "reflect" ? 1 : 0));
    before.push_back(dice.between(0, most));
    after.push_back(dice.between(0, most));
    shape[dim] += before.back() + after.back();
  }
  return emit(
      "pad", {x}, shape,
      {"before = " + list(before), "after = " + list(after),
       mode == "constant" ? "value = 0.5" : format(R"(mode = "{}")", mode)});
}

/// Reverses a sample's dimensions, by way of rank 6 or with the batch last.
Operand Writer::shuffle(const Operand &x) {
  const Sizes reversed(x.shape.rbegin(), x.shape.rend());
  auto transpose = [&](const Operand &from, const Sizes &order) {
    return emit("transpose", {from}, reversed, {"order = " + list(order)});
  };
  Sizes padded = x.shape;
  if (dice.oneIn(2)) {
    padded.resize(5, 1);
    const Operand wide = curve(reshape(x, padded));
    return reshape(transpose(wide, {0, 5, 3, 4, 2, 1}), reversed);
  }
  padded.resize(3, 1);
  const Operand away = curve(transpose(reshape(x, padded), {3, 2, 1, 0}));
  return reshape(transpose(away, {3, 0, 1, 2}), reversed);
}
