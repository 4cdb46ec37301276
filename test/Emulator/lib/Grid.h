//===- Grid.h - Runs a kernel, with a fiber per thread ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Blocks run one at a time. A warp runs all the way to the next barrier before
// another starts, which is the most skew that a GPU allows, and blocks, warps
// and lanes take turns in a shuffled order. So a race changes the result.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_LIB_GRID_H
#define STAN_TEST_EMULATOR_LIB_GRID_H

#include "runtime/cuda/Ptx.h"

#include <array>
#include <cstddef>
#include <cuda_runtime.h>
#include <functional>
#include <span>
#include <vector>

namespace stan::emulator {

inline constexpr unsigned WarpLanes = 32;
inline constexpr unsigned MaxBlockThreads = 1024;

struct Grid {
  dim3 blocks;
  unsigned threads;
  size_t sharedBytes;
  /// Whether it may start before the previous kernel ends.
  bool overlaps;
  /// Whether all its blocks run at once.
  bool isCooperative;
  std::function<void()> body;
  /// 0 if the blocks are not in clusters.
  unsigned clusterBlocks = 0;
};

/// Throws `Fault`.
void runGrid(const Grid &grid);

/// A line of a kernel's source.
struct Site {
  const char *file = nullptr;
  int line = 0;
};

/// A `cp.async` that has not landed; `from` is null if it writes zeros.
struct PendingCopy {
  void *to;
  const void *from;
  size_t group;
  size_t bytes = 16;
};

/// A `wgmma` that has not been awaited.
struct PendingProduct {
  PanelProduct operands;
  size_t group;
};

struct ThreadState {
  std::vector<PendingProduct> products;
  size_t committedProducts = 0;
  std::vector<PendingCopy> copies;
  size_t committedGroups = 0;
  /// How many of the block's true votes it has counted.
  size_t seenVotes = 0;
  bool hasAwaitedLaunch = false;
  bool hasArrivedInCluster = false;
};

/// The rest is for the running thread to call.
ThreadState &currentThread();
std::span<std::byte> blockSharedMemory();

/// Ends the kernel with a `Fault` that names the thread.
[[noreturn]] void trap(const char *reason);

void waitAtBarrier(Site site);
/// A barrier that tells whether any thread of the block passed true.
bool voteAtBarrier(bool vote, Site site);
/// A barrier across all the blocks of a cooperative grid.
void waitForGrid(Site site);
unsigned countBlocks();

void waitForCluster(Site site);
/// The place of `own` in the shared memory of the cluster's block `rank`.
std::byte *locateInCluster(int rank, const void *own);

/// An instruction that a whole warp executes at once, given each lane's
/// operands.
using WarpOperands = std::array<void *, WarpLanes>;
using WarpInstruction = void (*)(const WarpOperands &);

/// Returns once every lane has called it, and `instruction` has run.
void executeInWarp(WarpInstruction instruction, void *operands, Site site);

} // namespace stan::emulator

#endif // STAN_TEST_EMULATOR_LIB_GRID_H
