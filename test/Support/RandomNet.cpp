//===- RandomNet.cpp - Small nets with odd shapes -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A net is a chain of blocks. To cover a new op, write a block that uses it and
// list it in `addBlock`. Blocks keep values near 1, so that training is stable.
// No call takes two arguments that roll dice, since their order is the
// compiler's choice.
//
//===----------------------------------------------------------------------===//

#include "test/Support/RandomNet.h"

#include "runtime/Shape.h"
#include "test/Support/NetWriter.h"

#include <algorithm>
#include <utility>

using namespace mlir::stan::test::random;
using std::format;

static std::string pair(const Sizes &sizes) {
  return sizes[0] == sizes[1] ? format("{}", sizes[0]) : list(sizes);
}

Operand Writer::emit(std::string_view op, const std::vector<Operand> &operands,
                     Sizes shape, const Attributes &attributes) {
  Operand result = {format("%{}{}", op, ++numValues), std::move(shape)};
  body += format("  {} = stan.{}", result.name, op);
  for (const Operand &operand : operands)
    body += (&operand == operands.data() ? " " : ", ") + operand.name;
  if (!attributes.empty())
    body += fmt::format(" {{{}}}", fmt::join(attributes, ", "));
  body += '\n';
  return result;
}

//===----------------------------------------------------------------------===//
// Parts of blocks
//===----------------------------------------------------------------------===//

Operand Writer::parameter(const Sizes &shape, std::string_view initializer) {
  Attributes attributes = {"shape = " + list(shape), std::string(initializer)};
  if (dice.oneIn(3))
    attributes.emplace_back(
        dice.pick({"lr_scale = 2, l1 = 0.01", "decay_scale = 0, l2 = 0.05"}));
  if (initializer.starts_with("uniform") && dice.oneIn(4))
    attributes.emplace_back("mean = 0.125, density = 0.75");
  return emit("parameter", {}, shape, attributes);
}

/// A convolution or dense layer, with any of the ways to give it parameters.
Operand Writer::weighted(std::string_view op, const Operand &x,
                         const Sizes &shape, const Sizes &weightShape,
                         Attributes attributes) {
  if (!std::exchange(hasMemo, true) || dice.oneIn(2))
    attributes.emplace_back("memo = true");
  std::vector<Operand> operands = {x};
  if (dice.oneIn(4)) {
    operands.push_back(parameter(weightShape, R"(uniform = "lecun")"));
    if (dice.oneIn(4))
      operands.back() = apply("tanh", operands.back());
    if (dice.oneIn(2))
      operands.push_back(parameter({shape[0]}, "constant = 0"));
    return emit(op, operands, shape, attributes);
  }
  attributes.emplace_back(
      dice.pick({R"(weight = {uniform = "lecun"})",
                 R"(weight = {normal = "he", decay_scale = 2})"}));
  if (dice.oneIn(2))
    attributes.emplace_back(
        dice.pick({"bias = false", "bias = {constant = 0.1, lr_scale = 2}"}));
  return emit(op, operands, shape, attributes);
}

/// Changes nothing but the first size of an image or a row.
Operand Writer::project(const Operand &x, int64_t channels) {
  if (!x.isImage())
    return weighted("dense", x, {channels}, {channels, x.count()},
                    {format("units = {}", channels)});
  const int64_t kernel = dice.pick({1, 1, 2});
  return weighted("conv", x, {channels, x.shape[1], x.shape[2]},
                  {channels, x.shape[0], kernel, kernel},
                  {format("filters = {}", channels),
                   format("kernel = {}", kernel), R"(padding = "same")"});
}

/// `other` broadcasts to `x`.
Operand Writer::combine(const Operand &x, const Operand &other) {
  const std::string_view op = dice.pick({"add", "sub", "mul", "div"});
  if (op == "div")
    return emit(op, {x, apply("exp", apply("tanh", other))}, x.shape);
  return dice.oneIn(2) ? emit(op, {x, other}, x.shape)
                       : emit(op, {other, x}, x.shape);
}

