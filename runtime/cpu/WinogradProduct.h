//===- WinogradProduct.h - 3x3 convolutions by transforms -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task owns a run of lanes, of one tile or of a weight gradient's few
// channels. A thread gathers its tasks into blocks, which share transforms.
// It suits layers with many channels and filters.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_WINOGRADPRODUCT_H
#define STAN_RUNTIME_CPU_WINOGRADPRODUCT_H

#include "runtime/cpu/Product.h"
#include "runtime/cpu/WinogradBlock.h"

namespace stan {
namespace cpu {

/// Divides `Length` lanes among blocks.
template <int Length>
struct LaneRuns {
  static constexpr int Longest =
      LanePadding *
      evenPiece(Length / LanePadding, WinogradLanes / LanePadding);
  static constexpr int Count = ceilDiv(Length, Longest);
  /// The widest panel that leaves registers for six members.
  static constexpr int Panel = Longest < VectorRegisters / 8 * VectorWidth
                                   ? Longest
                                   : VectorRegisters / 8 * VectorWidth;

  static Range at(int run) {
    return {run * Longest, min((run + 1) * Longest, Length)};
  }
};

} // namespace cpu

template <Role Kind, class Lhs, class Rhs, class Result, class Geometry, int M>
class Product<Kind, Lhs, Rhs, Result, Geometry, Winograd<M>> {
  static_assert(Rhs::LaneDim == (Kind == Role::Forward ? 0 : 1));
  using Form = winograd::Form<Kind, Lhs, Rhs, Result, Geometry, M>;
  using Tiles = typename Form::Tiles;
  using Runs = cpu::LaneRuns<Form::Kernel::Length>;

public:
  static constexpr bool Skips = false;

  template <cpu::Placement Where>
  static constexpr int tasks() {
    static_assert(Where == cpu::Placement::Launch);
    return Runs::Count * Tiles::Count;
  }

  template <class Stage, cpu::Placement Where>
  STAN_OUT_OF_LINE static void run(const Frame &frame,
                                   cpu::Workspace &workspace, int /*sample*/,
                                   cpu::Range range) {
    while (range.size() > 0) {
      const int first = range.begin % Tiles::Count;
      range.begin += runBlock<Stage>(
          frame, workspace, {first, min(first + range.size(), Tiles::Count)},
          Runs::at(range.begin / Tiles::Count));
    }
  }

private:
  /// Takes from `tiles` until the block is full, and returns how many it took.
  template <class Stage>
  STAN_FN static int runBlock(const Frame &frame, cpu::Workspace &workspace,
                              cpu::Range tiles, cpu::Range lanes) {
    // Tiles are skipped a panel at a time, so narrow ones skip more.
    constexpr int Panel =
        Stage::Skips && Runs::Panel > LanePadding ? LanePadding : Runs::Panel;
    cpu::WinogradBlock<Form::Points, Panel, true> block(workspace);
    int members[cpu::WinogradMembers];
    int count = 0;
    int tile = tiles.begin;
    for (; tile < tiles.end && count < cpu::WinogradMembers; ++tile) {
      bool isMember = false;
      for (int lane = lanes.begin; lane < lanes.end; lane += Panel) {
        if (isNeeded<Stage>(frame, tile, {lane, lane + Panel})) {
          block.add(count, lane - lanes.begin);
          isMember = true;
          continue;
        }
        for (int own = lane; own < lane + Panel; own += cpu::VectorWidth)
          finish<Stage>(frame, tile, own, cpu::WinogradZeros);
      }
      if (isMember)
        members[count++] = tile;
    }
    if (count > 0)
      sum(frame, block, members, count, lanes);

    for (int member = 0; member < count; ++member) {
      for (int lane = 0; lane < lanes.size(); lane += cpu::VectorWidth) {
        if (!block.has(member, lane))
          continue;
        alignas(64) float dots[M * M * cpu::VectorWidth];
        block.template getOutputs<typename Form::Output>(member, lane, dots);
        finish<Stage>(frame, members[member], lanes.begin + lane, dots);
      }
    }
    return tile - tiles.begin;
  }

  template <class Block>
  STAN_FN static void sum(const Frame &frame, Block &block, const int *tiles,
                          int count, cpu::Range lanes) {
    STAN_NO_UNROLL
    for (int first = 0; first < Form::Depth; first += Block::ChunkDepth) {
      const cpu::Range terms{first,
                             min(first + Block::ChunkDepth, Form::Depth)};
      for (int member = 0; member < count; ++member)
        block.setData(member, frame, typename Form::Data(tiles[member]), terms);
      STAN_NO_UNROLL
      for (int term = first; term < terms.end; ++term)
        block.setKernel(term - first, frame, typename Form::Kernel(term),
                        lanes);
      block.addChunk(terms.size(), first > 0);
    }
  }

