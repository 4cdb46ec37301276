//===- Amx.h - Stands in for Intel's tile instructions ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each follows its page in Intel's Software Developer's Manual, and aborts
// where the processor would fault.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_KERNELS_INCLUDE_RUNTIME_CPU_AMX_H
#define STAN_TEST_KERNELS_INCLUDE_RUNTIME_CPU_AMX_H

#define STAN_HAS_AMX

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace stan::cpu::amx {
namespace detail {

struct Tile {
  int rows = 0;
  int rowBytes = 0;
  std::array<std::array<uint32_t, 16>, 16> words = {};
};

inline std::atomic<bool> isGranted;
inline std::atomic<long> multiplications;
inline thread_local std::array<Tile, 8> tiles;

inline void require(bool holds, const char *rule) {
  if (holds)
    return;
  std::fprintf(stderr, "AMX fault: %s\n", rule);
  std::abort();
}

inline Tile &use(int number) {
  require(isGranted, "the process must ask for the tiles");
  require(tiles.at(number).rows > 0, "a tile must be configured");
  return tiles.at(number);
}

inline float flush(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? 0 : x;
}

inline float widen(uint32_t pair, int half) {
  return flush(std::bit_cast<float>(pair >> 16 * half << 16));
}

} // namespace detail

inline bool requestTiles() { return detail::isGranted = true; }

inline void release() { detail::tiles = {}; }

inline void configure(const void *shapes) {
  const auto *bytes = static_cast<const uint8_t *>(shapes);
  release();
  detail::require(bytes[0] == 1, "the palette must be 1");
  for (int i = 1; i < 16; ++i)
    detail::require(bytes[i] == 0,
                    "the first row and reserved bytes must be 0");
  for (int i = 0; i < 16; ++i) {
    const int rowBytes = bytes[16 + 2 * i] | bytes[17 + 2 * i] << 8;
    const int rows = bytes[48 + i];
    detail::require(rows <= (i < 8 ? 16 : 0) && rowBytes <= 64 &&
                        (rows == 0) == (rowBytes == 0),
                    "there are 8 tiles of up to 16 rows of 64 bytes");
    if (i < 8)
      detail::tiles.at(i) = {rows, rowBytes};
  }
}

template <int Tile>
void zero() {
  detail::use(Tile).words = {};
}

template <int Tile>
void load(const void *from, long step) {
  zero<Tile>();
  detail::Tile &tile = detail::use(Tile);
  for (int row = 0; row < tile.rows; ++row)
    std::memcpy(tile.words[row].data(),
                static_cast<const char *>(from) + row * step, tile.rowBytes);
}

template <int Tile>
void store(void *to, long step) {
  const detail::Tile &tile = detail::use(Tile);
  for (int row = 0; row < tile.rows; ++row)
    std::memcpy(static_cast<char *>(to) + row * step, tile.words[row].data(),
                tile.rowBytes);
}

/// The even and the odd terms have sums of their own until the end.
template <int Sums, int A, int B>
void multiplyAdd() {
  static_assert(Sums != A && Sums != B && A != B);
  detail::Tile &sums = detail::use(Sums);
  const detail::Tile &a = detail::use(A);
  const detail::Tile &b = detail::use(B);
  detail::require(a.rows == sums.rows && b.rowBytes == sums.rowBytes &&
                      a.rowBytes == 4 * b.rows,
                  "the tiles' shapes must match");
  ++detail::multiplications;
  for (int m = 0; m < sums.rows; ++m) {
    for (int n = 0; n < sums.rowBytes / 4; ++n) {
      float parts[2] = {};
      for (int k = 0; k < b.rows; ++k)
        for (int half = 0; half < 2; ++half)
          parts[half] += detail::widen(a.words[m][k], half) *
                         detail::widen(b.words[k][n], half);
      uint32_t &sum = sums.words[m][n];
      sum = std::bit_cast<uint32_t>(
          detail::flush(std::bit_cast<float>(sum) + (parts[0] + parts[1])));
    }
  }
}

} // namespace stan::cpu::amx

#endif // STAN_TEST_KERNELS_INCLUDE_RUNTIME_CPU_AMX_H
