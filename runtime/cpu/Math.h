//===- Math.h - Elementary functions on whole vectors -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each is within a few units in the last place and follows C at infinities,
// zeros and NaN. A scalar goes through the same arithmetic as a lane, so no
// result depends on the C library. The polynomials of exp, tanh and erf are
// weighted least-squares fits at Chebyshev nodes, good to 5e-9.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_MATH_H
#define STAN_RUNTIME_CPU_MATH_H

#include "runtime/cpu/Vector.h"

#include <climits>

namespace stan {
namespace cpu {

inline constexpr float Infinity = __builtin_inff();
inline constexpr float NotANumber = __builtin_nanf("");

/// ln 2, split so that its high part times an exponent is exact.
inline constexpr float Ln2High = 0.693359375F, Ln2Low = -2.12194440e-4F;

template <int Width>
using Floats = Vec<float, Width>;

template <int Width>
STAN_FN Native<int, Width> bitsOf(Floats<Width> x) {
  return __builtin_bit_cast(Native<int, Width>, x.values);
}
template <int Width>
STAN_FN Floats<Width> fromBits(Native<int, Width> bits) {
  return {__builtin_bit_cast(Native<float, Width>, bits)};
}

/// The coefficients start with the constant term.
STAN_FN auto polynomial(auto x, float first, auto... rest) {
  if constexpr (sizeof...(rest) == 0)
    return first;
  else
    return Floats<WidthOf<decltype(x)>>{
        valuesAs<float, WidthOf<decltype(x)>>(polynomial(x, rest...)) *
            x.values +
        first};
}

template <int Width>
STAN_FN Floats<Width> absOf(Floats<Width> x) {
  return fromBits<Width>(bitsOf(x) & INT_MAX);
}

/// `magnitude` must not be negative.
template <int Width>
STAN_FN Floats<Width> withSignOf(Floats<Width> x, Floats<Width> magnitude) {
  return fromBits<Width>(bitsOf(magnitude) | (bitsOf(x) & INT_MIN));
}

template <int Width>
STAN_FN Floats<Width> sqrtOf(Floats<Width> x) {
  return generate<Width>([&](int i) { return __builtin_sqrtf(lane(x, i)); });
}

template <int Width>
STAN_FN Floats<Width> expOf(Floats<Width> x) {
  // Beyond these bounds the result is 0 or infinite. NaN passes through.
  x = min(max(x, -105.0F), 89.0F);
  // x = n ln 2 + r. The sum rounds n to a whole number in its low bits.
  constexpr float Rounder = 0x1.8p23F;
  const Floats<Width> shifted = x * 1.44269504F + Rounder;
  const Floats<Width> n = shifted - Rounder;
  const Floats<Width> r = x - n * Ln2High - n * Ln2Low;
  const Floats<Width> power =
      polynomial(r, 1.0F, 1.0F, 0.5F, 0.166665092F, 0.041666247F, 0.0083698649F,
                 0.00139475928F);
  // 2^n comes in two halves, as it may be out of range itself.
  const auto exponent = bitsOf(shifted) << 16 >> 16;
  const auto half = exponent >> 1;
  return power * fromBits<Width>((half + 127) << 23) *
         fromBits<Width>((exponent - half + 127) << 23);
}

/// A positive, finite number as mantissa * 2^exponent, with the mantissa
/// between sqrt(1/2) and sqrt(2).
template <int Width>
struct Factored {
  Floats<Width> mantissa;
  Floats<Width> exponent;
};

template <int Width>
STAN_FN Factored<Width> factor(Floats<Width> x) {
  constexpr int SqrtHalfBits = 0x3f3504f3;
  const auto isDenormal = x < 0x1p-126F;
  const auto bits = bitsOf(select(isDenormal, x * 0x1p23F, x)) & INT_MAX;
  const Vec<int, Width> exponent{(bits - SqrtHalfBits) >> 23};
  return {fromBits<Width>(bits - (exponent.values << 23)),
          toFloat(select(isDenormal, exponent - 23, exponent))};
}

/// `ordinary` where `x` is positive and finite, and log(x) elsewhere.
template <int Width>
STAN_FN Floats<Width> withLogEdges(Floats<Width> x, Floats<Width> ordinary) {
  return select(x > 0.0F, select(x < Infinity, ordinary, x),
                select(x == 0.0F, -Infinity, NotANumber));
}

template <int Width>
STAN_FN Floats<Width> logOf(Floats<Width> x) {
  const auto [mantissa, exponent] = factor(x);
  // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
  const Floats<Width> f = mantissa - 1.0F;
  const Floats<Width> s = f / (mantissa + 1.0F);
  const Floats<Width> tail =
      s * s * polynomial(s * s, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
  return withLogEdges(x, f - (s * (f - tail) - exponent * Ln2Low) +
                             exponent * Ln2High);
}

/// x^y for x >= 0. The error of y log(x) becomes the result's relative error,
/// so that product is formed in double precision.
template <int Width>
STAN_FN Floats<Width> powOfMagnitude(Floats<Width> x, Floats<Width> y) {
  using Doubles = Native<double, Width>;
  using Singles = Native<float, Width>;
  const auto [mantissa, exponent] = factor(x);
  const Doubles m = __builtin_convertvector(mantissa.values, Doubles);
  const Doubles s = (m - 1.0) / (m + 1.0);
  const Doubles z = s * s;
  const Doubles series =
      2.0 +
      z * (2.0 / 3 +
           z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9 + z * (2.0 / 11)))));
  const Doubles product =
      __builtin_convertvector(y.values, Doubles) *
      (s * series +
       __builtin_convertvector(exponent.values, Doubles) * 0.6931471805599453);
  const Floats<Width> high{__builtin_convertvector(product, Singles)};
  const Floats<Width> low{__builtin_convertvector(
      product - __builtin_convertvector(high.values, Doubles), Singles)};

