//===- Blocking.h - Register tiles and cache blocks, from shapes ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_BLOCKING_H
#define STAN_RUNTIME_CPU_BLOCKING_H

#include "runtime/cpu/Tile.h"

#include <initializer_list>

namespace stan::cpu {

/// The one form that every product takes. In each of `slices` independent
/// problems,
///
///   result[item, y, x, lane] = sum over d < depth and the taps (i, j) of
///       scalars[item, d, source of (y, i), source of (x, j)] *
///       vectors[d, i, j, lane]
///
/// Steps are in floats. In `vectors`, either lanes or depth is contiguous.
struct Correlation {
  int slices = 1;
  int items = 1;
  int depth = 1;
  int lanes = 1;
  Axis rows = {};
  Axis columns = {};
  int itemStep = 0;
  PerLoop scalarSteps = {};
  PerLoop vectorSteps = {};
  int laneStep = 1;
};

/// The operands of one slice of a correlation.
struct Operands {
  const float *scalars;
  const float *vectors;
  /// At most the correlation's.
  int depth;
};

struct Blocking {
  /// A tile's members are neighbouring columns; otherwise neighbouring items.
  bool slides = false;
  int members = 1;
  /// A panel is the lanes that one tile covers.
  int vectors = 1;
  int panels = 1;
  /// The tiles of one panel are itemTiles x rows.outputs x columnTiles.
  int itemTiles = 1;
  int columnTiles = 1;

