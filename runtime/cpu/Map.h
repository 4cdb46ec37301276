//===- Map.h - A body for each element of a domain --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task owns a few outer indices, or one sample in a stack. Nothing is kept in
// scratch memory. It suits any shape, best with lanes.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_MAP_H
#define STAN_RUNTIME_CPU_MAP_H

#include "runtime/cpu/Loops.h"
#include "runtime/cpu/Task.h"

namespace stan {
namespace cpu {

/// A stage that calls `Stage::visit<Stage>` at each position of `Shape`.
template <class Shape, int Width>
class PointwiseStage {
  using Nest = Loops<Shape, Width>;

public:
  static constexpr int Samples = Shape::size(0);

  template <Placement Where>
  static constexpr int tasks() {
    return Where == Placement::Stack ? 1
                                     : Nest::taskCount(Nest::launchLevels());
  }

  template <class Stage, Placement Where>
  [[gnu::flatten]] STAN_OUT_OF_LINE static void run(const Frame &sharedFrame,
                                                    Workspace & /*workspace*/,
                                                    int sample, Range range) {
    // No store can alias a local copy, so its pointers stay in registers.
    const Frame frame = sharedFrame;
    auto visitor = [&](auto... index) {
      Stage::template visit<Stage>(frame, index...);
    };
    if constexpr (Where == Placement::Stack) {
      static_assert(Shape::Rank > 0 && Shape::LaneDim != 0,
                    "in a stack, dimension 0 counts samples and has no lanes");
      Nest::template visitTask<1>(sample, visitor);
    } else {
      for (int task = range.begin; task < range.end; ++task)
        Nest::template visitTask<Nest::launchLevels()>(task, visitor);
    }
  }
};

} // namespace cpu

template <class Shape>
struct Map : cpu::PointwiseStage<Shape, cpu::VectorWidth> {
  template <class Stage>
  STAN_FN static void visit(const Frame &frame, auto... index) {
    Stage::body(frame, index...);
  }
};

/// A map that does nothing in the steps where `isIdle(frame)`.
template <class Shape>
struct OccasionalMap : Map<Shape> {
  template <class Stage, cpu::Placement Where>
  static void run(const Frame &frame, cpu::Workspace &workspace, int sample,
                  cpu::Range range) {
    if (!Stage::isIdle(frame))
      Map<Shape>::template run<Stage, Where>(frame, workspace, sample, range);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CPU_MAP_H
