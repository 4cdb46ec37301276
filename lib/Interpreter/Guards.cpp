//===- Guards.cpp - The memoization guards, an entry at a time ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LayerRun.h"

#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::interpreter;

namespace {

/// What is kept of one output of one sample. A guard stores only some of it.
struct Entry {
  double last = 0, staunch = 0, counter = 0;
  double first = 0, mean = 0, squares = 0, lagged = 0;

  /// `earlier` values have been seen.
  void measure(Guard kind, double y, double earlier, double threshold) {
    if (earlier == 0)
      *this = {.last = y, .counter = 1, .first = y, .mean = y};
    counter = std::clamp(counter + (y < threshold ? 1 : -1), 0.0, 3.0);

    // Around 0, the sums simply grow.
    const double n = earlier + 1;
    const double rawSquares = squares + earlier * mean * mean + y * y;
    const double rawLagged =
        earlier == 0 ? 0 : lagged + centring(earlier) + last * y;
    mean += (y - mean) / n;
    last = y;
    squares = rawSquares - n * mean * mean;
    lagged = rawLagged - centring(n);

    const double correlation =
        squares > 1e-12 * rawSquares ? lagged / squares : 0;
    staunch = kind == Guard::Corr ? n >= 3 && correlation >= threshold
                                  : y < threshold;
  }

  bool isReused(Guard kind, double coin, double threshold) const {
    if (kind == Guard::Last || kind == Guard::Random)
      return (kind == Guard::Last ? last : coin) < threshold;
    return kind == Guard::Counter ? counter >= 2 : staunch != 0;
  }

  /// What taking the mean from `n` values takes from their lagged products.
  double centring(double n) const {
    return mean * (2 * n * mean - first - last) - (n - 1) * mean * mean;
  }
};

struct EntryField {
  StringRef table;
  double Entry::*member;
};

} // namespace

static SmallVector<EntryField> getFields(Guard kind) {
  if (kind == Guard::Lite)
    return {{"staunch", &Entry::staunch}};
  if (kind == Guard::Counter)
    return {{"counter", &Entry::counter}};
  if (kind != Guard::Corr)
    return {{"entries", &Entry::last}};
  return {{"entries", &Entry::last},    {"staunch", &Entry::staunch},
          {"first", &Entry::first},     {"mean", &Entry::mean},
          {"squares", &Entry::squares}, {"lagged", &Entry::lagged}};
}

void LayerRun::guard(Operation *layer, Guard kind, Tensor &dots,
                     int64_t terms) {
  const StringRef name = getLayerName(layer);
  const Tensor rows = state.readFeed("entry_rows", batchSize);
  const double threshold = state.readFeed("memo_threshold")[{}];
  const double earlier = state.readFeed("memo_count")[{}];
  const bool isReusing = state.readFeed("memo_reusing")[{}] != 0;
  const bool isMeasuring = state.readFeed("memo_measuring")[{}] != 0;
  const Tensor coins =
      drawRandom(dots.getShape(), state.readFeed("epoch_key")[{}],
                 static_cast<uint32_t>(llvm::xxh3_64bits(name)), getIds());
  guardedTerms += static_cast<double>(terms * std::ssize(dots.getRow(0)));

  const SmallVector<EntryField> fields = getFields(kind);
  std::vector<Tensor> tables;
  for (const EntryField &field : fields)
    tables.push_back(
        state.gather(state.readEntries(name + "." + field.table,
                                       dots.getShape().drop_front()),
                     rows));

  forEachIndex(dots.getShape(), [&](Index i) {
    Entry entry;
    for (auto [field, table] : llvm::zip(fields, tables))
      entry.*field.member = table[i];
    if (isReusing && entry.isReused(kind, coins[i], threshold)) {
      dots[i] = entry.last;
      reusedTerms[i[0]] += static_cast<double>(terms);
    }
    entry.measure(kind, dots[i], earlier, threshold);
    for (auto [field, table] : llvm::zip(fields, tables))
      table[i] = entry.*field.member;
  });

  if (isMeasuring)
    for (auto [field, table] : llvm::zip(fields, tables))
      state.scatter(name + "." + field.table, table, rows, getWeights());
}
