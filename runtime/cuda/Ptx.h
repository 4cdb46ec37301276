//===- Ptx.h - The instructions that C++ cannot express ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// All inline PTX is here, so that the emulator can stand in for this one file.
// Lane maps are those of the PTX ISA, "Matrix Fragments for mma.m16n8k16".
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_PTX_H
#define STAN_RUNTIME_CUDA_PTX_H

#include <cstddef>
#include <cstdint>
#include <cuda.h>
#include <cuda_runtime.h>

namespace stan::ptx {

/// The block's dynamic shared memory, aligned to 1024 bytes.
__device__ __forceinline__ std::byte *sharedMemory() {
  extern __shared__ __align__(1024) std::byte memory[];
  return memory;
}

__device__ __forceinline__ uint32_t sharedAddress(const void *pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

/// The same address, but what is accessed through it leaves the last cache
/// first. The constant is that of `cuda::access_property::streaming`.
template <class T>
__device__ __forceinline__ T *evictFirst(T *global) {
  return static_cast<T *>(
      __nv_associate_access_property(global, 0x12F0000000000000));
}

/// Two floats rounded to bf16, to nearest even; `low` takes the low half.
__device__ __forceinline__ uint32_t packBf16(float low, float high) {
  uint32_t packed;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(high), "f"(low));
  return packed;
}

/// Starts a 16-byte copy from global to shared memory. Unless `isInside`, it
/// reads nothing and writes zeros.
__device__ __forceinline__ void copyAsync(void *to, const void *from,
                                          bool isInside) {
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(sharedAddress(to)),
      "l"(from), "r"(isInside ? 16 : 0)
      : "memory");
}

/// The same for 4 bytes.
__device__ __forceinline__ void copyWordAsync(void *to, const void *from) {
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(sharedAddress(to)),
      "l"(from)
      : "memory");
}

/// Closes a group of this thread's copies.
__device__ __forceinline__ void commitCopies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits until at most `Pending` of this thread's latest groups are in flight.
template <int Pending>
__device__ __forceinline__ void awaitCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// Readies a barrier for one `copyRows` at a time by a block of `threads`.
__device__ __forceinline__ void initCopyBarrier(uint64_t *barrier,
                                                int threads) {
#if __CUDA_ARCH__ >= 900
  threads = 1;
#endif
  asm volatile(
      "mbarrier.init.shared.b64 [%0], %1;" ::"r"(sharedAddress(barrier)),
      "r"(threads)
      : "memory");
}

/// Starts copying packed rows from global memory to rows `Pitch` bytes apart in
/// shared memory. The whole block calls it. From sm_90 on, the copy engine does
/// the work, fed by the last warp, which is the one most often idle.
template <int Rows, int RowBytes, int Pitch>
__device__ __forceinline__ void copyRows(void *to, const void *from,
                                         uint64_t *barrier) {
  const auto *source = static_cast<const std::byte *>(from);
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x != blockDim.x - 1)
    return;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  constexpr int Pieces = Pitch == RowBytes ? 1 : Rows;
  for (int row = 0; row < Pieces; ++row) {
    // On sm_120, `.shared::cluster` would compile to a call into the driver.
    asm volatile(
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes "
        "[%0], [%1], %2, [%3];" ::"r"(sharedAddress(to) + row * Pitch),
        "l"(source + row * RowBytes), "n"(Rows * RowBytes / Pieces),
        "r"(sharedAddress(barrier))
        : "memory");
  }
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(
                   sharedAddress(barrier)),
               "n"(Rows * RowBytes)
               : "memory");
#else
  for (int at = threadIdx.x * 16; at < Rows * RowBytes; at += blockDim.x * 16)
    copyAsync(static_cast<std::byte *>(to) + at / RowBytes * Pitch +
                  at % RowBytes,
              source + at, true);
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(
                   sharedAddress(barrier))
               : "memory");
#endif
}

/// Before `copyRows` reads what this kernel has written.
__device__ __forceinline__ void publishToCopies() {
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x == blockDim.x - 1)
    asm volatile("fence.proxy.async.global;" ::: "memory");
#endif
}

/// Waits until the rows of the barrier's latest `round` have landed; at once,
/// if they have before.
__device__ __forceinline__ void awaitRows(uint64_t *barrier, int round = 0) {
  uint32_t hasLanded = 0;
  while (!hasLanded)
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, "
                 "[%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(hasLanded)
                 : "r"(sharedAddress(barrier)), "r"(round & 1)
                 : "memory");
}

