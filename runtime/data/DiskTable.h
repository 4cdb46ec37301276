//===- DiskTable.h - Samples that stay on disk ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Rows are read with pread(2). A mapping would count against `ulimit -v`, and
// would turn a file that shrinks into a crash.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_DISKTABLE_H
#define STAN_RUNTIME_DATA_DISKTABLE_H

#include "runtime/File.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace stan {

/// Rows of one size, each in the data's own files or in a temporary one.
class DiskTable {
public:
  explicit DiskTable(size_t rowBytes) : width(rowBytes) {}

  size_t rowBytes() const { return width; }

  /// Adds rows that lie `stride` bytes apart in a file, from `offset` on.
  void addInPlace(const Path &path, size_t offset, size_t stride, size_t rows);

  /// Adds rows that `spool` will be given. They go to a file in $TMPDIR or
  /// /var/tmp, which has no name and so ends with the process.
  void addSpooled(size_t rows);
  void spool(std::span<const std::byte> row);

  /// Numbers the rows afresh: those in `chosen`, which is sorted, come last.
  void moveRowsToEnd(std::span<const int32_t> chosen);

  /// The same: row `i` becomes the one that was added as `added[i]`.
  void renumber(std::vector<int32_t> added) { origins = std::move(added); }

  /// Several threads may read at once.
  void read(size_t row, std::byte *to) const;

private:
  struct Extent {
    size_t firstRow;
    std::shared_ptr<const File> file;
    size_t offset;
    size_t stride;
  };

  size_t width;
  size_t count = 0;
  std::vector<Extent> extents;
  /// Where each row was before it moved; empty if none has.
  std::vector<int32_t> origins;

  std::shared_ptr<const File> spoolFile;
  size_t announcedBytes = 0;
  size_t writtenBytes = 0;
  std::vector<std::byte> unwritten;
};

/// A view of one table of a data set, in memory or on disk.
class Rows {
public:
  /// Of `disk` if there is one, and otherwise of `memory`.
  Rows(std::span<const std::byte> memory, const DiskTable *disk, size_t rows)
      : memory(memory), disk(disk),
        width(disk ? disk->rowBytes()
                   : memory.size() / std::max<size_t>(rows, 1)) {}

  size_t rowBytes() const { return width; }

  /// Copies the rows, one after another.
  void gather(std::span<const int32_t> rows, std::byte *to) const;

  /// Visits the first `count` rows, in blocks of consecutive ones.
  void forEachBlock(
      size_t count,
      const std::function<void(size_t firstRow, std::span<const std::byte>)>
          &visit) const;

private:
  std::span<const std::byte> memory;
  const DiskTable *disk;
  size_t width;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_DISKTABLE_H
