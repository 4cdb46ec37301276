//===- Axis.h - The geometry of a sliding window ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_AXIS_H
#define STAN_RUNTIME_CPU_AXIS_H

#include "runtime/cpu/Loops.h"
#include "runtime/cpu/Task.h"

namespace stan::cpu {

/// Along one axis, output `o` sums over the taps `t` the source at
///
///   (o * outputStride + t * tapStride - padding) / spacing
///
/// wherever that is a whole number in [0, sources). The spacing is above 1 only
/// in the input gradient of a strided convolution, whose output stride is 1.
struct Axis {
  int outputs = 1;
  int taps = 1;
  int sources = 1;
  int outputStride = 1;
  int tapStride = 1;
  int padding = 0;
  int spacing = 1;

  /// The distance between the taps that one output uses.
  constexpr int tapPeriod() const {
    int period = 1;
    while (period * tapStride % spacing != 0)
      ++period;
    return period;
  }

  /// The distance between the sources that one output uses.
  constexpr int sourcePeriod() const {
    return tapPeriod() * tapStride / spacing;
  }

  constexpr int position(int output, int tap) const {
    return output * outputStride + tap * tapStride - padding;
  }

  /// The first of `range` that puts `output` on a whole source, or its end.
  constexpr int firstWholeTap(int output, Range range) const {
    int tap = range.begin;
    while (tap < range.end && position(output, tap) % spacing != 0)
      ++tap;
    return tap;
  }

  /// The `i` in `range` for which `start + i * stride` is not in the padding.
  constexpr Range inside(int start, int stride, Range range) const {
    const int limit = (sources - 1) * spacing + 1;
    if (start < 0 && range.begin < ceilDiv(-start, stride))
      range.begin = ceilDiv(-start, stride);
    if (start + (range.end - 1) * stride >= limit)
      range.end = start < limit ? ceilDiv(limit - start, stride) : 0;
    return range.begin < range.end ? range : Range();
  }

  /// The outputs that use `tap`, when the spacing is 1.
  constexpr Range outputsOf(int tap) const {
    return inside(position(0, tap), outputStride, {0, outputs});
  }
};

/// The terms of one output, a period apart.
struct Reach {
  int firstTap = 0;
  int firstSource = 0;
  int count = 0;
};

template <Axis Along>
STAN_FN Reach reachOf(int output, Range taps) {
  constexpr int Period = Along.tapPeriod();
  taps = Along.inside(Along.position(output, 0), Along.tapStride, taps);
  const int first = Along.firstWholeTap(output, taps);
  if (first == taps.end)
    return {};
  return {first, Along.position(output, first) / Along.spacing,
          ceilDiv(taps.end - first, Period)};
}

/// A few outputs, `spacing` apart so that they use the same taps.
struct Strip {
  int firstTap = 0;
  int firstSource = 0;
  /// The strip's own geometry, counted from that tap and source. Its spacing is
  /// 1, and it is the same for all strips that stay clear of the padding.
  Axis axis;
};

/// Strips of up to `length` outputs tile an axis in turn, one for each phase.
constexpr int stripCount(const Axis &axis, int length) {
  return ceilDiv(axis.outputs, length * axis.spacing) * axis.spacing;
}

constexpr int firstOutputOf(const Axis &axis, int length, int strip) {
  return strip / axis.spacing * length * axis.spacing + strip % axis.spacing;
}

constexpr Strip stripOf(const Axis &axis, int length, int strip) {
  const int output = firstOutputOf(axis, length, strip);
  const int tap = axis.firstWholeTap(output, {0, axis.taps});
  const int source = axis.position(output, tap) / axis.spacing;
  const int left = ceilDiv(axis.outputs - output, axis.spacing);
  if (tap == axis.taps || source >= axis.sources)
    return {.axis = {.taps = 0}};

  Axis local{.outputs = left < length ? left : length,
             .taps = ceilDiv(axis.taps - tap, axis.tapPeriod()),
             .outputStride = axis.outputStride,
             .tapStride = axis.sourcePeriod(),
             .padding = source < 0 ? -source : 0};
  const int firstSource = source + local.padding;
  const int wanted = local.position(local.outputs - 1, local.taps - 1) + 1;
  const int available = axis.sources - firstSource;
  local.sources = wanted < available ? wanted : available;
  return {tap, firstSource, local};
}

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_AXIS_H
