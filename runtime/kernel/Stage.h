//===- Stage.h - What a stage computes, on any back end ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_STAGE_H
#define STAN_RUNTIME_KERNEL_STAGE_H

#include "runtime/kernel/Access.h"

namespace stan {

/// How a reduction joins two values.
struct Sum {
  static constexpr float Identity = 0.0F;
  STAN_FN static auto combine(auto a, auto b) { return a + b; }
};

struct Max {
  static constexpr float Identity = -3.402823466e+38F;
  STAN_FN static auto combine(auto a, auto b) { return select(a < b, b, a); }
};

struct LogSumExp {
  static constexpr float Identity = Max::Identity;
  STAN_FN static auto combine(auto a, auto b) {
    return max(a, b) + log(1.0F + exp(-abs(a - b)));
  }
};

/// Finds a number that just the `rank(frame, kept...)` largest terms reach,
/// with any that tie with the last. No term may be negative, and they must run
/// along lanes.
struct KthLargest : Sum {
  /// Such numbers are in the order of their bits, so each pass settles a bit.
  /// `count(weigh)` sums `weigh(term)`.
  /// The threads of a warp must all make every pass.
  template <bool MayStopEarly>
  STAN_FN static float find(float rank, auto count) {
    uint32_t bits = 0;
    for (uint32_t bit = 1U << 30; bit != 0; bit >>= 1) {
      const auto probe = __builtin_bit_cast(float, bits | bit);
      const float reached =
          count([&](auto term) { return select(term >= probe, 1.0F, 0.0F); });
      bits |= reached >= rank ? bit : 0;
      if (MayStopEarly && reached == rank)
        break;
    }
    return __builtin_bit_cast(float, bits);
  }
};

/// Leaves a reduction's terms as they are.
struct Unweighed {
  STAN_FN auto operator()(auto term) const { return term; }
};

/// The algorithm for a backward product whose gradient is mostly zeros.
struct Sparse {};

/// The three products of a convolution or dense layer y = x * w.
enum class Role {
  /// y from x and w.
  Forward,
  /// dx from dy and w.
  InputGrad,
  /// dw from dy and x. A result with one more dimension than w holds partial
  /// sums: part p of P covers the p-th run of ceil(batch / P) samples.
  WeightGrad,
};

/// The geometry of a convolution over NCHW indices, with weights indexed by
/// filter, channel within the group, row and column. The shapes imply the
/// padding below and to the right.
template <class Kernel, class Stride, class Dilation, class Padding,
          int GroupCount = 1>
struct Window {
  static constexpr int Rows = Kernel::at(0), Columns = Kernel::at(1);
  static constexpr int StrideY = Stride::at(0), StrideX = Stride::at(1);
  static constexpr int DilationY = Dilation::at(0), DilationX = Dilation::at(1);
  static constexpr int Top = Padding::at(0), Left = Padding::at(1);
  static constexpr int Groups = GroupCount;
};

/// The geometry of a dense layer: x is [batch, ...], w is [units, ...] and y is
/// [batch, units].
struct NoWindow {};

namespace detail {
/// Wellons's lowbias32 hash.
template <class Unsigned>
STAN_FN Unsigned mix(Unsigned x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}
} // namespace detail

/// A number in [0, 1) that depends on its arguments alone, and so not on the
/// batch, the back end or the order of execution.
template <class Sample, class Element>
STAN_FN auto uniform(int key, int salt, Sample sample, Element element) {
  constexpr uint32_t Golden = 0x9e3779b9U;
  const auto stream = detail::mix(detail::mix(key + salt * Golden) ^ sample);
  return toFloat(detail::mix(stream + element * Golden) >> 8) * 0x1p-24F;
}

} // namespace stan

#endif // STAN_RUNTIME_KERNEL_STAGE_H
