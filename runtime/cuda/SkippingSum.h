//===- SkippingSum.h - A warp for each needed output ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block owns a run of outputs, and each warp every eighth that is needed.
// The list of those, and their sums, stay in shared memory.
// It suits guarded products of which nearly all is reused.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_SKIPPINGSUM_H
#define STAN_RUNTIME_CUDA_SKIPPINGSUM_H

#include "runtime/cuda/Reduce.h"

namespace stan {

/// A sum that leaves out each result for which `skip(frame, kept...)` holds,
/// and gives the epilogue 0 for it.
template <class Kept, class Reduced>
class SkippingSum : Reduce<Sum, Kept, Reduced, WarpSize> {
  using Base = Reduce<Sum, Kept, Reduced, WarpSize>;
  static constexpr int Warps = GridThreads / WarpSize;
  static constexpr int Results = Kept::stride(-1);
  /// A long run evens out the warps' work, if that leaves enough blocks.
  static constexpr int Run =
      Results >= 512 * GridThreads ? GridThreads : 2 * WarpSize;

  struct WorkList {
    int countsByWarp[Warps];
    int outputs[GridThreads];
    float sums[GridThreads];
  };

  /// Lists the threads for which `isNeeded`, in order, and counts them.
  STAN_FN static int compact(WorkList &list, bool isNeeded) {
    const unsigned votes = __ballot_sync(WholeWarp, isNeeded);
    if (laneIndex() == 0)
      list.countsByWarp[warpIndex()] = __popc(votes);
    __syncthreads();
    int place = __popc(votes & ((1U << laneIndex()) - 1));
    int count = 0;
    STAN_UNROLL
    for (int warp = 0; warp < Warps; ++warp) {
      place += warp < warpIndex() ? list.countsByWarp[warp] : 0;
      count += list.countsByWarp[warp];
    }
    if (isNeeded)
      list.outputs[place] = threadIndex();
    __syncthreads();
    return count;
  }

public:
  static constexpr int Blocks = ceilDiv(Results, Run);
  static constexpr int ScratchBytes = sizeof(WorkList);

  template <class Self>
  STAN_FN static void runBlock(const Frame &frame, int block) {
    WorkList &list = *reinterpret_cast<WorkList *>(frame.shared);
    const int own = block * Run + threadIndex();
    const bool isLive = threadIndex() < Run && own < Results;
    const bool isNeeded = isLive && !Base::isPadding(own) &&
                          !Kept::template visit<1>(own, [&](auto... index) {
                            return Self::skip(frame, lane(index, 0)...);
                          });

    const int count = compact(list, isNeeded);
    for (int item = warpIndex(); item < count; item += Warps) {
      const int output = list.outputs[item];
      const auto sum =
          Kept::template visit<1>(block * Run + output, [&](auto... index) {
            return Base::template combineLanesInTeam<Self>(
                frame, true, Unweighed(), lane(index, 0)...);
          });
      if (laneIndex() == 0)
        list.sums[output] = lane(sum, 0);
    }
    __syncthreads();

    if (isLive) {
      const Vec<float, 1> sum{{isNeeded ? list.sums[threadIndex()] : 0.0F}};
      Kept::template visit<1>(
          own, [&](auto... index) { Self::epilogue(frame, sum, index...); });
    }
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_SKIPPINGSUM_H
