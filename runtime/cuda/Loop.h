//===- Loop.h - Many steps in one kernel ------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Every block stays on its multiprocessor, and the grid meets between phases.
// A block's slices of the weights, and their state, stay in shared memory.
// It suits nets of dense layers with a small batch.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_LOOP_H
#define STAN_RUNTIME_CUDA_LOOP_H

#include "runtime/cuda/Kernels.h"

namespace stan {

/// How many blocks of a trial have come to its meetings, on a cache line of its
/// own.
struct alignas(128) Arrivals {
  uint64_t count;
};

namespace detail {

/// Each block has a run of as many slices as it takes. They start at
/// `FirstBlock`, and wrap around the grid.
template <int Blocks, int FirstBlock, int Slices>
struct OwnSlices {
  static constexpr int Count = ceilDiv(Slices, Blocks);

  /// Gives `use` a frame that knows the block's first row, if it has any.
  STAN_FN static void visit(Frame frame, auto use) {
    frame.first =
        static_cast<int>((blockIdx.x + Blocks - FirstBlock) % Blocks) * Count *
        SliceRows;
    if (frame.first < Slices * SliceRows)
      use(frame);
  }
};
} // namespace detail

/// Keeps the block's slices of a `State` buffer in `Held` while the loop runs.
/// If that has more bits, it holds another buffer, of which `State` is the
/// rounded copy.
template <class State, class Held, int FirstBlock>
struct Hold {
  STAN_FN static void startCopy(const Frame & /*next*/) {}
  STAN_FN static void awaitCopy(const Frame & /*frame*/, int /*step*/) {}

  template <int Blocks>
  STAN_FN static void move(const Frame &frame, bool isLoading) {
    using Element = typename State::Element;
    constexpr int Row = State::stride(0), Width = LanePadding;
    // A vector's padding holds zeros, which its lanes are expected to keep.
    constexpr int Rows = State::stride(-1) / Row;
    using Own = detail::OwnSlices<Blocks, FirstBlock, ceilDiv(Rows, SliceRows)>;
    if (isLoading && !std::is_same_v<Element, typename Held::Element>)
      return;
    Own::visit(frame, [&](const Frame &own) {
      const int end = min(Own::Count * SliceRows, Rows - own.first) * Row;
      STAN_UNROLL_BY(4)
      for (int at = threadIndex() * Width; at < end;
           at += StackThreads * Width) {
        Element *home = State::data(own) + own.first * Row + at;
        auto *copy = Held::data(own, own.first + at / Row) + at % Row;
        if (isLoading)
          storeVector(copy, loadVector<Width>(home));
        else
          storeVector(home, loadVector<Width>(copy));
      }
    });
  }
};

/// Copies the next step's `Source`, a feed or a matrix, to the block's `Copy`.
template <class Source, class Copy>
class Mirror {
  static constexpr bool IsFeed = Source::In == Space::Feed;

  /// It follows the two turns.
  STAN_FN static uint64_t *barrier(Frame frame) {
    frame.turn = 2;
    return Copy::template data<uint64_t>(frame);
  }

public:
  template <int Blocks>
  STAN_FN static void move(const Frame &frame, bool isLoading) {
    if (!IsFeed && isLoading && threadIndex() == 0)
      ptx::initCopyBarrier(barrier(frame), StackThreads);
  }

  /// A matrix is left to the copy engine, so that loads need not queue behind
  /// it.
  STAN_FN static void startCopy(const Frame &next) {
    if constexpr (IsFeed) {
      for (int at = threadIndex(); at < Source::stride(-1); at += StackThreads)
        ptx::copyWordAsync(Copy::data(next) + at, Source::data(next) + at);
    } else {
      constexpr int Bytes = sizeof(typename Source::Element);
      ptx::publishToCopies();
      ptx::copyRows<Source::size(0), Source::stride(0) * Bytes,
                    Copy::stride(0) * Bytes>(Copy::data(next),
                                             Source::data(next), barrier(next));
    }
  }

  STAN_FN static void awaitCopy(const Frame &frame, [[maybe_unused]] int step) {
    if constexpr (!IsFeed)
      ptx::awaitRows(barrier(frame), step);
  }
};

/// Each of `Holds` is a `Hold` or a `Mirror`.
template <class... Holds>
struct Holding {
  STAN_FN static void startCopies([[maybe_unused]] const Frame &next) {
    (Holds::startCopy(next), ...);
    ptx::commitCopies();
  }

  STAN_FN static void awaitMatrices([[maybe_unused]] const Frame &frame,
                                    [[maybe_unused]] int step) {
    (Holds::awaitCopy(frame, step), ...);
  }

  template <int Blocks>
  STAN_FN static void move([[maybe_unused]] const Frame &frame,
                           [[maybe_unused]] bool isLoading) {
    (Holds::template move<Blocks>(frame, isLoading), ...);
  }
};

/// A stage whose slices always run in the same blocks.
template <class Stage, int FirstBlock>
struct BySlice {
  static constexpr int Tasks = 0;

