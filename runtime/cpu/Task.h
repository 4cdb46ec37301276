//===- Task.h - How a stream hands out a stage's work -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each stage template has these static members, where `Stage` is the generated
// struct that derives from it:
//
//   Samples          the size of dimension 0
//   tasks<Where>()   the number of independent pieces, of like cost
//   run<Stage, Where>(frame, workspace, sample, tasks)
//
// What a task computes never depends on which others run with it.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_TASK_H
#define STAN_RUNTIME_CPU_TASK_H

#include "runtime/cpu/Vector.h"

namespace stan::cpu {

enum class Placement {
  /// The tasks cover the whole stage, and `sample` is 0.
  Launch,
  /// The tasks cover one `sample`.
  Stack,
};

/// The integers from `begin` up to but not including `end`.
struct Range {
  int begin = 0;
  int end = 0;

  constexpr int size() const { return end - begin; }
  constexpr bool operator==(const Range &) const = default;
};

/// One thread's scratch memory for products.
struct Workspace {
  static constexpr int SumFloats = 128 * 1024;
  static constexpr int PackedFloats = 64 * 1024;

  alignas(64) float sums[SumFloats];
  alignas(64) float packed[PackedFloats];
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_TASK_H
