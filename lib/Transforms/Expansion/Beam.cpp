//===- Beam.cpp - Beam search in primitives -------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Beam.h"

#include "stan/Dialect/Stan/Sequences.h"

using namespace mlir;
using namespace mlir::stan;

/// The score of what may not be chosen. Sums of many stay finite, and above
/// that of what has been chosen already.
static constexpr double Forbidden = -1e30;
static constexpr double Taken = -1e38;

Value Beam::variable(StringRef name, ArrayRef<int64_t> row) {
  SmallVector<int64_t> shape = {slots};
  llvm::append_range(shape, row);
  return b.variable("beam." + name, "decoder", shape);
}

void Beam::assign(StringRef name, Value value, ArrayRef<int64_t> row) {
  const Value storage = variable(name, row);
  if (getShape(value).empty())
    value = b.broadcast(value, getShape(storage), {});
  AssignOp::create(b, storage, TensorBuilder::named(value, "beam." + name));
}

Value Beam::alongRows(Value perSlot, int64_t columns) {
  return b.broadcast(perSlot, {slots, columns}, {0});
}

void Beam::begin() {
  // All slots of a group start alike, so only one may count.
  assign("score",
         b.mask(b.isPositive(variable("rank")), b.constant(Forbidden)));
  assign("token", b.constant(StartToken));
  assign("parent", b.iota(slots));
  assign("position", b.constant(0));
  assign("history", b.constant(0), {length, 1, 1});
}

Value Beam::inherit(Value state) {
  const Value rows = LookupOp::create(
      b, state.getType(), state, b.reshape(variable("parent"), {slots, 1}));
  return b.reshape(rows, getShape(state).take_front(2));
}

Value Beam::getLastTokens() { return b.reshape(variable("token"), {slots, 1}); }

Value Beam::isCurrent() {
  return b.isSameWhole(b.iota(length), alongRows(variable("position"), length));
}

Value Beam::recordTokens() {
  const Value isLast = b.isSameWhole(b.add(b.iota(length), b.constant(1)),
                                     alongRows(variable("position"), length));
  const Value history = b.select(isLast, alongRows(variable("token"), length),
                                 inherit(variable("history", {length, 1, 1})));
  assign("history", b.reshape(history, {slots, length, 1, 1}), {length, 1, 1});
  return history;
}

/// A hypothesis that has ended goes on with padding, at no cost.
void Beam::extend(Value logits, Value hasReservedTokens) {
  const Value total = TensorBuilder::named(
      b.reduce(Combiner::LogSumExp, logits, {1}), "beam.total");
  const Value last = alongRows(variable("token"), classes);
  const Value next = b.iota(classes);
  const Value ifEnded = b.mask(b.isPositive(next), b.constant(Forbidden));
  const Value logProbabilities = b.sub(logits, alongRows(total, classes));
  const Value ifLive = b.select(b.less(next, b.constant(EndToken)),
                                b.constant(Forbidden), logProbabilities);
  Value gain = b.select(b.isSameWhole(last, b.constant(EndToken)), ifEnded,
                        b.select(b.isPositive(last), ifLive, ifEnded));
  if (hasReservedTokens)
    gain = b.select(hasReservedTokens, gain, logProbabilities);
  assign("ways", b.add(alongRows(variable("score"), classes), gain), classes);
  assign("position", b.add(variable("position"), b.constant(1)));
  assign("turn", b.constant(0));
}

std::pair<Value, Value> Beam::findBest(Value rows, const Twine &name) {
  const int64_t columns = getShape(rows)[1];
  const Value best =
      TensorBuilder::named(b.reduce(Combiner::Max, rows, {1}), name + ".best");
  const Value earliness =
      b.select(b.less(rows, alongRows(best, columns)), b.constant(Taken),
               b.apply<NegOp>(b.iota(columns)));
  return {best, b.apply<NegOp>(TensorBuilder::named(
                    b.reduce(Combiner::Max, earliness, {1}), name + ".first"))};
}

void Beam::pick() {
  const Value ways = variable("ways", classes);
  const auto [ownScore, ownToken] = findBest(ways, "beam.slot");
  const Value group = variable("group");
  const auto [score, parent] =
      findBest(b.select(b.isSameWhole(alongRows(group, slots), group), ownScore,
                        b.constant(Taken)),
               "beam.group");
  const Value token =
      b.reshape(LookupOp::create(b, b.floats({slots, 1, 1, 1}),
                                 b.reshape(ownToken, {slots, 1, 1, 1}),
                                 b.reshape(parent, {slots, 1})),
                slots);

  const Value hasTurn = b.isSameWhole(variable("rank"), variable("turn"));
  for (auto [name, value] :
       {std::pair("score", score), {"parent", parent}, {"token", token}})
    assign(name, b.select(hasTurn, value, variable(name)));
  const Value taken =
      b.select(b.isSameWhole(parent, b.iota(slots)), ownToken, b.constant(-1));
  assign("ways",
         b.select(b.isSameWhole(alongRows(taken, classes), b.iota(classes)),
                  b.constant(Taken), ways),
         classes);
  assign("turn", b.add(variable("turn"), b.constant(1)));
}
