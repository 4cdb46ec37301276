//===- TableSlot.h - A table's place in the cache ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_EXACT_TABLESLOT_H
#define STAN_RUNTIME_EXACT_TABLESLOT_H

#include "runtime/File.h"
#include "runtime/exact/Digest.h"

#include <functional>

namespace stan::exact {

/// The folder `tables/KEY` of the cache, locked. So of the runs that want one
/// table at the same time, only the first fills it. The folder is never
/// removed, as others may be waiting for its lock.
class TableSlot {
public:
  /// Calls `onWaiting` once if another process has the lock. Throws if there is
  /// no cache to write to.
  TableSlot(const Digest &key, const std::function<void()> &onWaiting);

  static constexpr const char *FileName = "table.safetensors";
  Path file() const { return folder / FileName; }

  /// Makes it the last to be evicted.
  void markUsed() const;

  /// Deletes the tables that were used longest ago, until all with one of
  /// `bytes` here are within `limit`. Those who read one keep their copy.
  /// Throws if the disk has no room for it even then.
  void makeRoom(size_t bytes, size_t limit) const;

private:
  Path folder;
  File lock;
};

/// Whether the cache has a table file for `key`. It creates nothing.
bool isTableStored(const Digest &key);

} // namespace stan::exact

#endif // STAN_RUNTIME_EXACT_TABLESLOT_H
