//===- DataWindow.cpp - Streams samples through the device ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/DataWindow.h"

#include "runtime/HostMemory.h"

#include <algorithm>
#include <numeric>

using namespace stan;

/// One thread cannot keep up with a GPU, nor keep a solid-state disk busy.
static constexpr size_t MostReaders = 4;
/// A thread's stack of 8 MB counts against a `ulimit`, and must leave room for
/// a checkpoint.
static constexpr size_t RoomPerReader = size_t{32} << 20;

/// Milliseconds of work for the fastest nets, which hides the wait for the
/// device between slices. A larger slice only delays an epoch's first step.
static constexpr size_t IdealSliceBytes = size_t{16} << 20;

size_t DataWindow::chooseSlice(const Dataset &data, size_t batchSize,
                               size_t bytes) {
  size_t batchBytes = batchSize * data.sampleBytes();
  size_t ideal = std::max<size_t>(1, IdealSliceBytes / batchBytes);
  return std::min(ideal, bytes / Slots / batchBytes) * batchSize;
}

DataWindow::DataWindow(Device &device, const Dataset &data, size_t sliceSamples)
    : device(device), sliceSamples(sliceSamples),
      tables{{{data.inputRows()}, {data.targetRows()}}},
      rowNumbers(Slots * sliceSamples) {
  std::iota(rowNumbers.begin(), rowNumbers.end(), 0);
  for (Table &table : tables) {
    if (size_t bytes = Slots * sliceSamples * table.source.rowBytes()) {
      table.onDevice = device.allocate(bytes);
      table.staged = device.stage(table.onDevice, bytes);
    }
  }
  readers = std::min(MostReaders, availableHostBytes() / RoomPerReader);
}

DataWindow::Reading DataWindow::startReading(std::span<const int32_t> ids,
                                             size_t firstRow) const {
  auto read = [this](std::span<const int32_t> share, size_t row) {
    for (const Table &table : tables)
      table.source.gather(share, table.staged + row * table.source.rowBytes());
  };
  size_t shares = std::max<size_t>(readers, 1);
  size_t shareSize = (ids.size() + shares - 1) / shares;
  Reading reading;
  // Under a tight `ulimit`, a thread may find no room for its stack.
  auto inAThreadIfPossible = readers > 0
                                 ? std::launch::async | std::launch::deferred
                                 : std::launch::deferred;
  for (size_t at = 0; at < ids.size(); at += shareSize)
    reading.push_back(std::async(inAThreadIfPossible, read,
                                 partOf(ids, at, shareSize), firstRow + at));
  return reading;
}

void DataWindow::send(size_t firstRow, size_t rows) {
  for (const Table &table : tables) {
    size_t offset = firstRow * table.source.rowBytes();
    if (size_t bytes = rows * table.source.rowBytes())
      device.send(table.onDevice + offset, {table.staged + offset, bytes});
  }
}

void DataWindow::forEachSlice(std::span<const int32_t> ids,
                              const Visitor &visit) {
  auto idsOf = [&](size_t slice) {
    return partOf(ids, slice * sliceSamples, sliceSamples);
  };
  auto rowOf = [&](size_t slice) { return slice % Slots * sliceSamples; };

  // A call that stopped early may have left a copy under way.
  device.awaitSent();
  Reading reading = startReading(idsOf(0), rowOf(0));
  auto sendAndReadOn = [&](size_t slice) {
    for (std::future<void> &share : reading)
      share.get();
    send(rowOf(slice), idsOf(slice).size());
    reading = startReading(idsOf(slice + 1), rowOf(slice + 1));
  };

  sendAndReadOn(0);
  for (size_t slice = 0; !idsOf(slice).empty(); ++slice) {
    device.awaitSent();
    sendAndReadOn(slice + 1);
    auto rows = partOf(rowNumbers, rowOf(slice), idsOf(slice).size());
    if (!visit({idsOf(slice), rows}))
      return;
  }
}
