//===- Loops.h - Loop nests over a domain -----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_LOOPS_H
#define STAN_RUNTIME_CPU_LOOPS_H

#include "runtime/cpu/Math.h"
#include "runtime/kernel/Stage.h"

namespace stan::cpu {

/// The loops that walk `Shape` in the order of memory, `Width` lanes at a time.
/// Level 0 is the outermost. A task is one trip of the first few levels.
template <class Shape, int Width>
class Loops {
public:
  static constexpr int Levels = Shape::Rank;
  static constexpr bool HasLanes = Shape::LaneDim != NoLanes;

  /// The trip that each level is on.
  struct Position {
    int trips[Levels + 1];
  };

  static constexpr int tripCount(int level) {
    if (HasLanes && level == Levels - 1)
      return roundUp(Shape::size(Shape::LaneDim), LanePadding) / Width;
    return Shape::size(HasLanes && level >= Shape::LaneDim ? level + 1 : level);
  }

  static constexpr int taskCount(int taskLevels) {
    int count = 1;
    for (int level = 0; level < taskLevels; ++level)
      count *= tripCount(level);
    return count;
  }

  /// The fewest levels whose tasks share out evenly among many threads.
  static constexpr int launchLevels() {
    constexpr int EnoughTasks = 512;
    int levels = 0;
    while (levels < Levels && taskCount(levels) < EnoughTasks)
      ++levels;
    return levels;
  }

  /// Calls `visitor` with the indices at `position`, in the shape's own order.
  STAN_FN static auto visit(const Position &position, auto visitor) {
    return visitDims(position, visitor,
                     std::make_integer_sequence<int, Levels>());
  }

  /// Visits every position of one task.
  template <int TaskLevels>
  STAN_FN static void visitTask(unsigned task, auto visitor) {
    Position position{};
    locate<TaskLevels>(position, task);
    visitFrom<TaskLevels>(position, visitor);
  }

private:
  template <int TaskLevels>
  STAN_FN static void locate(Position &position, unsigned task) {
    if constexpr (TaskLevels == 1) {
      position.trips[0] = static_cast<int>(task);
    } else if constexpr (TaskLevels > 1) {
      constexpr unsigned Trips = tripCount(TaskLevels - 1);
      position.trips[TaskLevels - 1] = static_cast<int>(task % Trips);
      locate<TaskLevels - 1>(position, task / Trips);
    }
  }

  template <int Level>
  STAN_FN static void visitFrom(Position position, auto visitor) {
    if constexpr (Level == Levels) {
      visit(position, visitor);
    } else {
      constexpr int Trips = tripCount(Level);
      STAN_NO_UNROLL
      for (int trip = 0; trip < Trips; ++trip) {
        position.trips[Level] = trip;
        visitFrom<Level + 1>(position, visitor);
      }
    }
  }

  template <int Dim>
  STAN_FN static auto indexAt(const Position &position) {
    if constexpr (Dim == Shape::LaneDim)
      return Lanes<Width>{position.trips[Levels - 1] * Width};
    else
      return position.trips[HasLanes && Dim > Shape::LaneDim ? Dim - 1 : Dim];
  }

  template <int... Ds>
  STAN_FN static auto visitDims([[maybe_unused]] const Position &position,
                                auto visitor,
                                std::integer_sequence<int, Ds...> /*dims*/) {
    return visitor(indexAt<Ds>(position)...);
  }
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_LOOPS_H
