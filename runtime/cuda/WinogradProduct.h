//===- WinogradProduct.h - 3x3 convolutions by transforms -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block owns a run of lanes, of some tiles or of a weight gradient's filters.
// Beside a `WinogradBlock`, the list of needed tiles stays in shared memory.
// It suits layers with many channels and filters.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_WINOGRADPRODUCT_H
#define STAN_RUNTIME_CUDA_WINOGRADPRODUCT_H

#include "runtime/cuda/ImplicitGemm.h"
#include "runtime/cuda/WinogradBlock.h"

namespace stan {

template <Role R, class Lhs, class Rhs, class Result, class Win, int M>
class Product<R, Lhs, Rhs, Result, Win, Winograd<M>> {
  static_assert(Rhs::LaneDim == 1);
  using Form = winograd::Form<R, Lhs, Rhs, Result, Win, M>;
  using Tiles = typename Form::Tiles;
  static constexpr bool IsForward = R == Role::Forward;
  using Block =
      detail::WinogradBlock<typename Form::Data, true, typename Form::Kernel,
                            IsForward, typename Form::Output>;

  static constexpr int Side = Block::Side, Width = Block::Width;
  static constexpr int Length = roundUp(Result::size(1), LanePadding);
  static constexpr int Runs = ceilDiv(Length, Side);
  /// The tiles of a block. It sums `Side` at a time, so where they may be
  /// skipped it needs several times as many to gain from that.
  static constexpr int Span = IsForward ? 4 * Side : Side;
  static constexpr int Warps = GridThreads / WarpSize;
  static constexpr int WarpTiles = Span / Warps;

  struct List {
    /// A bit for each tile that a warp found to be needed.
    unsigned votes[Warps];
    /// The needed tiles, and then the others.
    int tiles[Span];
  };

  STAN_FN static List &listIn(const Frame &frame) {
    return *reinterpret_cast<List *>(frame.shared + Block::Bytes);
  }

  /// A bit for each of `WarpTiles` tiles.
  template <class Self>
  STAN_FN static unsigned findNeeded(const Frame &frame, int firstTile,
                                     int firstLane) {
    constexpr int PerPixel = Side / Width, PerTile = M * M * PerPixel;
    const Lanes<Width> filters{firstLane + laneIndex() % PerPixel * Width};
    unsigned votes = 0;
    STAN_UNROLL_BY(4)
    for (int first = 0; first < WarpTiles * PerTile; first += WarpSize) {
      const int tile = firstTile + first / PerTile;
      const int pixel = (first % PerTile + laneIndex()) / PerPixel;
      const winograd::Corner corner = Tiles::cornerOf(tile);
      const int y = corner.y + pixel / M, x = corner.x + pixel % M;
      if (tile < Tiles::Count && filters.first < Length &&
          Tiles::contains(y, x) &&
          Form::template isNeeded<Self>(frame, corner.sample, filters, y, x))
        votes |= 1U << (first / PerTile);
    }
    STAN_UNROLL
    for (int distance = 1; distance < WarpSize; distance *= 2)
      votes |= __shfl_sync(WholeWarp, votes, laneIndex() ^ distance);
    return votes;
  }

  /// Fills the list, and returns the number of needed tiles.
  template <class Self>
  STAN_FN static int listTiles(const Frame &frame, int firstTile,
                               int firstLane) {
    List &list = listIn(frame);
    const int warpFirst = warpIndex() * WarpTiles;
    const unsigned votes =
        findNeeded<Self>(frame, firstTile + warpFirst, firstLane);
    if (laneIndex() == 0)
      list.votes[warpIndex()] = votes;
    __syncthreads();

    int needed = 0;
    int before = __popc(votes & ((1U << laneIndex()) - 1));
    STAN_UNROLL
    for (int warp = 0; warp < Warps; ++warp) {
      const int count = __popc(list.votes[warp]);
      needed += count;
      before += warp < warpIndex() ? count : 0;
    }
    const int own = warpFirst + laneIndex();
    const bool isNeeded = (votes >> laneIndex() & 1) != 0;
    if (laneIndex() < WarpTiles)
      list.tiles[isNeeded ? before : needed + own - before] = firstTile + own;
    __syncthreads();
    return needed;
  }

