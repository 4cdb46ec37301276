//===- Tile.h - The register-blocked inner loops ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A tile is a few members by a few vectors of sums, all in registers. Each step
// broadcasts one scalar for each member and multiplies it by the same vectors.
// The kernels know only distances, so stages of one shape share their code.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_TILE_H
#define STAN_RUNTIME_CPU_TILE_H

#include "runtime/cpu/Axis.h"

namespace stan::cpu {

/// A number for each of the three loops of a sum.
struct PerLoop {
  int depth = 0;
  int row = 0;
  int column = 0;
};

constexpr int offsetOf(PerLoop steps, int depth, int row, int column) {
  return depth * steps.depth + row * steps.row + column * steps.column;
}

/// Steps are in floats.
struct TileShape {
  int members;
  int vectors;
  int memberStep;
  PerLoop scalarSteps;
  PerLoop vectorSteps;
  /// The loops are row, column, depth; otherwise depth, row, column.
  bool isDepthInnermost;
};

/// Writes [member][vector][lane] to `sums`, or adds to them if it `resumes`.
using TileKernel = void (*)(const float *scalars, const float *vectors,
                            PerLoop counts, float *sums, bool resumes);

template <TileShape Shape>
class Tile {
public:
  /// All members have the same terms.
  STAN_OUT_OF_LINE static void sumUniform(const float *scalars,
                                          const float *vectors, PerLoop counts,
                                          float *sums, bool resumes) {
    Registers registers;
    begin(registers, sums, resumes);
    addTerms<0, Shape.members>(registers, scalars, vectors, counts);
    end(registers, sums);
  }

  /// The members are the outputs of `Columns`, which also sets the taps.
  template <Axis Columns>
  STAN_OUT_OF_LINE static void sumSliding(const float *scalars,
                                          const float *vectors, PerLoop counts,
                                          float *sums, bool resumes) {
    Registers registers;
    begin(registers, sums, resumes);
    addTapsFrom<Columns, 0>(registers, scalars, vectors, counts);
    end(registers, sums);
  }

private:
  static constexpr int Vectors = Shape.vectors;
  static constexpr int Size = Shape.members * Vectors;
  using Registers = Native<float>[Size];

  STAN_FN static void begin(Registers &registers, const float *sums,
                            bool resumes) {
    STAN_UNROLL
    for (int i = 0; i < Size; ++i)
      registers[i] = Native<float>{};
    if (!resumes)
      return;
    STAN_UNROLL
    for (int i = 0; i < Size; ++i)
      registers[i] = loadVector<VectorWidth>(sums + i * VectorWidth).values;
  }

  STAN_FN static void end(const Registers &registers, float *sums) {
    STAN_UNROLL
    for (int i = 0; i < Size; ++i)
      storeVector(sums + i * VectorWidth,
                  Vec<float, VectorWidth>{registers[i]});
  }

  /// `scalars` points at the scalar of the member `Begin`.
  template <int Begin, int End>
  STAN_FN static void addTerm(Registers &registers, const float *scalars,
                              const float *vectors) {
    Native<float> factors[Vectors];
    STAN_UNROLL
    for (int v = 0; v < Vectors; ++v)
      factors[v] = loadVector<VectorWidth>(vectors + v * VectorWidth).values;
    STAN_UNROLL
    for (int member = Begin; member < End; ++member) {
      const Native<float> scalar = valuesAs<float, VectorWidth>(
          scalars[(member - Begin) * Shape.memberStep]);
      STAN_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Native<float> &sum = registers[member * Vectors + v];
        sum = multiplyAdd(scalar, factors[v], sum);
      }
    }
  }

  /// Reorders `loops` so that `depth` is the outermost and `column` the
  /// innermost.
  static constexpr PerLoop nested(PerLoop loops) {
    return Shape.isDepthInnermost
               ? PerLoop{loops.row, loops.column, loops.depth}
               : loops;
  }

  template <int Begin, int End>
  STAN_FN static void addTerms(Registers &registers, const float *scalars,
                               const float *vectors, PerLoop counts) {
    constexpr PerLoop A = nested(Shape.scalarSteps);
    constexpr PerLoop B = nested(Shape.vectorSteps);
    const auto [outer, middle, inner] = nested(counts);
    STAN_NO_UNROLL
    for (ptrdiff_t i = 0; i < outer; ++i) {
      STAN_NO_UNROLL
      for (ptrdiff_t j = 0; j < middle; ++j) {
        const float *a = scalars + i * A.depth + j * A.row;
        const float *b = vectors + i * B.depth + j * B.row;
        STAN_NO_UNROLL
        for (int k = inner; k > 0; --k, a += A.column, b += B.column) {
          // Neighbouring taps share scalars. A compiler that sees this keeps
          // them in registers, and spills the sums.
          asm("" : "+r"(a));
          addTerm<Begin, End>(registers, a, b);
        }
      }
    }
  }

  /// The end of the run of taps that the same members use as `tap`.
  static constexpr int endOfRun(const Axis &columns, int tap) {
    int end = tap + 1;
    while (end < columns.taps &&
           columns.outputsOf(end) == columns.outputsOf(tap))
      ++end;
    return end;
  }

  /// One loop nest for each run, so that no term in the padding is computed.
  template <Axis Columns, int Tap>
  STAN_FN static void addTapsFrom(Registers &registers, const float *scalars,
                                  const float *vectors, PerLoop counts) {
    if constexpr (Tap < Columns.taps) {
      constexpr Range Members = Columns.outputsOf(Tap);
      constexpr int End = endOfRun(Columns, Tap);
      if constexpr (Members.size() > 0) {
        constexpr int Offset = Columns.position(Members.begin, Tap) *
                               (Shape.memberStep / Columns.outputStride);
        addTerms<Members.begin, Members.end>(
            registers, scalars + Offset,
            vectors + Tap * Shape.vectorSteps.column,
            {counts.depth, counts.row, End - Tap});
      }
      addTapsFrom<Columns, End>(registers, scalars, vectors, counts);
    }
  }
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_TILE_H
