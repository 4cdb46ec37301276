//===- Amx.h - Intel's tile instructions ------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Nothing else is here, so that the tests can stand in for this header. Steps
// are the bytes from one row of a tile to the next.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_AMX_H
#define STAN_RUNTIME_CPU_AMX_H

#if defined(__AMX_BF16__) || defined(__AMXBF16__)
#define STAN_HAS_AMX

#include "runtime/cpu/Isa.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace stan::cpu::amx {

/// Linux kills a process that touches the tiles without asking. Older kernels
/// and some sandboxes refuse.
inline bool requestTiles() {
  constexpr long RequestPermission = 0x1023, TileData = 18;
  return syscall(SYS_arch_prctl, RequestPermission, TileData) == 0;
}

STAN_FN void configure(const void *shapes) {
  asm volatile("ldtilecfg (%0)" : : "r"(shapes) : "memory");
}

STAN_FN void release() { asm volatile("tilerelease"); }

template <int Tile>
STAN_FN void zero() {
  asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
}

template <int Tile>
STAN_FN void load(const void *from, long step) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2"
               :
               : "r"(from), "r"(step), "i"(Tile)
               : "memory");
}

template <int Tile>
STAN_FN void store(void *to, long step) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)"
               :
               : "r"(to), "r"(step), "i"(Tile)
               : "memory");
}

/// Adds to `Sums[m][n]` the dot product of the pairs `A[m][k]` and `B[k][n]`.
template <int Sums, int A, int B>
STAN_FN void multiplyAdd() {
  asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
               :
               : "i"(Sums), "i"(A), "i"(B));
}

} // namespace stan::cpu::amx

#endif

#endif // STAN_RUNTIME_CPU_AMX_H
