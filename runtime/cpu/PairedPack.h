//===- PairedPack.h - A correlation's operands as bf16 ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Seen as a matrix product, a correlation has a row for each output, and a term
// for each depth and tap. Packing gathers the patches of `scalars`, with zeros
// for the padding, so the inner loops know nothing of windows.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_PAIREDPACK_H
#define STAN_RUNTIME_CPU_PAIREDPACK_H

#include "runtime/cpu/Pack.h"
#include "runtime/cpu/PairedTile.h"

namespace stan::cpu {

/// The order of a product's rows or of its terms: a count of channels or of
/// images, by a plane. Channels come innermost, with their padding.
struct Enumeration {
  bool hasChannels;
  int count, rows, columns;

  struct Entry {
    int index, y, x;
  };

  constexpr int pitch() const {
    return hasChannels ? roundUp(count, LanePadding) : count;
  }
  constexpr int size() const { return pitch() * rows * columns; }
};

/// Past the end, the index is at least the count.
template <Enumeration Order>
STAN_FN Enumeration::Entry entryOf(int position) {
  if (position >= Order.size())
    return {Order.pitch(), 0, 0};
  auto take = [rest = static_cast<unsigned>(position)](unsigned count) mutable {
    return static_cast<int>(std::exchange(rest, rest / count) % count);
  };
  const int channel = Order.hasChannels ? take(Order.pitch()) : 0;
  const int x = take(Order.columns);
  const int y = take(Order.rows);
  return {Order.hasChannels ? channel : take(Order.count), y, x};
}

/// The largest power of two, up to the most, that divides `channels`.
inline constexpr int MostGrain = 64;
constexpr int grainOf(int channels) {
  return channels % MostGrain == 0 ? MostGrain : channels & -channels;
}

/// What stands for any run of an operand that is not there.
alignas(64) inline constexpr float ZeroRun[MostPanelLanes] = {};

/// Writes the rows of the transposed square a tile's row apart.
STAN_OUT_OF_LINE inline void storeTransposed(uint32_t *to,
                                             const Square &pairs) {
  Square square;
  __builtin_memcpy(square, pairs, sizeof(square));
  transpose(square);
  STAN_UNROLL
  for (ptrdiff_t i = 0; i < VectorWidth; ++i)
    storeBits(to + i * TileSide, square[i]);
}

/// If it `SumsChannels`, the depth of `scalars` is contiguous; otherwise, as in
/// a weight gradient, its items are.
template <Correlation Problem, bool SumsChannels>
class PairedPacker {
  static constexpr Axis Rows = Problem.rows, Columns = Problem.columns;
  static_assert((SumsChannels ? Problem.scalarSteps.depth : Problem.itemStep) ==
                1);

public:
  static constexpr Enumeration Outputs{!SumsChannels, Problem.items,
                                       Rows.outputs, Columns.outputs};
  static constexpr Enumeration Terms{SumsChannels, Problem.depth, Rows.taps,
                                     Columns.taps};

  /// `terms` are whole tiles, and may go past the last.
  PairedPacker(const Operands &operands, Range terms)
      : operands(operands), terms(terms) {
    for (int i = 0; i < terms.size() / Grain; ++i) {
      const auto [depth, row, column] = entryOf<Terms>(terms.begin + i * Grain);
      taps[i] = depth >= operands.depth
                    ? Nowhere
                    : Shift{depth * Problem.scalarSteps.depth,
                            row * Rows.tapStride, column * Columns.tapStride};
    }
  }

  STAN_OUT_OF_LINE void packStrip(uint32_t *strip, int firstRow) const {
    if constexpr (SumsChannels)
      copyRows(strip, firstRow);
    else
      transposeRows(strip, firstRow);
  }

  STAN_OUT_OF_LINE void packPanel(uint32_t *panel, Range lanes) const {
    if constexpr (Problem.laneStep == 1)
      interleaveLanes(panel, lanes);
    else
      transposeLanes(panel, lanes);
  }

private:
  /// The terms that are contiguous, and in the padding or not together.
  static constexpr int Grain = SumsChannels ? grainOf(Terms.pitch()) : 1;

  /// What an output or a term adds to the position of a scalar.
  struct Shift {
    int offset, y, x;
  };
  static constexpr Shift Nowhere{0, -(1 << 30), 0};

  STAN_FN static Shift shiftOfRow(int row) {
    const auto [item, y, x] = entryOf<Outputs>(row);
    if (item >= Problem.items)
      return Nowhere;
    return {item * Problem.itemStep, Rows.position(y, 0),
            Columns.position(x, 0)};
  }