  template <class Stage>
  STAN_FN static bool isNeeded([[maybe_unused]] const Frame &frame,
                               [[maybe_unused]] int tile,
                               [[maybe_unused]] cpu::Range lanes) {
    if constexpr (Stage::Skips) {
      const auto [sample, top, left] = Tiles::cornerOf(tile);
      STAN_NO_UNROLL
      for (int pixel = 0; pixel < M * M; ++pixel) {
        const int y = top + pixel / M, x = left + pixel % M;
        for (int lane = lanes.begin; lane < lanes.end; lane += cpu::VectorWidth)
          if (Tiles::contains(y, x) &&
              Form::template isNeeded<Stage>(frame, sample,
                                             cpu::VectorLanes{lane}, y, x))
            return true;
      }
    }
    return !Stage::Skips;
  }

  template <class Stage>
  [[gnu::flatten]] STAN_OUT_OF_LINE static void
  finish(const Frame &sharedFrame, int tile, int lane, const float *dots) {
    // No store can alias a local copy, so its pointers stay in registers.
    const Frame frame = sharedFrame;
    const auto [sample, top, left] = Tiles::cornerOf(tile);
    STAN_NO_UNROLL
    for (int y = top; y < top + M; ++y) {
      STAN_NO_UNROLL
      for (int x = left; x < left + M; ++x, dots += cpu::VectorWidth)
        if (Tiles::contains(y, x))
          Stage::epilogue(frame, loadVector<cpu::VectorWidth>(dots), sample,
                          cpu::VectorLanes{lane}, y, x);
    }
  }
};

template <class Dy, class X, class Dw, class Geometry, int M>
class Product<Role::WeightGrad, Dy, X, Dw, Geometry, Winograd<M>> {
  static_assert(Dw::LaneDim == Dw::Rank - 4);
  using Form = winograd::Form<Role::WeightGrad, Dy, X, Dw, Geometry, M>;
  using Runs = cpu::LaneRuns<Form::Kernel::Length>;
  using Block = cpu::WinogradBlock<Form::Points, Runs::Panel, false>;
  static constexpr int ChannelTasks = Form::Data::Length / LanePadding;

public:
  template <cpu::Placement Where>
  static constexpr int tasks() {
    static_assert(Where == cpu::Placement::Launch);
    return Form::Parts * Runs::Count * ChannelTasks;
  }

  template <class Stage, cpu::Placement Where>
  STAN_OUT_OF_LINE static void run(const Frame &frame,
                                   cpu::Workspace &workspace, int /*sample*/,
                                   cpu::Range range) {
    while (range.size() > 0) {
      const int first = range.begin % ChannelTasks;
      const int count = min(min(range.size(), ChannelTasks - first),
                            cpu::WinogradMembers / LanePadding);
      const int part = range.begin / ChannelTasks / Runs::Count;
      const cpu::Range filters =
          Runs::at(range.begin / ChannelTasks % Runs::Count);
      const cpu::Range channels{first * LanePadding,
                                min((first + count) * LanePadding, X::size(1))};
      Block block(workspace);
      sum(frame, block, part, channels, filters);
      finish<Stage>(frame, block, part, channels, filters);
      range.begin += count;
    }
  }

private:
  STAN_FN static void sum(const Frame &frame, Block &block, int part,
                          cpu::Range channels, cpu::Range filters) {
    for (int member = 0; member < channels.size(); ++member)
      for (int lane = 0; lane < filters.size(); lane += Runs::Panel)
        block.add(member, lane);

    const cpu::Range tiles{Form::firstTileOf(part),
                           Form::firstTileOf(part + 1)};
    // An empty part has one empty chunk, which clears the sums.
    int first = tiles.begin;
    do {
      const int depth = min(Block::ChunkDepth, tiles.end - first);
      STAN_NO_UNROLL
      for (int term = 0; term < depth; ++term) {
        block.setData(term, frame, typename Form::Data(first + term), channels);
        block.setKernel(term, frame, typename Form::Kernel(first + term),
                        filters);
      }
      block.addChunk(depth, first > tiles.begin);
      first += depth;
    } while (first < tiles.end);
  }

  template <class Stage>
  [[gnu::flatten]] STAN_OUT_OF_LINE static void
  finish(const Frame &sharedFrame, const Block &block, int part,
         cpu::Range channels, cpu::Range filters) {
    using winograd::Taps;
    const Frame frame = sharedFrame;
    for (int member = 0; member < channels.size(); ++member) {
      for (int lane = 0; lane < filters.size(); lane += cpu::VectorWidth) {
        alignas(64) float dots[Taps * Taps * cpu::VectorWidth];
        block.template getOutputs<typename Form::Output>(member, lane, dots);
        STAN_NO_UNROLL
        for (int tap = 0; tap < Taps * Taps; ++tap)
          Form::template finish<Stage>(
              frame,
              loadVector<cpu::VectorWidth>(dots + tap * cpu::VectorWidth), part,
              cpu::VectorLanes{filters.begin + lane}, channels.begin + member,
              tap / Taps, tap % Taps);
      }
    }
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CPU_WINOGRADPRODUCT_H
