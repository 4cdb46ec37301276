//===- Correlator.h - The loops around the register tiles -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task owns one tile. A block of tiles keeps its sums in the workspace while
// it goes through the terms a chunk at a time. It suits any shape.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_CORRELATOR_H
#define STAN_RUNTIME_CPU_CORRELATOR_H

#include "runtime/cpu/Pack.h"
#include "runtime/cpu/Skipping.h"
#include "runtime/cpu/Zeros.h"

namespace stan::cpu {

template <Correlation Problem>
class Correlator {
  static constexpr Blocking Plan = chooseBlocking(Problem);
  static constexpr Axis Rows = Problem.rows, Columns = Problem.columns;
  static constexpr int PanelTiles =
      Plan.itemTiles * Rows.outputs * Plan.columnTiles;

public:
  static constexpr int Tasks = Problem.slices * Plan.panels * PanelTiles;

  /// Calls `operandsOf(slice)`, and `finish(sum, slice, item, y, x, lane)` once
  /// for each vector of the tasks' results, padding included.
  template <class Guard = NoGuard>
  STAN_FN static void run(Workspace &workspace, Range tasks, auto operandsOf,
                          auto finish, Guard guard = {}) {
    while (tasks.size() > 0) {
      if constexpr (Guard::ReadsRows) {
        if (const int done = finishSingly(guard, workspace, tasks, finish)) {
          tasks.begin += done;
          continue;
        }
      }
      const Range block = firstBlock(tasks);
      tasks.begin = block.end;
      const Operands operands = operandsOf(placeOf(block.begin).slice);
      for (int index = 0; index < Chunks; ++index)
        runChunk(workspace, block, chunkOf(operands, index), index, finish,
                 guard);
    }
  }

private:
  static constexpr int PanelLanes = Plan.vectors * VectorWidth;
  static constexpr int TileFloats = Plan.members * PanelLanes;
  static constexpr int SummedLanes = roundUp(Problem.lanes, VectorWidth);
  static constexpr int RowChunks = ceilDiv(Rows.taps, Plan.chunkRows);
  static constexpr int Chunks =
      ceilDiv(Problem.depth, Plan.chunkDepth) * RowChunks;
  /// The longer loop goes inside, unless that would scatter the reads.
  static constexpr bool IsDepthInnermost =
      Plan.chunkDepth > Columns.taps &&
      (Columns.taps < 3 || (Plan.packs && Problem.scalarSteps.depth == 1));
  static_assert(!Plan.packs || Plan.chunkDepth * Plan.chunkRows * Columns.taps *
                                       PanelLanes <=
                                   Workspace::PackedFloats,
                "so wide a window needs weights with lanes along channels");

  static constexpr PerLoop ScalarSteps = Problem.scalarSteps;
  static constexpr PerLoop PackedSteps =
      IsDepthInnermost
          ? PerLoop{PanelLanes, Columns.taps * Plan.chunkDepth * PanelLanes,
                    Plan.chunkDepth * PanelLanes}
          : PerLoop{Plan.chunkRows * Columns.taps * PanelLanes,
                    Columns.taps * PanelLanes, PanelLanes};
  static constexpr PerLoop VectorSteps =
      Plan.packs ? PackedSteps : Problem.vectorSteps;

  /// From one term of an output to its next.
  static constexpr PerLoop ScalarPeriods = {
      ScalarSteps.depth, ScalarSteps.row *Rows.sourcePeriod(),
      ScalarSteps.column *Columns.sourcePeriod()};
  static constexpr PerLoop VectorPeriods = {
      VectorSteps.depth, VectorSteps.row *Rows.tapPeriod(),
      VectorSteps.column *Columns.tapPeriod()};
  using Kernels = Tile<TileShape{
      Plan.members, Plan.vectors, memberStep(Problem, Plan.slides),
      ScalarPeriods, VectorPeriods, IsDepthInnermost}>;

  static constexpr bool TrimsTaps =
      sumsOverSteps(Problem) && !Plan.slides && !Plan.isPanelInnermost;
  static constexpr bool SparesStrips = mapsEachStep(Problem) && Plan.slides;

  struct Place {
    int slice, panel, itemTile, row, columnTile;
  };

  STAN_FN static Place placeOf(unsigned task) {
    auto take = [&](unsigned count) {
      return static_cast<int>(std::exchange(task, task / count) % count);
    };
    Place place{};
    if constexpr (Plan.isPanelInnermost)
      place.panel = take(Plan.panels);
    place.columnTile = take(Plan.columnTiles);
    place.row = take(Rows.outputs);
    place.itemTile = take(Plan.itemTiles);
    if constexpr (!Plan.isPanelInnermost)
      place.panel = take(Plan.panels);
    place.slice = take(Problem.slices);
    return place;
  }

