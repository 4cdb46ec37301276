//===- HeldState.h - The state that a loop's blocks keep --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_HELDSTATE_H
#define STAN_LIB_TRANSFORMS_HELDSTATE_H

#include "PassDetail.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::stan {

/// Of copies in shared memory, in bytes.
inline constexpr int64_t CopyAlignment = 16;

int64_t countSlices(Operation *stage);

/// A matrix gets a pitch that is an odd number of `unit`s, at which the rows
/// that a sliced product's warp reads at once lie in different banks.
stank::BufferType moveTo(stank::Space space, stank::BufferType type,
                         int64_t unit);

/// Declares a copy of `original`, and has `users` use it instead.
Value replaceBuffer(OpBuilder &b, Value original, stank::BufferType type,
                    int64_t offset, ArrayRef<Operation *> users);

/// A plan of which blocks get which slices, and where they keep the state that
/// is only ever used by slice. What does not fit stays in global memory.
class HeldState {
public:
  /// Each block has the shared memory from `begin` to `end` for it.
  HeldState(ArrayRef<Operation *> stages, int64_t blocks, int64_t begin,
            int64_t end);

  /// Of all the bytes that could be held.
  double getShare() const;
  /// Where the free memory starts, in the fullest block.
  int64_t getEnd() const { return *llvm::max_element(ends); }

  void apply(OpBuilder &b) const;

private:
  struct Candidate {
    SmallVector<Operation *> users;
    /// For a rounded copy, what it is rounded from.
    Value master;
    std::optional<int64_t> offset;
  };

  void findCandidates();
  void findMasters();
  void placeStages();
  int64_t countBytesInBlock(Value home) const;
  bool isMasterHeld(const Candidate &candidate) const;
  void tryToHold(Value home, int64_t end);
  bool roams(Operation *stage) const;

  ArrayRef<Operation *> stages;
  int64_t blocks;
  llvm::MapVector<Value, Candidate> candidates;
  llvm::MapVector<Operation *, int64_t> firstBlocks;
  SmallVector<int64_t> ends;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_HELDSTATE_H
