//===- Neighbours.h - The ranks that share a machine ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_NEIGHBOURS_H
#define STAN_RUNTIME_PARALLEL_NEIGHBOURS_H

#include "runtime/parallel/Ranks.h"

namespace stan {

/// The counts include the rank itself.
struct Neighbours {
  int indexOnHost = 0;
  int onHost = 0;
  /// Those that may run on just the cores that this one may.
  int onCores = 0;

  /// Every rank calls it.
  static Neighbours find(Ranks &ranks);
};

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_NEIGHBOURS_H