  /// The first of `tasks` that share their vectors and fit in the workspace.
  STAN_FN static Range firstBlock(Range tasks) {
    constexpr int Sharing =
        Plan.isPanelInnermost ? PanelTiles * Plan.panels : PanelTiles;
    int count = min(tasks.size(), Sharing - tasks.begin % Sharing);
    if constexpr (Chunks > 1)
      count = evenPiece(count, BlockSumFloats / TileFloats);
    return {tasks.begin, tasks.begin + count};
  }

  // The last panel and the last tile of items move back to stay in bounds, and
  // drop what they share with the one before.
  STAN_FN static int firstLaneOf(int panel) {
    return min(panel * PanelLanes, SummedLanes - PanelLanes);
  }
  STAN_FN static int firstItemOf(int itemTile) {
    return Plan.slides
               ? itemTile
               : min(itemTile * Plan.members, Problem.items - Plan.members);
  }

  /// `scalars` and `vectors` are at its first depth, `vectors` at its first
  /// row.
  struct Chunk : Operands {
    Range rows;
    int columnTaps = Columns.taps;
  };

  STAN_FN static Chunk chunkOf(const Operands &operands, int index) {
    const int depth = min(index / RowChunks * Plan.chunkDepth, operands.depth);
    const int row = index % RowChunks * Plan.chunkRows;
    return {{operands.scalars + depth * ScalarSteps.depth,
             operands.vectors + depth * Problem.vectorSteps.depth +
                 row * Problem.vectorSteps.row,
             min(Plan.chunkDepth, operands.depth - depth)},
            {row, min(row + Plan.chunkRows, Rows.taps)}};
  }

  struct ColumnTile {
    TileKernel kernel;
    Reach reach;
  };

  template <int Index>
  static constexpr ColumnTile slidingTile() {
    constexpr Strip Own = stripOf(Columns, Plan.members, Index);
    return {Kernels::template sumSliding<Own.axis>,
            {Own.firstTap, Own.firstSource, Own.axis.taps}};
  }

  template <int... Is>
  STAN_FN static ColumnTile slidingTileAt(int index,
                                          std::integer_sequence<int, Is...>) {
    static constexpr ColumnTile Table[] = {slidingTile<Is>()...};
    return Table[index];
  }

  STAN_FN static ColumnTile columnTileAt(int index, int taps) {
    if constexpr (Plan.slides)
      return slidingTileAt(index,
                           std::make_integer_sequence<int, Plan.columnTiles>());
    else
      return {Kernels::sumUniform, reachOf<Columns>(index, {0, taps})};
  }

  STAN_FN static void sumTile(const Place &place, const Chunk &chunk,
                              const float *vectors, float *sums, bool resumes) {
    const Reach rows = reachOf<Rows>(place.row, chunk.rows);
    const auto [kernel, columns] = columnTileAt(
        place.columnTile, TrimsTaps ? chunk.columnTaps : Columns.taps);
    if (resumes && rows.count == 0)
      return;
    const float *scalars =
        chunk.scalars + firstItemOf(place.itemTile) * Problem.itemStep +
        offsetOf(ScalarSteps, 0, rows.firstSource, columns.firstSource);
    if (SparesStrips && areZeros(scalars, ownMembersOf(place).end,
                                 ScalarSteps.column, chunk.depth)) {
      if (!resumes)
        __builtin_memset(sums, 0, sizeof(float) * TileFloats);
      return;
    }
    kernel(scalars,
           vectors + offsetOf(VectorSteps, 0, rows.firstTap - chunk.rows.begin,
                              columns.firstTap),
           {chunk.depth, rows.count, columns.count}, sums, resumes);
  }

  /// The members and lanes of a tile that no other tile has.
  STAN_FN static Range ownMembersOf(const Place &place) {
    if constexpr (Plan.slides)
      return {0, min(Plan.members, ceilDiv(Columns.outputs - columnOf(place, 0),
                                           Columns.spacing))};
    else
      return {place.itemTile * Plan.members - itemOf(place, 0), Plan.members};
  }
  STAN_FN static Range ownLanesOf(int panel) {
    return {panel * PanelLanes, panel == Plan.panels - 1
                                    ? roundUp(Problem.lanes, LanePadding)
                                    : (panel + 1) * PanelLanes};
  }

  STAN_FN static int itemOf(const Place &place, int member) {
    return firstItemOf(place.itemTile) + (Plan.slides ? 0 : member);
  }
  STAN_FN static int columnOf(const Place &place, int member) {
    return Plan.slides
               ? firstOutputOf(Columns, Plan.members, place.columnTile) +
                     member * Columns.spacing
               : place.columnTile;
  }