/// Loads `Count` (2 or 4) 8x8 matrices of 16-bit elements. Lanes 8m to 8m + 7
/// each give the address of one 16-byte row of matrix m.
template <int Count, bool Transpose>
__device__ __forceinline__ void loadMatrices(uint32_t *to, const void *row) {
  const uint32_t address = sharedAddress(row);
  if constexpr (Count == 4 && Transpose)
    asm volatile(
        "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
        : "r"(address)
        : "memory");
  else if constexpr (Count == 4)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  else if constexpr (Transpose)
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                 : "=r"(to[0]), "=r"(to[1])
                 : "r"(address)
                 : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
                 : "=r"(to[0]), "=r"(to[1])
                 : "r"(address)
                 : "memory");
}

/// c (16x8, four floats a lane) += a (16x16, four words) * b (16x8, two words).
__device__ __forceinline__ void mma(float *c, const uint32_t *a,
                                    const uint32_t *b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define STAN_SM90A(...) asm volatile(__VA_ARGS__)
#else
#define STAN_SM90A(...) __trap()
#endif

/// On sm_90a, a warpgroup's products run while it goes on. They are begun,
/// issued by `wgmma`, committed as a group, and awaited.
__device__ __forceinline__ void beginWarpgroup() {
  STAN_SM90A("wgmma.fence.sync.aligned;" :: : "memory");
}
__device__ __forceinline__ void commitWarpgroup() {
  STAN_SM90A("wgmma.commit_group.sync.aligned;" :: : "memory");
}
template <int Pending>
__device__ __forceinline__ void awaitWarpgroup() {
  STAN_SM90A("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from reading a sum before the wait that precedes this.
__device__ __forceinline__ float settled(float sum) {
  asm volatile("" : "+f"(sum)::"memory");
  return sum;
}

/// A panel is 64 rows of 64 bf16 values, aligned to 1024 bytes, with the
/// 128-byte swizzle. An operand's panels follow one another. Its terms run
/// along their rows if `AlongK`, and otherwise down them; this describes 16
/// from `k`.
template <bool AlongK>
__device__ __forceinline__ uint64_t describePanels(const void *panels, int k) {
  // The swizzle mode; 1024 bytes to the next eight rows, and 8192 to the next
  // panel.
  constexpr uint64_t Layout = 1ULL << 62 | 64ULL << 32 | 512ULL << 16;
  return Layout |
         ((sharedAddress(panels) >> 4 & 0x3fff) + k * (AlongK ? 2 : 128) / 16);
}

/// c (64 by `N`, which is 64 or 128) += one panel of `a` * `N` / 64 panels of
/// `b`, over 16 terms from `k`. Each warp has 16 rows of c, as `N` / 8 `mma`s
/// would.
template <int N, bool AAlongK, bool BAlongK>
__device__ __forceinline__ void wgmma(float *c, const void *a, const void *b,
                                      int k) {
  [[maybe_unused]] const uint64_t left = describePanels<AAlongK>(a, k);
  [[maybe_unused]] const uint64_t right = describePanels<BAlongK>(b, k);
#define STAN_EIGHT(i)                                                          \
  "+f"(c[i]), "+f"(c[(i) + 1]), "+f"(c[(i) + 2]), "+f"(c[(i) + 3]),            \
      "+f"(c[(i) + 4]), "+f"(c[(i) + 5]), "+f"(c[(i) + 6]), "+f"(c[(i) + 7])
#define STAN_PANEL(i)                                                          \
  STAN_EIGHT(i), STAN_EIGHT((i) + 8), STAN_EIGHT((i) + 16), STAN_EIGHT((i) + 24)
#define STAN_FIRST_SUMS                                                        \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                     \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define STAN_OPERANDS                                                          \
  "l"(left), "l"(right), "n"(AAlongK ? 0 : 1), "n"(BAlongK ? 0 : 1)
  if constexpr (N == 64)
    STAN_SM90A(
        "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {" STAN_FIRST_SUMS
        "}, %32, %33, 1, 1, 1, %34, %35;" : STAN_PANEL(0) : STAN_OPERANDS);
  else
    STAN_SM90A(
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 "
        "{" STAN_FIRST_SUMS
        ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
        "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
        "}, %64, %65, 1, 1, 1, %66, %67;" : STAN_PANEL(0),
        STAN_PANEL(32) : STAN_OPERANDS);
#undef STAN_OPERANDS
#undef STAN_FIRST_SUMS
#undef STAN_PANEL
#undef STAN_EIGHT
}

/// Readies a barrier for rounds of tensor copies. One thread does it, before a
/// `__syncthreads`.
__device__ __forceinline__ void initTensorBarrier(uint64_t *barrier) {
  STAN_SM90A("mbarrier.init.shared.b64 [%0], 1;\n"
             "fence.proxy.async.shared::cta;" ::"r"(
                 sharedAddress(barrier)) : "memory");
}

/// Opens a round, which ends once copies of `bytes` have landed.
__device__ __forceinline__ void expectBytes(uint64_t *barrier, int bytes) {
  STAN_SM90A("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(
                 sharedAddress(barrier)),
             "r"(bytes) : "memory");
}

/// Waits for the end of the round with this number, which must be the open one
/// or the one before.
__device__ __forceinline__ void awaitRound(uint64_t *barrier, int round) {
  STAN_SM90A("{ .reg .pred p;\n"
             "again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;\n"
             "@!p bra again; }" ::"r"(sharedAddress(barrier)),
             "r"(round & 1) : "memory");
}

/// Starts copying the box at (`x`, `y`, `z`), innermost first, of a tiled map.
__device__ __forceinline__ void copyBox(void *to, const CUtensorMap *map, int x,
                                        int y, int z, uint64_t *barrier) {
  STAN_SM90A("cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::"
             "complete_tx::bytes "
             "[%0], [%1, {%2, %3, %4}], [%5];" ::"r"(sharedAddress(to)),
             "l"(map), "r"(x), "r"(y), "r"(z),
             "r"(sharedAddress(barrier)) : "memory");
}

/// Starts copying a run of pixels of an im2col map. The run starts at (`x`,
/// `y`) of `sample`, and each of its pixels is read at an offset of (`dx`,
/// `dy`).
__device__ __forceinline__ void copyPixels(void *to, const CUtensorMap *map,
                                           int channel, int x, int y,
                                           int sample, uint16_t dx, uint16_t dy,
                                           uint64_t *barrier) {
  STAN_SM90A(
      "cp.async.bulk.tensor.4d.shared::cta.global.im2col.mbarrier::"
      "complete_tx::bytes "
      "[%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};" ::"r"(sharedAddress(to)),
      "l"(map), "r"(channel), "r"(x), "r"(y), "r"(sample),
      "r"(sharedAddress(barrier)), "h"(dx), "h"(dy) : "memory");
}

#undef STAN_SM90A

/// Waits for all the blocks of a cooperative launch, and sees what they wrote.
/// `arrivals` only ever grows, and reaches `goal` when all have come.
__device__ __forceinline__ void meetGrid(uint64_t *arrivals, uint64_t goal) {
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("red.release.gpu.global.add.u64 [%0], 1;" ::"l"(arrivals)
                 : "memory");
    // Each load that acquires empties the cache, which a fence does but once.
#if __CUDA_ARCH__ >= 900
    for (uint64_t seen = 0; seen < goal;)
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
                   : "=l"(seen)
                   : "l"(arrivals)
                   : "memory");
    asm volatile("fence.acquire.gpu;" ::: "memory");
#else
    for (uint64_t seen = 0; seen < goal;)
      asm volatile("ld.acquire.gpu.global.u64 %0, [%1];"
                   : "=l"(seen)
                   : "l"(arrivals)
                   : "memory");
#endif
  }
  __syncthreads();
}

