//===- EntryRing.cpp - Streams spilled entries through the device ---------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/EntryRing.h"

#include "runtime/Slice.h"

#include <algorithm>
#include <numeric>

using namespace stan;

/// Milliseconds on the bus, which hides the wait for the device between slices.
/// A larger slice only delays a pass's first step.
static constexpr size_t IdealSlotBytes = size_t{64} << 20;

size_t EntryRing::chooseSlice(const Manifest &model, size_t bytes) {
  size_t batchBytes = model.batchSize * model.entryRowBytes;
  size_t ideal = std::max<size_t>(1, IdealSlotBytes / batchBytes);
  return std::min(ideal, bytes / Slots / batchBytes) * model.batchSize;
}

EntryRing::EntryRing(SpillLink &link, const Manifest &model, size_t rows,
                     std::byte *onDevice, size_t slotRows)
    : link(link), rowBytes(model.entryRowBytes),
      keepsStatistics(model.keepsStatistics()),
      onHost(link.pin(rows * rowBytes)),
      rowList(reinterpret_cast<int32_t *>(link.pin(rows * sizeof(int32_t)))),
      onDevice(onDevice), slotRows(slotRows), rowNumbers(Slots * slotRows) {
  std::iota(rowNumbers.begin(), rowNumbers.end(), 0);
}

std::span<const int32_t> EntryRing::rowsOf(size_t slice) const {
  return partOf(current.rows, slice * current.sliceRows, current.sliceRows);
}

void EntryRing::copy(RowCopy::Direction direction, size_t slice,
                     size_t mostRows) {
  if (auto rows = partOf(rowsOf(slice), 0, mostRows); !rows.empty())
    link.start({direction, onHost, rows,
                onDevice + firstRowOf(slice) * rowBytes, rowBytes});
}

void EntryRing::fetch(size_t slice) {
  if (current.reads)
    copy(RowCopy::Direction::ToDevice, slice, current.sliceRows);
}

void EntryRing::begin(std::span<const int32_t> rows, size_t sliceRows,
                      MemoPhase phase) {
  std::ranges::copy(rows, rowList);
  current = {.rows = {rowList, rows.size()},
             .sliceRows = sliceRows,
             .reads = phase.reuses || (keepsStatistics && phase.count > 0),
             .writes = phase.measures,
             .slice = 0};
  fetch(0);
}

std::span<const int32_t> EntryRing::enter() {
  link.await();
  size_t slice = current.slice;
  // Every slice but the one that the steps stop in is used up.
  if (current.writes && slice > 0)
    copy(RowCopy::Direction::ToHost, slice - 1, current.sliceRows);
  fetch(slice + 1);
  ++current.slice;
  return partOf(rowNumbers, firstRowOf(slice), rowsOf(slice).size());
}

void EntryRing::end(size_t usedRows) {
  if (current.writes && current.slice > 0) {
    size_t last = current.slice - 1;
    copy(RowCopy::Direction::ToHost, last, usedRows - last * current.sliceRows);
  }
  link.await();
}
