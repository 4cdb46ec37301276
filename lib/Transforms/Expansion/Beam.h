//===- Beam.h - Beam search in primitives -----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_EXPANSION_BEAM_H
#define STAN_LIB_TRANSFORMS_EXPANSION_BEAM_H

#include "stan/Dialect/Stan/TensorBuilder.h"

namespace mlir::stan {

/// Each slot of the batch holds one hypothesis. The host gives it a `group`,
/// which is its sample, and a `rank` in that group, so any width of beam runs
/// on one program. A token takes an `extend`, and then a `pick` for each rank.
class Beam {
public:
  Beam(TensorBuilder &b, int64_t slots, int64_t length, int64_t classes)
      : b(b), slots(slots), length(length), classes(classes) {}

  void begin();
  /// Each slot's row of `state`, which is [slots, features, 1, 1], as the slot
  /// that its hypothesis grew from left it.
  Value inherit(Value state);
  /// [slots, 1]: the last token of each hypothesis.
  Value getLastTokens();
  /// [slots, length]: all of its tokens, and then padding.
  Value recordTokens();
  /// [slots, length]: whether a step is the one to be predicted.
  Value isCurrent();
  /// Scores each way to go on, from [slots, classes] logits.
  /// Where `hasReservedTokens` is false, tokens 0, 1 and 2 are like any other.
  /// Null stands for true.
  void extend(Value logits, Value hasReservedTokens);
  /// Gives the slots of the next rank the best ways that their groups have
  /// left.
  void pick();

private:
  Value variable(llvm::StringRef name, llvm::ArrayRef<int64_t> row = {});
  void assign(llvm::StringRef name, Value value,
              llvm::ArrayRef<int64_t> row = {});
  Value alongRows(Value perSlot, int64_t columns);
  /// The largest of each row, and the first column that has it.
  std::pair<Value, Value> findBest(Value rows, const llvm::Twine &name);

  TensorBuilder &b;
  int64_t slots, length, classes;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_EXPANSION_BEAM_H
