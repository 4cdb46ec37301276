//===- SequenceLayers.cpp - Checks and shapes of sequence layers ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ShapeRules.h"
#include "stan/Dialect/Stan/Sequences.h"

using namespace mlir;
using namespace mlir::stan;

std::optional<int64_t> stan::countTokens(Value value) {
  while (auto previous = value.getDefiningOp<PreviousOp>())
    value = previous.getTokens();
  if (auto input = value.getDefiningOp<InputOp>())
    return input.getTokens();
  auto targets = value.getDefiningOp<TargetsOp>();
  return targets ? targets.getTokens() : std::nullopt;
}

/// Whether a layer treats the zeros of `tokens` as padding.
static bool isUsedAsPadded(Value tokens) {
  return llvm::any_of(tokens.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto previous = dyn_cast<PreviousOp>(user))
      return isUsedAsPadded(previous.getResult());
    if (auto embedding = dyn_cast<EmbeddingOp>(user))
      return embedding.getPaddingRow() == 0;
    return isa<LengthsOp, WhereOp>(user) && use.getOperandNumber() == 0;
  });
}

TargetPadding stan::getTargetPadding(Value tokens) {
  auto model = tokens.getDefiningOp()->getParentOfType<ModelOp>();
  auto targets = tokens.getDefiningOp<TargetsOp>();
  if (targets && targets.getPadded())
    return *targets.getPadded() ? TargetPadding::All : TargetPadding::None;
  if (model.hasFirstDefaults() || isUsedAsPadded(tokens))
    return TargetPadding::All;
  InputOp input = *model.getOps<InputOp>().begin();
  const bool isTagger =
      targets && input.getTokens() && input.getShape() == targets.getShape() &&
      llvm::none_of(tokens.getUsers(), llvm::IsaPred<EmbeddingOp, PreviousOp>);
  return isTagger && isUsedAsPadded(input.getResult())
             ? TargetPadding::PastInputLength
             : TargetPadding::None;
}

static bool areTokens(Operation *op, Value operand) {
  if (countTokens(operand))
    return true;
  blame(emitLayerError(op) << "needs tokens: a 'stan.input' or 'stan.targets' "
                              "with 'tokens', or a 'stan.previous' of one",
        operand);
  return false;
}

static bool isSequence(Operation *op, Value operand, int64_t batchSize) {
  const ArrayRef<int64_t> shape = getShape(operand);
  if (shape.size() == 3 && shape.front() == batchSize)
    return true;
  blame(emitLayerError(op) << "needs batch x time x features, but is given "
                           << formatShape(shape),
        operand);
  return false;
}

/// Whether `lengths` is absent, or counts the steps of the likes of `sequence`.
static bool areLengthsOf(Operation *op, Value lengths, Value sequence) {
  if (!lengths)
    return true;
  auto source = lengths.getDefiningOp<LengthsOp>();
  const int64_t steps = getShape(sequence)[1];
  if (source && getShape(source.getTokens())[1] == steps)
    return true;
  blame(emitLayerError(op) << "needs a 'stan.lengths' of " << steps
                           << " tokens",
        lengths);
  return false;
}

RankedTensorType PreviousOp::inferType(int64_t /*batchSize*/) {
  return areTokens(*this, getTokens()) ? floats(*this, getShape(getTokens()))
                                       : nullptr;
}

RankedTensorType LengthsOp::inferType(int64_t batchSize) {
  return areTokens(*this, getTokens()) ? floats(*this, batchSize) : nullptr;
}

LogicalResult EmbeddingOp::verify() {
  if (getParameters().size() > 1)
    return emitLayerError(*this) << "takes tokens and a weight at most";
  return verifyOwnParameters(*this, {"weight"}, !getParameters().empty());
}

std::optional<int64_t> EmbeddingOp::getPaddingRow() {
  return getPaddingIdx().transform([&](int64_t index) {
    return index < 0 ? index + countTokens(getTokens()).value_or(0) : index;
  });
}

RankedTensorType EmbeddingOp::inferType(int64_t batchSize) {
  if (!areTokens(*this, getTokens()) ||
      !parametersFit(*this, {*countTokens(getTokens()), getUnits()}, 0))
    return nullptr;
  const int64_t rowCount = *countTokens(getTokens());
  if (const auto row = getPaddingRow(); row && (*row < 0 || *row >= rowCount)) {
    emitLayerError(*this) << "needs a 'padding_idx' from " << -rowCount
                          << " to " << rowCount - 1 << ", but has "
                          << *getPaddingIdx();
    return nullptr;
  }
  return floats(*this, {batchSize, getShape(getTokens())[1], getUnits()});
}

SmallVector<int64_t> LinearOp::getWeightShape() {
  return {getUnits(), getShape(getInput()).back()};
}

RankedTensorType LinearOp::inferType(int64_t batchSize) {
  if (!isSequence(*this, getInput(), batchSize) ||
      !parametersFit(*this, getWeightShape(), getUnits()))
    return nullptr;
  return floats(*this, {batchSize, getShape(getInput())[1], getUnits()});
}

//===----------------------------------------------------------------------===//
// Recurrent layers
//===----------------------------------------------------------------------===//

