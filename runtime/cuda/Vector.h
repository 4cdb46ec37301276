//===- Vector.h - A few values in one thread's registers --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Generated code is written once, for scalars and vectors alike: every
// operation here takes any mix of the two.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_VECTOR_H
#define STAN_RUNTIME_CUDA_VECTOR_H

#include "runtime/cuda/Ptx.h"
#include "runtime/kernel/Lanes.h"

#include <cmath>
#include <cstdint>
#include <type_traits>

#define STAN_FN __device__ __forceinline__
#ifdef __CUDA_ARCH__
#define STAN_PRAGMA(text) _Pragma(#text)
#else
#define STAN_PRAGMA(text)
#endif
#define STAN_UNROLL STAN_PRAGMA(unroll)
#define STAN_UNROLL_BY(count) STAN_PRAGMA(unroll(count))

namespace stan {

/// Eight bf16 values are one 16-byte access, and one row of an `ldmatrix`.
inline constexpr int LanePadding = 8;

/// Whether `store` heeds `Frame::held`.
inline constexpr bool HoldsStores = true;
/// Whether one block may take several samples through a stack at once.
inline constexpr bool SharesStacks = true;

struct BF16 {
  uint16_t bits;
};

/// `T` is `float`, `int`, `unsigned` or `bool`.
template <class T, int Width>
struct Vec {
  T values[Width];
};

/// Small integers, still packed as they were loaded.
template <int Width>
struct alignas(Width) Bytes {
  uint32_t words[Width / 4];
  STAN_FN int operator[](int i) const {
    return static_cast<int8_t>(words[i / 4] >> (i % 4 * 8));
  }
};

template <class T, int Width>
inline constexpr int WidthOf<Vec<T, Width>> = Width;
template <int Width>
inline constexpr int WidthOf<Bytes<Width>> = Width;

template <class T>
STAN_FN auto lane(const T &value, [[maybe_unused]] int i) {
  if constexpr (WidthOf<T> == 0)
    return value;
  else if constexpr (IsLanes<T>)
    return value.first + i;
  else if constexpr (requires { value[i]; })
    return value[i];
  else
    return value.values[i];
}

/// The vector of `laneValue(0)`, `laneValue(1)` and so on.
template <int Width, class Function>
STAN_FN auto generate(Function laneValue) {
  Vec<decltype(laneValue(0)), Width> result;
  STAN_UNROLL
  for (int i = 0; i < Width; ++i)
    result.values[i] = laneValue(i);
  return result;
}

template <class Function, class... Ts>
STAN_FN auto lanewise(Function function, const Ts &...operands) {
  // The widths that are not 0 are all the same.
  constexpr int Width = (WidthOf<Ts> | ...);
  if constexpr (Width == 0)
    return function(operands...);
  else
    return generate<Width>(
        [&](int i) { return function(lane(operands, i)...); });
}

/// `value`, with as many lanes as `index` has.
STAN_FN auto spread(auto value, auto index) {
  return lanewise([](auto x, int) { return x; }, value, index);
}

#define STAN_OPERATOR(op)                                                      \
  template <class A, class B>                                                  \
    requires(WidthOf<A> + WidthOf<B> > 0)                                      \
  STAN_FN auto operator op(const A &a, const B &b) {                           \
    return lanewise([](auto x, auto y) { return x op y; }, a, b);              \
  }
STAN_OPERATOR(+)
STAN_OPERATOR(-)
STAN_OPERATOR(*)
STAN_OPERATOR(/)
STAN_OPERATOR(%)
STAN_OPERATOR(^)
STAN_OPERATOR(>>)
STAN_OPERATOR(<)
STAN_OPERATOR(<=)
STAN_OPERATOR(>)
STAN_OPERATOR(>=)
STAN_OPERATOR(==)
STAN_OPERATOR(!=)
STAN_OPERATOR(&&)
STAN_OPERATOR(||)
#undef STAN_OPERATOR

/// One instruction a lane, where unpacking first would take two or three.
template <int Width>
STAN_FN auto operator==(const Bytes<Width> &a, const int &b) {
  const bool fits = b == static_cast<int8_t>(b);
  const uint32_t repeated = static_cast<uint8_t>(b) * 0x01010101U;
  return generate<Width>([&](int i) {
    return fits && ((a.words[i / 4] ^ repeated) & 0xffU << (i % 4 * 8)) == 0;
  });
}

template <int Width>
STAN_FN auto operator!=(const Bytes<Width> &a, const int &b) {
  return lanewise([](bool isEqual) { return !isEqual; }, a == b);
}

template <class T, int Width>
STAN_FN auto operator-(const Vec<T, Width> &a) {
  return lanewise([](T x) { return -x; }, a);
}
template <int Width>
STAN_FN auto operator!(const Vec<bool, Width> &a) {
  return lanewise([](bool x) { return !x; }, a);
}

STAN_FN auto select(auto condition, auto a, auto b) {
  return lanewise([](bool c, auto x, auto y) { return c ? x : y; }, condition,
                  a, b);
}
STAN_FN auto min(auto a, auto b) { return select(b < a, b, a); }
STAN_FN auto max(auto a, auto b) { return select(a < b, b, a); }
/// With fast math, powf is 2^(y log2 x), which is NaN for any x < 0 and for
/// 0^0.
STAN_FN auto pow(auto a, auto b) {
  return lanewise(
      [](float x, float y) {
        const float power =
            y == 0 ? 1.0F : ::powf(y == ::floorf(y) ? ::fabsf(x) : x, y);
        return x < 0 && y != 2 * ::floorf(y / 2) ? -power : power;
      },
      a, b);
}
STAN_FN auto toFloat(auto a) {
  return lanewise([](auto x) { return static_cast<float>(x); }, a);
}

STAN_FN auto toInteger(auto a) {
  return lanewise([](float x) { return static_cast<int>(x); }, a);
}

#define STAN_FUNCTION(name, scalar)                                            \
  STAN_FN auto name(auto a) {                                                  \
    return lanewise([](float x) { return ::scalar(x); }, a);                   \
  }
STAN_FUNCTION(abs, fabsf)
STAN_FUNCTION(erf, erff)
STAN_FUNCTION(exp, expf)
STAN_FUNCTION(log, logf)
STAN_FUNCTION(sqrt, sqrtf)
STAN_FUNCTION(tanh, tanhf)
#undef STAN_FUNCTION

/// A stored element as the `float` or `int` that arithmetic is done in.
template <class T>
STAN_FN auto widen(T stored) {
  if constexpr (std::is_same_v<T, BF16>)
    return __uint_as_float(static_cast<uint32_t>(stored.bits) << 16);
  else
    return +stored;
}

template <class T>
STAN_FN T narrow(auto value) {
  if constexpr (std::is_same_v<T, BF16>)
    return {static_cast<uint16_t>(ptx::packBf16(value, 0.0F))};
  else
    return static_cast<T>(value);
}

namespace detail {
/// Aligned so that it moves in as few accesses as possible.
template <class T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) Packed {
  T values[Count];
};

/// Forming a reference has UBSan check the alignment, as a plain copy does not.
template <class T, int Count>
STAN_FN const Packed<T, Count> &packedAt(const void *address) {
  return *static_cast<const Packed<T, Count> *>(address);
}
template <class T, int Count>
STAN_FN Packed<T, Count> &packedAt(void *address) {
  return *static_cast<Packed<T, Count> *>(address);
}
} // namespace detail

