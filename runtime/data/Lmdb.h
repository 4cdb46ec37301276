//===- Lmdb.h - Read an LMDB file -------------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// liblmdb maps a file and trusts every offset in it, so a truncated or damaged
// one ends the process with a signal. This reader checks them.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_LMDB_H
#define STAN_RUNTIME_DATA_LMDB_H

#include "runtime/File.h"

#include <string>
#include <vector>

namespace stan {

/// The values of the main database, in the order of their keys.
class Lmdb {
public:
  /// Whether `path` is an LMDB file, or a folder with data.mdb in it.
  static bool isAt(const Path &path);

  explicit Lmdb(const Path &path);

  const std::string &path() const { return name; }
  size_t size() const { return values.size(); }

  /// May be called from several threads.
  std::string read(size_t index) const;

private:
  struct Extent {
    size_t offset;
    size_t bytes;
  };

  std::string readBytes(Extent extent) const;
  void checkInside(Extent extent) const;
  uint64_t field(std::string_view page, size_t offset, size_t bytes) const;
  std::string readNewestMeta();
  void walk(uint64_t pageNumber, size_t depth, std::vector<bool> &visited);
  void addValue(std::string_view page, size_t pageOffset, size_t node);
  [[noreturn]] void failDamaged(std::string_view cause) const;

  std::string name;
  File file;
  size_t fileBytes;
  size_t pageBytes = 0;
  size_t valueBytes = 0;
  std::vector<Extent> values;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_LMDB_H
