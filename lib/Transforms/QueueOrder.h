//===- QueueOrder.h - Which launches precede which --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_QUEUEORDER_H
#define STAN_LIB_TRANSFORMS_QUEUEORDER_H

#include "stan/Dialect/Stank/Ops.h"

#include <map>

namespace mlir::stan {

/// What follows from the placements of a step's launches, which are known by
/// their numbers. It keeps a vector clock for each.
class QueueOrder {
public:
  /// Adds the next launch.
  void append(int64_t queue, llvm::ArrayRef<int64_t> after);

  /// Whether `earlier` has surely ended when `later` starts.
  bool precedes(int64_t earlier, int64_t later) const;

  /// The last launch that may start before `launch` ends, which may be itself.
  int64_t findLastBeside(int64_t launch) const;

  /// Those of `needed` that the next launch must name, if it is in `queue`.
  llvm::SmallVector<int64_t> findAwaited(int64_t queue,
                                         llvm::ArrayRef<int64_t> needed) const;

private:
  /// For each queue, the last launch that has ended.
  using Clock = std::map<int64_t, int64_t>;

  bool hasEnded(int64_t launch, const Clock &clock) const;
  void await(int64_t launch, Clock &clock) const;
  Clock getClockAtEndOf(int64_t queue) const;

  struct Launch {
    int64_t queue;
    Clock atStart;
  };
  std::vector<Launch> launches;
  std::map<int64_t, std::vector<int64_t>> launchesByQueue;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_QUEUEORDER_H
