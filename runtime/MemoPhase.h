//===- MemoPhase.h - What a step does with its entries ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_MEMOPHASE_H
#define STAN_RUNTIME_MEMOPHASE_H

#include <cstdint>

namespace stan {

/// As it is made, that of a dense step, which leaves the entries alone.
struct MemoPhase {
  bool measures = false;
  bool reuses = false;
  /// The passes that these samples have had in this period.
  uint64_t intoPeriod = 0;
  /// The measuring passes that their entries have had.
  uint64_t count = 0;

  bool operator==(const MemoPhase &) const = default;
};

} // namespace stan

#endif // STAN_RUNTIME_MEMOPHASE_H