/// The low halves of two words as one, or their high halves.
__device__ __forceinline__ uint32_t joinHalves(uint32_t first, uint32_t second,
                                               bool high) {
  return __byte_perm(first, second, high ? 0x7632 : 0x5410);
}

#if __CUDA_ARCH__ >= 900
#define STAN_SM90(...) asm volatile(__VA_ARGS__)
#else
#define STAN_SM90(...) __trap()
#endif

/// From sm_90 on. Writes to the same address as `own`, in the shared memory of
/// the cluster's block `rank`, which must be running.
__device__ __forceinline__ void storeInBlock(int rank, uint32_t *own,
                                             uint32_t word) {
  STAN_SM90("{ .reg .b32 to; mapa.shared::cluster.u32 to, %0, %1; "
            "st.shared::cluster.b32 [to], %2; }" ::"r"(sharedAddress(own)),
            "r"(rank), "r"(word) : "memory");
}

__device__ __forceinline__ void storeInBlock(int rank, float *own, float first,
                                             float second) {
  STAN_SM90(
      "{ .reg .b32 to; mapa.shared::cluster.u32 to, %0, %1; "
      "st.shared::cluster.v2.f32 [to], {%2, %3}; }" ::"r"(sharedAddress(own)),
      "r"(rank), "f"(first), "f"(second) : "memory");
}

/// The two halves of a barrier for all threads of a cluster. Arriving waits for
/// the thread's earlier stores, so those to global memory best come between.
__device__ __forceinline__ void arriveInCluster() {
  STAN_SM90("barrier.cluster.arrive.release;" :: : "memory");
}

__device__ __forceinline__ void awaitCluster() {
  STAN_SM90("barrier.cluster.wait.acquire;" :: : "memory");
}

/// Waits until the previous launch has finished and its writes are visible. No
/// kernel releases the next one early: its blocks would crowd onto whichever
/// multiprocessors had room at that moment, which costs more than it saves.
__device__ __forceinline__ void awaitPreviousLaunch() {
#if __CUDA_ARCH__ >= 900

  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

} // namespace stan::ptx

#endif // STAN_RUNTIME_CUDA_PTX_H
