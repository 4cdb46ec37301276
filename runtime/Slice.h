//===- Slice.h - Samples, and where the device has them ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SLICE_H
#define STAN_RUNTIME_SLICE_H

#include <algorithm>
#include <cstdint>
#include <span>

namespace stan {

/// Up to `count` numbers, from `first` on; none if that is past the end.
inline std::span<const int32_t> partOf(std::span<const int32_t> numbers,
                                       size_t first, size_t count) {
  numbers = numbers.subspan(std::min(first, numbers.size()));
  return numbers.first(std::min(count, numbers.size()));
}

struct Slice {
  /// Rows of the data set. Random draws go by these.
  std::span<const int32_t> ids;
  /// Rows of the device's tables: the ids, unless the data is streamed.
  std::span<const int32_t> rows;
  /// Rows of the device's entry matrices. Empty if the steps use no entries.
  std::span<const int32_t> entryRows = {};

  size_t size() const { return ids.size(); }

  /// Up to `count` samples, from `first` on.
  Slice part(size_t first, size_t count) const {
    return {partOf(ids, first, count), partOf(rows, first, count),
            partOf(entryRows, first, count)};
  }
};

} // namespace stan

#endif // STAN_RUNTIME_SLICE_H
