//===- Ptx.h - Emulated PTX instructions ------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Stands in for runtime/cuda/Ptx.h, which documents these functions.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_EMULATOR_INCLUDE_RUNTIME_CUDA_PTX_H
#define STAN_TEST_EMULATOR_INCLUDE_RUNTIME_CUDA_PTX_H

#include <cstddef>
#include <cstdint>
#include <cuda.h>
#include <cuda_runtime.h>

namespace stan::emulator {
/// The operands of a `wgmma`.
struct PanelProduct {
  int columns;
  bool aAlongK, bAlongK;
  float *c;
  const void *a, *b;
  int k;
};

void awaitCopies(size_t pending);
void awaitProducts(size_t pending);
void multiplyPanels(const PanelProduct &product);
void copyRows(int rows, int rowBytes, int pitch, void *to, const void *from,
              uint64_t *barrier);
void loadMatrices(int count, bool transpose, uint32_t *to, const void *row,
                  const char *file, int line);
} // namespace stan::emulator

namespace stan::ptx {

std::byte *sharedMemory();
template <class T>
T *evictFirst(T *global) {
  return global;
}
uint32_t packBf16(float low, float high);
void copyAsync(void *to, const void *from, bool isInside);
void copyWordAsync(void *to, const void *from);
void commitCopies();

template <int Pending>
void awaitCopies() {
  static_assert(Pending >= 0);
  emulator::awaitCopies(Pending);
}

void initCopyBarrier(uint64_t *barrier, int threads);
inline void publishToCopies() {}
void awaitRows(uint64_t *barrier, int round = 0);

template <int Rows, int RowBytes, int Pitch>
void copyRows(void *to, const void *from, uint64_t *barrier) {
  static_assert(RowBytes % 16 == 0 && Pitch % 16 == 0);
  emulator::copyRows(Rows, RowBytes, Pitch, to, from, barrier);
}

template <int Count, bool Transpose>
void loadMatrices(uint32_t *to, const void *row,
                  const char *file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
  static_assert(Count == 2 || Count == 4);
  emulator::loadMatrices(Count, Transpose, to, row, file, line);
}

void mma(float *c, const uint32_t *a, const uint32_t *b,
         const char *file = __builtin_FILE(), int line = __builtin_LINE());
void storeInBlock(int rank, uint32_t *own, uint32_t word);
void storeInBlock(int rank, float *own, float first, float second);
void arriveInCluster();
void awaitCluster(const char *file = __builtin_FILE(),
                  int line = __builtin_LINE());

void awaitPreviousLaunch();
void meetGrid(uint64_t *arrivals, uint64_t goal,
              const char *file = __builtin_FILE(), int line = __builtin_LINE());

inline uint32_t joinHalves(uint32_t first, uint32_t second, bool high) {
  return high ? first >> 16 | second >> 16 << 16
              : (first & 0xffff) | second << 16;
}

inline void beginWarpgroup() {}
void commitWarpgroup();

template <int Pending>
void awaitWarpgroup() {
  emulator::awaitProducts(Pending);
}

inline float settled(float sum) { return sum; }

template <int N, bool AAlongK, bool BAlongK>
void wgmma(float *c, const void *a, const void *b, int k) {
  static_assert(N == 64 || N == 128);
  emulator::multiplyPanels({N, AAlongK, BAlongK, c, a, b, k});
}

void initTensorBarrier(uint64_t *barrier);
void expectBytes(uint64_t *barrier, int bytes);
void awaitRound(uint64_t *barrier, int round,
                const char *file = __builtin_FILE(),
                int line = __builtin_LINE());
void copyBox(void *to, const CUtensorMap *map, int x, int y, int z,
             uint64_t *barrier);
void copyPixels(void *to, const CUtensorMap *map, int channel, int x, int y,
                int sample, uint16_t dx, uint16_t dy, uint64_t *barrier);

} // namespace stan::ptx

#endif // STAN_TEST_EMULATOR_INCLUDE_RUNTIME_CUDA_PTX_H
