//===- SparseProduct.h - Products of thinned gradients ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task owns a run of one row of the result, which stays in the workspace. For
// each nonzero gradient it adds a multiple of a row of the other operand. It
// suits backward products whose gradient is nearly all zeros.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_SPARSEPRODUCT_H
#define STAN_RUNTIME_CPU_SPARSEPRODUCT_H

#include "runtime/cpu/Product.h"

namespace stan {
namespace cpu {

/// A sum of multiples of rows, which are added a few at a time.
class RowSum {
public:
  /// `count` is a multiple of the vectors' width.
  RowSum(float *sums, int count) : sums(sums), count(count) {
    __builtin_memset(sums, 0, sizeof(float) * count);
  }

  STAN_FN void add(float factor, const float *row) {
    factors[waiting] = factor;
    rows[waiting] = row;
    if (++waiting == AtOnce)
      addWaiting<AtOnce>(0);
    waiting %= AtOnce;
  }

  STAN_FN void finish() {
    for (int i = 0; i < waiting; ++i)
      addWaiting<1>(i);
  }

private:
  static constexpr int AtOnce = 4;

  template <int Count>
  STAN_OUT_OF_LINE void addWaiting(int first) const {
    // No store can alias a local copy.
    const RowSum own = *this;
    for (int at = 0; at < own.count; at += VectorWidth) {
      Native<float> sum = loadVector<VectorWidth>(own.sums + at).values;
      STAN_UNROLL
      for (int i = 0; i < Count; ++i)
        sum = multiplyAdd(
            valuesAs<float, VectorWidth>(own.factors[first + i]),
            loadVector<VectorWidth>(own.rows[first + i] + at).values, sum);
      storeVector(own.sums + at, Vec<float, VectorWidth>{sum});
    }
  }

  float *sums;
  int count;
  int waiting = 0;
  float factors[AtOnce] = {};
  const float *rows[AtOnce] = {};
};

/// Calls `visit(i, value)` for those of `Count` values, `Step` apart, that are
/// not zero. It lists them first, as a branch on each would be mispredicted.
template <int Count, int Step>
STAN_FN void forEachNonzero(const float *values, auto visit) {
  constexpr int Run = 256;
  for (int first = 0; first < Count; first += Run) {
    int found[Run + 1];
    int count = 0;
    for (int i = first; i < min(first + Run, Count); ++i) {
      found[count] = i;
      count += __builtin_bit_cast(uint32_t, values[i * Step]) << 1 != 0;
    }
    for (int i = 0; i < count; ++i)
      visit(found[i], values[found[i] * Step]);
  }
}

} // namespace cpu

/// The other operand and the result have lanes along channels. A row is a pixel
/// or a tap of a convolution, and a whole sample or filter of a dense layer.
template <Role Kind, class Dy, class Rhs, class Result, class Geometry>
class Product<Kind, Dy, Rhs, Result, Geometry, Sparse> {
  static_assert(Kind != Role::Forward && Rhs::LaneDim == 1 &&
                Result::LaneDim == 1);
  static constexpr bool IsDense = std::is_same_v<Geometry, NoWindow>;
  static constexpr int RowLength = IsDense ? Result::stride(0) : Result::Pitch;
  static constexpr int RunLength =
      LanePadding * cpu::evenPiece(RowLength / LanePadding,
                                   cpu::FirstLevelFloats / 2 / LanePadding);
  static constexpr int Runs = ceilDiv(RowLength, RunLength);

  /// Each calls `add(gradient, offset)` with where its row of `Rhs` starts.
  STAN_FN static void findDenseTerms(const float *dy, int row, auto add) {
    constexpr int Along = Kind == Role::InputGrad ? 1 : 0;
    cpu::forEachNonzero<Dy::size(Along), Dy::stride(Along)>(
        dy + row * Dy::stride(1 - Along),
        [&](int i, float gradient) { add(gradient, i * Rhs::stride(0)); });
  }

  STAN_FN static void findPixelTerms(const float *dy, int sample, int y, int x,
                                     auto add) {
    using G = Geometry;
    for (int r = 0; r < G::Rows; ++r) {
      for (int s = 0; s < G::Columns; ++s) {
        const unsigned down = y + G::Top - r * G::DilationY;
        const unsigned across = x + G::Left - s * G::DilationX;
        if (down % G::StrideY != 0 || down / G::StrideY >= Dy::size(2) ||
            across % G::StrideX != 0 || across / G::StrideX >= Dy::size(3))
          continue;
        cpu::forEachNonzero<Dy::size(1), 1>(
            dy + cpu::offsetOf(cpu::stepsOf<Dy>(0), sample, down / G::StrideY,
                               across / G::StrideX),
            [&](int filter, float gradient) {
              add(gradient, cpu::offsetOf(cpu::stepsOf<Rhs>(0), filter, r, s));
            });
      }
    }
  }

  STAN_FN static void findTapTerms(const float *dy, int filter, int r, int s,
                                   auto add) {
    using G = Geometry;
    constexpr int Height = Dy::size(2), Width = Dy::size(3);
    cpu::forEachNonzero<Dy::size(0) * Height * Width, Dy::Pitch>(
        dy + filter, [&](int pixel, float gradient) {
          const unsigned y =
              pixel / Width % Height * G::StrideY + r * G::DilationY - G::Top;
          const unsigned x =
              pixel % Width * G::StrideX + s * G::DilationX - G::Left;
          if (y < Rhs::size(2) && x < Rhs::size(3))
            add(gradient, cpu::offsetOf(cpu::stepsOf<Rhs>(0),
                                        pixel / Width / Height, y, x));
        });
  }

public:
  static constexpr int Samples = Result::size(0);

  template <cpu::Placement Where>
  static constexpr int tasks() {
    static_assert(Where == cpu::Placement::Launch);
    return Result::stride(-1) / RowLength * Runs;
  }

  template <class Stage, cpu::Placement Where>
  [[gnu::flatten]] STAN_OUT_OF_LINE static void
  run(const Frame &sharedFrame, cpu::Workspace &workspace, int /*sample*/,
      cpu::Range range) {
    const Frame frame = sharedFrame;
    for (int task = range.begin; task < range.end; ++task) {
      const int row = task / Runs;
      const int first = task % Runs * RunLength;
      const int count = min(RunLength, RowLength - first);
      cpu::RowSum sum(workspace.sums, count);
      auto add = [&](float gradient, int offset) {
        sum.add(gradient, Rhs::data(frame) + offset + first);
      };
      constexpr int Height = Result::size(2), Width = Result::size(3);
      if constexpr (IsDense)
        findDenseTerms(Dy::data(frame), row, add);
      else if constexpr (Kind == Role::InputGrad)
        findPixelTerms(Dy::data(frame), row / Width / Height,
                       row / Width % Height, row % Width, add);
      else
        findTapTerms(Dy::data(frame), row / Width / Height,
                     row / Width % Height, row % Width, add);
      sum.finish();

      STAN_NO_UNROLL
      for (int at = 0; at < count; at += cpu::VectorWidth) {
        const int column = first + at;
        Result::template visit<cpu::VectorWidth>(
            row * RowLength + column, [&](auto... index) {
              Stage::epilogue(frame,
                              loadVector<cpu::VectorWidth>(workspace.sums + at),
                              index...);
            });
      }
    }
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CPU_SPARSEPRODUCT_H
