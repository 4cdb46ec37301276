//===- TableKey.h - All that decides a table of results ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_EXACT_TABLEKEY_H
#define STAN_RUNTIME_EXACT_TABLEKEY_H

#include "runtime/Session.h"
#include "runtime/exact/Digest.h"

namespace stan::exact {

/// A table has its rows in the order of the samples' hashes. So it suits any
/// order of the same samples, such as the held-out split of another seed.
struct TableKey {
  Digest digest;
  size_t rowBytes;
  /// The sample of each row.
  std::vector<int32_t> samples;

  /// The session must have its weights and its normalisation.
  static TableKey make(const Session &session, const Settings &settings,
                       const Dataset &data, int threads);

  size_t tableBytes() const { return samples.size() * rowBytes; }

  /// The row of each sample.
  std::vector<int32_t> rows() const;
};

} // namespace stan::exact

#endif // STAN_RUNTIME_EXACT_TABLEKEY_H