  /// A chunk is the terms whose `vectors` stay in cache for a block of tiles.
  int chunkDepth = 1;
  int chunkRows = 1;
  /// Chunks are copied to contiguous memory, because rows that are a large
  /// power of two apart compete for a few cache sets, or to transpose them.
  bool packs = false;
  /// Tiles run in the order of the result's memory, and not panel by panel.
  bool isPanelInnermost = false;
};

/// What stays in each level of cache beside the other operand.
inline constexpr int FirstLevelFloats = 8 * 1024;
inline constexpr int SecondLevelFloats = Workspace::PackedFloats;
inline constexpr int BlockSumFloats = SecondLevelFloats / 2;

/// The size of the most even pieces of `total` that are at most `limit`.
constexpr int evenPiece(int total, int limit) {
  return ceilDiv(total, ceilDiv(total, limit < 1 ? 1 : limit));
}

/// The time for one step of a tile, in sixteenths of a cycle. A core starts two
/// multiplications and two loads a cycle, and a sum is ready after four; with
/// no more sums than that takes, any delay stalls it. Beyond that, vectors cost
/// more than scalars, since each is a new cache line.
constexpr int stepCost(int members, int vectors) {
  int slots = members * vectors;
  for (const int bound : {members + vectors, 10})
    slots = slots < bound ? bound : slots;
  return 8 * slots + members + 3 * vectors + 4;
}

/// The most members that leave registers for the vectors and a scalar.
constexpr int memberLimit(int vectors, int memberStep) {
  // Scalars that are whole pages apart all fall in one cache set.
  constexpr int PageFloats = 1024, CacheWays = 8, Most = 16;
  const int limit = memberStep % PageFloats == 0 ? CacheWays : Most;
  const int fit = (VectorRegisters - vectors - 1) / vectors;
  return fit < limit ? fit : limit;
}

constexpr int memberStep(const Correlation &problem, bool slides) {
  return slides ? problem.scalarSteps.column * problem.columns.outputStride
                : problem.itemStep;
}

constexpr Blocking tileWith(const Correlation &problem, bool slides,
                            int vectors) {
  const Axis &columns = problem.columns;
  const int members = evenPiece(
      slides ? ceilDiv(columns.outputs, columns.spacing) : problem.items,
      memberLimit(vectors, memberStep(problem, slides)));
  return {.slides = slides,
          .members = members,
          .vectors = vectors,
          .panels = ceilDiv(problem.lanes, vectors * VectorWidth),
          .itemTiles = slides ? problem.items : ceilDiv(problem.items, members),
          .columnTiles =
              slides ? stripCount(columns, members) : columns.outputs};
}

constexpr double costOf(const Correlation &problem, const Blocking &blocking) {
  const int whole = stepCost(blocking.members, blocking.vectors);
  double cost = 1.0 * blocking.columnTiles * whole;
  // The last strip of each phase has only the members that are left.
  const Axis &columns = problem.columns;
  const int rest = ceilDiv(columns.outputs, columns.spacing) % blocking.members;
  if (blocking.slides && rest > 0)
    cost -= 1.0 * columns.spacing * (whole - stepCost(rest, blocking.vectors));
  cost *= 1.0 * blocking.panels * blocking.itemTiles;
  // Members from different images share no cache lines.
  const bool isScattered = !blocking.slides && problem.columns.outputs > 1 &&
                           problem.itemStep > problem.scalarSteps.column;
  return isScattered ? cost * 1.25 : cost;
}

constexpr Blocking chooseTile(const Correlation &problem) {
  constexpr int MostVectors = VectorRegisters / 4;
  const int vectorCount = ceilDiv(problem.lanes, VectorWidth);
  Blocking best = tileWith(problem, false, 1);
  for (const bool slides : {false, true}) {
    for (int vectors = 1; vectors <= vectorCount && vectors <= MostVectors;
         ++vectors) {
      const Blocking candidate = tileWith(problem, slides, vectors);
      if (costOf(problem, candidate) < costOf(problem, best))
        best = candidate;
    }
  }
  return best;
}

constexpr void chooseChunks(const Correlation &problem, Blocking &blocking) {
  const int rowFloats = problem.columns.taps * blocking.vectors * VectorWidth;
  const double planeFloats = 1.0 * problem.rows.taps * rowFloats;
  // A narrow tile streams its vectors from the second level at full speed, and
  // gains from long runs of scalars.
  const bool hasRuns = problem.scalarSteps.depth == 1;
  const int target = hasRuns && blocking.vectors < 4 ? SecondLevelFloats / 2
                                                     : FirstLevelFloats;
  // Whole cache lines of scalars, and whole vectors to transpose.
  const int grain = hasRuns || problem.laneStep != 1 ? LanePadding : 1;

  blocking.chunkDepth = problem.depth;
  if (planeFloats * problem.depth > 2 * target) {
    const int depth =
        grain * evenPiece(ceilDiv(problem.depth, grain),
                          static_cast<int>(target / planeFloats) / grain);
    blocking.chunkDepth = depth < problem.depth ? depth : problem.depth;
  }
  blocking.chunkRows = problem.rows.taps;
  if (planeFloats * blocking.chunkDepth > 2 * target)
    blocking.chunkRows =
        evenPiece(problem.rows.taps, target / rowFloats / blocking.chunkDepth);
}

constexpr Blocking chooseBlocking(const Correlation &problem) {
  Blocking blocking = chooseTile(problem);
  chooseChunks(problem, blocking);

  const double rowFloats =
      1.0 * problem.columns.taps * blocking.vectors * VectorWidth;
  const double chunkFloats =
      rowFloats * blocking.chunkRows * blocking.chunkDepth;
  const double panelFloats = rowFloats * problem.rows.taps * problem.depth;
  const bool isResident = panelFloats * blocking.panels <= SecondLevelFloats;
  const double uses =
      1.0 * blocking.itemTiles * problem.rows.outputs * blocking.columnTiles;
  constexpr int UsesWorthACopy = 8;
  blocking.packs =
      problem.laneStep != 1 ||
      (!isResident && blocking.panels > 1 && uses >= UsesWorthACopy &&
       chunkFloats <= Workspace::PackedFloats);
  blocking.isPanelInnermost =
      isResident && !blocking.packs && chunkFloats == panelFloats;
  return blocking;
}

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_BLOCKING_H
