//===- Sequences.cpp - Embeddings, LSTM, GRU and attention ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rules.h"
#include "stan/Dialect/Stan/TensorBuilder.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

std::optional<int64_t> onnx_import::findPaddingRow(const Node &node) {
  StringRef mark = node.getMark();
  int64_t row = 0;
  if (!mark.consume_front(PaddingMark) || mark.getAsInteger(10, row))
    return std::nullopt;
  return row;
}

Item onnx_import::importEmbedding(Node &node) {
  const ArrayRef<int64_t> table = node.inputs[0].getShape();
  if (table.size() != 2 || findBatch(table) ||
      node.getInteger("axis", 0) % 2 != 0)
    return node.refuse("of tokens from anything but the rows of a weight");
  auto input = node.getNetwork().getInput().getDefiningOp<InputOp>();
  if (input.getTokens().value_or(table[0]) != table[0])
    return node.refuse("of tokens from tables with different numbers of rows");
  input.setTokensAttr(Builder(input).getI64IntegerAttr(table[0]));
  const std::optional<int64_t> paddingRow = findPaddingRow(node);
  return node.add<EmbeddingOp>(
      {input, node.getOperand(0)},
      {{"units", table[1]},
       Setting{"padding_idx", paddingRow.value_or(0)}.unless(!paddingRow)});
}

//===----------------------------------------------------------------------===//
// Recurrent layers
//===----------------------------------------------------------------------===//

namespace {
/// Makes a layer for each direction of an LSTM or GRU node.
class RecurrentImporter {
public:
  explicit RecurrentImporter(Node &node)
      : node(node), isLstm(node.getOpType() == "LSTM"),
        isBatchFirst(node.getInteger("layout", 0) == 1),
        direction(node.getWord("direction", "forward")),
        directions(direction == "bidirectional" ? 2 : 1),
        gateOrder(isLstm ? Shape{0, 2, 3, 1} : Shape{1, 0, 2}) {}

  Item run();

private:
  enum Input : uint8_t { X, W, R, B, Lengths, FirstHidden, FirstCell };

  bool checkShapes();
  /// A direction's gates from row `first` of an input on, in PyTorch's order.
  Value getGates(Input input, int64_t which, int64_t first = 0);
  bool isZero(Input input) const;
  Value getState(Input input, int64_t which);
  Value addLayer(Value steps, int64_t which);
  /// Joins the directions' results along their last axis, into `shape`.
  Item join(ArrayRef<Item> parts, ArrayRef<int64_t> shape,
            ArrayRef<int64_t> order);

  Node &node;
  bool isLstm, isBatchFirst;
  StringRef direction;
  int64_t directions;
  /// Where ONNX has each of PyTorch's gates.
  Shape gateOrder;
  int64_t units = 0;
};
} // namespace

bool RecurrentImporter::checkShapes() {
  const ArrayRef<int64_t> x = node.inputs[X].getShape();
  if (!isLstm && node.getInteger("linear_before_reset", 0) == 0)
    node.refuse("without linear_before_reset");
  else if (node.hasInput(Lengths))
    node.refuse("with sequence_lens");
  else if (x.size() != 3 || node.inputs[R].getRank() != 3)
    node.reject("needs an input and weights of three dimensions");
  else if (x[isBatchFirst ? 0 : 1] != AnyBatch)
    node.refuse("whose batch is not that of the model");
  if (node.hasFailed())
    return false;

  units = node.getInteger("hidden_size", node.inputs[R].getShape()[2]);
  if (units != node.inputs[R].getShape()[2] || units < 1) {
    node.reject("has a 'hidden_size' that is not that of its weights");
    return false;
  }
  const int64_t rows = std::ssize(gateOrder) * units;
  const std::pair<Input, Shape> wanted[] = {{W, {directions, rows, x[2]}},
                                            {R, {directions, rows, units}},
                                            {B, {directions, 2 * rows}}};
  for (const auto &[input, shape] : wanted)
    if (node.hasInput(input) &&
        node.inputs[input].getShape() != ArrayRef(shape))
      node.reject("needs a weight of " + formatShape(shape) +
                  ", but is given " +
                  formatShape(node.inputs[input].getShape()));
  return !node.hasFailed();
}

Value RecurrentImporter::getGates(Input input, int64_t which, int64_t first) {
  if (!node.hasInput(input))
    return node.toOperand(node.fold(Constant::Type::Float,
                                    std::ssize(gateOrder) * units,
                                    [](ArrayRef<int64_t>) { return 0; }));
  const Item &all = node.inputs[input];
  const Item own =
      reshape(node, slice(node, all, 0, which, 1), all.getShape().drop_front());
  SmallVector<Item> gates;
  for (const int64_t gate : gateOrder)
    gates.push_back(slice(node, own, 0, first + gate * units, units));
  return node.toOperand(concat(node, gates, 0));
}

bool RecurrentImporter::isZero(Input input) const {
  if (!node.hasInput(input))
    return true;
  const Constant *constant = node.inputs[input].constant.get();
  return constant &&
         llvm::all_of(constant->values, [](double x) { return x == 0; });
}

Value RecurrentImporter::getState(Input input, int64_t which) {
  const Pair shape = {AnyBatch, units};
  if (isZero(input))
    return expand(node, Constant{Constant::Type::Float, {}, {0}}, shape).value;
  const Item &all = node.inputs[input];
  const Shape wanted = isBatchFirst ? Shape{AnyBatch, directions, units}
                                    : Shape{directions, AnyBatch, units};
  if (all.getShape() != ArrayRef(wanted))
    return node.refuse(
        "whose first state is neither 0 nor one for each sample");
  return reshape(node, slice(node, all, isBatchFirst ? 1 : 0, which, 1), shape)
      .value;
}

