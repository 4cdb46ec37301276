//===- TiledProduct.h - Any product, a tile at a time -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block owns one tile of the result, and its warps split the tile and K.
// A ring of operand tiles stays in shared memory, and then the warps' sums.
// It suits every shape and role.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_TILEDPRODUCT_H
#define STAN_RUNTIME_CUDA_TILEDPRODUCT_H

#include "runtime/cuda/ImplicitGemm.h"
#include "runtime/cuda/SumTile.h"
#include "runtime/cuda/WarpTile.h"

namespace stan {

/// A block's `Tile` is {M, N, K} and a warp's is {M, N}; the warps that are
/// left over share K. `Depth` operand tiles are in flight or in use at once.
template <class Tile, class Warp, int Depth>
struct Tiled {};

namespace detail {

/// `Size` indices by `TileK` terms of one operand, in shared memory.
template <class T, int Size, int TileK, bool AlongK>
struct OperandTile {
  static constexpr int Rows = AlongK ? Size : TileK;
  static constexpr int Columns = AlongK ? TileK : Size;
  static constexpr int Pitch = conflictFreePitch<T>(Columns);
  static constexpr int Elements = Rows * Pitch;

  STAN_FN static void fetch(T *tile, const T *from, auto offsetOf) {
    copyMatrix<Rows, Columns, Pitch, GridThreads>(
        tile, from, [&](int row, int column) {
          return AlongK ? offsetOf(row, column) : offsetOf(column, row);
        });
  }

  STAN_FN static auto reader(const T *tile, int first) {
    return [=](int index, int k) {
      return tile +
             (AlongK ? (first + index) * Pitch + k : k * Pitch + first + index);
    };
  }
};

} // namespace detail

template <Role R, class Lhs, class Rhs, class Result, class Win, class Tile,
          class Warp, int Depth>
class Product<R, Lhs, Rhs, Result, Win, Tiled<Tile, Warp, Depth>> {
  using T = typename Lhs::Element;
  using Gemm = ImplicitGemm<R, Lhs, Rhs, Result, Win>;

  static constexpr int TileM = Tile::at(0), TileN = Tile::at(1);
  static constexpr int TileK = Tile::at(2);
  static constexpr int WarpM = Warp::at(0), WarpN = Warp::at(1);
  static constexpr int WarpsM = TileM / WarpM, WarpsN = TileN / WarpN;
  static constexpr int WarpsK = GridThreads / WarpSize / (WarpsM * WarpsN);
  static constexpr int TilesM = ceilDiv(Gemm::M, TileM);
  static constexpr int TilesN = ceilDiv(Gemm::N, TileN);
  static constexpr int TilesK = ceilDiv(Gemm::PartK, TileK);
  static_assert(WarpsM * WarpsN * WarpsK * WarpSize == GridThreads);
  static_assert(TileK % (WarpsK * MmaDepth) == 0 && Depth >= 2);

  using LhsTile = detail::OperandTile<T, TileM, TileK, Gemm::LhsAlongK>;
  using RhsTile = detail::OperandTile<T, TileN, TileK, Gemm::RhsAlongK>;
  using Sums = WarpTile<T, WarpM, WarpN, Gemm::LhsAlongK, Gemm::RhsAlongK>;

  static constexpr int SlotElements = LhsTile::Elements + RhsTile::Elements;
  static constexpr int RingBytes =
      (TilesK < Depth ? TilesK : Depth) * SlotElements * sizeof(T);
  using Totals = SumTile<TileM, TileN, WarpsK>;

  struct Origin {
    int i, j, group, part;
  };

  STAN_FN static T *slot(const Frame &frame, unsigned step) {
    return reinterpret_cast<T *>(frame.shared) + step % Depth * SlotElements;
  }

