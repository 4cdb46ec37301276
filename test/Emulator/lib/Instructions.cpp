//===- Instructions.cpp - What each instruction does ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The lane maps follow the PTX ISA: "Matrix Fragments for mma.m16n8k16 with
// floating point type", and "ldmatrix".
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/Ptx.h"
#include "test/Emulator/lib/Grid.h"
#include "test/Emulator/lib/Machine.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>

namespace stan::emulator {
namespace {

/// The size and alignment of a `cp.async`, and of a row of `ldmatrix`.
constexpr size_t RowBytes = 16;

/// What a copy barrier holds; shared memory starts as none of them. Those of
/// later rounds are higher by `Round` for each.
enum BarrierState : uint8_t { Ready = 1, InFlight, Landed };
constexpr uint64_t Round = Landed - Ready;

struct Shuffle {
  unsigned value;
  unsigned sourceLane;
  unsigned result;
};

struct Ballot {
  bool vote;
  unsigned result;
};

struct MatrixLoad {
  int count;
  bool transpose;
  uint32_t *to;
  const void *row;
};

struct MatrixProduct {
  float *c;
  const uint32_t *a;
  const uint32_t *b;
};

} // namespace

template <class Operands>
static Operands &operandsOf(const WarpOperands &warp, size_t lane) {
  return *static_cast<Operands *>(warp[lane]);
}

static bool isAligned(const void *address) {
  return reinterpret_cast<uintptr_t>(address) % RowBytes == 0;
}

static void requireSharedRow(const void *row) {
  const std::span<std::byte> shared = blockSharedMemory();
  const uintptr_t offset = reinterpret_cast<uintptr_t>(row) -
                           reinterpret_cast<uintptr_t>(shared.data());
  if (offset >= shared.size() || shared.size() - offset < RowBytes)
    trap("uses an address outside its shared memory");
  if (!isAligned(row))
    trap("uses a misaligned address in shared memory");
}

static void shuffle(const WarpOperands &warp) {
  for (size_t lane = 0; lane < WarpLanes; ++lane) {
    auto &own = operandsOf<Shuffle>(warp, lane);
    own.result = operandsOf<Shuffle>(warp, own.sourceLane).value;
  }
}

static void collectVotes(const WarpOperands &warp) {
  unsigned votes = 0;
  for (size_t lane = 0; lane < WarpLanes; ++lane)
    votes |= operandsOf<Ballot>(warp, lane).vote ? 1U << lane : 0;
  for (size_t lane = 0; lane < WarpLanes; ++lane)
    operandsOf<Ballot>(warp, lane).result = votes;
}

/// Each run of four lanes receives a row, or a column if transposed.
static void distributeMatrices(const WarpOperands &warp) {
  const auto &leader = operandsOf<MatrixLoad>(warp, 0);
  for (int matrix = 0; matrix < leader.count; ++matrix) {
    uint16_t rows[8][8];
    for (int row = 0; row < 8; ++row)
      std::memcpy(rows[row], operandsOf<MatrixLoad>(warp, matrix * 8 + row).row,
                  RowBytes);
    auto element = [&](size_t i, size_t j) -> uint32_t {
      return leader.transpose ? rows[j][i] : rows[i][j];
    };
    for (size_t lane = 0; lane < WarpLanes; ++lane)
      operandsOf<MatrixLoad>(warp, lane).to[matrix] =
          element(lane / 4, lane % 4 * 2) | element(lane / 4, lane % 4 * 2 + 1)
                                                << 16;
  }
}

/// Element `i` of a fragment, which holds two bf16 values a register.
static float fragmentElement(const uint32_t *registers, size_t i) {
  return std::bit_cast<float>(registers[i / 2] >> (i % 2 * 16) << 16);
}

static void multiplyMatrices(const WarpOperands &warp) {
  float a[16][16];
  float b[16][8];
  for (size_t lane = 0; lane < WarpLanes; ++lane) {
    const auto &own = operandsOf<MatrixProduct>(warp, lane);
    const size_t group = lane / 4;
    const size_t pair = lane % 4 * 2;
    for (size_t i = 0; i < 8; ++i)
      a[group + i / 2 % 2 * 8][pair + i % 2 + i / 4 * 8] =
          fragmentElement(own.a, i);
    for (size_t i = 0; i < 4; ++i)
      b[pair + i % 2 + i / 2 * 8][group] = fragmentElement(own.b, i);
  }

  float product[16][8] = {};
  for (size_t row = 0; row < 16; ++row)
    for (size_t k = 0; k < 16; ++k)
      for (size_t column = 0; column < 8; ++column)
        product[row][column] += a[row][k] * b[k][column];

  for (size_t lane = 0; lane < WarpLanes; ++lane)
    for (size_t i = 0; i < 4; ++i)
      operandsOf<MatrixProduct>(warp, lane).c[i] +=
          product[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
}

static uint32_t roundToBf16(float value) {
  if (std::isnan(value))
    return 0x7fff;
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

void awaitCopies(size_t pending) {
  ThreadState &thread = currentThread();
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() &&
         copy->group + pending < thread.committedGroups;
       ++copy) {
    if (copy->from)
      std::memcpy(copy->to, copy->from, copy->bytes);
    else
      std::memset(copy->to, 0, RowBytes);
  }
  thread.copies.erase(thread.copies.begin(), copy);
}

/// By barrier.
static std::map<const uint64_t *, std::vector<PendingCopy>> &pendingRows() {
  static std::map<const uint64_t *, std::vector<PendingCopy>> pending;
  return pending;
}

void copyRows(int rows, int rowBytes, int pitch, void *to, const void *from,
              uint64_t *barrier) {
  if (threadIdx.x != 0)
    return;
  if (*barrier % Round != Ready || *barrier == ~uint64_t{0})
    trap("copies rows with a barrier that is not ready");
  if (!isAligned(from) ||
      !isDeviceMemory(from, static_cast<size_t>(rows) * rowBytes))
    trap(
        "copies rows from a misaligned address, or from outside device memory");
  ++*barrier;
  std::vector<PendingCopy> copies;
  for (size_t at = 0; at < static_cast<size_t>(rows) * rowBytes;
       at += RowBytes) {
    std::byte *piece =
        static_cast<std::byte *>(to) + at / rowBytes * pitch + at % rowBytes;
    requireSharedRow(piece);
    std::memset(piece, Poison, RowBytes);
    copies.push_back({piece, static_cast<const std::byte *>(from) + at, 0});
  }
  pendingRows()[barrier] = std::move(copies);
}

void loadMatrices(int count, bool transpose, uint32_t *to, const void *row,
                  const char *file, int line) {
  if (threadIdx.x % WarpLanes < count * 8U)
    requireSharedRow(row);
  MatrixLoad operands = {count, transpose, to, row};
  executeInWarp(distributeMatrices, &operands, {file, line});
}

} // namespace stan::emulator

using namespace stan;
using namespace stan::emulator;

std::byte *ptx::sharedMemory() { return blockSharedMemory().data(); }

uint32_t ptx::packBf16(float low, float high) {
  return roundToBf16(low) | roundToBf16(high) << 16;
}

void ptx::copyAsync(void *to, const void *from, bool isInside) {
  requireSharedRow(to);
  if (!isAligned(from))
    trap("copies from a misaligned address");
  if (!isDeviceMemory(from, isInside ? RowBytes : 0))
    trap("copies from outside device memory");
  // The bytes may change at any time from now until the wait.
  std::memset(to, Poison, RowBytes);
  ThreadState &thread = currentThread();
  thread.copies.push_back(
      {to, isInside ? from : nullptr, thread.committedGroups});
}

void ptx::copyWordAsync(void *to, const void *from) {
  constexpr size_t WordBytes = 4;
  if (!isDeviceMemory(from, WordBytes))
    trap("copies from outside device memory");
  std::memset(to, Poison, WordBytes);
  ThreadState &thread = currentThread();
  thread.copies.push_back({to, from, thread.committedGroups, WordBytes});
}

void ptx::initCopyBarrier(uint64_t *barrier, int /*threads*/) {
  *barrier = Ready;
}

void ptx::awaitRows(uint64_t *barrier, int round) {
  if (*barrier != InFlight + round * Round &&
      *barrier != Landed + round * Round)
    trap("waits for rows that no thread has been seen to copy");
  for (const PendingCopy &copy : std::exchange(pendingRows()[barrier], {}))
    std::memcpy(copy.to, copy.from, RowBytes);
  *barrier = Landed + round * Round;
}

void ptx::commitCopies() { ++currentThread().committedGroups; }

void ptx::mma(float *c, const uint32_t *a, const uint32_t *b, const char *file,
              int line) {
  MatrixProduct operands = {c, a, b};
  executeInWarp(multiplyMatrices, &operands, {file, line});
}

void ptx::storeInBlock(int rank, uint32_t *own, uint32_t word) {
  *reinterpret_cast<uint32_t *>(locateInCluster(rank, own)) = word;
}

void ptx::storeInBlock(int rank, float *own, float first, float second) {
  auto *pair = reinterpret_cast<float *>(locateInCluster(rank, own));
  pair[0] = first;
  pair[1] = second;
}

void ptx::arriveInCluster() {
  if (std::exchange(currentThread().hasArrivedInCluster, true))
    trap("arrives in its cluster twice without waiting");
}

void ptx::awaitCluster(const char *file, int line) {
  if (!std::exchange(currentThread().hasArrivedInCluster, false))
    trap("waits for its cluster without arriving");
  waitForCluster({file, line});
}

void ptx::awaitPreviousLaunch() { currentThread().hasAwaitedLaunch = true; }

void ptx::meetGrid(uint64_t *arrivals, uint64_t goal, const char *file,
                   int line) {
  if (threadIdx.x == 0)
    ++*arrivals;
  waitForGrid({file, line});
  // A block that has been let go may have come to the next meeting already.
  if (threadIdx.x == 0 &&
      (*arrivals < goal || *arrivals >= goal + countBlocks()))
    trap("meets the grid with the wrong goal");
}

void __syncthreads(const char *file, int line) { waitAtBarrier({file, line}); }

int __syncthreads_or(int predicate, const char *file, int line) {
  return voteAtBarrier(predicate != 0, {file, line}) ? 1 : 0;
}

unsigned __ballot_sync(unsigned mask, int predicate, const char *file,
                       int line) {
  if (mask != ~0U)
    trap("votes other than within a whole warp, which is not emulated");
  Ballot operands = {predicate != 0, 0};
  executeInWarp(collectVotes, &operands, {file, line});
  return operands.result;
}

unsigned __shfl_sync(unsigned mask, unsigned value, int sourceLane,
                     const char *file, int line) {
  Shuffle operands = {value, static_cast<unsigned>(sourceLane) % WarpLanes, 0};
  if (mask != ~0U)
    trap("shuffles other than within a whole warp, which is not emulated");
  executeInWarp(shuffle, &operands, {file, line});
  return operands.result;
}

float __shfl_xor_sync(unsigned mask, float value, int laneMask,
                      const char *file, int line) {
  if (static_cast<unsigned>(laneMask) >= WarpLanes)
    trap("shuffles with a lane outside its warp");
  const auto lane = static_cast<int>(threadIdx.x % WarpLanes);
  return __shfl_sync(mask, value, lane ^ laneMask, file, line);
}