Value RecurrentImporter::addLayer(Value steps, int64_t which) {
  SmallVector<Value> operands = {steps};
  if (!isZero(FirstHidden) || !isZero(FirstCell)) {
    operands.push_back(getState(FirstHidden, which));
    if (isLstm)
      operands.push_back(getState(FirstCell, which));
  }
  operands.append({getGates(W, which), getGates(R, which), getGates(B, which),
                   getGates(B, which, std::ssize(gateOrder) * units)});
  const Setting settings[] = {
      {"units", units},
      Setting{"reverse", true}.unless(which == 0 && direction != "reverse")};
  return isLstm ? node.add<LstmOp>(operands, settings)
                : node.add<GruOp>(operands, settings);
}

Item RecurrentImporter::join(ArrayRef<Item> parts, ArrayRef<int64_t> shape,
                             ArrayRef<int64_t> order) {
  const Item joined =
      reshape(node, concat(node, parts, std::ssize(shape) - 2), shape);
  return isBatchFirst ? joined : transpose(node, joined, order);
}

Item RecurrentImporter::run() {
  if (!checkShapes())
    return {};
  const Value steps =
      node.toOperand(isBatchFirst ? node.inputs[X]
                                  : transpose(node, node.inputs[X], {1, 0, 2}));
  SmallVector<Item> layers;
  for (const int64_t which : llvm::seq(directions))
    layers.push_back(addLayer(steps, which));
  if (node.hasFailed())
    return {};

  for (const size_t output : llvm::seq<size_t>(
           1, std::min<size_t>(node.outputs.size(), isLstm ? 3 : 2))) {
    const auto states = llvm::map_to_vector(layers, [&](const Item &layer) {
      return Item(output == 1 ? node.add<LastHiddenOp>(layer.value)
                              : node.add<LastCellOp>(layer.value));
    });
    node.outputs[output] =
        join(states, {AnyBatch, directions, units}, {1, 0, 2});
  }
  return join(layers, {AnyBatch, getShape(steps)[1], directions, units},
              {1, 2, 0, 3});
}

static Item importRecurrent(Node &node) {
  return RecurrentImporter(node).run();
}

//===----------------------------------------------------------------------===//
// Attention
//===----------------------------------------------------------------------===//

/// From [batch, heads, time, features], or the same with no heads, to a
/// sequence.
static Value joinHeads(Node &node, const Item &item) {
  if (node.hasFailed() || item.getRank() == 3)
    return item.value;
  const ArrayRef<int64_t> shape = item.getShape();
  return reshape(node, transpose(node, item, {0, 2, 1, 3}),
                 {AnyBatch, shape[2], shape[1] * shape[3]})
      .value;
}

std::optional<Item> onnx_import::matchAttention(Node &node) {
  const Value value = node.inputs[1].value;
  auto softmax = node.inputs[0].value
                     ? node.inputs[0].value.getDefiningOp<SoftmaxOp>()
                     : nullptr;
  const int64_t rank = node.inputs[0].getRank();
  if (!softmax || !value || (rank != 3 && rank != 4) ||
      resolveAxis(softmax.getAxis(), rank) != rank - 1)
    return std::nullopt;
  Operation *scores = softmax.getInput().getDefiningOp();
  Operation *scaling = nullptr;
  if (isa<DivOp, MulOp>(scores) &&
      getShape(scores->getOperand(1)).size() <= 1 &&
      countElements(getShape(scores->getOperand(1))) == 1)
    scaling = std::exchange(scores, scores->getOperand(0).getDefiningOp());
  auto product = dyn_cast<MatmulOp>(scores);
  const ArrayRef<int64_t> leading = getShape(softmax.getResult()).drop_back(2);
  auto isAlike = [&](Value each) {
    return std::ssize(getShape(each)) == rank &&
           getShape(each).drop_back(2) == leading;
  };
  if (!product || leading.front() != AnyBatch || !isAlike(value) ||
      !llvm::all_of(product.getOperands(), isAlike))
    return std::nullopt;

  Value query = product.getLhs();
  if (scaling)
    query = node.add(scaling->getName().getStringRef(),
                     {query, scaling->getOperand(1)}, {});
  auto order = llvm::to_vector(llvm::seq(rank));
  std::swap(order[rank - 1], order[rank - 2]);
  const int64_t heads = rank == 4 ? leading[1] : 1;
  Item context = node.add<AttentionOp>(
      {joinHeads(node, query),
       joinHeads(node, transpose(node, Value(product.getRhs()), order)),
       joinHeads(node, value)},
      {Setting{"heads", heads}.unless(heads == 1), {"scale", 1.0}});
  if (rank == 3 || !context)
    return context;
  return transpose(
      node,
      reshape(node, context,
              {AnyBatch, context.getShape()[1], heads, getShape(value)[3]}),
      {0, 2, 1, 3});
}

ArrayRef<Rule> onnx_import::getSequenceRules() {
  static const Rule Rules[] = {
      {"GRU",
       {3, 6},
       "direction:s=forward|reverse|bidirectional hidden_size:i layout:i=0|1 "
       "linear_before_reset:i",
       importRecurrent},
      {"LSTM",
       {3, 7},
       "direction:s=forward|reverse|bidirectional hidden_size:i layout:i=0|1 "
       "input_forget:i=0",
       importRecurrent},
  };
  return Rules;
}
