//===- Guards.cpp - The memoization guards --------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A guard is two rules over a few tables: what a measuring pass records, and
// what a reusing pass makes of that. docs/memoization.md defines each.
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"

#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::stan;

namespace {

/// One layer's tables, as one batch sees them.
class EntryTables {
public:
  struct Table {
    StringRef name;
    /// 0 for a number in the run's precision.
    int64_t bits = 0;
  };

  EntryTables(TensorBuilder &b, StringRef layer, Guard kind,
              ArrayRef<int64_t> shape, Value isUsed)
      : b(b), layer(layer), kind(kind), shape(shape), isUsed(isUsed),
        rows(b.feed("entry_rows", b.integers(shape.front()))),
        isReusing(b.isPositive(b.feed("memo_reusing"))),
        isMeasuring(b.isPositive(b.feed("memo_measuring"))) {}

  /// These two mark what only one kind of step needs.
  Value forReusing(Value value) {
    return PredicatedOp::create(b, value.getType(), value, isReusing);
  }
  Value forMeasuring(Value value, bool isBulky) {
    return PredicatedOp::create(b, value.getType(), value, isMeasuring,
                                isBulky);
  }

  Value onReuse(Value condition) {
    return b.apply<BothOp>(isReusing, condition);
  }
  Value recall(Table table) { return read(table, isReusing); }

  /// What earlier measuring passes left, or `initial` if there were none.
  Value resume(Table table, Value initial) {
    return b.select(b.isPositive(b.feed("memo_count")),
                    read(table, isMeasuring), initial);
  }

  void record(Table table, Value value) {
    ScatterOp::create(b, declare(table), value, rows,
                      b.apply<BothOp>(isMeasuring, isUsed));
  }

private:
  Value declare(Table table) {
    const DictionaryAttr details = b.getDictionaryAttr(
        b.getNamedAttr("guard", b.getStringAttr(stringifyGuard(kind))));
    return b.table(layer + "." + table.name, "entries", shape.drop_front(),
                   details,
                   table.bits > 0 ? b.getI64IntegerAttr(table.bits) : nullptr);
  }

  Value read(Table table, Value isNeeded) {
    return GatherOp::create(b, b.floats(shape), declare(table), rows, isNeeded);
  }

  TensorBuilder &b;
  StringRef layer;
  Guard kind;
  ArrayRef<int64_t> shape;
  Value isUsed, rows, isReusing, isMeasuring;
};

/// Where an output is reused, and what it then is.
struct Verdict {
  Value holds, value;
};

} // namespace

/// No dot product of a run that has not diverged is as large.
static constexpr double Unusable = 1e38;

static constexpr EntryTables::Table LastDots = {"entries"};
static constexpr EntryTables::Table StaunchBits = {"staunch", 1};
static constexpr EntryTables::Table Counters = {"counter", 2};

/// `toss` gives a number from 0 to below 1 for each output.
static Verdict consult(TensorBuilder &b, EntryTables &tables, Guard kind,
                       function_ref<Value()> toss) {
  switch (kind) {
  case Guard::Last: {
    const Value last = tables.recall(LastDots);
    return {b.less(last, b.feed("memo_threshold")), last};
  }
  case Guard::Lite:
    return {b.isPositive(tables.recall(StaunchBits)), b.constant(0)};
  case Guard::Counter:
    return {b.less(b.constant(1), tables.recall(Counters)), b.constant(0)};
  case Guard::Corr:
    return {b.isPositive(tables.recall(StaunchBits)), tables.recall(LastDots)};
  case Guard::Random:
    return {b.less(toss(), b.feed("memo_threshold")), tables.recall(LastDots)};
  }
  llvm_unreachable("every guard has a case");
}

