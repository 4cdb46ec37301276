//===- Windows.cpp - Writes convolutions, pools and LRN -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Runtimes and opsets disagree about `ceil_mode`, so it is never written: the
// overhang becomes padding.
//
//===----------------------------------------------------------------------===//

#include "Layers.h"

#include <cfloat>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_export;

namespace {
/// The dialect's window, without the unit height that it has in 1-D.
struct Window {
  Window(Operation *layer, WindowAttr window)
      : input(getShape(layer->getOperand(0)).drop_front(2)),
        output(getShape(layer->getResult(0)).drop_front(2)),
        kernel(window.getKernel().take_back(input.size())),
        strides(window.getStride().take_back(input.size())),
        dilations(window.getDilation().take_back(input.size())),
        before(window.getBefore().take_back(input.size())),
        after(window.getAfter().take_back(input.size())) {}

  /// The pixels that `count` windows cover along side `i`.
  int64_t getReach(size_t i, int64_t count) const {
    return (count - 1) * strides[i] + (kernel[i] - 1) * dilations[i] + 1;
  }

  SmallVector<NodeAttribute> describe() const {
    Integers pads = before;
    llvm::append_range(pads, after);
    return {{"kernel_shape", kernel},
            {"strides", strides},
            {"dilations", dilations},
            {"pads", pads}};
  }

  Integers input, output, kernel, strides, dilations, before, after;
};
} // namespace

Name onnx_export::writeWindowed(GraphWriter &graph, ConvOp conv) {
  auto attributes = Window(conv, conv.getWindow()).describe();
  attributes.push_back({"group", conv.getGroups()});
  return graph.add("Conv",
                   getWeightedInputs(graph, conv, conv.getWeightShape()),
                   attributes);
}

Name onnx_export::writeWindowed(GraphWriter &graph, ConvTransposeOp conv) {
  const Window window(conv, conv.getWindow());
  Integers extra;
  for (auto [i, side] : llvm::enumerate(window.input))
    extra.push_back(window.before[i] + window.output[i] + window.after[i] -
                    window.getReach(i, side));
  auto attributes = window.describe();
  attributes.append({{"group", conv.getGroups()}, {"output_padding", extra}});
  return graph.add("ConvTranspose",
                   getWeightedInputs(graph, conv, conv.getWeightShape()),
                   attributes);
}

static Window withOverhang(Window window) {
  for (auto [i, after] : llvm::enumerate(window.after))
    after = std::max(after, window.getReach(i, window.output[i]) -
                                window.before[i] - window.input[i]);
  return window;
}

/// ONNX Runtime needs a pool's padding to be smaller than its kernel.
static bool needsPadNode(const Window &window) {
  return llvm::any_of(llvm::seq(window.kernel.size()), [&](size_t i) {
    return std::max(window.before[i], window.after[i]) >= window.kernel[i];
  });
}

/// Moves the window's padding into the input.
static Name pad(GraphWriter &graph, const Name &input, Window &window,
                double value) {
  Integers counts;
  for (Integers *side : {&window.before, &window.after}) {
    counts.append(2, 0);
    llvm::append_range(counts, std::exchange(*side, Integers(side->size(), 0)));
  }
  return graph.add("Pad",
                   {input, graph.addIntegers(counts), graph.addNumber(value)});
}

Name onnx_export::writeWindowed(GraphWriter &graph, MaxPoolOp pool) {
  Window window = withOverhang({pool, pool.getWindow()});
  Name input = graph.getName(pool.getInput());
  if (needsPadNode(window))
    input = pad(graph, input, window, -FLT_MAX);
  return graph.add("MaxPool", input, window.describe());
}

/// For each output, all the taps over those that its divisor counts.
static Weight getCorrection(const Window &window, bool countsPadding) {
  Weight table{{window.output.begin(), window.output.end()}, {1}};
  for (const size_t i : llvm::seq(window.kernel.size())) {
    const int64_t low = countsPadding ? 0 : window.before[i];
    const int64_t high = window.before[i] + window.input[i] +
                         (countsPadding ? window.after[i] : 0);
    std::vector<float> factors;
    for (const int64_t o : llvm::seq(window.output[i])) {
      const auto counted =
          llvm::count_if(llvm::seq(window.kernel[i]), [&](int64_t tap) {
            const int64_t pixel =
                o * window.strides[i] + tap * window.dilations[i];
            return pixel >= low && pixel < high;
          });
      factors.push_back(static_cast<float>(window.kernel[i]) /
                        static_cast<float>(counted));
    }
    for (const float outer : std::exchange(table.values, {}))
      for (const float factor : factors)
        table.values.push_back(outer * factor);
  }
  return table;
}

Name onnx_export::writeWindowed(GraphWriter &graph, AvgPoolOp pool) {
  const Window written(pool, pool.getWindow());
  Window window = withOverhang(written);
  Name input = graph.getName(pool.getInput());
  const bool countsAll = pool.getCountPadding() || needsPadNode(window);
  // ONNX Runtime 1.30 folds a Pad of +0 back into the pool, and then refuses
  // it.
  if (needsPadNode(window))
    input = pad(graph, input, window, -0.0);
  auto attributes = window.describe();
  attributes.push_back({"count_include_pad", countsAll ? 1 : 0});
  Name mean = graph.add("AveragePool", input, attributes);

  const Weight correction = getCorrection(written, pool.getCountPadding());
  if (!countsAll ||
      llvm::all_of(correction.values, [](float x) { return x == 1; }))
    return mean;
  return graph.add("Mul", {mean, graph.addConstant(correction)});
}

Name onnx_export::writeWindowed(GraphWriter &graph, LrnOp lrn) {
  const Name x = graph.getName(lrn.getInput());
  const int64_t size = lrn.getSize();
  const bool isAcross = !lrn.getWithinChannel();
  // ONNX Runtime's LRN takes nothing else.
  if (isAcross && size % 2 == 1 && lrn.getAlpha() > 0 && lrn.getBeta() > 0)
    return graph.add("LRN", x,
                     {{"size", size},
                      {"alpha", lrn.getAlpha()},
                      {"beta", lrn.getBeta()},
                      {"bias", lrn.getK()}});

  const ArrayRef<int64_t> shape = getShape(lrn.getInput());
  Name squares = graph.add("Mul", {x, x});
  if (isAcross)
    squares =
        graph.addReshape(squares, {shape[0], 1, shape[1], shape[2] * shape[3]});
  const int64_t width = isAcross ? 1 : size;
  Name mean = graph.add(
      "AveragePool", squares,
      {{"kernel_shape", Integers{size, width}},
       {"pads", Integers{(size - 1) / 2, (width - 1) / 2, size / 2, width / 2}},
       {"count_include_pad", 1}});
  if (isAcross)
    mean = graph.addReshape(mean, shape);
  const Name scaled = graph.add("Mul", {mean, graph.addNumber(lrn.getAlpha())});
  const Name base = graph.add("Add", {scaled, graph.addNumber(lrn.getK())});
  return graph.add(
      "Mul", {x, graph.add("Pow", {base, graph.addNumber(-lrn.getBeta())})});
}
