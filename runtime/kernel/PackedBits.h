//===- PackedBits.h - Loads and stores of a bit or two ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_PACKEDBITS_H
#define STAN_RUNTIME_KERNEL_PACKEDBITS_H

#include "runtime/kernel/Buffer.h"

#include <cstdint>
#include <type_traits>

namespace stan::detail {

/// A run of `Width` aligned lanes of `B`, which lies within one word.
template <class B, int Width>
class BitRun {
  static constexpr int Each = BitsOf<typename B::Element>;
  static constexpr int Length = Width * Each;
  static_assert(B::In == Space::Entries && Length <= 32);

public:
  template <int... Ds, class... Ints>
  STAN_FN BitRun(const Frame &frame, std::integer_sequence<int, Ds...> /*dims*/,
                 Ints... index) {
    const unsigned position =
        (0 + ... + (index * std::integral_constant<int, B::step(Ds)>::value));
    word =
        B::template data<uint32_t>(frame, (0 + ... + (Ds == 0 ? index : 0))) +
        position / (32 / Each);
    first = position % (32 / Each) * Each;
  }

  STAN_FN auto load() const {
    const uint32_t bits = read() >> first;
    return toFloat(generate<Width>([&](int i) {
      return static_cast<int>(bits >> (i * Each) & ((1U << Each) - 1));
    }));
  }

  STAN_FN void store(auto values) const {
    uint32_t bits = 0;
    STAN_UNROLL
    for (int i = 0; i < Width; ++i)
      bits |= static_cast<uint32_t>(static_cast<int>(lane(values, i)))
              << (i * Each);
    if constexpr (Length >= 8) {
      using Unit = std::conditional_t<
          Length == 8, uint8_t,
          std::conditional_t<Length == 16, uint16_t, uint32_t>>;
      reinterpret_cast<Unit *>(word)[first / Length] = static_cast<Unit>(bits);
    } else if (const uint32_t changed =
                   (read() ^ bits << first) & ((1U << Length) - 1) << first) {
      // Other threads own the rest of the byte.
      flipBits(word, changed);
    }
  }

private:
  /// As bytes, since the stores have several widths.
  STAN_FN uint32_t read() const {
    uint32_t bits = 0;
    __builtin_memcpy(&bits, __builtin_assume_aligned(word, sizeof(bits)),
                     sizeof(bits));
    return bits;
  }

  uint32_t *word;
  unsigned first;
};

} // namespace stan::detail

#endif // STAN_RUNTIME_KERNEL_PACKEDBITS_H