  STAN_FN static void fetch(const Frame &frame, Origin origin, int step) {
    if (step < TilesK) {
      const int first = origin.part * Gemm::PartK + step * TileK;
      auto isInPart = [&](int k) {
        return Gemm::Parts == 1 || step * TileK + k < Gemm::PartK;
      };
      LhsTile::fetch(slot(frame, step), Lhs::data(frame), [&](int i, int k) {
        return isInPart(k) ? Gemm::lhs(origin.i + i, first + k, origin.group)
                           : Zeros;
      });
      RhsTile::fetch(slot(frame, step) + LhsTile::Elements, Rhs::data(frame),
                     [&](int j, int k) {
                       return isInPart(k) ? Gemm::rhs(origin.j + j, first + k,
                                                      origin.group)
                                          : Zeros;
                     });
    }
    ptx::commitCopies();
  }

  /// Whether the guard leaves any of the warp's tile, at (`i`, `j`), to
  /// compute.
  template <class Self>
  STAN_FN static bool isNeeded(const Frame &frame, int group, int i, int j) {
    constexpr int PerRow = WarpN / LanePadding;
    bool needed = false;
    STAN_UNROLL
    for (int item = laneIndex(); item < WarpM * PerRow; item += WarpSize) {
      const int row = min(i + item / PerRow, Gemm::M - 1);
      const int channel =
          Gemm::corner(group, 0) +
          min(j + item % PerRow * LanePadding, Gemm::N - LanePadding);
      const auto skips = Result::template visit<LanePadding>(
          row * Gemm::RowPitch + channel,
          [&](auto... index) { return Self::skip(frame, index...); });
      STAN_UNROLL
      for (int e = 0; e < LanePadding; ++e)
        needed |= !lane(skips, e) && channel + e < Result::size(1);
    }
    return __any_sync(WholeWarp, needed) != 0;
  }

public:
  /// A forward stage with `skip(frame, indices...)` hides this.
  static constexpr bool Skips = false;
  static constexpr int Blocks = TilesM * TilesN * Gemm::Groups * Gemm::Parts;
  static constexpr int ScratchBytes =
      RingBytes > Totals::Bytes ? RingBytes : Totals::Bytes;

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    const int matrix = block / (TilesM * TilesN);
    const Origin origin{block / TilesN % TilesM * TileM, block % TilesN * TileN,
                        matrix % Gemm::Groups, matrix / Gemm::Groups};
    const int warpI = warpIndex() % WarpsM * WarpM;
    const int warpJ = warpIndex() / WarpsM % WarpsN * WarpN;
    const int warpK = warpIndex() / (WarpsM * WarpsN);

    bool multiplies = true;
    int steps = TilesK;
    if constexpr (Self::Skips) {
      multiplies = isNeeded<Self>(frame, origin.group, origin.i + warpI,
                                  origin.j + warpJ);
      steps = __syncthreads_or(multiplies) ? TilesK : 0;
    }

    for (int step = 0; steps > 0 && step < Depth - 1; ++step)
      fetch(frame, origin, step);

    Sums tile;
    for (int step = 0; step < steps; ++step) {
      ptx::awaitCopies<Depth - 2>();
      __syncthreads();
      fetch(frame, origin, step + Depth - 1);
      if (!multiplies)
        continue;
      const T *operands = slot(frame, step);
      STAN_UNROLL
      for (int k = 0; k < TileK; k += WarpsK * MmaDepth)
        tile.multiply(LhsTile::reader(operands, warpI),
                      RhsTile::reader(operands + LhsTile::Elements, warpJ),
                      k + warpK * MmaDepth);
    }

    __syncthreads();

    tile.forEachPair([&](int i, int j, auto pair) {
      storeVector(Totals::at(frame, warpK, warpI + i, warpJ + j), pair);
    });
    __syncthreads();
    Totals::template finish<Self, Result>(
        frame,
        [&](int i) {
          return placeAmong<Gemm::M, Gemm::RowPitch, Gemm::M % TileM == 0>(
              origin.i + i);
        },
        [&](int j) {
          Place place =
              placeAmong<Gemm::N, 1, Gemm::N % TileN == 0>(origin.j + j);
          place.offset += Gemm::corner(origin.group, origin.part);
          return place;
        },
        origin.i / TileM);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_TILEDPRODUCT_H
