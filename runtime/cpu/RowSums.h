//===- RowSums.h - Terms that each belong to one row ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task owns a run of rows, and goes through all the terms in order.
// Its sums stay in the workspace.
// It suits the gradient of an embedding.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_ROWSUMS_H
#define STAN_RUNTIME_CPU_ROWSUMS_H

#include "runtime/cpu/Task.h"
#include "runtime/kernel/Buffer.h"

#include <algorithm>

namespace stan {

/// `Kept` is [rows, columns, 1, 1] and `Steps` [samples, time]. A step's terms
/// go to the row `row(frame, sample, time)`.
template <class Kept, class Steps>
class RowSums {
  using Vector = Vec<float, cpu::VectorWidth>;
  static constexpr int EnoughTasks = 16;
  static constexpr int MostVectors = 64;
  static constexpr int AllVectors = Kept::Pitch / cpu::VectorWidth;
  static constexpr int Vectors = std::min(AllVectors, MostVectors);
  static constexpr int Rows =
      std::min(ceilDiv(Kept::size(0), EnoughTasks),
               cpu::Workspace::SumFloats / (Vectors * cpu::VectorWidth));
  static constexpr int RowRuns = ceilDiv(Kept::size(0), Rows);

  template <class Stage>
  STAN_FN static void runTask(const Frame &frame, Vector *sums, int task) {
    const int firstRow = task % RowRuns * Rows;
    const int firstVector = task / RowRuns * Vectors;
    const int rows = min(Rows, Kept::size(0) - firstRow);
    const int vectors = min(Vectors, AllVectors - firstVector);
    auto columns = [&](int vector) {
      return Lanes<cpu::VectorWidth>{(firstVector + vector) * cpu::VectorWidth};
    };
    for (int i = 0; i < rows * Vectors; ++i)
      sums[i] = spread(0.0F, Vector());
    for (int n = 0; n < Steps::size(0); ++n) {
      for (int t = 0; t < Steps::size(1); ++t) {
        const int row = static_cast<int>(Stage::row(frame, n, t)) - firstRow;
        for (int i = 0; row >= 0 && row < rows && i < vectors; ++i)
          sums[row * Vectors + i] =
              sums[row * Vectors + i] +
              toFloat(
                  Stage::term(frame, firstRow + row, columns(i), 0, 0, n, t));
      }
    }
    for (int row = 0; row < rows; ++row)
      for (int i = 0; i < vectors; ++i)
        Stage::epilogue(frame, sums[row * Vectors + i], firstRow + row,
                        columns(i), 0, 0);
  }

public:
  template <cpu::Placement Where>
  static constexpr int tasks() {
    return RowRuns * ceilDiv(AllVectors, Vectors);
  }

  template <class Stage, cpu::Placement Where>
  [[gnu::flatten]] STAN_OUT_OF_LINE static void
  run(const Frame &sharedFrame, cpu::Workspace &workspace, int /*sample*/,
      cpu::Range range) {
    const Frame frame = sharedFrame;
    for (int task = range.begin; task < range.end; ++task)
      runTask<Stage>(frame, reinterpret_cast<Vector *>(workspace.sums), task);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CPU_ROWSUMS_H
