//===- Block.h - How a stage meets a thread block ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A stage that can spread over the device has `Blocks`, `ScratchBytes` and
// `runBlock<Self>(frame, block)`. One that can be in a stack has
// `runSample<Self>(frame, sample)`. One that can be in a loop has `Tasks` and
// `runTask<Self>(frame, task)`, or `Slices` and `runSlices<Self,
// Count>(frame)`, or in a stack there `runSample<Self, Count>(frame, first)`.
// `Self` is the generated struct.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_BLOCK_H
#define STAN_RUNTIME_CUDA_BLOCK_H

#include "runtime/cuda/Vector.h"
#include "runtime/kernel/Stage.h"

namespace stan {

inline constexpr int WarpSize = 32;
inline constexpr unsigned WholeWarp = 0xffffffffU;

/// The block sizes of `Stream::launch` and of `Stream::stack`.
inline constexpr int GridThreads = 256;
inline constexpr int StackThreads = 512;
inline constexpr int StackWarps = StackThreads / WarpSize;

STAN_FN int threadIndex() { return static_cast<int>(threadIdx.x); }
STAN_FN int warpIndex() { return threadIndex() / WarpSize; }
STAN_FN int laneIndex() { return threadIndex() % WarpSize; }

/// How many of the `Count` samples from `first` on are in the batch.
template <int Batch, int Count>
STAN_FN int countSamples(int first) {
  return Batch % Count == 0 ? Count : min(Count, Batch - first);
}

/// The row pitch, in elements, at which eight rows of `columns` elements start
/// in different banks of shared memory: an odd number of 16-byte units.
template <class T>
STAN_FN constexpr int conflictFreePitch(int columns) {
  constexpr int Unit = 16 / sizeof(T);
  return (ceilDiv(columns, Unit) | 1) * Unit;
}

/// Starts copying a `Rows` by `Columns` matrix to shared memory, with a run of
/// `Threads` threads. `offsetOf(row, column)` locates 16 bytes in `from`, or is
/// negative where they are zeros.
template <int Rows, int Columns, int Pitch, int Threads, class T>
STAN_FN void copyMatrix(T *to, const T *from, auto offsetOf) {
  constexpr unsigned Unit = 16 / sizeof(T);
  constexpr unsigned UnitsPerRow = Columns / Unit;
  constexpr unsigned Units = Rows * UnitsPerRow;
  STAN_UNROLL_BY(8)
  for (unsigned first = 0; first < Units; first += Threads) {
    const unsigned unit = first + threadIdx.x % Threads;
    if (Units % Threads != 0 && unit >= Units)
      break;
    const int row = static_cast<int>(unit / UnitsPerRow);
    const int column = static_cast<int>(unit % UnitsPerRow * Unit);
    const int offset = offsetOf(row, column);
    ptx::copyAsync(to + row * Pitch + column, from + max(offset, 0),
                   offset >= 0);
  }
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_BLOCK_H
