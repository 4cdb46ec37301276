//===- Tables.cpp - Results that steps read from entries ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../LayerExpander.h"

using namespace mlir;
using namespace mlir::stan;

/// A row holds both ways round of a sample that may be mirrored. The host runs
/// the step for each, so that the layers are compiled only once.
void LayerExpander::expandFill(ArrayRef<Operation *> layers,
                               ArrayRef<Operation *> stored, StepOp step) {
  training = false;
  facing = inputLayer.getFlip() || inputLayer.getTestFlip() ? Facing::AsFed
                                                            : Facing::AsStored;
  b.setInsertionPointToEnd(step.getBody());
  for (Operation *layer : layers) {
    expandOne(layer);
    if (llvm::is_contained(stored, layer))
      store(layer);
  }
}

void LayerExpander::store(Operation *layer) {
  Value value = skipReshape(values.lookup(layer->getResult(0)));
  if (getShape(value).size() == 1)
    value = b.reshape(value, {batchSize, 1});

  StringRef name = getLayerName(layer);
  if (name.empty())
    name = layer->getName().stripDialect();
  // Several layers may have one name.
  const size_t number = storedTables.size();
  auto write = [&](StringRef kind, Value condition) {
    const Value table = b.table(name + "." + kind + Twine(number), "entries",
                                getShape(value).drop_front());
    ScatterOp::create(b, table, value,
                      b.feed("entry_rows", b.integers({batchSize})), condition);
    return table;
  };

  const Value isUsed = b.isPositive(sampleWeights());
  StoredTables &tables = storedTables[layer];
  if (facing == Facing::AsStored) {
    tables.plain = write("stored", isUsed);
    return;
  }
  const Value mirrors = b.feed("mirrors");
  tables.plain =
      write("stored", b.apply<BothOp>(b.less(mirrors, b.constant(1)), isUsed));
  tables.mirrored =
      write("mirrored", b.apply<BothOp>(b.isPositive(mirrors), isUsed));
}

Value LayerExpander::recall(StoredTables tables) {
  SmallVector<int64_t> shape(getShape(tables.plain));
  shape[0] = batchSize;
  auto read = [&](Value table) -> Value {
    return GatherOp::create(b, b.floats(shape), table,
                            b.feed("entry_rows", b.integers({batchSize})),
                            /*needed=*/nullptr);
  };
  if (facing == Facing::AsStored)
    return read(tables.plain);
  if (facing == Facing::Mirrored)
    return read(tables.mirrored);

  SmallVector<int64_t> column(shape.size(), 1);
  column[0] = batchSize;
  const Value draw = b.reshape(
      b.restride(drawAugmentation(), 1, {AugmentOp::FlipDraw, 1}), column);
  const Value isPlain = b.less(draw, b.constant(LeastMirroringDraw));
  const Value plain = read(tables.plain);
  return b.select(isPlain, plain, read(tables.mirrored));
}
