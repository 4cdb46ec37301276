//===- Isa.h - What depends on the instruction set --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_ISA_H
#define STAN_RUNTIME_CPU_ISA_H

#include <cstdint>

#define STAN_FN [[gnu::always_inline]] inline
#define STAN_UNROLL _Pragma("GCC unroll 32")
#define STAN_NO_UNROLL _Pragma("GCC unroll 1")

// GCC 13 may rewrite a loop's addresses as offsets from null, then take the
// function to have no effect and drop its calls. `noipa` hides it from callers.
#ifdef __clang__
#define STAN_OUT_OF_LINE [[gnu::noinline]]
#else
#define STAN_OUT_OF_LINE [[gnu::noipa]]
#endif

namespace stan::cpu {

/// The floats in a vector register, and the number of such registers.
#if defined(__AVX512F__)
inline constexpr int VectorWidth = 16, VectorRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int VectorWidth = 8, VectorRegisters = 16;
#elif defined(__aarch64__)
inline constexpr int VectorWidth = 4, VectorRegisters = 32;
#else
inline constexpr int VectorWidth = 4, VectorRegisters = 16;
#endif

template <class T, int Width>
struct NativeOf {
  using Type [[gnu::vector_size(sizeof(T) * Width)]] = T;
};

/// The compiler's own vector type.
template <class T, int Width = VectorWidth>
using Native = typename NativeOf<T, Width>::Type;

/// a * b + c. When GCC tunes for AMD, it leaves sums in loops unfused unless it
/// is told. The builtins spare every trainer the parsing of <immintrin.h>.
STAN_FN Native<float> multiplyAdd(Native<float> a, Native<float> b,
                                  Native<float> c) {
#if defined(__clang__) || !defined(__AVX2__) || !defined(__FMA__)
  return a * b + c;
#elif defined(__AVX512F__)
  constexpr int AllLanes = -1, CurrentRounding = 4;
  return __builtin_ia32_vfmaddps512_mask(a, b, c, AllLanes, CurrentRounding);
#else
  return __builtin_ia32_vfmaddps256(a, b, c);
#endif
}

/// While it lives, this thread treats denormal numbers as zero. Decaying
/// momenta reach them, and each one can cost a hundred cycles.
class FlushDenormals {
public:
  FlushDenormals() { setMode(saved | FlushBits); }
  ~FlushDenormals() { setMode(saved); }
  FlushDenormals(const FlushDenormals &) = delete;
  FlushDenormals &operator=(const FlushDenormals &) = delete;

private:
#if defined(__x86_64__)
  static constexpr uint64_t FlushBits = 0x8040; // MXCSR.FTZ and MXCSR.DAZ
  static uint64_t mode() { return __builtin_ia32_stmxcsr(); }
  static void setMode(uint64_t bits) { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
  static constexpr uint64_t FlushBits = 1 << 24; // FPCR.FZ
  static uint64_t mode() {
    uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void setMode(uint64_t bits) {
    asm volatile("msr fpcr, %0" : : "r"(bits));
  }
#else
#error "the CPU back end needs an x86-64 or AArch64 processor"
#endif

  uint64_t saved = mode();
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_ISA_H
