//===- TensorCopies.cpp - Hopper's tensor maps and wgmma ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/cuda/Ptx.h"
#include "test/Emulator/lib/Grid.h"
#include "test/Emulator/lib/Machine.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <string_view>

using namespace stan;
using namespace stan::emulator;

namespace {

constexpr int Side = 64;
constexpr size_t LineBytes = Side * sizeof(uint16_t);

/// What a `CUtensorMap` holds, innermost dimension first.
struct TensorMap {
  const std::byte *data;
  /// The runtime may change this word, as it must for some drivers.
  uint64_t reserved;
  int sizes[4];
  uint64_t strides[4];
  int lines;
  int lower[2], upper[2], steps[2];
};
static_assert(sizeof(TensorMap) <= sizeof(CUtensorMap));

/// A line of a panel; its elements after `count` become zeros.
struct LineCopy {
  std::byte *to;
  const std::byte *from;
  size_t count;
};

struct Barrier {
  int rounds = 0;
  bool isOpen = false;
  size_t expectedBytes = 0;
  std::vector<LineCopy> lines;
};

} // namespace

static Barrier &stateOf(const uint64_t *barrier) {
  static std::map<const uint64_t *, Barrier> barriers;
  return barriers[barrier];
}

/// Checks what both kinds of map ask for.
static CUresult encode(CUtensorMap *map, TensorMap made, unsigned rank,
                       const cuuint64_t *sizes, const cuuint64_t *strides,
                       bool isValid) {
  constexpr size_t Alignment = 16;
  isValid &= reinterpret_cast<uintptr_t>(made.data) % Alignment == 0;
  for (unsigned dim = 0; dim < 4; ++dim) {
    made.sizes[dim] = dim < rank ? static_cast<int>(sizes[dim]) : 1;
    made.strides[dim] = dim > 0 && dim < rank ? strides[dim - 1] : 0;
    isValid &= made.sizes[dim] > 0 && made.strides[dim] % Alignment == 0;
  }
  std::memcpy(map->opaque, &made, sizeof(made));
  return isValid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static TensorMap decode(const CUtensorMap *map) {
  TensorMap decoded = {};
  std::memcpy(&decoded, map->opaque, sizeof(decoded));
  return decoded;
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType /*type*/, cuuint32_t rank, void *data,
    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t * /*steps*/, CUtensorMapInterleave /*interleave*/,
    CUtensorMapSwizzle /*swizzle*/, CUtensorMapL2promotion /*promotion*/,
    CUtensorMapFloatOOBfill /*fill*/) {
  TensorMap made = {};
  made.data = static_cast<const std::byte *>(data);
  made.lines = static_cast<int>(box[2]);
  return encode(map, made, rank, sizes, strides,
                rank == 3 && box[0] == Side && box[1] == 1 && box[2] <= 256);
}

CUresult cuTensorMapEncodeIm2col(
    CUtensorMap *map, CUtensorMapDataType /*type*/, cuuint32_t rank, void *data,
    const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower,
    const int *upper, cuuint32_t channels, cuuint32_t pixels,
    const cuuint32_t *steps, CUtensorMapInterleave /*interleave*/,
    CUtensorMapSwizzle /*swizzle*/, CUtensorMapL2promotion /*promotion*/,
    CUtensorMapFloatOOBfill /*fill*/) {
  TensorMap made = {};
  made.data = static_cast<const std::byte *>(data);
  made.lines = static_cast<int>(pixels);
  bool isValid = rank == 4 && channels == Side && pixels <= 1024;
  for (int axis = 0; axis < 2; ++axis) {
    made.lower[axis] = lower[axis];
    made.upper[axis] = upper[axis];
    made.steps[axis] = static_cast<int>(steps[axis + 1]);
    isValid &= std::min(lower[axis], upper[axis]) >= -128 &&
               std::max(lower[axis], upper[axis]) <= 127 &&
               made.steps[axis] <= 8 &&
               lower[axis] < static_cast<int>(sizes[axis + 1]) + upper[axis];
  }
  return encode(map, made, rank, sizes, strides, isValid);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **address,
                                             unsigned /*version*/,
                                             unsigned long long /*flags*/) {
  *address = std::string_view(name) == "cuTensorMapEncodeTiled"
                 ? reinterpret_cast<void *>(cuTensorMapEncodeTiled)
                 : reinterpret_cast<void *>(cuTensorMapEncodeIm2col);
  return cudaSuccess;
}

static size_t offsetInShared(const void *address) {
  return static_cast<const std::byte *>(address) - blockSharedMemory().data();
}

static void requirePanels(const void *panels, size_t lines) {
  constexpr size_t SwizzleBytes = 1024;
  const size_t offset = offsetInShared(panels);
  if (offset % SwizzleBytes != 0 || offset > blockSharedMemory().size() ||
      offset + lines * LineBytes > blockSharedMemory().size())
    trap("uses a panel that is misaligned, or outside its shared memory");
}

/// The place of an element in its line, whose 16-byte units are shuffled.
static size_t swizzle(const void *line, size_t column) {
  return column ^ offsetInShared(line) / LineBytes % 8 * 8;
}

static void startLine(void *panels, int line, const TensorMap &map,
                      const std::array<int, 4> &at, uint64_t *barrier) {
  LineCopy copy{static_cast<std::byte *>(panels) + line * LineBytes, map.data,
                static_cast<size_t>(std::clamp(map.sizes[0] - at[0], 0, Side))};
  for (size_t dim = 1; dim < 4; ++dim)
    if (at[dim] < 0 || at[dim] >= map.sizes[dim])
      copy.count = 0;
  if (copy.count > 0) {
    copy.from += at[0] * sizeof(uint16_t) + at[1] * map.strides[1] +
                 at[2] * map.strides[2] + at[3] * map.strides[3];
    if (!isDeviceMemory(copy.from, copy.count * sizeof(uint16_t)))
      trap("copies a tensor from outside device memory");
  }
  // The bytes may change at any time from now until the wait.
  std::memset(copy.to, Poison, LineBytes);
  stateOf(barrier).lines.push_back(copy);
}

void ptx::copyBox(void *to, const CUtensorMap *map, int x, int y, int z,
                  uint64_t *barrier) {
  const TensorMap boxes = decode(map);
  requirePanels(to, boxes.lines);
  for (int line = 0; line < boxes.lines; ++line)
    startLine(to, line, boxes, {x, y, z + line, 0}, barrier);
}

void ptx::copyPixels(void *to, const CUtensorMap *map, int channel, int x,
                     int y, int sample, uint16_t dx, uint16_t dy,
                     uint64_t *barrier) {
  const TensorMap images = decode(map);
  requirePanels(to, images.lines);
  auto isPast = [&](int at, int axis) {
    return at >= images.sizes[axis + 1] + images.upper[axis];
  };
  if (x < images.lower[0] || y < images.lower[1] || isPast(x, 0) ||
      isPast(y, 1) || std::max(dx, dy) > 255)
    trap("copies pixels from outside the bounding box");
  for (int line = 0; line < images.lines; ++line) {
    startLine(to, line, images, {channel, x + dx, y + dy, sample}, barrier);
    x += images.steps[0];
    if (isPast(x, 0)) {
      x = images.lower[0];
      y += images.steps[1];
    }
    if (isPast(y, 1)) {
      y = images.lower[1];
      ++sample;
    }
  }
}

void ptx::initTensorBarrier(uint64_t *barrier) {
  *barrier = 0;
  stateOf(barrier) = {};
}

void ptx::expectBytes(uint64_t *barrier, int bytes) {
  Barrier &state = stateOf(barrier);
  if (state.isOpen)
    trap("opens a round before the last one has been awaited");
  state.isOpen = true;
  state.expectedBytes = bytes;
}

void ptx::awaitRound(uint64_t *barrier, int round, const char *file, int line) {
  // The thread that starts the copies may not have had its turn yet.
  waitAtBarrier({file, line});
  Barrier &state = stateOf(barrier);
  if (state.rounds == round + 1)
    return;
  if (*barrier != 0 || state.rounds != round || !state.isOpen ||
      state.expectedBytes != state.lines.size() * LineBytes)
    trap("waits for a round of copies that would never end");
  for (const LineCopy &copy : state.lines) {
    uint16_t elements[Side] = {};
    std::memcpy(elements, copy.from, copy.count * sizeof(uint16_t));
    for (size_t column = 0; column < Side; ++column)
      reinterpret_cast<uint16_t *>(copy.to)[swizzle(copy.to, column)] =
          elements[column];
  }
  state.lines.clear();
  state.isOpen = false;
  ++state.rounds;
}

static float elementOf(const void *panels, bool alongK, size_t index,
                       size_t k) {
  const auto *line = static_cast<const uint16_t *>(panels) +
                     (alongK ? index : index / Side * Side + k) * Side;
  const uint32_t bits = line[swizzle(line, alongK ? k : index % Side)];
  return std::bit_cast<float>(bits << 16);
}

/// This thread's sums.
static void multiply(const PanelProduct &product) {
  const size_t lane = threadIdx.x % WarpLanes;
  for (size_t sum = 0; sum < product.columns / 2U; ++sum) {
    const size_t i =
        threadIdx.x / WarpLanes % 4 * 16 + lane / 4 + sum / 2 % 2 * 8;
    const size_t j = sum / 4 * 8 + lane % 4 * 2 + sum % 2;
    for (int k = product.k; k < product.k + 16; ++k)
      product.c[sum] += elementOf(product.a, product.aAlongK, i, k) *
                        elementOf(product.b, product.bAlongK, j, k);
  }
}

/// It reads its operands only when it is awaited, which shows a missing wait.
void emulator::multiplyPanels(const PanelProduct &product) {
  requirePanels(product.a, Side);
  requirePanels(product.b, product.columns);
  ThreadState &thread = currentThread();
  thread.products.push_back({product, thread.committedProducts});
}

void ptx::commitWarpgroup() { ++currentThread().committedProducts; }

void emulator::awaitProducts(size_t pending) {
  ThreadState &thread = currentThread();
  auto product = thread.products.begin();
  for (; product != thread.products.end() &&
         product->group + pending < thread.committedProducts;
       ++product)
    multiply(product->operands);
  thread.products.erase(thread.products.begin(), product);
}
