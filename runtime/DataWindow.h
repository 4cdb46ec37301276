//===- DataWindow.h - Streams samples through the device --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The window has three slots. While the device works on the slice in one, the
// next slice is copied to it, and threads read the one after that.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATAWINDOW_H
#define STAN_RUNTIME_DATAWINDOW_H

#include "runtime/Device.h"
#include "runtime/Slice.h"
#include "runtime/data/Dataset.h"

#include <array>
#include <cstdint>
#include <functional>
#include <future>
#include <span>
#include <vector>

namespace stan {

class DataWindow {
public:
  /// Returns false to stop.
  using Visitor = std::function<bool(Slice)>;

  static constexpr size_t Slots = 3;

  /// The largest slice, in whole batches, that is worth having within `bytes`;
  /// 0 if not even a batch fits.
  static size_t chooseSlice(const Dataset &data, size_t batchSize,
                            size_t bytes);

  /// `device` and `data` must outlive the window.
  DataWindow(Device &device, const Dataset &data, size_t sliceSamples);

  std::byte *inputs() const { return tables[0].onDevice; }
  const std::byte *targets() const { return tables[1].onDevice; }
  const Rows &inputSource() const { return tables[0].source; }
  const Rows &targetSource() const { return tables[1].source; }

  /// Brings the samples to the device in order, a slice at a time.
  void forEachSlice(std::span<const int32_t> ids, const Visitor &visit);

private:
  struct Table {
    Rows source;
    std::byte *onDevice = nullptr;
    std::byte *staged = nullptr;
  };
  /// Waits for its threads when it is destroyed.
  using Reading = std::vector<std::future<void>>;

  Reading startReading(std::span<const int32_t> ids, size_t firstRow) const;
  void send(size_t firstRow, size_t rows);

  Device &device;
  size_t sliceSamples;
  /// With none, the training thread reads.
  size_t readers = 0;
  std::array<Table, 2> tables;
  /// 0, 1, 2 and so on: what slices view as their rows.
  std::vector<int32_t> rowNumbers;
};

} // namespace stan

#endif // STAN_RUNTIME_DATAWINDOW_H