  template <int Blocks, int Skipped>
  STAN_FN static void run(const Frame &frame) {
    using Own = detail::OwnSlices<Blocks, FirstBlock, Stage::Slices>;
    Own::visit(frame, [](const Frame &own) {
      Stage::template runSlices<Stage, Own::Count>(own);
    });
  }
};

namespace detail {

/// Slices fill the grid from its first block, so tasks fill it from its last.
/// Earlier stages of the phase have taken `Skipped` blocks, which get no more
/// if the others can do it all in a few rounds.
template <int Blocks, int Skipped, int Tasks>
STAN_FN void forEachTask(auto run) {
  constexpr int Idle = Blocks - Skipped % Blocks;
  constexpr int Takers = Tasks <= 2 * Idle ? Idle : Blocks;
  const int first = (Blocks - 1 + Idle - static_cast<int>(blockIdx.x)) % Blocks;
  if (first < Takers)
    for (int task = first; task < Tasks; task += Takers)
      run(task);
}

} // namespace detail

/// A stage that needs nothing that is held, in whichever blocks are free.
template <class Stage>
struct Anywhere {
  static constexpr int Tasks = Stage::Tasks;

  template <int Blocks, int Skipped>
  STAN_FN static void run(const Frame &frame) {
    detail::forEachTask<Blocks, Skipped, Tasks>(
        [&](int task) { Stage::template runTask<Stage>(frame, task); });
  }
};

/// The stages of a stack, on `Count` samples at once. Each of those has `Bytes`
/// of shared memory.
template <int Count, int Bytes, class... Stages>
struct BySample {
  static constexpr int Tasks = ceilDiv(samplesOf<Stages...>(), Count);

  template <int Blocks, int Skipped>
  STAN_FN static void run(Frame frame) {
    frame.sampleBytes = Count > 1 ? Bytes : 0;
    detail::forEachTask<Blocks, Skipped, Tasks>([&](int task) {
      frame.first = task * Count;
      ((detail::awaitEarlierStages<Stages, Stages...>(),
        Stages::template runSample<Stages, Count>(frame, frame.first)),
       ...);
      if constexpr (Tasks > Blocks)
        __syncthreads();
    });
  }
};

/// Independent jobs, each a `BySlice`, an `Anywhere` or a `BySample`.
template <class... Jobs>
struct Phase {
  static constexpr int Tasks = (0 + ... + Jobs::Tasks);

  template <int Blocks, int Skipped = 0>
  STAN_FN static void run([[maybe_unused]] const Frame &frame) {
    if constexpr (sizeof...(Jobs) > 0)
      runEach<Blocks, Skipped, Jobs...>(frame);
  }

private:
  template <int Blocks, int Skipped, class Job, class... Rest>
  STAN_FN static void runEach(const Frame &frame) {
    Job::template run<Blocks, Skipped>(frame);
    if constexpr (sizeof...(Rest) > 0)
      runEach<Blocks, Skipped + Job::Tasks, Rest...>(frame);
  }
};

/// `Ahead` needs only the data, so it runs a step early, in the phase of
/// `Second`. If `First` is `Overlapped`, it needs from the step before only
/// what its own block wrote. Steps take turns in the two halves of the arena.
/// Each row of the grid is a trial, and meets by itself.
template <int Blocks, class Holds, class Ahead, class First, class Second,
          class... Rest>
__global__ void __launch_bounds__(StackThreads, 1)
    stepLoop(Memory memory, const std::byte *feeds, size_t feedStride,
             int steps, Arrivals *ofTrials) {
  uint64_t *arrivals = &ofTrials[blockIdx.y].count;
  auto frameOf = [&](int step) {
    Frame frame = makeFrame(memory, blockIdx.y, feeds + step * feedStride,
                            ptx::sharedMemory());
    frame.turn = step % 2;
    frame.arena += frame.turn * (memory.arenaBytes / 2);
    return frame;
  };
  // Other blocks may have come to the first meeting already, but not all.
  uint64_t goal =
      threadIndex() == 0
          ? *static_cast<volatile uint64_t *>(arrivals) / Blocks * Blocks
          : 0;
  auto meet = [&] { ptx::meetGrid(arrivals, goal += Blocks); };

  Holds::template move<Blocks>(frameOf(0), /*isLoading=*/true);
  Ahead::template run<Blocks>(frameOf(0));
  meet();
  Holds::startCopies(frameOf(0));
  for (int step = 0; step < steps; ++step) {
    const Frame frame = frameOf(step);
    ptx::awaitCopies<0>();
    if (sizeof...(Rest) == 0 || detail::IsOverlapped<First>)
      __syncthreads();
    else
      meet();
    Holds::awaitMatrices(frame, step);
    First::template run<Blocks>(frame);
    meet();
    Second::template run<Blocks>(frame);
    if (step + 1 < steps)
      Ahead::template run<Blocks, Second::Tasks>(frameOf(step + 1));
    meet();
    if (step + 1 < steps)
      Holds::startCopies(frameOf(step + 1));
    [[maybe_unused]] int done = 0;
    ((done++ > 0 ? meet() : void(), Rest::template run<Blocks>(frame)), ...);
  }
  __syncthreads();
  Holds::template move<Blocks>(frameOf(0), /*isLoading=*/false);
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_LOOP_H
