//===- EntryRing.h - Streams spilled entries through the device -*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The ring has two slots. While steps work on the slice in one, the slice
// before it is written back from the other, and the next takes its place.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_ENTRYRING_H
#define STAN_RUNTIME_ENTRYRING_H

#include "runtime/Manifest.h"
#include "runtime/MemoPhase.h"
#include "runtime/SpillLink.h"

#include <cstdint>
#include <span>
#include <vector>

namespace stan {

class EntryRing {
public:
  static constexpr size_t Slots = 2;

  /// The largest slice, in whole batches, that is worth having within `bytes`;
  /// 0 if not even a batch fits.
  static size_t chooseSlice(const Manifest &model, size_t bytes);

  /// Pins a table of `rows` rows. `onDevice` has `Slots` times `slotRows` rows,
  /// and it and `link` must outlive the ring.
  EntryRing(SpillLink &link, const Manifest &model, size_t rows,
            std::byte *onDevice, size_t slotRows);

  size_t mostSliceRows() const { return slotRows; }

  /// All the entries. They are up to date, except between `begin` and `end`.
  std::byte *table() const { return onHost; }

  /// Starts on distinct rows of the table, which `enter` then goes through
  /// `sliceRows` at a time.
  void begin(std::span<const int32_t> rows, size_t sliceRows, MemoPhase phase);
  /// Waits for the next slice, and returns its rows on the device.
  std::span<const int32_t> enter();
  /// Steps have run on the first `usedRows` of the rows that `begin` was given.
  void end(size_t usedRows);

private:
  std::span<const int32_t> rowsOf(size_t slice) const;
  size_t firstRowOf(size_t slice) const { return slice % Slots * slotRows; }
  void copy(RowCopy::Direction direction, size_t slice, size_t mostRows);
  void fetch(size_t slice);

  SpillLink &link;
  size_t rowBytes;
  bool keepsStatistics;
  std::byte *onHost;
  /// Pinned, with room for all the table's rows.
  int32_t *rowList;
  std::byte *onDevice;
  size_t slotRows;
  /// 0, 1, 2 and so on: what slices view as their rows.
  std::vector<int32_t> rowNumbers;

  /// What `begin` set up.
  struct {
    std::span<const int32_t> rows;
    size_t sliceRows = 0;
    bool reads = false;
    bool writes = false;
    /// The next to be entered.
    size_t slice = 0;
  } current;
};

} // namespace stan

#endif // STAN_RUNTIME_ENTRYRING_H