Axis Writer::pickAxis(int64_t size, const WindowKind &kind) {
  Axis axis;
  axis.kernel = dice.pick({1, 2, 2, 3, 3, 3, 4, 5});
  axis.dilation = kind.isDilated ? dice.between(1, 3) : 1;
  axis.stride = kind.isPool ? axis.kernel : 1;
  if (kind.isStrided)
    axis.stride = dice.between(1, 3);
  const int64_t reach = (axis.kernel - 1) * axis.dilation;
  if (kind.padding == "same") {
    const int64_t total =
        std::max<int64_t>(reach - (size - 1) % axis.stride, 0);
    axis.before = total / 2;
    axis.after = total - axis.before;
  } else if (kind.padding == "two" || kind.padding == "four") {
    axis.before = dice.between(0, 2);
    axis.after = kind.padding == "two" ? axis.before : dice.between(0, 2);
  } else if (kind.padding != "valid") {
    axis.before = axis.after = kind.padding == "full" ? reach : 1;
  }

  const int64_t slack = axis.before + size + axis.after - reach - 1;
  if (slack < 0 ||
      (kind.isPool && std::max(axis.before, axis.after) >= axis.kernel))
    return pickAxis(size, kind);
  axis.outputs = slack / axis.stride + 1;
  if (kind.roundsUp && slack % axis.stride != 0 &&
      axis.outputs * axis.stride < axis.before + size)
    ++axis.outputs;
  return axis;
}

/// Picks a window that fits `x`, and adds the attributes that describe it.
std::array<Axis, 2> Writer::pickWindow(const Operand &x, bool isPool,
                                       Attributes &attributes) {
  const WindowKind kind = {
      .padding = dice.pick({"valid", "same", "full", "one", "two", "four"}),
      .isPool = isPool,
      .roundsUp = isPool && dice.oneIn(2),
      .isDilated = !isPool && dice.oneIn(3),
      .isStrided = dice.oneIn(2)};
  const Axis h = pickAxis(x.shape[1], kind);
  const Axis w = pickAxis(x.shape[2], kind);

  attributes.push_back("kernel = " + pair({h.kernel, w.kernel}));
  if (kind.isStrided)
    attributes.push_back("stride = " + pair({h.stride, w.stride}));
  if (kind.isDilated)
    attributes.push_back("dilation = " + pair({h.dilation, w.dilation}));
  if (kind.roundsUp)
    attributes.emplace_back("ceil = true");
  if (kind.padding == "one")
    attributes.emplace_back("padding = 1");
  else if (kind.padding == "two")
    attributes.push_back("padding = " + list({h.before, w.before}));
  else if (kind.padding == "four")
    attributes.push_back("padding = " +
                         list({h.before, w.before, h.after, w.after}));
  else if (kind.padding != "valid" || dice.oneIn(2))
    attributes.push_back(format(R"(padding = "{}")", kind.padding));
  return {h, w};
}

//===----------------------------------------------------------------------===//
// Blocks
//===----------------------------------------------------------------------===//

Operand Writer::conv(const Operand &input) {
  struct Groups {
    int64_t count, channels, filters;
  };
  const int64_t channels = input.shape[0];
  const Groups whole = {1, channels, pickWidth()};
  const Groups depthwise = {channels, 1, dice.between(1, 2)};
  const Groups unaligned = {dice.between(2, 3), dice.between(2, 3), 3};
  const int64_t lanes = dice.pick({8, 16});
  const Groups aligned = {2, lanes, lanes};
  const Groups groups =
      dice.pick({whole, whole, whole, whole, depthwise, unaligned, aligned});

  const int64_t wanted = groups.count * groups.channels;
  const Operand x = wanted == channels ? input : project(input, wanted);
  const int64_t filters = groups.count * groups.filters;
  Attributes attributes = {format("filters = {}", filters)};
  if (groups.count > 1)
    attributes.push_back(format("groups = {}", groups.count));
  const auto [h, w] = pickWindow(x, /*isPool=*/false, attributes);
  return weighted("conv", x, {filters, h.outputs, w.outputs},
                  {filters, groups.channels, h.kernel, w.kernel}, attributes);
}

Operand Writer::pool(const Operand &x) {
  Attributes attributes;
  const auto [h, w] = pickWindow(x, /*isPool=*/true, attributes);
  const bool isMax = dice.oneIn(2);
  if (!isMax && dice.oneIn(2))
    attributes.emplace_back("count_padding = false");
  return emit(isMax ? "max_pool" : "avg_pool", {x},
              {x.shape[0], h.outputs, w.outputs}, attributes);
}

