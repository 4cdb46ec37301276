//===- EntryPlacement.h - Where the entry matrices will live ----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_ENTRYPLACEMENT_H
#define STAN_RUNTIME_ENTRYPLACEMENT_H

#include "runtime/RunPlan.h"
#include "runtime/Session.h"

#include <string>

namespace stan {

/// Makes room for the entries of a memoized run: on the device, or else in
/// pinned host memory, or else by giving `plan` the largest mega-batch that
/// fits. Returns a note that says which. It comes before the data is placed.
std::string placeEntries(RunPlan &plan, Session &session);

} // namespace stan

#endif // STAN_RUNTIME_ENTRYPLACEMENT_H