  /// Finishes the first of a dense layer's `tasks` without tiles, as far as the
  /// guard needs few of their outputs. Returns how many those are.
  template <class Guard>
  STAN_FN static int finishSingly(const Guard &guard, Workspace &workspace,
                                  Range tasks, auto finish) {
    static_assert(!Plan.isPanelInnermost && PanelTiles == Plan.itemTiles);
    const Place first = placeOf(tasks.begin);
    Range lanes = ownLanesOf(first.panel);
    if (!guard.isRare(lanes))
      return 0;
    const int tiles = min(tasks.size(), PanelTiles - first.itemTile);
    int done = tiles;
    // Further whole panels then share each sample's trip from memory.
    for (int panel = first.panel + 1;
         tiles == PanelTiles && done + PanelTiles <= tasks.size() &&
         ownLanesOf(panel).end - lanes.begin <= Guard::MostLanes &&
         guard.isRare(ownLanesOf(panel));
         ++panel, done += PanelTiles)
      lanes.end = ownLanesOf(panel).end;
    constexpr int TileItems = Plan.slides ? 1 : Plan.members;
    guard.finishSingly(
        workspace,
        {first.itemTile * TileItems,
         min((first.itemTile + tiles) * TileItems, Problem.items)},
        lanes, finish);
    return done;
  }

  /// Does the work of `sumTile`, unless the guard needs many of its vectors.
  STAN_FN static bool sumNeededVectors(const auto &guard, const Place &place,
                                       const Chunk &chunk, const float *vectors,
                                       float *sums, bool resumes) {
    constexpr int Most = Plan.members * Plan.vectors / LeastRarity;
    int needed[Most + 1];
    int count = 0;
    const Range members = ownMembersOf(place);
    for (int member = members.begin; member < members.end; ++member) {
      for (int lane = 0; lane < PanelLanes; lane += VectorWidth) {
        needed[count] = member * PanelLanes + lane;
        count += guard.isNeeded(place.slice, itemOf(place, member), place.row,
                                columnOf(place, member),
                                firstLaneOf(place.panel) + lane);
        if (count > Most)
          return false;
      }
    }

    if (!resumes)
      __builtin_memset(sums, 0, sizeof(float) * TileFloats);
    const Reach rows = reachOf<Rows>(place.row, chunk.rows);
    for (int i = 0; i < count; ++i) {
      const int member = needed[i] / PanelLanes;
      const Reach columns =
          reachOf<Columns>(columnOf(place, member), {0, Columns.taps});
      addVector<ScalarPeriods, VectorPeriods>(
          chunk.scalars + itemOf(place, member) * Problem.itemStep +
              offsetOf(ScalarSteps, 0, rows.firstSource, columns.firstSource),
          vectors + needed[i] % PanelLanes +
              offsetOf(VectorSteps, 0, rows.firstTap - chunk.rows.begin,
                       columns.firstTap),
          {chunk.depth, rows.count, columns.count}, sums + needed[i]);
    }
    return true;
  }

  STAN_FN static void finishTile(const Place &place, const float *sums,
                                 auto finish) {
    constexpr int PaddedLanes = roundUp(Problem.lanes, LanePadding);
    const int firstLane = firstLaneOf(place.panel);
    const Range members = ownMembersOf(place);
    const Range lanes = ownLanesOf(place.panel);
    STAN_NO_UNROLL
    for (int member = members.begin; member < members.end; ++member) {
      STAN_NO_UNROLL
      for (int lane = lanes.begin; lane < lanes.end; lane += VectorWidth) {
        Vec<float, VectorWidth> sum{};
        if (SummedLanes == PaddedLanes || lane < SummedLanes)
          sum = loadVector<VectorWidth>(sums + member * PanelLanes + lane -
                                        firstLane);
        finish(sum, place.slice, itemOf(place, member), place.row,
               columnOf(place, member), lane);
      }
    }
  }

  /// Adds a chunk's terms to the tiles of `block`; the last one finishes them.
  template <class Guard>
  STAN_FN static void runChunk(Workspace &workspace, Range block, Chunk chunk,
                               int index, auto finish,
                               [[maybe_unused]] Guard guard) {
    if constexpr (TrimsTaps)
      chunk.columnTaps = countUsedTaps<Problem>(
          chunk.vectors + firstLaneOf(placeOf(block.begin).panel), chunk.depth,
          PanelLanes);
    if constexpr (Plan.packs)
      pack<Problem, PanelLanes, PackedSteps>(
          workspace.packed, chunk.vectors,
          firstLaneOf(placeOf(block.begin).panel), chunk.depth,
          chunk.rows.size());
    for (int task = block.begin; task < block.end; ++task) {
      const Place place = placeOf(task);
      float *sums =
          workspace.sums + (Chunks > 1 ? (task - block.begin) * TileFloats : 0);
      const float *vectors = Plan.packs
                                 ? workspace.packed
                                 : chunk.vectors + firstLaneOf(place.panel);
      bool isSummed = false;
      if constexpr (!std::is_same_v<Guard, NoGuard>)
        isSummed =
            sumNeededVectors(guard, place, chunk, vectors, sums, index > 0);
      if (!isSummed)
        sumTile(place, chunk, vectors, sums, index > 0);
      if (index == Chunks - 1)
        finishTile(place, sums, finish);
    }
  }
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_CORRELATOR_H