/// Adds `y` to Welford's sums. Moving the mean by `shift` changes the earlier
/// lagged products by terms in which all but the first and last values cancel.
static void recordCorrelation(TensorBuilder &b, EntryTables &tables, Value y) {
  static constexpr EntryTables::Table First = {"first"}, Mean = {"mean"},
                                      Squares = {"squares"},
                                      Lagged = {"lagged"};
  const Value zero = b.constant(0);
  const Value earlier = b.feed("memo_count");
  const Value first = tables.resume(First, y);
  const Value last = tables.resume(LastDots, y);
  const Value oldMean = tables.resume(Mean, y);

  const Value offset = b.sub(y, oldMean);
  const Value shift =
      b.mul(offset, b.div(b.constant(1), b.add(earlier, b.constant(1))));
  const Value mean = b.add(oldMean, shift);
  const Value centred = b.sub(y, mean);
  const Value squares =
      b.add(tables.resume(Squares, zero), b.mul(offset, centred));
  const Value ends = b.add(b.sub(first, oldMean), b.sub(last, oldMean));
  const Value moved =
      b.mul(shift, b.add(ends, b.mul(b.sub(earlier, b.constant(1)), shift)));
  const Value lagged = b.add(b.add(tables.resume(Lagged, zero), moved),
                             b.mul(b.sub(last, mean), centred));

  const Value correlation =
      b.mask(b.isPositive(squares), b.div(lagged, squares));
  const Value hasThree = b.mask(b.less(b.constant(1), earlier), b.constant(1));
  tables.record(
      StaunchBits,
      b.select(b.less(correlation, b.feed("memo_threshold")), zero, hasThree));
  tables.record(LastDots, y);
  tables.record(First, first);
  tables.record(Mean, mean);
  tables.record(Squares, squares);
  tables.record(Lagged, lagged);
}

static void recordDots(TensorBuilder &b, EntryTables &tables, Guard kind,
                       Value y) {
  auto ifLow = [&](double low, double otherwise) {
    return b.select(b.less(y, b.feed("memo_threshold")), b.constant(low),
                    b.constant(otherwise));
  };
  switch (kind) {
  case Guard::Last:
  case Guard::Random:
    return tables.record(LastDots, y);
  case Guard::Lite:
    return tables.record(StaunchBits, ifLow(1, 0));
  case Guard::Counter: {
    const Value old = tables.resume(Counters, b.constant(1));
    const Value moved = b.apply<MaxOp>(b.add(old, ifLow(1, -1)), b.constant(0));
    return tables.record(Counters, b.apply<MinOp>(moved, b.constant(3)));
  }
  case Guard::Corr:
    return recordCorrelation(b, tables, y);
  }
}

/// The entries are read before the product and written after it, so that one
/// stage can do all three.
Value LayerExpander::guard(Operation *layer, Guard kind, int64_t terms,
                           Shape shape, function_ref<Value()> buildProduct) {
  const StringRef name = getLayerName(layer);
  EntryTables tables(b, name, kind, shape, b.isPositive(sampleWeights()));
  const Verdict verdict = consult(b, tables, kind, [&] {
    return RandomOp::create(b, b.floats(shape),
                            b.feed("epoch_key", b.integers({})), sampleIds(),
                            static_cast<uint32_t>(llvm::xxh3_64bits(name)));
  });
  // One tensor then carries both parts of the verdict.
  const Value candidate = TensorBuilder::named(
      tables.forReusing(
          b.select(verdict.holds, verdict.value, b.constant(2 * Unusable))),
      name + ".recall");
  const Value isReused =
      tables.onReuse(b.less(candidate, b.constant(Unusable)));
  const Value product = buildProduct();
  auto reuse = ReuseOp::create(b, product.getType(), isReused.getType(),
                               isReused, candidate, product);

  // Moving five tables of images takes about as long as computing them.
  const bool isBulky = kind == Guard::Corr && shape.size() == 4;
  const Value dots = tables.forMeasuring(reuse.getResult(), isBulky);
  recordDots(b, tables, kind, TensorBuilder::named(dots, name + ".record"));

  // Images are counted by rows first, which gives many threads a share.
  Value count = b.mask(reuse.getReused(), b.constant(1));
  if (shape.size() == 4)
    count = TensorBuilder::named(b.sum(count, {1, 3}), name + ".reused.rows");
  reused.emplace_back(TensorBuilder::named(b.sum(count, {1}), name + ".reused"),
                      terms);
  guardedTerms += static_cast<double>(terms) *
                  static_cast<double>(countElements(shape.drop_front()));
  return reuse.getResult();
}
