//===- Windows.cpp - Imports convolutions, pools and LRN ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

namespace {
/// Each list has an entry for each side; `pads` has the starts, then the ends.
struct Window {
  size_t getRank() const { return kernel.size(); }
  int64_t getSpan(size_t i) const { return (kernel[i] - 1) * dilations[i] + 1; }

  /// Shares out the padding of side `i`.
  void setTotalPadding(size_t i, int64_t total, bool isOddAtEnd) {
    pads[i] = isOddAtEnd ? total / 2 : total - total / 2;
    pads[getRank() + i] = total - pads[i];
  }

  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads;
};
} // namespace

static bool isAll(ArrayRef<int64_t> sizes, int64_t value) {
  return llvm::all_of(sizes, [&](int64_t size) { return size == value; });
}

static bool isWithin(ArrayRef<int64_t> sizes, size_t count, int64_t least) {
  return sizes.size() == count && llvm::all_of(sizes, [&](int64_t size) {
           return size >= least && size <= MaxSize;
         });
}

static FailureOr<Window> readWindow(Node &node, ArrayRef<int64_t> kernel) {
  const size_t rank = kernel.size();
  Window window = {Shape(kernel), node.getIntegers("strides", Shape(rank, 1)),
                   node.getIntegers("dilations", Shape(rank, 1)),
                   node.getIntegers("pads", Shape(2 * rank, 0))};
  const ArrayRef<int64_t> input = node.inputs[0].getShape();
  if (rank == 0 || input.size() != rank + 2 || !isWithin(kernel, rank, 1))
    node.reject("cannot slide a kernel of " + formatShape(kernel) + " over " +
                formatShape(input));
  else if (!isWithin(window.strides, rank, 1) ||
           !isWithin(window.dilations, rank, 1) ||
           !isWithin(window.pads, 2 * rank, 0))
    node.reject("has strides, dilations or pads that do not suit its kernel");
  else if (node.getWord("auto_pad", "NOTSET") != "NOTSET" &&
           !isAll(window.pads, 0))
    node.reject("has both 'auto_pad' and 'pads'");
  else if (input.front() != AnyBatch)
    node.refuse("whose first dimension is not the batch");
  if (node.hasFailed())
    return failure();
  return window;
}

static void applyAutoPad(Node &node, Window &window) {
  const StringRef mode = node.getWord("auto_pad", "NOTSET");
  if (!mode.starts_with("SAME"))
    return;
  for (auto [i, side] :
       llvm::enumerate(node.inputs[0].getShape().drop_front(2))) {
    const int64_t slack = (side - 1) % window.strides[i];
    window.setTotalPadding(i,
                           std::max<int64_t>(window.getSpan(i) - 1 - slack, 0),
                           mode == "SAME_UPPER");
  }
}

/// One number if all the sides agree.
static Setting describeSides(StringRef name, const Shape &sizes) {
  return llvm::all_equal(sizes) ? Setting{name, sizes.front()}
                                : Setting{name, sizes};
}

static SmallVector<Setting> describe(const Window &window,
                                     const Shape &defaultStrides) {
  return {describeSides("kernel", window.kernel),
          describeSides("stride", window.strides)
              .unless(window.strides == defaultStrides),
          describeSides("dilation", window.dilations)
              .unless(isAll(window.dilations, 1)),
          describeSides("padding", window.pads).unless(isAll(window.pads, 0))};
}

static FailureOr<Window> readConvWindow(Node &node) {
  const ArrayRef<int64_t> weight = node.inputs[1].getShape();
  const ArrayRef<int64_t> kernel =
      weight.drop_front(std::min<size_t>(2, weight.size()));
  const int64_t groups = node.getInteger("group", 1);
  if (kernel.size() > 2)
    node.refuse("in 3-D");
  else if (findBatch(weight))
    node.refuse("whose weight differs by sample");
  else if (ArrayRef(node.getIntegers("kernel_shape", kernel)) != kernel ||
           !isWithin(groups, 1, 1))
    node.reject(
        "has a 'kernel_shape' or 'group' that does not suit its weight of " +
        formatShape(weight));
  return readWindow(node, kernel);
}

template <class Op>
static Value addConv(Node &node, const Window &window, int64_t filters,
                     ArrayRef<Setting> more = {}) {
  const int64_t groups = node.getInteger("group", 1);
  SmallVector<Setting> settings = describe(window, Shape(window.getRank(), 1));
  settings.push_back({"filters", filters});
  settings.push_back(Setting{"groups", groups}.unless(groups == 1));
  llvm::append_range(settings, more);

  SmallVector<Value> operands = {node.getOperand(0), node.getOperand(1)};
  auto isZero = [](const Constant *bias) {
    return bias && llvm::all_of(bias->values, [](double x) { return x == 0; });
  };
  if (node.hasInput(2) && !isZero(node.inputs[2].constant.get()))
    operands.push_back(node.getOperand(2));
  return node.add<Op>(operands, settings);
}

