//===- ResultTable.h - The frozen layers' results ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_EXACT_RESULTTABLE_H
#define STAN_RUNTIME_EXACT_RESULTTABLE_H

#include "runtime/Console.h"
#include "runtime/RunPlan.h"
#include "runtime/Session.h"

namespace stan::exact {

/// What `--memoize exact` trains on in place of the samples.
class ResultTable {
public:
  /// Finds it in the cache or fills it, and makes it the session's data. The
  /// session must have its weights and its normalisation, and be used only
  /// while this and `samples` live.
  ResultTable(const RunPlan &plan, const Dataset &samples, Session &session,
              Console &console);

  /// All that took: hashing, filling or checking, writing, and placing.
  double seconds() const { return spentSeconds; }

  /// A line for the user, once steps have read so many rows.
  std::string describeSaving(uint64_t rowsRead) const;

private:
  /// Its inputs are the rows of entries.
  Dataset data;
  double spentSeconds = 0;
  /// What the layers take for one sample, one way round.
  double secondsPerRow = 0;
};

} // namespace stan::exact

#endif // STAN_RUNTIME_EXACT_RESULTTABLE_H