Operand Writer::lrn(const Operand &x) {
  Attributes attributes = {format("size = {}", dice.between(1, 5)),
                           dice.pick({"alpha = 0.5", "alpha = 2"})};
  for (const char *option : {"beta = 0.4", "k = 1.5", "within_channel = true"})
    if (dice.oneIn(2))
      attributes.emplace_back(option);
  return emit("lrn", {x}, x.shape, attributes);
}

Operand Writer::dense(const Operand &x) {
  const int64_t units = dice.oneIn(6) ? dice.between(60, 140) : pickWidth();
  return weighted("dense", x, {units}, {units, x.count()},
                  {format("units = {}", units)});
}

Operand Writer::activation(const Operand &x) {
  const std::string_view op =
      dice.pick({"relu", "relu", "sigmoid", "tanh", "neg", "log", "sqrt"});
  return apply(op, op == "log" || op == "sqrt" ? apply("sigmoid", x) : x);
}

Operand Writer::dropout(const Operand &x) {
  return emit("dropout", {x}, x.shape,
              dice.oneIn(3) ? Attributes() : Attributes{"rate = 0.25"});
}

Operand Writer::softmax(const Operand &x) {
  const Operand gain = constant(static_cast<double>(x.shape[0]) / 2);
  return emit("mul", {apply("softmax", x), gain}, x.shape);
}

/// The parameter lacks leading dimensions, or has others of size 1.
Operand Writer::withParameter(const Operand &x) {
  if (dice.oneIn(5))
    return combine(x, constant(0.75));
  Sizes shape(x.shape.begin() + dice.between(0, std::ssize(x.shape)),
              x.shape.end());
  for (int64_t &size : shape)
    size = dice.oneIn(3) ? 1 : size;
  if (shape.size() == x.shape.size() && dice.oneIn(2))
    shape.insert(shape.begin(), 1);
  return combine(x, parameter(shape, "constant = 0.75"));
}

/// A second path from `x`, which may be broadcast where the two meet.
Operand Writer::branch(const Operand &x) {
  if (x.shape.size() == 2 || dice.oneIn(4))
    return combine(x, dice.oneIn(4) ? x : activation(x));
  Operand side = x;
  if (x.isImage() && dice.oneIn(3))
    side = emit("avg_pool", {x}, {x.shape[0], 1, 1},
                {"kernel = " + pair({x.shape[1], x.shape[2]})});
  return combine(x, activation(project(side, dice.oneIn(4) ? 1 : x.shape[0])));
}

Operand Writer::sharedWeights(const Operand &input) {
  const Operand x =
      input.isImage() || (input.shape.size() == 1) ? input : dense(input);
  const int64_t width = x.shape[0];
  const Operand weight =
      parameter(x.isImage() ? Sizes{width, width, 1, 2} : Sizes{width, width},
                R"(uniform = "glorot")");
  const Operand bias = parameter({width}, "normal = 0.2");
  auto layer = [&](const Operand &from) {
    if (!x.isImage())
      return emit("dense", {from, weight, bias}, x.shape,
                  {format("units = {}", width)});
    return emit("conv", {from, weight, bias}, x.shape,
                {format("filters = {}", width), "kernel = [1, 2]",
                 R"(padding = "same")"});
  };
  return layer(activation(layer(x)));
}

//===----------------------------------------------------------------------===//
// The whole net
//===----------------------------------------------------------------------===//

Operand Writer::addBlock(const Operand &x) {
  using W = Writer;
  constexpr int64_t MostElements = 1500;
  if (x.isImage() && x.count() > MostElements)
    return pool(x);
  if (x.count() > MostElements)
    return dense(x);
  if (dice.oneIn(2))
    return (this->*dice.pick({&W::curve, &W::curve, &W::pairwise, &W::normalize,
                              &W::normalize, &W::upsample, &W::signal,
                              &W::matmul, &W::matmul, &W::reduce, &W::alongAxis,
                              &W::alongAxis, &W::pad, &W::shuffle}))(x);
  const auto block =
      x.isImage() && !dice.oneIn(3)
          ? dice.pick({&W::conv, &W::conv, &W::conv, &W::pool, &W::pool,
                       &W::lrn, &W::activation})
          : dice.pick({&W::activation, &W::activation, &W::branch, &W::branch,
                       &W::dense, &W::dropout, &W::flatten, &W::sharedWeights,
                       &W::softmax, &W::withParameter, &W::withParameter});
  const bool isSquare = block == &W::sharedWeights || block == &W::branch;
  return isSquare && x.shape[0] > 140 ? dense(x) : (this->*block)(x);
}

