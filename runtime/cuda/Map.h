//===- Map.h - Scalar code over an index space ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A thread owns one vector of lanes at a time.
// Nothing stays in shared memory.
// It suits any shape.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_MAP_H
#define STAN_RUNTIME_CUDA_MAP_H

#include "runtime/cuda/Batched.h"

namespace stan {

template <class Shape>
class Map {
  /// The widest vector that leaves `threads` threads something to do.
  STAN_FN static constexpr int widthFor(int elements, int threads) {
    if (Shape::LaneDim == NoLanes)
      return 1;
    int width = LanePadding;
    while (width > 2 && elements / width < threads)
      width /= 2;
    return width;
  }

  static constexpr int Elements = Shape::stride(-1);
  /// About a block for each multiprocessor of a large GPU.
  static constexpr int GridWidth = widthFor(Elements, 128 * GridThreads);

  /// So that a large map has many loads in flight, even beside a stage that
  /// leaves room for few blocks.
  static constexpr int Vectors = Elements / GridWidth;
  static constexpr int PerBlock =
      GridThreads * (Vectors >= 1024 * GridThreads ? 4 : 1);

public:
  static constexpr int Samples = Shape::size(0);
  static constexpr int Blocks = ceilDiv(Vectors, PerBlock);
  static constexpr int ScratchBytes = 0;

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    constexpr bool IsWhole = Vectors % PerBlock == 0;
    constexpr unsigned Pitch = Shape::Pitch;
    constexpr bool KeepsLane = GridThreads * GridWidth % Pitch == 0;
    const int first = block * PerBlock;
    forEachBatched<PerBlock, GridThreads, 4, GridWidth>(
        frame, [&](int item) { return IsWhole || first + item < Vectors; },
        [&](const Frame &own, int item) {
          const unsigned position =
              (IsWhole ? first + item : min(first + item, Vectors - 1)) *
              GridWidth;
          Shape::template visit<GridWidth>(
              position,
              (KeepsLane ? threadIdx.x * GridWidth : position) % Pitch,
              [&](auto... index) { Self::body(own, index...); });
        });
  }

  template <class Self, int Count = 1>
  STAN_FN static void runSample(const Frame &frame, int first) {
    constexpr int Width = widthFor(Count * Shape::stride(0), StackThreads / 2);
    const int end = countSamples<Samples, Count>(first) * Shape::stride(0);
    STAN_UNROLL_BY(1)
    for (int position = threadIndex() * Width; position < end;
         position += StackThreads * Width)
      Shape::template visit<Width>(position, [&](int later, auto... index) {
        Self::body(frame, Count == 1 ? first : first + later, index...);
      });
  }

  static constexpr int TaskWidth = widthFor(Elements, 4 * StackThreads);
  static constexpr int Tasks = ceilDiv(Elements / TaskWidth, StackThreads);

  template <class Self>
  STAN_FN static void runTask(const Frame &frame, int task) {
    const int position = (task * StackThreads + threadIndex()) * TaskWidth;
    if (position < Elements)
      Shape::template visit<TaskWidth>(
          position, [&](auto... index) { Self::body(frame, index...); });
  }
};

/// A map that moves entries, except in the steps where `isIdle(frame)`.
template <class Shape>
class OccasionalMap : public Map<Shape> {
public:
  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    if (!Self::isIdle(frame))
      Map<Shape>::template runBlock<Self>(frame, block);
  }

  /// Entries are in no cache, so a thread loads several vectors at once.
  template <class Self, int Count = 1>
  STAN_FN static void runSample(const Frame &frame, int first) {
    if (Self::isIdle(frame))
      return;
    if constexpr (Count > 1)
      Map<Shape>::template runSample<Self, Count>(frame, first);
    else
      forEachBatched<Shape::stride(0) / LanePadding, StackThreads, 8,
                     LanePadding>(
          frame, [](int /*item*/) { return true; },
          [&](const Frame &own, int item) {
            Shape::template visit<LanePadding>(
                item * LanePadding,
                [&](int, auto... index) { Self::body(own, first, index...); });
          });
  }

  template <class Self>
  STAN_FN static void runTask(const Frame &frame, int task) {
    if (!Self::isIdle(frame))
      Map<Shape>::template runTask<Self>(frame, task);
  }
};

/// A map whose body returns terms. Each of `Parts` blocks takes a run of the
/// positions, and tallies its terms by lane.
template <class Shape, int Parts>
class TallyingMap {
  static constexpr int Width = LanePadding;
  static constexpr unsigned PerRow = Shape::Pitch / Width;
  static constexpr int Active = GridThreads / PerRow * PerRow;
  static constexpr int Rows = Shape::stride(-1) / Shape::Pitch;
  static constexpr int PartRows = ceilDiv(Rows, Parts);
  static_assert(PerRow <= GridThreads);

public:
  static constexpr int Blocks = Parts;
  static constexpr int ScratchBytes = detail::ColumnScratchBytes;

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int part) {
    constexpr bool IsWhole = Rows % Parts == 0;
    const int lane = static_cast<int>(threadIdx.x % PerRow * Width);
    auto rowOf = [&](unsigned item) {
      return part * PartRows + static_cast<int>(item / PerRow);
    };
    const auto total = forEachBatched<PartRows * PerRow, Active, 4, Width>(
        frame,
        [&](int item) {
          return (Active == GridThreads || threadIndex() < Active) &&
                 (IsWhole || rowOf(item) < Rows);
        },
        [&](const Frame &own, int item) {
          const int row = IsWhole ? rowOf(item) : min(rowOf(item), Rows - 1);
          return Shape::template visit<Width>(
              row * Shape::Pitch + lane, lane,
              [&](auto... index) { return Self::body(own, index...); });
        });
    finishTally<Self, PerRow, Width>(frame, total, part, lane, true);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_MAP_H