/// For what a step touches once, and should not crowd its activations out.
STAN_FN auto *streamed(auto *address) { return ptx::evictFirst(address); }

STAN_FN void flipBits(uint32_t *word, uint32_t bits) { atomicXor(word, bits); }

template <int Width, class T>
STAN_FN auto loadVector(const T *from) {
  if constexpr (std::is_same_v<T, int8_t> && Width >= 4) {
    return *reinterpret_cast<const Bytes<Width> *>(from);
  } else if constexpr (std::is_same_v<T, BF16> && Width > 1) {
    const auto pairs = detail::packedAt<uint32_t, Width / 2>(from);
    return generate<Width>([&](int i) {
      const uint32_t pair = pairs.values[i / 2];
      return __uint_as_float(i % 2 == 0 ? pair << 16 : pair & 0xffff0000U);
    });
  } else {
    const auto packed = detail::packedAt<T, Width>(from);
    return generate<Width>([&](int i) { return widen(packed.values[i]); });
  }
}

template <class T, class Value, int Width>
STAN_FN void storeVector(T *to, const Vec<Value, Width> &vector) {
  if constexpr (std::is_same_v<T, BF16> && Width > 1) {
    detail::Packed<uint32_t, Width / 2> pairs;
    STAN_UNROLL
    for (int i = 0; i < Width; i += 2)
      pairs.values[i / 2] = ptx::packBf16(lane(vector, i), lane(vector, i + 1));
    detail::packedAt<uint32_t, Width / 2>(to) = pairs;
  } else {
    detail::Packed<T, Width> packed;
    STAN_UNROLL
    for (int i = 0; i < Width; ++i)
      packed.values[i] = narrow<T>(lane(vector, i));
    detail::packedAt<T, Width>(to) = packed;
  }
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_VECTOR_H
