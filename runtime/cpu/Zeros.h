//===- Zeros.h - Finds the terms that padding makes zero --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The steps past a sequence's end have no gradient, and often are most of a
// batch. Any product of a sequence's shape is searched, as a search of other
// values soon ends. A term that is left out no longer spreads a NaN.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_ZEROS_H
#define STAN_RUNTIME_CPU_ZEROS_H

#include "runtime/cpu/Blocking.h"

namespace stan::cpu {

/// Whether the taps are a row of steps, as in a sequence's weight gradient.
constexpr bool sumsOverSteps(const Correlation &problem) {
  return problem.rows.taps == 1 && problem.columns.outputs == 1 &&
         problem.columns.taps > 1 && problem.laneStep == 1;
}

/// Whether each of a row of outputs reads only its own step's run of scalars.
constexpr bool mapsEachStep(const Correlation &problem) {
  const Axis &steps = problem.columns;
  return problem.rows.sources == 1 && problem.rows.taps == 1 &&
         steps.taps == 1 && steps.padding == 0 && steps.outputStride == 1 &&
         steps.spacing == 1 && steps.outputs == steps.sources &&
         problem.scalarSteps.depth == 1;
}

/// Of `runs` runs of `length` values, which start `step` apart.
STAN_FN bool areZeros(const float *values, int runs, ptrdiff_t step,
                      int length) {
  if (runs > 0 && length > 0 && values[0] != 0)
    return false;
  for (int run = 0; run < runs; ++run) {
    int others = 0;
    for (int i = 0; i < length; ++i)
      others += values[run * step + i] != 0 ? 1 : 0;
    if (others > 0)
      return false;
  }
  return true;
}

/// The taps up to the last at which any of these vectors is not zero.
template <Correlation Problem>
STAN_FN int countUsedTaps(const float *vectors, int depth, int lanes) {
  constexpr PerLoop Steps = Problem.vectorSteps;
  int taps = Problem.columns.taps;
  while (taps > 0 && areZeros(vectors + (taps - 1) * Steps.column, depth,
                              Steps.depth, lanes))
    --taps;
  return taps;
}

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_ZEROS_H
