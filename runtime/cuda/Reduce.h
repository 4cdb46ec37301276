//===- Reduce.h - Combines terms for each element ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A team of threads owns one result, or one vector of them.
// Nothing stays in shared memory but the values of a team that spans warps.
// It suits reductions of up to a few thousand terms.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_REDUCE_H
#define STAN_RUNTIME_CUDA_REDUCE_H

#include "runtime/cuda/Terms.h"

namespace stan {

/// `Team` is a power of two. Only a launch's may be larger than a warp, and
/// only if `Kept` has lanes and `Reduced` has none.
template <class Combiner, class Kept, class Reduced, int Team>
class Reduce {
  static constexpr bool SumsLanes = Reduced::LaneDim != NoLanes;
  static constexpr bool KeepsLanes = !SumsLanes && Kept::LaneDim != NoLanes;
  static constexpr int TermWidth = SumsLanes ? LanePadding : 1;
  static constexpr int Terms = Reduced::stride(-1) / TermWidth;
  static constexpr float Identity = Combiner::Identity;

  static constexpr int NarrowWidth = KeepsLanes ? 4 : 1;
  /// Whole vectors, if there are enough of them to fill any GPU.
  static constexpr int GridWidth =
      KeepsLanes && Kept::stride(-1) >= 1024 * GridThreads * 4 / Team
          ? LanePadding
          : NarrowWidth;

  /// The share of the terms, flattened, of one `member` of a team.
  template <class Self, int Wide>
  STAN_FN static auto combineShare(const Frame &frame, bool isLive, int member,
                                   auto weigh, auto... kept) {
    auto termAt = [&](int position) {
      return detail::flatten<Wide>(
          Reduced::template visit<TermWidth>(position, [&](auto... index) {
            return weigh(Self::term(frame, kept..., index...));
          }));
    };
    auto total =
        generate<WidthOf<decltype(termAt(0))>>([](int) { return Identity; });
    if (!isLive)
      return total;
    // Windows of 3 by 3 are common, and whole their indices are constants.
    STAN_UNROLL_BY(Terms <= 9 * Team ? 9 : 8)
    for (int first = 0; first < Terms; first += Team) {
      // With no branch for the last terms, their loads need not wait.
      const int own = first + (Team == 1 ? 0 : member);
      const int term = Terms % Team == 0 ? own : min(own, Terms - 1);
      auto value = termAt(term * TermWidth);
      constexpr int Size = Reduced::size(Reduced::LaneDim);
      constexpr bool HasPadding = SumsLanes && Size % LanePadding != 0;
      if constexpr (HasPadding || Terms % Team != 0)
        value = generate<WidthOf<decltype(value)>>([&](int i) {
          const bool isPadding =
              HasPadding &&
              term * TermWidth % Reduced::Pitch + i % Wide >= Size;
          return own == term && !isPadding ? lane(value, i) : Identity;
        });
      total = Combiner::combine(total, value);
    }
    return total;
  }

  /// Halves each run of `Run` lanes until one is left.
  template <int Run, int Flat>
  STAN_FN static auto combineLanes(const Vec<float, Flat> &vector) {
    constexpr int Half = Run / 2;
    if constexpr (Run == 1)
      return vector;
    else
      return combineLanes<Half>(generate<Flat / 2>([&](int i) {
        const int first = i / Half * Run + i % Half;
        return Combiner::combine(lane(vector, first),
                                 lane(vector, first + Half));
      }));
  }

  template <class Self, int Width>
  STAN_FN static void callEpilogue(const Frame &frame, const auto &total,
                                   auto... kept) {
    detail::unflatten<Kept::LaneDim == NoLanes ? 0 : Width>(
        total,
        [&](auto... values) { Self::epilogue(frame, values..., kept...); });
  }

  /// For teams of neighbours. Every thread of a warp must call it.
  template <class Self, int Width>
  STAN_FN static void finishInWarp(const Frame &frame, bool isLive,
                                   int position, auto... kept) {
    static_assert(Team <= WarpSize);
    const int member = threadIndex() % Team;
    auto getTotal = [&] {
      if constexpr (std::is_same_v<Combiner, KthLargest>) {
        return Vec<float, 1>{{KthLargest::find</*MayStopEarly=*/false>(
            Self::rank(frame, kept...), [&](auto weigh) {
              return lane(
                  combineLanesInTeam<Self>(frame, isLive, weigh, kept...), 0);
            })}};
      } else if constexpr (SumsLanes) {
        return combineLanesInTeam<Self>(frame, isLive && !isPadding(position),
                                        Unweighed(), lane(kept, 0)...);
      } else {
        return detail::combineInWarp<Combiner, 1, Team>(
            combineShare<Self, Width>(frame, isLive, member, Unweighed(),
                                      kept...));
      }
    };
    const auto total = getTotal();
    if (isLive && member == 0)
      callEpilogue<Self, Width>(frame, total, kept...);
  }

