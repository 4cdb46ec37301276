//===- Grid.cpp - Runs a kernel, with a fiber per thread ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/lib/Grid.h"

#include "test/Emulator/lib/Fiber.h"
#include "test/Emulator/lib/Machine.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <new>
#include <numeric>
#include <random>
#include <string>
#include <utility>

dim3 threadIdx, blockIdx;

namespace stan::emulator {
namespace {

constexpr std::align_val_t SharedAlignment{128};

struct SharedDeleter {
  void operator()(std::byte *memory) const {
    ::operator delete(memory, SharedAlignment);
  }
};

struct Thread {
  Fiber fiber;
  ThreadState state;
  /// Where it waits: in `instruction`, or at a barrier if that is null.
  Site site;
  WarpInstruction instruction = nullptr;
  void *operands = nullptr;
};

struct Block {
  dim3 index;
  std::deque<Thread> threads;
  /// An allocation of its own, so that ASan guards its exact size.
  std::unique_ptr<std::byte, SharedDeleter> shared;
  size_t trueVotes = 0;
  /// For the other blocks that run with it.
  bool isWaiting = false;
  bool hasStarted = false;
};

class Scheduler {
public:
  void run(const Grid &launched);

  Thread &thread() { return block->threads[threadIdx.x]; }
  std::span<std::byte> sharedMemory() const {
    return {block->shared.get(), grid->sharedBytes};
  }
  const Grid &running() const { return *grid; }
  void setTrap(const char *reason) { trapReason = reason; }
  size_t &trueVotes() { return block->trueVotes; }
  void pauseBlock() { block->isWaiting = true; }
  Block &blockAt(unsigned rank) { return blocks[rank]; }

private:
  static void threadMain();
  std::vector<unsigned> shuffled(unsigned count);
  void start(Block &next, unsigned number);
  bool runBlock(Block &next);
  void runTogether(unsigned first, unsigned count);
  void runWarp(unsigned first);
  void resume(unsigned index);
  void requireConverged(unsigned first, unsigned count) const;

