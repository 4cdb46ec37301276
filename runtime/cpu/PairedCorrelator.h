//===- PairedCorrelator.h - The loops around bf16 tiles ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task owns a strip of outputs by a panel of lanes. A block of strips shares
// each packed chunk of the panel, and keeps its sums in the workspace. It suits
// products with enough channels and outputs to fill the tiles.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_PAIREDCORRELATOR_H
#define STAN_RUNTIME_CPU_PAIREDCORRELATOR_H

#include "runtime/cpu/PairedPack.h"

namespace stan::cpu {

/// The widest panels, and so the least packing, that leave `wanted` of them.
constexpr int choosePanelLanes(int lanes, int wanted) {
  constexpr int Unit = 2 * TileSide;
  const int units = ceilDiv(lanes, Unit);
  return Unit * evenPiece(units, units / wanted < MostPanelLanes / Unit
                                     ? units / wanted
                                     : MostPanelLanes / Unit);
}

/// As `Correlator`, with operands rounded to bf16.
template <Correlation Problem, bool SumsChannels, Placement Where>
class PairedCorrelator {
  using Packer = PairedPacker<Problem, SumsChannels>;
  static constexpr int EnoughTasks = Where == Placement::Stack ? 1 : 64;
  static constexpr int Strips = ceilDiv(Packer::Outputs.size(), StripRows);
  static constexpr int PaddedLanes = roundUp(Problem.lanes, LanePadding);
  static constexpr int PanelLanes = choosePanelLanes(
      PaddedLanes, ceilDiv(ceilDiv(EnoughTasks, Strips), Problem.slices));
  static constexpr int Panels = ceilDiv(PaddedLanes, PanelLanes);
  static constexpr int TermCount = roundUp(Packer::Terms.size(), TileTerms);
  static constexpr int ChunkTerms =
      MostGrain *
      evenPiece(ceilDiv(TermCount, MostGrain), MostChunkTerms / MostGrain);
  static constexpr bool HasChunks = TermCount > ChunkTerms;
  static constexpr int StripFloats = StripRows * PanelLanes;

public:
  static constexpr int Tasks = Problem.slices * Panels * Strips;

  STAN_FN static void run(Workspace &workspace, Range tasks, auto operandsOf,
                          auto finish) {
    const StripMultiplier multiply;
    auto *strip = reinterpret_cast<uint32_t *>(workspace.packed);
    uint32_t *panel = strip + StripPairs;
    while (tasks.size() > 0) {
      const int first = tasks.begin % Strips;
      const int lane = tasks.begin / Strips % Panels * PanelLanes;
      const int slice = tasks.begin / Strips / Panels;
      const Range lanes{lane, min(lane + PanelLanes, PaddedLanes)};
      int count = min(tasks.size(), Strips - first);
      if constexpr (HasChunks)
        count = evenPiece(count, Workspace::SumFloats / StripFloats);

      for (int term = 0; term < TermCount; term += ChunkTerms) {
        const Range terms{term, min(term + ChunkTerms, TermCount)};
        const Packer packer(operandsOf(slice), terms);
        packer.packPanel(panel, lanes);
        for (int i = 0; i < count; ++i) {
          const int row = (first + i) * StripRows;
          float *sums = workspace.sums + (HasChunks ? i * StripFloats : 0);
          packer.packStrip(strip, row);
          multiply(
              {strip, panel, sums, terms.size() / 2, lanes.size(), term > 0});
          if (terms.end == TermCount)
            finishStrip(slice, row, lanes, sums, finish);
        }
      }
      tasks.begin += count;
    }
  }

private:
  STAN_FN static void finishStrip(int slice, int firstRow, Range lanes,
                                  const float *sums, auto finish) {
    const int count = lanes.size();
    STAN_NO_UNROLL
    for (int row = 0; row < StripRows; ++row, sums += count) {
      const auto [item, y, x] = entryOf<Packer::Outputs>(firstRow + row);
      if (item >= Problem.items)
        continue;
      STAN_NO_UNROLL
      for (int lane = 0; lane < count; lane += VectorWidth)
        finish(loadVector<VectorWidth>(sums + lane), slice, item, y, x,
               lanes.begin + lane);
    }
  }
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_PAIREDCORRELATOR_H
