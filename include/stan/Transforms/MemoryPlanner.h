//===- MemoryPlanner.h - Packs buffers by their lifetimes -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TRANSFORMS_MEMORYPLANNER_H
#define STAN_TRANSFORMS_MEMORYPLANNER_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace mlir::stan {

/// A buffer that is in use from time `first` to time `last`, both included.
struct Lifetime {
  int64_t bytes;
  int64_t first;
  int64_t last;
};

struct MemoryPlan {
  llvm::SmallVector<int64_t> offsets;
  /// A multiple of the alignment.
  int64_t bytes = 0;
};

/// Places the largest buffer first, each at the lowest offset where it meets no
/// buffer that is in use at the same time.
MemoryPlan planMemory(llvm::ArrayRef<Lifetime> buffers, int64_t alignment);

} // namespace mlir::stan

#endif // STAN_TRANSFORMS_MEMORYPLANNER_H
