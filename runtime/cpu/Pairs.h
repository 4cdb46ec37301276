//===- Pairs.h - Vector arithmetic in bf16 ----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A pair is two bf16 numbers in 32 bits, the first in the low half. Processors
// without AVX-512 bf16 round alike, and multiply in fp32.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_PAIRS_H
#define STAN_RUNTIME_CPU_PAIRS_H

#include "runtime/cpu/Vector.h"

namespace stan::cpu {

using Pairs = Native<uint32_t>;
using Halves = Native<uint16_t>;

template <class T>
STAN_FN T loadBits(const void *from) {
  T bits;
  __builtin_memcpy(&bits, from, sizeof(bits));
  return bits;
}

STAN_FN void storeBits(void *to, auto bits) {
  __builtin_memcpy(to, &bits, sizeof(bits));
}

#ifdef __AVX512BF16__
// The builtins for these have other names and types in each compiler.

STAN_FN Halves roundToHalves(const float *from) {
  Halves halves;
  asm("vcvtneps2bf16 %1, %0"
      : "=v"(halves)
      : "v"(loadBits<Native<float>>(from)));
  return halves;
}

STAN_FN Pairs roundToPairs(const float *firsts, const float *seconds) {
  // GCC would widen each half of the vector apart.
  Pairs low, high;
  asm("vpmovzxwd %1, %0" : "=v"(low) : "v"(roundToHalves(firsts)));
  asm("vpmovzxwd %1, %0" : "=v"(high) : "v"(roundToHalves(seconds)));
  return low | high << 16;
}

STAN_FN Native<float> multiplyAddPairs(Pairs a, Pairs b, Native<float> sums) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}

#else

inline constexpr uint32_t HighHalf = 0xffff0000;

/// To the nearest, with ties to even, in the high half of each lane.
STAN_FN Pairs roundInPlace(const float *from) {
  constexpr uint32_t QuietNan = 0x7fc00000, Infinity = 0x7f800000;
  const auto bits = loadBits<Pairs>(from);
  const Pairs rounded = bits + 0x7fff + (bits >> 16 & 1);
  return (bits << 1 > Infinity << 1 ? bits | QuietNan : rounded) & HighHalf;
}

STAN_FN Halves roundToHalves(const float *from) {
  return __builtin_convertvector(roundInPlace(from) >> 16, Halves);
}

STAN_FN Pairs roundToPairs(const float *firsts, const float *seconds) {
  return roundInPlace(firsts) >> 16 | roundInPlace(seconds);
}

STAN_FN Native<float> multiplyAddPairs(Pairs a, Pairs b, Native<float> sums) {
  using Floats = Native<float>;
  sums = multiplyAdd(__builtin_bit_cast(Floats, a & HighHalf),
                     __builtin_bit_cast(Floats, b & HighHalf), sums);
  return multiplyAdd(__builtin_bit_cast(Floats, a << 16),
                     __builtin_bit_cast(Floats, b << 16), sums);
}

#endif

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_PAIRS_H