  /// Has the warps of a stack's block, from the last down, take the results
  /// from `begin` to `end`: a stage that this overlaps starts at the first.
  STAN_FN static void forEachResult(int begin, int end, auto visit) {
    for (int first = begin + (StackWarps - 1 - warpIndex()) * (WarpSize / Team);
         first < end; first += StackThreads / Team) {
      const int result = first + laneIndex() / Team;
      visit(result < end, result * NarrowWidth);
    }
  }

  template <class Self>
  STAN_FN static void runRange(const Frame &frame, int begin, int count) {
    constexpr int Results = Kept::stride(-1) / NarrowWidth;
    forEachResult(
        begin, min(begin + count, Results), [&](bool isLive, int position) {
          Kept::template visit<NarrowWidth>(position, [&](auto... index) {
            finishInWarp<Self, NarrowWidth>(frame, isLive, position, index...);
          });
        });
  }

  /// Neighbours then read neighbouring lanes, and a team is a column of them.
  static constexpr bool SpansWarps = KeepsLanes && Team > 1;
  static constexpr int Results = Kept::stride(-1) / GridWidth;
  static constexpr int PerBlock = GridThreads / Team;

protected:
  STAN_FN static bool isPadding(int position) {
    return Kept::LaneDim != NoLanes &&
           position % Kept::Pitch >= Kept::size(Kept::LaneDim);
  }

  /// One result, for terms with lanes. Every thread of a warp must call it.
  template <class Self>
  STAN_FN static auto combineLanesInTeam(const Frame &frame, bool isLive,
                                         auto weigh, auto... kept) {
    return detail::combineInWarp<Combiner, 1, Team>(
        combineLanes<TermWidth>(combineShare<Self, TermWidth>(
            frame, isLive, threadIndex() % Team, weigh, kept...)));
  }

public:
  static constexpr int Samples = Kept::size(0);
  static constexpr int Blocks = ceilDiv(Results, PerBlock);
  static constexpr int ScratchBytes =
      SpansWarps ? detail::ColumnScratchBytes : 0;
  static constexpr int Tasks =
      ceilDiv(Kept::stride(-1) / NarrowWidth, StackThreads / Team);

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    const int result = block * PerBlock + (SpansWarps ? threadIndex() % PerBlock
                                                      : threadIndex() / Team);
    const bool isLive = result < Results;
    Kept::template visit<GridWidth>(result * GridWidth, [&](auto... index) {
      if constexpr (SpansWarps) {
        const int member = threadIndex() / PerBlock;
        const auto total = detail::combineColumns<Combiner, PerBlock>(
            frame, combineShare<Self, GridWidth>(frame, isLive, member,
                                                 Unweighed(), index...));
        if (isLive && member == 0)
          callEpilogue<Self, GridWidth>(frame, total, index...);
      } else {
        finishInWarp<Self, GridWidth>(frame, isLive, result * GridWidth,
                                      index...);
      }
    });
  }

  template <class Self, int Count = 1>
  STAN_FN static void runSample(const Frame &frame, int first) {
    const int end =
        countSamples<Samples, Count>(first) * (Kept::stride(0) / NarrowWidth);
    forEachResult(0, end, [&](bool isLive, int position) {
      Kept::template visit<NarrowWidth>(
          position, [&](int later, auto... index) {
            finishInWarp<Self, NarrowWidth>(
                frame, isLive, position,
                Count > 1 && isLive ? first + later : first, index...);
          });
    });
  }

  template <class Self>
  STAN_FN static void runTask(const Frame &frame, int task) {
    runRange<Self>(frame, task * (StackThreads / Team), StackThreads / Team);
  }

  /// For a `Kept` that is only lanes.
  static constexpr int Slices = ceilDiv(Samples, SliceRows);

  template <class Self, int Count>
  STAN_FN static void runSlices(const Frame &frame) {
    runRange<Self>(frame, frame.first / NarrowWidth,
                   Count * SliceRows / NarrowWidth);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_REDUCE_H