  /// `tile` is that of this thread's row, if it is one of the `rows`.
  STAN_FN static void sum(const Frame &frame, int rows, int tile,
                          int firstLane) {
    Block::sum(frame, rows, 0, Form::Depth, [&](int k) {
      if (Block::lhsRow() < rows)
        Block::setLhs(frame, tile, Tiles::Count, k);
      Block::setRhs(frame, (IsForward ? firstLane : k) + Block::rhsRow(),
                    Form::Kernel::Count, IsForward ? k : firstLane);
    });
  }

public:
  static constexpr bool Skips = false;
  static constexpr int Blocks = ceilDiv(Tiles::Count, Span) * Runs;
  static constexpr int ScratchBytes = Block::Bytes + sizeof(List);

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    const int firstTile = block / Runs * Span, firstLane = block % Runs * Side;
    const int count = min(Tiles::Count - firstTile, int{Span});
    int needed = count;
    if constexpr (Self::Skips)
      needed = listTiles<Self>(frame, firstTile, firstLane);

    STAN_UNROLL_BY(1)
    for (int first = 0; first < count; first += Side) {
      auto tileOf = [&](int row) {
        return Self::Skips ? listIn(frame).tiles[first + row]
                           : firstTile + first + row;
      };
      const int rows = min(needed - first, int{Side});
      if (rows > 0)
        sum(frame, rows, tileOf(Block::lhsRow()), firstLane);
      Block::forEachOutput(min(count - first, int{Side}), [&](int row,
                                                              int column, int i,
                                                              int j) {
        const winograd::Corner corner = Tiles::cornerOf(tileOf(row));
        const int y = corner.y + i, x = corner.x + j;
        if (firstLane + column >= Length || !Tiles::contains(y, x))
          return;
        Self::epilogue(frame,
                       row < rows ? Block::outputAt(frame, row, column, i, j)
                                  : Vec<float, Width>{},
                       corner.sample, Lanes<Width>{firstLane + column}, y, x);
      });
    }
  }
};

template <class Dy, class X, class Dw, class Win, int M>
class Product<Role::WeightGrad, Dy, X, Dw, Win, Winograd<M>> {
  static_assert(Dw::LaneDim == Dw::Rank - 3);
  using Form = winograd::Form<Role::WeightGrad, Dy, X, Dw, Win, M>;
  using Block =
      detail::WinogradBlock<typename Form::Kernel, false, typename Form::Data,
                            false, typename Form::Output>;

  static constexpr int Side = Block::Side, Filters = Dy::size(1);
  static constexpr int FilterRuns = ceilDiv(Filters, Side);
  static constexpr int ChannelRuns = ceilDiv(Form::Data::Length, Side);

public:
  static constexpr int Blocks = Form::Parts * FilterRuns * ChannelRuns;
  static constexpr int ScratchBytes = Block::Bytes;

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    const int part = block / (FilterRuns * ChannelRuns);
    const int firstFilter = block / ChannelRuns % FilterRuns * Side;
    const int firstChannel = block % ChannelRuns * Side;
    const int rows = min(Filters - firstFilter, int{Side});
    const int end = Form::firstTileOf(part + 1);
    Block::sum(frame, rows, Form::firstTileOf(part), end, [&](int k) {
      Block::setLhs(frame, k + Block::lhsRow(), end, firstFilter);
      Block::setRhs(frame, k + Block::rhsRow(), end, firstChannel);
    });
    Block::forEachOutput(rows, [&](int row, int column, int y, int x) {
      if (firstChannel + column < Form::Data::Length)
        Form::template finish<Self>(
            frame, Block::outputAt(frame, row, column, y, x), part,
            firstFilter + row, Lanes<Block::Width>{firstChannel + column}, y,
            x);
    });
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_WINOGRADPRODUCT_H