  /// Kept from one grid to the next, as stacks are slow to map.
  std::deque<Block> blocks = std::deque<Block>(1);
  std::minstd_rand random;
  const Grid *grid = nullptr;
  Block *block = nullptr;
  const char *trapReason = nullptr;
};

} // namespace

static Scheduler &scheduler() {
  static Scheduler instance;
  return instance;
}

static std::string describeBlock() {
  return "in block (" + std::to_string(blockIdx.x) + ", " +
         std::to_string(blockIdx.y) + "), ";
}

static std::string describeWait(const Thread &thread) {
  if (thread.fiber.isFinished())
    return "has exited";
  return std::string("waits at the ") +
         (thread.instruction ? "warp instruction" : "barrier") + " at " +
         thread.site.file + ":" + std::to_string(thread.site.line);
}

static bool waitTogether(const Thread &a, const Thread &b) {
  if (a.fiber.isFinished() || b.fiber.isFinished())
    return a.fiber.isFinished() == b.fiber.isFinished();
  return a.instruction == b.instruction && a.site.line == b.site.line &&
         (a.site.file == b.site.file ||
          std::strcmp(a.site.file, b.site.file) == 0);
}

void Scheduler::threadMain() {
  const Grid &grid = *scheduler().grid;
  grid.body();
  if (!currentThread().copies.empty())
    trap("exits without awaiting its copies");
  if (!currentThread().products.empty())
    trap("exits without awaiting its products");
  if (grid.overlaps && !currentThread().hasAwaitedLaunch)
    trap("overlaps the previous launch, and never awaits it");
}

std::vector<unsigned> Scheduler::shuffled(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

void Scheduler::run(const Grid &launched) {
  grid = &launched;
  trapReason = nullptr;
  const unsigned count = grid->blocks.x * grid->blocks.y;
  if (grid->isCooperative)
    return runTogether(0, count);
  if (const unsigned size = grid->clusterBlocks) {
    for (const unsigned cluster : shuffled(count / size))
      runTogether(cluster * size, size);
    return;
  }
  for (const unsigned number : shuffled(count)) {
    start(blocks.front(), number);
    runBlock(blocks.front());
  }
}

/// Each block goes as far as it can before the next one moves, which shows a
/// missing barrier between them.
void Scheduler::runTogether(unsigned first, unsigned count) {
  blocks.resize(std::max<size_t>(blocks.size(), count));
  for (unsigned number = 0; number < count; ++number)
    start(blocks[number], first + number);
  for (unsigned waiting = count; waiting > 0;) {
    waiting = 0;
    for (const unsigned number : shuffled(count))
      waiting += runBlock(blocks[number]) ? 1 : 0;
    if (waiting % count != 0)
      throw Fault("some blocks wait for others that have exited");
  }
}

void Scheduler::start(Block &next, unsigned number) {
  next.index = dim3(number % grid->blocks.x, number / grid->blocks.x);
  next.trueVotes = 0;
  next.hasStarted = false;
  next.shared.reset(static_cast<std::byte *>(
      ::operator new(grid->sharedBytes, SharedAlignment)));
  std::memset(next.shared.get(), Poison, grid->sharedBytes);
  next.threads.resize(std::max<size_t>(next.threads.size(), grid->threads));
  for (unsigned index = 0; index < grid->threads; ++index) {
    next.threads[index].state = {};
    next.threads[index].fiber.start(threadMain);
  }
}

/// Until it exits or waits for other blocks; true if it waits.
bool Scheduler::runBlock(Block &next) {
  block = &next;
  blockIdx = next.index;
  next.isWaiting = false;
  next.hasStarted = true;
  while (!next.threads.front().fiber.isFinished() && !next.isWaiting) {
    for (const unsigned warp : shuffled(grid->threads / WarpLanes))
      runWarp(warp * WarpLanes);
    requireConverged(0, grid->threads);
  }
  return next.isWaiting;
}

void Scheduler::runWarp(unsigned first) {
  const std::vector<unsigned> lanes = shuffled(WarpLanes);
  while (true) {
    WarpOperands operands = {};
    for (const unsigned lane : lanes) {
      resume(first + lane);
      operands[lane] = block->threads[first + lane].operands;
    }
    requireConverged(first, WarpLanes);
    const Thread &leader = block->threads[first];
    if (leader.fiber.isFinished() || !leader.instruction)
      return;
    leader.instruction(operands);
  }
}

void Scheduler::resume(unsigned index) {
  threadIdx = dim3(index, 0);
  block->threads[index].fiber.resume();
  if (trapReason)
    throw Fault(describeBlock() + "thread " + std::to_string(index) + " " +
                trapReason);
}

void Scheduler::requireConverged(unsigned first, unsigned count) const {
  for (unsigned other = first + 1; other < first + count; ++other)
    if (!waitTogether(block->threads[first], block->threads[other]))
      throw Fault(
          describeBlock() +
          "threads diverge and would deadlock: " + std::to_string(first) + " " +
          describeWait(block->threads[first]) + ", but " +
          std::to_string(other) + " " + describeWait(block->threads[other]));
}

void runGrid(const Grid &grid) { scheduler().run(grid); }

ThreadState &currentThread() { return scheduler().thread().state; }

std::span<std::byte> blockSharedMemory() { return scheduler().sharedMemory(); }

void trap(const char *reason) {
  scheduler().setTrap(reason);
  scheduler().thread().fiber.suspend();
  std::abort();
}

void waitAtBarrier(Site site) { executeInWarp(nullptr, nullptr, site); }

bool voteAtBarrier(bool vote, Site site) {
  scheduler().trueVotes() += vote ? 1 : 0;
  waitAtBarrier(site);
  const size_t votes = scheduler().trueVotes();
  // No thread may vote again until all have counted.
  waitAtBarrier(site);
  return std::exchange(currentThread().seenVotes, votes) != votes;
}

void waitForGrid(Site site) {
  if (!scheduler().running().isCooperative)
    trap("waits for a grid whose blocks need not all be running");
  scheduler().pauseBlock();
  waitAtBarrier(site);
}

void waitForCluster(Site site) {
  if (scheduler().running().clusterBlocks == 0)
    trap("waits for a cluster, but is in none");
  scheduler().pauseBlock();
  waitAtBarrier(site);
}

std::byte *locateInCluster(int rank, const void *own) {
  if (rank < 0 ||
      std::cmp_greater_equal(rank, scheduler().running().clusterBlocks))
    trap("names a block that is not in its cluster");
  Block &other = scheduler().blockAt(rank);
  if (!other.hasStarted || other.threads.front().fiber.isFinished())
    trap("writes to a block that is not running");
  return other.shared.get() +
         (static_cast<const std::byte *>(own) - blockSharedMemory().data());
}

unsigned countBlocks() { return scheduler().running().blocks.x; }

void executeInWarp(WarpInstruction instruction, void *operands, Site site) {
  Thread &thread = scheduler().thread();
  thread.site = site;
  thread.instruction = instruction;
  thread.operands = operands;
  thread.fiber.suspend();
}

} // namespace stan::emulator