  template <Axis Along>
  STAN_FN static bool isSource(unsigned position) {
    return position <= (Along.sources - 1) * unsigned{Along.spacing} &&
           position % Along.spacing == 0;
  }

  STAN_FN static const float *locate(const float *scalars, Shift row,
                                     Shift tap) {
    const unsigned y = row.y + static_cast<unsigned>(tap.y);
    const unsigned x = row.x + static_cast<unsigned>(tap.x);
    if (!isSource<Rows>(y) || !isSource<Columns>(x))
      return ZeroRun;
    return scalars +
           offsetOf(Problem.scalarSteps, 0, y / Rows.spacing,
                    x / Columns.spacing) +
           row.offset + tap.offset;
  }

  /// Null if there is no such term. `lane` has no padding to fall back on.
  STAN_FN const float *locateVector(int term, int lane) const {
    const auto [depth, row, column] = entryOf<Terms>(terms.begin + term);
    if (depth >= (Problem.laneStep == 1 ? operands.depth : Terms.pitch()))
      return nullptr;
    return operands.vectors +
           offsetOf(Problem.vectorSteps, depth, row, column) +
           lane * Problem.laneStep;
  }

  STAN_FN void copyRows(uint32_t *strip, int firstRow) const {
    const float *scalars = operands.scalars;
    const int grains = terms.size() / Grain;
    for (int row = 0; row < StripRows; ++row) {
      const Shift shift = shiftOfRow(firstRow + row);
      for (int i = 0; i < grains; ++i) {
        const float *from = locate(scalars, shift, taps[i]);
        uint32_t *to = strip + placeInStrip(row, i * size_t{Grain / 2});
        STAN_UNROLL
        for (int k = 0; k < Grain; k += VectorWidth)
          storeBits(to + placeInStrip(0, k / 2), roundToHalves(from + k));
      }
    }
  }

  STAN_FN void transposeRows(uint32_t *strip, int firstRow) const {
    const float *scalars = operands.scalars;
    for (int row = 0; row < StripRows; row += VectorWidth) {
      const Shift shift = shiftOfRow(firstRow + row);
      for (int pair = 0; pair < terms.size() / 2; pair += VectorWidth) {
        Square square;
        STAN_NO_UNROLL
        for (ptrdiff_t i = 0; i < VectorWidth; ++i) {
          const Shift *both = taps + 2 * (pair + i);
          storeBits(square + i, roundToPairs(locate(scalars, shift, both[0]),
                                             locate(scalars, shift, both[1])));
        }
        storeTransposed(strip + placeInStrip(row, pair), square);
      }
    }
  }

  STAN_FN void interleaveLanes(uint32_t *panel, Range lanes) const {
    for (int pair = 0; pair < terms.size() / 2; ++pair) {
      const float *firsts = locateVector(2 * pair, lanes.begin);
      const float *seconds = locateVector(2 * pair + 1, lanes.begin);
      firsts = firsts ? firsts : ZeroRun;
      seconds = seconds ? seconds : ZeroRun;
      for (int lane = 0; lane < lanes.size(); lane += VectorWidth)
        storeBits(panel + placeInPanel(pair, lane),
                  roundToPairs(firsts + lane, seconds + lane));
    }
  }

  STAN_FN void transposeLanes(uint32_t *panel, Range lanes) const {
    static_assert(SumsChannels && Problem.vectorSteps.depth == 1);
    for (int lane = 0; lane < lanes.size(); lane += VectorWidth) {
      const int count = min(Problem.lanes - lanes.begin - lane, VectorWidth);
      for (int pair = 0; pair < terms.size() / 2; pair += VectorWidth) {
        Square square;
        for (int half = 0; half < 2; ++half) {
          const float *from = count > 0
                                  ? locateVector(2 * pair + half * VectorWidth,
                                                 lanes.begin + lane)
                                  : nullptr;
          STAN_NO_UNROLL
          for (ptrdiff_t i = 0; i < VectorWidth; ++i)
            storeBits(reinterpret_cast<Halves *>(square + i) + half,
                      roundToHalves(from && i < count
                                        ? from + i * Problem.laneStep
                                        : ZeroRun));
        }
        storeTransposed(panel + placeInPanel(pair, lane), square);
      }
    }
  }

  Operands operands;
  Range terms;
  Shift taps[MostChunkTerms / Grain];
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_PAIREDPACK_H
