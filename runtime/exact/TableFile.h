//===- TableFile.h - A table of results on disk -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_EXACT_TABLEFILE_H
#define STAN_RUNTIME_EXACT_TABLEFILE_H

#include "runtime/File.h"
#include "runtime/exact/TableKey.h"

namespace stan::exact {

/// A safetensors file with `rows`, `fill_seconds`, and a `checksum` of the key
/// and those two.
struct TableFile {
  /// Of the first row.
  size_t offset;
  double fillSeconds;

  /// Hands over all rows, some at a time, and then or before throws unless the
  /// file is whole and was made for `key`.
  static TableFile read(const Path &path, const TableKey &key,
                        const Session::RowConsumer &take);
};

class TableWriter {
public:
  TableWriter(const Path &path, const TableKey &key);

  void append(std::span<const std::byte> bytes);

  /// Until this, the path keeps what it had.
  TableFile commit(double fillSeconds);

private:
  AtomicFile file;
  Digester checksum;
  size_t offset;
};

} // namespace stan::exact

#endif // STAN_RUNTIME_EXACT_TABLEFILE_H
