//===- SpillLink.h - Moves rows to and from the host's memory ---*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SPILLLINK_H
#define STAN_RUNTIME_SPILLLINK_H

#include <cstddef>
#include <cstdint>
#include <span>

namespace stan {

/// A copy between some rows of a table on the host, and as many consecutive
/// rows on the device.
struct RowCopy {
  enum class Direction { ToDevice, ToHost };

  Direction direction;
  /// These two are pinned memory.
  std::byte *table;
  std::span<const int32_t> rows;
  std::byte *onDevice;
  size_t rowBytes;
};

/// What a device with memory of its own can do with the host's.
class SpillLink {
public:
  virtual ~SpillLink() = default;

  virtual size_t pinnableBytes() const = 0;
  /// Zeroed host memory, aligned to 16 bytes, that lives as long as the device.
  virtual std::byte *pin(size_t bytes) = 0;

  /// Copies go on while steps run, one after another in the order of `start`.
  virtual void start(const RowCopy &copy) = 0;
  virtual void await() = 0;
};

} // namespace stan

#endif // STAN_RUNTIME_SPILLLINK_H