template <class Op>
static std::optional<RecurrentLayer> matchOperands(Op op, Cell cell) {
  RecurrentLayer layer{cell, op.getUnits(), op.getReverse(), op.getInput()};
  ValueRange rest = op.getOthers();
  if (!rest.empty() && rest.front().getDefiningOp<LengthsOp>()) {
    layer.lengths = rest.front();
    rest = rest.drop_front();
  }
  constexpr size_t Parameters = std::size(RecurrentLayer::Roles);
  layer.parameters = rest.take_back(rest.size() < Parameters ? 0 : Parameters);
  layer.state = rest.drop_back(layer.parameters.size());
  if (!layer.state.empty() &&
      layer.state.size() != (cell == Cell::Lstm ? 2 : 1))
    return std::nullopt;
  return layer;
}

std::optional<RecurrentLayer> RecurrentLayer::match(Operation *op) {
  if (auto lstm = dyn_cast_if_present<LstmOp>(op))
    return matchOperands(lstm, Cell::Lstm);
  if (auto gru = dyn_cast_if_present<GruOp>(op))
    return matchOperands(gru, Cell::Gru);
  return std::nullopt;
}

SmallVector<int64_t> RecurrentLayer::getParameterShape(size_t role) const {
  const int64_t rows = countGates() * units;
  if (Roles[role].starts_with("bias"))
    return {rows};
  return {rows, role == 0 ? getShape(input).back() : units};
}

static LogicalResult verifyRecurrent(Operation *op, StringRef state) {
  const std::optional<RecurrentLayer> layer = RecurrentLayer::match(op);
  if (!layer)
    return emitLayerError(op)
           << "takes an input, and then perhaps a 'stan.lengths', perhaps "
           << state << ", and perhaps four parameters";
  return verifyOwnParameters(op, RecurrentLayer::Roles,
                             !layer->parameters.empty());
}

LogicalResult LstmOp::verify() { return verifyRecurrent(*this, "h and c"); }
LogicalResult GruOp::verify() { return verifyRecurrent(*this, "h"); }

static RankedTensorType inferRecurrent(Operation *op, int64_t batchSize) {
  const std::optional<RecurrentLayer> layer = RecurrentLayer::match(op);
  if (!layer || !isSequence(op, layer->input, batchSize) ||
      !areLengthsOf(op, layer->lengths, layer->input))
    return nullptr;
  for (const Value first : layer->state)
    if (!hasShape(op, first, "first state", {batchSize, layer->units}))
      return nullptr;
  for (auto [role, parameter] : llvm::enumerate(layer->parameters))
    if (!hasShape(op, parameter, RecurrentLayer::Roles[role],
                  layer->getParameterShape(role)))
      return nullptr;
  return floats(op, {batchSize, getShape(layer->input)[1], layer->units});
}

RankedTensorType LstmOp::inferType(int64_t batchSize) {
  return inferRecurrent(*this, batchSize);
}

RankedTensorType GruOp::inferType(int64_t batchSize) {
  return inferRecurrent(*this, batchSize);
}

template <class... Layers>
static RankedTensorType inferLastState(Operation *op, StringRef wanted) {
  const Value source = op->getOperand(0);
  if (!isa_and_present<Layers...>(source.getDefiningOp()))
    return blame(emitLayerError(op) << "needs the result of " << wanted,
                 source);
  return floats(op, {getShape(source).front(), getShape(source).back()});
}

RankedTensorType LastHiddenOp::inferType(int64_t /*batchSize*/) {
  return inferLastState<LstmOp, GruOp>(*this, "a 'stan.lstm' or 'stan.gru'");
}

RankedTensorType LastCellOp::inferType(int64_t /*batchSize*/) {
  return inferLastState<LstmOp>(*this, "a 'stan.lstm'");
}

//===----------------------------------------------------------------------===//
// Attention and the loss
//===----------------------------------------------------------------------===//

RankedTensorType AttentionOp::inferType(int64_t batchSize) {
  for (const Value operand : getOperands().take_front(3))
    if (!isSequence(*this, operand, batchSize))
      return nullptr;
  const ArrayRef<int64_t> query = getShape(getQuery());
  const ArrayRef<int64_t> value = getShape(getValue());
  if (!hasShape(*this, getKey(), "key", {batchSize, value[1], query[2]}) ||
      !areLengthsOf(*this, getLengths(), getKey()))
    return nullptr;
  for (const Value split : {getQuery(), getValue()})
    if (getShape(split)[2] % getHeads() != 0)
      return blame(emitLayerError(*this)
                       << "cannot share " << getShape(split)[2]
                       << " features among " << getHeads() << " heads",
                   split);
  return floats(*this, {batchSize, query[1], value[2]});
}

RankedTensorType SequenceCrossEntropyOp::inferType(int64_t batchSize) {
  if (!areTokens(*this, getTokens()))
    return nullptr;
  const SmallVector<int64_t> wanted = {batchSize, getShape(getTokens())[1],
                                       *countTokens(getTokens())};
  if (getShape(getLogits()) == ArrayRef(wanted))
    return floats(*this, batchSize);
  return blame(emitLayerError(*this)
                   << "needs a logit for each step and token, which is "
                   << formatShape(wanted) << ", but is given "
                   << formatShape(getShape(getLogits())),
               getLogits());
}
