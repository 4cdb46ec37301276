//===- Vector.h - The values in one vector register -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Generated code is written once, for scalars and vectors alike: every
// operation here and in Math.h takes any mix of the two.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_VECTOR_H
#define STAN_RUNTIME_CPU_VECTOR_H

#include "runtime/cpu/Isa.h"
#include "runtime/kernel/Lanes.h"

#include <cstdint>
#include <type_traits>
#include <utility>

namespace stan {

/// One cache line of floats, whatever the width of a register.
inline constexpr int LanePadding = 16;

/// A processor overlaps loads with earlier stores by itself.
inline constexpr bool HoldsStores = false;
inline constexpr bool SharesStacks = false;

/// `T` is `float`, `int`, `unsigned` or `bool`; a true lane is an `int` of all
/// ones.
template <class T, int Width>
struct Vec {
  cpu::Native<std::conditional_t<std::is_same_v<T, bool>, int, T>, Width>
      values;
};

template <class T, int Width>
inline constexpr int WidthOf<Vec<T, Width>> = Width;

template <class T, int Width>
STAN_FN T lane(const Vec<T, Width> &vector, int i) {
  return vector.values[i];
}
template <int Width>
STAN_FN int lane(Lanes<Width> lanes, int i) {
  return lanes.first + i;
}
template <class T>
  requires std::is_arithmetic_v<T>
STAN_FN T lane(T scalar, int /*i*/) {
  return scalar;
}

namespace cpu {

template <class T>
using ElementOf = decltype(lane(std::declval<T>(), 0));

/// The widths that are not 0 are all the same.
template <class... Ts>
inline constexpr int CommonWidth = (WidthOf<Ts> | ...);

template <class Function, int... Is>
STAN_FN auto generateLanes(Function laneValue,
                           std::integer_sequence<int, Is...> /*lanes*/) {
  using T = decltype(laneValue(0));
  using Values = decltype(Vec<T, sizeof...(Is)>::values);
  if constexpr (std::is_same_v<T, bool>)
    return Vec<T, sizeof...(Is)>{Values{-int{laneValue(Is)}...}};
  else
    return Vec<T, sizeof...(Is)>{Values{laneValue(Is)...}};
}

template <int... Is>
STAN_FN auto iota(std::integer_sequence<int, Is...> /*lanes*/) {
  return Native<int, sizeof...(Is)>{Is...};
}

/// The `values` of `x` as a `Vec<T, Width>`.
template <class T, int Width, class From>
STAN_FN auto valuesAs(const From &x) {
  if constexpr (std::is_same_v<From, Vec<T, Width>>)
    return x.values;
  else if constexpr (WidthOf<From> == 0 && std::is_same_v<T, bool>)
    return Native<int, Width>{} - (x ? 1 : 0);
  else if constexpr (WidthOf<From> == 0)
    return static_cast<T>(x) - Native<T, Width>{}; // Adding 0 would lose -0.
  else if constexpr (IsLanes<From>)
    return valuesAs<T, Width>(Vec<int, Width>{
        x.first + iota(std::make_integer_sequence<int, Width>())});
  else if constexpr (std::is_same_v<T, bool>)
    return x.values != 0;
  else if constexpr (std::is_same_v<From, Vec<bool, Width>>)
    return __builtin_convertvector(-x.values, Native<T, Width>);
  else
    return __builtin_convertvector(x.values, Native<T, Width>);
}

} // namespace cpu

/// The vector of `laneValue(0)`, `laneValue(1)` and so on.
template <int Width, class Function>
STAN_FN auto generate(Function laneValue) {
  return cpu::generateLanes(laneValue,
                            std::make_integer_sequence<int, Width>());
}

/// `value`, with as many lanes as `index` has.
template <class Value, class Index>
STAN_FN auto spread(Value value, Index /*index*/) {
  using T = cpu::ElementOf<Value>;
  constexpr int Width = cpu::CommonWidth<Value, Index>;
  if constexpr (Width == 0)
    return value;
  else
    return Vec<T, Width>{cpu::valuesAs<T, Width>(value)};
}

// `Operand` and `Result` may name `Number`, the type of a lane of a + b.
#define STAN_OPERATOR(op, nativeOp, Operand, Result)                           \
  template <class A, class B>                                                  \
    requires(WidthOf<A> + WidthOf<B> > 0)                                      \
  STAN_FN auto operator op(const A &a, const B &b) {                           \
    using Number [[maybe_unused]] = decltype(lane(a, 0) + lane(b, 0));         \
    constexpr int Width = cpu::CommonWidth<A, B>;                              \
    return Vec<Result, Width>{cpu::valuesAs<Operand, Width>(a)                 \
                                  nativeOp cpu::valuesAs<Operand, Width>(b)};  \
  }
STAN_OPERATOR(+, +, Number, Number)
STAN_OPERATOR(-, -, Number, Number)
STAN_OPERATOR(*, *, Number, Number)
STAN_OPERATOR(/, /, Number, Number)
STAN_OPERATOR(%, %, Number, Number)
STAN_OPERATOR(^, ^, Number, Number)
STAN_OPERATOR(>>, >>, Number, Number)
STAN_OPERATOR(<, <, Number, bool)
STAN_OPERATOR(<=, <=, Number, bool)
STAN_OPERATOR(>, >, Number, bool)
STAN_OPERATOR(>=, >=, Number, bool)
STAN_OPERATOR(==, ==, Number, bool)
STAN_OPERATOR(!=, !=, Number, bool)
STAN_OPERATOR(&&, &, bool, bool)
STAN_OPERATOR(||, |, bool, bool)
#undef STAN_OPERATOR

template <class T, int Width>
STAN_FN Vec<T, Width> operator-(const Vec<T, Width> &a) {
  return {-a.values};
}
template <int Width>
STAN_FN Vec<bool, Width> operator!(const Vec<bool, Width> &a) {
  return {~a.values};
}

template <class Condition, class A, class B>
STAN_FN auto select(Condition condition, A a, B b) {
  using T = std::common_type_t<cpu::ElementOf<A>, cpu::ElementOf<B>>;
  constexpr int Width = cpu::CommonWidth<Condition, A, B>;
  if constexpr (Width == 0)
    return condition ? a : b;
  else if constexpr (WidthOf<Condition> == 0)
    return Vec<T, Width>{condition ? cpu::valuesAs<T, Width>(a)
                                   : cpu::valuesAs<T, Width>(b)};
  else
    return Vec<T, Width>{condition.values ? cpu::valuesAs<T, Width>(a)
                                          : cpu::valuesAs<T, Width>(b)};
}
STAN_FN auto min(auto a, auto b) { return select(b < a, b, a); }
STAN_FN auto max(auto a, auto b) { return select(a < b, b, a); }

template <class T>
STAN_FN auto toFloat(T a) {
  if constexpr (WidthOf<T> == 0)
    return static_cast<float>(a);
  else
    return Vec<float, WidthOf<T>>{cpu::valuesAs<float, WidthOf<T>>(a)};
}

template <class T>
STAN_FN auto toInteger(T a) {
  if constexpr (WidthOf<T> == 0)
    return static_cast<int>(a);
  else
    return Vec<int, WidthOf<T>>{cpu::valuesAs<int, WidthOf<T>>(a)};
}

/// A stored element as the `float` or `int` that arithmetic is done in.
STAN_FN auto widen(auto stored) { return +stored; }

template <class T>
STAN_FN T narrow(auto value) {
  return static_cast<T>(value);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it.
STAN_FN void flipBits(uint32_t *word, uint32_t bits) {
  __atomic_fetch_xor(word, bits, __ATOMIC_RELAXED);
}

STAN_FN auto *streamed(auto *address) { return address; }

// Bytes go by way of 16 bits: GCC converts lane by lane unless the size of an
// element exactly doubles or halves.
template <int Width, class T>
STAN_FN auto loadVector(const T *from) {
  cpu::Native<T, Width> stored;
  __builtin_memcpy(&stored, from, sizeof(stored));
  if constexpr (sizeof(T) == 1)
    return Vec<int, Width>{__builtin_convertvector(
        __builtin_convertvector(stored, cpu::Native<int16_t, Width>),
        cpu::Native<int, Width>)};
  else
    return Vec<T, Width>{stored};
}

template <class T, class Value, int Width>
STAN_FN void storeVector(T *to, const Vec<Value, Width> &vector) {
  const auto wide = cpu::valuesAs<decltype(widen(T())), Width>(vector);
  if constexpr (sizeof(T) == 1) {
    const auto bytes = __builtin_convertvector(
        __builtin_convertvector(wide, cpu::Native<int16_t, Width>),
        cpu::Native<T, Width>);
    __builtin_memcpy(to, &bytes, sizeof(bytes));
  } else {
    __builtin_memcpy(to, &wide, sizeof(wide));
  }
}

} // namespace stan

#endif // STAN_RUNTIME_CPU_VECTOR_H
