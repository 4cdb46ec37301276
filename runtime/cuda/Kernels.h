//===- Kernels.h - The two kernels that run all stages ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The grid's second dimension is the trial.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_KERNELS_H
#define STAN_RUNTIME_CUDA_KERNELS_H

#include "runtime/cuda/Block.h"

namespace stan {
namespace detail {

STAN_FN Frame enterKernel(const Memory &memory, const std::byte *feeds) {
  ptx::awaitPreviousLaunch();
  return makeFrame(memory, blockIdx.y, feeds, ptx::sharedMemory());
}

template <class Stage>
inline constexpr int MapCountOf = 0;
template <class Stage>
  requires(Stage::MapCount > 0)
inline constexpr int MapCountOf<Stage> = Stage::MapCount;

template <class Stage, class... Rest>
STAN_FN void runOwnerOf(const Frame &frame, int block,
                        const CUtensorMap *maps) {
  if constexpr (sizeof...(Rest) > 0) {
    if (block >= Stage::Blocks) {
      runOwnerOf<Rest...>(frame, block - Stage::Blocks,
                          maps + MapCountOf<Stage>);
      return;
    }
  }
  if constexpr (MapCountOf<Stage> > 0)
    Stage::template runBlock<Stage>(frame, block, maps);
  else
    Stage::template runBlock<Stage>(frame, block);
}

template <class Stage>
inline constexpr bool IsFetch = requires { typename Stage::Destination; };
template <class Stage>
inline constexpr bool NeedsFetch = requires { typename Stage::Fetched; };
template <class Stage>
inline constexpr bool IsOverlapped = requires { Stage::Overlaps; };

/// The number, among a stack's fetches, of the last one into `Buffer` up to and
/// including `User`. Weights of one shape that take turns in the same memory
/// have the same type, but each fetch needs a barrier of its own.
template <class Buffer, class User, class Stage, class... Rest>
STAN_FN constexpr int findFetch(int fetches = 0, int found = -1) {
  if constexpr (IsFetch<Stage>) {
    if (std::is_same_v<typename Stage::Destination, Buffer>)
      found = fetches;
    ++fetches;
  }
  if constexpr (std::is_same_v<Stage, User>)
    return found;
  else
    return findFetch<Buffer, User, Rest...>(fetches, found);
}

template <class Stage, class First, class... Rest>
STAN_FN void awaitEarlierStages() {
  if constexpr (!std::is_same_v<Stage, First> && !IsOverlapped<Stage>)
    __syncthreads();
}

template <class Stage, class First, class... Rest>
STAN_FN void runInStack(const Frame &frame, int sample,
                        [[maybe_unused]] uint64_t *barriers) {
  awaitEarlierStages<Stage, First>();
  if constexpr (IsFetch<Stage>) {
    Stage::start(
        frame,
        barriers +
            findFetch<typename Stage::Destination, Stage, First, Rest...>());
  } else {
    if constexpr (NeedsFetch<Stage>)
      ptx::awaitRows(
          barriers +
          findFetch<typename Stage::Fetched, Stage, First, Rest...>());
    Stage::template runSample<Stage>(frame, sample);
  }
}

} // namespace detail

inline constexpr int HalfSharedBytes = 113 * 1024;

/// Two blocks share a multiprocessor, and its registers, if their memory
/// allows.
template <class... Stages>
inline constexpr int BlocksAtOnce =
    ((Stages::ScratchBytes <= HalfSharedBytes) && ...) ? 2 : 1;

/// The first stage takes the first blocks, the next the following, and so on.
template <class... Stages>
__global__ void __launch_bounds__(GridThreads, 2)
    sideBySide(Memory memory, const std::byte *feeds) {
  detail::runOwnerOf<Stages...>(detail::enterKernel(memory, feeds),
                                static_cast<int>(blockIdx.x), nullptr);
}

template <class... Stages>
inline constexpr int MapCount = (detail::MapCountOf<Stages> + ...);

/// A kernel's arguments have room for 31, which in a pack serve several trials.
template <int Count, bool IsPacked>
struct TensorMaps {
  static constexpr int Trials = IsPacked && Count <= 31 ? 31 / Count : 1;
  CUtensorMap of[Trials][Count];
};

/// Writes the tensor maps of the stages, in order.
template <class... Stages>
void describeTensors(const Memory &memory, CUtensorMap *next) {
  auto add = [&]<class Stage>(const Stage * /*stage*/) {
    if constexpr (detail::MapCountOf<Stage> > 0)
      Stage::describe(memory, next);
    next += detail::MapCountOf<Stage>;
  };
  (add(static_cast<const Stages *>(nullptr)), ...);
}

template <class Maps, class... Stages>
__global__ void __launch_bounds__(GridThreads, BlocksAtOnce<Stages...>)
    sideBySideWithMaps(Memory memory, const std::byte *feeds,
                       const __grid_constant__ Maps maps) {
  detail::runOwnerOf<Stages...>(detail::enterKernel(memory, feeds),
                                static_cast<int>(blockIdx.x),
                                maps.of[Maps::Trials > 1 ? blockIdx.y : 0]);
}

/// In a stack, a stage that needs no barrier before it.
template <class Stage>
struct Overlapped : Stage {
  static constexpr bool Overlaps = true;
};

template <class... Stages>
inline constexpr int FetchCount = (detail::IsFetch<Stages> + ...);

/// A block takes one sample through all the stages. After their `SharedBytes`
/// comes a barrier for each fetch.
template <int AtOnce, int SharedBytes, class... Stages>
__global__ void __launch_bounds__(StackThreads, AtOnce)
    sampleStack(Memory memory, const std::byte *feeds) {
  auto *barriers =
      reinterpret_cast<uint64_t *>(ptx::sharedMemory() + SharedBytes);
  if constexpr (FetchCount<Stages...> > 0) {
    if (threadIndex() < FetchCount<Stages...>)
      ptx::initCopyBarrier(barriers + threadIndex(), StackThreads);
    __syncthreads();
  }
  const Frame frame = detail::enterKernel(memory, feeds);
  (detail::runInStack<Stages, Stages...>(frame, static_cast<int>(blockIdx.x),
                                         barriers),
   ...);
}

/// The batch size of a stack; a `Fetch` has none.
template <class Stage, class... Rest>
__host__ __device__ constexpr int samplesOf() {
  if constexpr (requires { Stage::Samples; })
    return Stage::Samples;
  else
    return samplesOf<Rest...>();
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_KERNELS_H