Operand Writer::addInput() {
  Sizes shape = {dice.between(1, 5), dice.between(3, 10), dice.between(3, 10)};
  if (dice.oneIn(5))
    shape =
        dice.oneIn(3) ? Sizes{shape[1], shape[2]} : Sizes{dice.between(2, 70)};
  Attributes attributes = {"shape = " + list(shape)};
  if (dice.oneIn(3))
    attributes.emplace_back("mean = 120, scale = 0.0125, bgr = true");
  if (shape.size() == 3 && dice.oneIn(3)) {
    // Targets have the size of any layer's result, which a crop cannot shift.
    attributes.emplace_back("augment_targets = false");
    const size_t heightAxis = ::stan::isChannelsLast(shape) ? 0 : 1;
    if (dice.oneIn(2))
      attributes.push_back("crop = " +
                           list({shape[heightAxis] + dice.between(0, 3),
                                 shape[heightAxis + 1] + dice.between(0, 3)}));
    for (const char *key : {"crop_padding", "cutout"})
      if (dice.oneIn(2))
        attributes.push_back(format("{} = {}", key, dice.between(1, 3)));
    if (dice.oneIn(2))
      attributes.emplace_back("flip = true");
    if (shape[2] % 2 == 1)
      attributes.emplace_back("test_flip = true");
  }
  const Operand input = emit("input", {}, shape, attributes);
  // After any parameter, finite differences would not see the gradient stop.
  return shape.size() == 2 && shape[0] == 3 ? apply("detach", input) : input;
}

void Writer::addOutput(Operand x) {
  const std::string_view kind =
      dice.pick({"labels", "labels", "default", "one-hot", "both", "values"});
  if (kind == "values" && x.isImage()) {
    x = project(x, pickWidth());
  } else {
    const int64_t classes = pickWidth();
    x = weighted("dense", x, {classes}, {classes, x.count()},
                 {format("units = {}", classes)});
  }
  if (kind == "default") {
    const Operand prediction = apply("softmax", x);
    body += format("  stan.output {}\n", prediction.name);
    return;
  }
  const Operand target = kind == "values" ? emit("targets", {}, x.shape,
                                                 {"shape = " + list(x.shape)})
                                          : emit("labels", {}, {});
  if (kind == "labels" && dice.oneIn(3))
    x = reshape(x, {x.count(), 1, 1});
  const char *ofValues = kind == "values" && dice.oneIn(2)
                             ? "sigmoid_cross_entropy"
                             : "squared_error";
  Operand loss =
      emit(kind == "labels" ? "cross_entropy" : ofValues, {x, target}, {});
  if (kind == "both")
    loss = emit("add", {loss, emit("cross_entropy", {x, target}, {})}, {});
  body += format("  stan.output {}, {}\n", x.name, loss.name);
}

std::string Writer::write() {
  const int64_t batchSize = dice.pick({1, 2, 3, 3, 4, 5, 9});
  const char *optimizer =
      dice.pick({"sgd", "nesterov", "adam", "adamw", "adagrad", "rmsprop",
                 "adadelta", "caffe-sgd", "caffe-nesterov", "caffe-adam",
                 "caffe-adagrad", "caffe-rmsprop", "caffe-adadelta"});
  const char *clipping = dice.oneIn(4) ? ", clip_norm = 0.25" : "";
  const char *smoothing = batchSize > 3 ? ", label_smoothing = 0.125" : "";
  Operand x = addInput();
  for (int64_t blocks = dice.between(3, 8); blocks > 0; --blocks)
    x = addBlock(x);
  addOutput(x);
  return format("stan.model \"random\" {{\n"
                "  stan.recipe {{batch_size = {}, optimizer = \"{}\"{}{}}}\n"
                "{}}}\n",
                batchSize, optimizer, clipping, smoothing, body);
}

std::string mlir::stan::test::writeRandomNet(uint64_t seed) {
  return Writer(seed).write();
}
