//===- PairedTile.h - The inner loops of bf16 products ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// They multiply a strip of 32 rows by a panel of columns. Both are packed as
// whole tiles of 16 by 16 pairs, whichever instructions then read them.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_PAIREDTILE_H
#define STAN_RUNTIME_CPU_PAIREDTILE_H

#include "runtime/cpu/Amx.h"
#include "runtime/cpu/Pairs.h"
#include "runtime/cpu/Task.h"

#include <cstddef>

namespace stan::cpu {

inline constexpr int TileSide = 16;
inline constexpr int StripRows = 2 * TileSide;
/// The terms of one tile, and the most that are packed at once: a strip of them
/// stays in the first level of cache, and a panel in the second.
inline constexpr int TileTerms = 2 * TileSide;
inline constexpr int MostChunkTerms = 448;
inline constexpr int MostPanelLanes = 256;

/// Where a pair is, in a strip and in a panel. Each 16 lanes of a panel start
/// in another cache set.
constexpr ptrdiff_t placeInStrip(ptrdiff_t row, size_t pair) {
  return static_cast<ptrdiff_t>(pair / TileSide * StripRows * TileSide +
                                pair % TileSide) +
         row * TileSide;
}
constexpr ptrdiff_t placeInPanel(ptrdiff_t pair, size_t lane) {
  return static_cast<ptrdiff_t>(lane / TileSide * (MostChunkTerms / 2 + 1) *
                                    TileSide +
                                lane % TileSide) +
         pair * TileSide;
}

inline constexpr ptrdiff_t StripPairs = placeInStrip(0, MostChunkTerms / 2);
static_assert(StripPairs + placeInPanel(0, MostPanelLanes) <=
              Workspace::PackedFloats);

/// `sums` has a row of `lanes` for each of the strip's. They are added to if
/// the product `resumes`. `pairs` and `lanes` are whole tiles.
struct StripProduct {
  const uint32_t *strip;
  const uint32_t *panel;
  float *sums;
  ptrdiff_t pairs;
  ptrdiff_t lanes;
  bool resumes;
};

template <int Vectors>
STAN_FN void multiplyInRegisters(const StripProduct &product, ptrdiff_t row,
                                 ptrdiff_t lane) {
  constexpr int Size = VectorRegisters / 4 * Vectors;
  auto placeOfSum = [&](ptrdiff_t i) {
    return product.sums + (row + i / Vectors) * product.lanes + lane +
           i % Vectors * VectorWidth;
  };
  Native<float> sums[Size];
  STAN_UNROLL
  for (int i = 0; i < Size; ++i)
    sums[i] = product.resumes ? loadBits<Native<float>>(placeOfSum(i))
                              : Native<float>{};
  STAN_NO_UNROLL
  for (ptrdiff_t pair = 0; pair < product.pairs; ++pair) {
    const uint32_t *a = product.strip + placeInStrip(row, pair);
    const uint32_t *b = product.panel + placeInPanel(pair, lane);
    STAN_UNROLL
    for (ptrdiff_t i = 0; i < Size; ++i)
      sums[i] = multiplyAddPairs(
          Pairs{} + loadBits<uint32_t>(a + placeInStrip(i / Vectors, 0)),
          loadBits<Pairs>(b + placeInPanel(0, i % Vectors * VectorWidth)),
          sums[i]);
  }
  STAN_UNROLL
  for (int i = 0; i < Size; ++i)
    storeBits(placeOfSum(i), sums[i]);
}

STAN_OUT_OF_LINE inline void multiplyWithVectors(StripProduct product) {
  for (int lane = 0; lane < product.lanes; lane += 2 * VectorWidth) {
    for (int row = 0; row < StripRows; row += VectorRegisters / 4) {
      if (VectorWidth < TileSide || lane + VectorWidth < product.lanes)
        multiplyInRegisters<2>(product, row, lane);
      else
        multiplyInRegisters<1>(product, row, lane);
    }
  }
}

#ifdef STAN_HAS_AMX

/// Tiles 0 to 3 hold sums, 4 and 5 the strip's rows, and 6 and 7 the panel's
/// columns, of which there are two unless only one is left.
template <bool HasSecond>
STAN_FN void multiplyInTiles(const StripProduct &product, ptrdiff_t lane) {
  constexpr long PackedStep = TileSide * sizeof(uint32_t);
  const long sumStep = product.lanes * long{sizeof(float)};
  auto forEachSum = [&](auto visitor) {
    float *upper = product.sums + lane;
    float *lower = upper + TileSide * product.lanes;
    visitor.template operator()<0>(upper);
    visitor.template operator()<1>(lower);
    if constexpr (HasSecond) {
      visitor.template operator()<2>(upper + TileSide);
      visitor.template operator()<3>(lower + TileSide);
    }
  };
  forEachSum([&]<int Tile>(const float *sums) {
    product.resumes ? amx::load<Tile>(sums, sumStep) : amx::zero<Tile>();
  });
  for (ptrdiff_t pair = 0; pair < product.pairs; pair += TileSide) {
    amx::load<4>(product.strip + placeInStrip(0, pair), PackedStep);
    amx::load<6>(product.panel + placeInPanel(pair, lane), PackedStep);
    amx::multiplyAdd<0, 4, 6>();
    amx::load<5>(product.strip + placeInStrip(TileSide, pair), PackedStep);
    amx::multiplyAdd<1, 5, 6>();
    if constexpr (HasSecond) {
      amx::load<7>(product.panel + placeInPanel(pair, lane + TileSide),
                   PackedStep);
      amx::multiplyAdd<2, 4, 7>();
      amx::multiplyAdd<3, 5, 7>();
    }
  }
  forEachSum([&]<int Tile>(float *sums) { amx::store<Tile>(sums, sumStep); });
}

STAN_OUT_OF_LINE inline void multiplyWithTiles(StripProduct product) {
  for (int lane = 0; lane < product.lanes; lane += 2 * TileSide) {
    if (lane + TileSide < product.lanes)
      multiplyInTiles<true>(product, lane);
    else
      multiplyInTiles<false>(product, lane);
  }
}

/// Holds this thread's tiles while it lives, if the system grants them.
class StripMultiplier {
public:
  StripMultiplier() {
    struct alignas(64) Shapes {
      uint8_t palette = 1;
      uint8_t reserved[15] = {};
      uint16_t rowBytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Shapes Whole;
    if (hasTiles())
      amx::configure(&Whole);
  }
  ~StripMultiplier() {
    if (hasTiles())
      amx::release();
  }
  StripMultiplier(const StripMultiplier &) = delete;
  StripMultiplier &operator=(const StripMultiplier &) = delete;

  void operator()(const StripProduct &product) const {
    hasTiles() ? multiplyWithTiles(product) : multiplyWithVectors(product);
  }

private:
  static bool hasTiles() {
    static const bool IsGranted = amx::requestTiles();
    return IsGranted;
  }
};

#else

struct StripMultiplier {
  void operator()(const StripProduct &product) const {
    multiplyWithVectors(product);
  }
};

#endif

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_PAIREDTILE_H