  const auto isOrdinary = x > 0.0F && x < Infinity;
  const Floats<Width> power =
      expOf(select(isOrdinary, high, y * withLogEdges(x, x)));
  return select(isOrdinary && absOf(high) < 105.0F, power * (1.0F + low),
                power);
}

/// `x` must not be negative.
template <int Width>
STAN_FN Vec<bool, Width> isWhole(Floats<Width> x) {
  return x >= 0x1p23F || x + 0x1p23F - 0x1p23F == x;
}

template <int Width>
STAN_FN Floats<Width> powOf(Floats<Width> x, Floats<Width> y) {
  const Floats<Width> magnitude =
      select(y == 0.0F || x == 1.0F || (x == -1.0F && absOf(y) == Infinity),
             1.0F, powOfMagnitude(absOf(x), y));
  const Floats<Width> ofWhole =
      select(isWhole(absOf(y) * 0.5F), magnitude, withSignOf(x, magnitude));
  return select(isWhole(absOf(y)), ofWhole,
                select(x < 0.0F && x > -Infinity, NotANumber, magnitude));
}

template <int Width>
STAN_FN Floats<Width> tanhOf(Floats<Width> x) {
  const Floats<Width> a = absOf(x);
  const Floats<Width> small =
      a + a * (a * a) *
              polynomial(a * a, -0.333332807F, 0.133314312F, -0.0537391566F,
                         0.0206378624F, -0.0057040425F);
  const Floats<Width> large = 1.0F - 2.0F / (expOf(a + a) + 1.0F);
  return withSignOf(x, select(a < 0.625F, small, large));
}

template <int Width>
STAN_FN Floats<Width> erfOf(Floats<Width> x) {
  // From 4 on, the result rounds to 1.
  const Floats<Width> a = min(absOf(x), 4.0F);
  const Floats<Width> small =
      a + a * polynomial(a * a, 0.128379166F, -0.37612626F, 0.112835974F,
                         -0.0268543288F, 0.00518931216F, -0.000801885501F,
                         7.88249745e-05F);
  const Floats<Width> logOfComplement =
      polynomial(a - 1.0F, -1.84960556F, -2.6389668F, -0.843117774F,
                 -0.0415030532F, 0.009895253F, -0.0018296357F, 0.000186551712F);
  return withSignOf(x, select(a < 1.0F, small, 1.0F - expOf(logOfComplement)));
}

/// `x` as floats; a scalar takes one lane if `Width` is 0.
template <int Width>
STAN_FN auto asFloats(auto x) {
  constexpr int Count = Width == 0 ? 1 : Width;
  return Floats<Count>{valuesAs<float, Count>(x)};
}

/// Undoes `asFloats`.
template <int Width>
STAN_FN auto fromFloats(auto floats) {
  if constexpr (Width == 0)
    return lane(floats, 0);
  else
    return floats;
}

} // namespace cpu

#define STAN_FUNCTION(name)                                                    \
  template <class T>                                                           \
  STAN_FN auto name(T a) {                                                     \
    return cpu::fromFloats<WidthOf<T>>(                                        \
        cpu::name##Of(cpu::asFloats<WidthOf<T>>(a)));                          \
  }
STAN_FUNCTION(abs)
STAN_FUNCTION(erf)
STAN_FUNCTION(exp)
STAN_FUNCTION(log)
STAN_FUNCTION(sqrt)
STAN_FUNCTION(tanh)
#undef STAN_FUNCTION

template <class A, class B>
STAN_FN auto pow(A a, B b) {
  constexpr int Width = cpu::CommonWidth<A, B>;
  return cpu::fromFloats<Width>(
      cpu::powOf(cpu::asFloats<Width>(a), cpu::asFloats<Width>(b)));
}

} // namespace stan

#endif // STAN_RUNTIME_CPU_MATH_H