static Item importConv(Node &node) {
  FailureOr<Window> window = readConvWindow(node);
  if (failed(window))
    return {};
  applyAutoPad(node, *window);
  return addConv<ConvOp>(node, *window, node.inputs[1].getShape()[0]);
}

static Item importConvTranspose(Node &node) {
  FailureOr<Window> window = readConvWindow(node);
  if (failed(window))
    return {};
  const size_t rank = window->getRank();
  const ArrayRef<int64_t> sides = node.inputs[0].getShape().drop_front(2);
  const StringRef mode = node.getWord("auto_pad", "NOTSET");
  Shape extra = node.getIntegers("output_padding", Shape(rank, 0));
  Shape wanted = node.getIntegers("output_shape");
  if (wanted.empty() && mode.starts_with("SAME"))
    for (auto [side, stride] : llvm::zip(sides, window->strides))
      wanted.push_back(side * stride);
  if (!isWithin(extra, rank, 0) ||
      (!wanted.empty() && !isWithin(wanted, rank, 1)))
    return node.reject("has an 'output_padding' or 'output_shape' that does "
                       "not suit its kernel");

  for (const size_t i : llvm::seq(wanted.size())) {
    const int64_t surplus = (sides[i] - 1) * window->strides[i] +
                            window->getSpan(i) + extra[i] - wanted[i];
    window->setTotalPadding(i, std::max<int64_t>(surplus, 0),
                            mode == "SAME_UPPER");
    extra[i] -= std::min<int64_t>(surplus, 0);
  }
  return addConv<ConvTransposeOp>(
      node, *window, node.inputs[1].getShape()[1] * node.getInteger("group", 1),
      describeSides("output_padding", extra).unless(isAll(extra, 0)));
}

template <class Op>
static Item importPool(Node &node) {
  FailureOr<Window> window = readWindow(node, node.getIntegers("kernel_shape"));
  if (failed(window))
    return {};
  applyAutoPad(node, *window);

  // PyTorch writes LRN with a 3-D pool that slides along one side only.
  const ArrayRef<int64_t> shape = node.inputs[0].getShape();
  Item input = node.inputs[0];
  const size_t rank = window->getRank();
  if (rank > 2) {
    const ArrayRef<int64_t> pads = window->pads;
    if (!isAll(ArrayRef(window->kernel).drop_front(), 1) ||
        !isAll(ArrayRef(window->strides).drop_front(), 1) ||
        !isAll(pads.slice(1, rank - 1), 0) ||
        !isAll(pads.take_back(rank - 1), 0))
      return node.refuse("in 3-D");
    window = Window{{window->kernel[0], 1},
                    {window->strides[0], 1},
                    {window->dilations[0], 1},
                    {pads[0], 0, pads[rank], 0}};
    input = reshape(
        node, input,
        {shape[0], shape[1], shape[2], countElements(shape.drop_front(3))});
  }

  SmallVector<Setting> settings = describe(*window, window->kernel);
  if (node.getInteger("ceil_mode", 0) &&
      node.getWord("auto_pad", "NOTSET") == "NOTSET")
    settings.push_back({"ceil", true});
  if (std::is_same_v<Op, AvgPoolOp> && !isAll(window->pads, 0) &&
      !node.getInteger("count_include_pad", 0))
    settings.push_back({"count_padding", false});
  const Value pooled = node.add<Op>(node.toOperand(input), settings);
  if (!pooled || rank <= 2)
    return pooled;
  Shape result(shape);
  result[2] = getShape(pooled)[2];
  return reshape(node, pooled, result);
}

static Item importLrn(Node &node) {
  if (node.inputs[0].getRank() != 4)
    return node.refuse("on what is not images");
  return node.add<LrnOp>(node.getOperand(0),
                         {{"size", node.getInteger("size", 0)},
                          {"alpha", node.getNumber("alpha", 1e-4)},
                          {"beta", node.getNumber("beta", 0.75)},
                          {"k", node.getNumber("bias", 1)}});
}

ArrayRef<Rule> onnx_import::getWindowRules() {
  static const std::string Sliding =
      "auto_pad:s=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations:I "
      "kernel_shape:I pads:I strides:I ";
  static const std::string Average =
      Sliding + "ceil_mode:i count_include_pad:i";
  // The storage order is that of the indices, an output that is refused.
  static const std::string Max = Sliding + "ceil_mode:i storage_order:i";
  static const std::string Conv = Sliding + "group:i";
  static const std::string Transposed =
      Conv + " output_padding:I output_shape:I";
  static const Rule Rules[] = {
      {"AveragePool", {1, 1}, Average, importPool<AvgPoolOp>},
      {"Conv", {2, 3}, Conv, importConv},
      {"ConvTranspose", {2, 3}, Transposed, importConvTranspose},
      {"LRN", {1, 1}, "alpha:f beta:f bias:f size:i", importLrn},
      {"MaxPool", {1, 1}, Max, importPool<MaxPoolOp>},
  };
  return Rules;
}
