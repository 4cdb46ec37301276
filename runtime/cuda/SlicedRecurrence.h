//===- SlicedRecurrence.h - Recurrent weights in registers ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A cluster takes eight samples through all their steps, and stops with the
// longest. Each block owns 32 units, whose weights stay in its registers, and
// each thread two units of one sample. Blocks write to each other's shared
// memory, and meet once a step.
//
// It suits bf16 from sm_90 on, with up to 256 units.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_SLICEDRECURRENCE_H
#define STAN_RUNTIME_CUDA_SLICEDRECURRENCE_H

#include "runtime/cuda/Kernels.h"
#include "runtime/kernel/Recurrence.h"

namespace stan {

template <class Self>
class SlicedRecurrence {
  using Steps = detail::Steps<Self, 2>;
  using V = typename Steps::V;
  using Weights = typename Self::Weights;
  static_assert(std::is_same_v<typename Weights::Element, BF16> &&
                Weights::LaneDim == 1);

  static constexpr int Batch = Self::Hidden::size(0), Units = Steps::Units;
  static constexpr int Length = Self::Inputs::size(3);
  static constexpr int TileSamples = 8, BlockUnits = 32;

public:
  static constexpr int Threads = 4 * WarpSize;
  static constexpr int ClusterBlocks = Units / BlockUnits;
  static constexpr int Blocks = ceilDiv(Batch, TileSamples) * ClusterBlocks;
  static_assert(Units % BlockUnits == 0 && ClusterBlocks <= 8);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
  static_assert(ClusterBlocks == 0,
                "this recurrence uses thread block clusters: compile it for "
                "sm_90 or later, or give stan another --cuda-arch");
#endif

private:
  /// A warp multiplies the tile's rows of `Runs` runs of 32 terms by `Tiles`
  /// tiles of eight weights' rows. In a gradient, the terms are the block's own
  /// sums, a run for each gate, and each block's units give a tile.
  static constexpr int Runs = Self::IsGradient ? GateCount : ClusterBlocks;
  static constexpr int Tiles = Self::IsGradient ? ClusterBlocks : GateCount;
  /// Two neighbouring rows then start in different halves of the banks.
  static constexpr int Pitch = (Runs | 1) * BlockUnits;
  static constexpr int OperandBytes = TileSamples * Pitch * sizeof(BF16);
  static constexpr int PartBytes = ClusterBlocks * Threads * sizeof(V);

public:
  /// What other blocks write comes twice, as steps take turns in it.
  static constexpr int SharedBytes =
      Self::IsGradient ? OperandBytes + 2 * PartBytes : 2 * OperandBytes;

  STAN_FN explicit SlicedRecurrence(const Frame &frame) : frame(frame) {
    STAN_UNROLL
    for (int tile = 0; tile < Tiles; ++tile) {
      const int row = (Self::IsGradient ? tile * BlockUnits
                                        : tile * Units + rank * BlockUnits) +
                      warpIndex() * 8 + laneIndex() / 4;
      STAN_UNROLL
      for (int run = 0; run < Runs; ++run)
        weights[tile][run] =
            loadTerms(Weights::data(frame) + row * Weights::step(0) +
                      (Self::IsGradient ? run * Units + rank * BlockUnits
                                        : run * BlockUnits));
    }
  }

  STAN_FN void run() {
    const int length = isReal ? detail::lengthOf<Self>(frame, sample) : 0;
    auto most = static_cast<float>(length);
    STAN_UNROLL
    for (int distance = 4; distance < WarpSize; distance *= 2)
      most = max(most, __shfl_xor_sync(WholeWarp, most, distance));
    const int longest = toInteger(most);
    auto timeOf = [&](int step) {
      return max(Self::Falls ? longest - 1 - step : min(step, Length - 1), 0);
    };

    CellState<V> state = Steps::loadFirst(frame, sample, unit);
    auto operands = Steps::fetch(frame, sample, unit, timeOf(0));
    // No block may be written to before it has started.
    ptx::arriveInCluster();
    for (int t = longest; t < Length && isReal; ++t)
      Steps::save(frame, {}, sample, unit, t);
    ptx::awaitCluster();
    if constexpr (!Self::IsGradient) {
      broadcast(state.hidden, 0);
      ptx::arriveInCluster();
      ptx::awaitCluster();
    }

    STAN_UNROLL_BY(1)
    for (int step = 0; step < longest; ++step) {
      const int t = timeOf(step);
      const auto results = take(step, operands, state, t < length);
      ptx::arriveInCluster();
      if (isReal)
        Steps::save(frame, results, sample, unit, t);
      operands = Steps::fetch(frame, sample, unit, timeOf(step + 1));
      ptx::awaitCluster();
      if constexpr (Self::IsGradient)
        state.hidden = state.hidden + addParts(step);
    }
    if (isReal)
      Steps::storeState(frame, state, sample, unit);
  }

private:
  /// Terms may be added in any order, so a thread takes eight neighbours of
  /// each run, in one load, and not the pairs that `mma` calls its own.
  using Terms = detail::Packed<uint32_t, 4>;
  STAN_FN static Terms loadTerms(const BF16 *run) {
    return detail::packedAt<uint32_t, 4>(run + laneIndex() % 4 * 8);
  }

  STAN_FN static uint32_t pack(V pair) {
    return ptx::packBf16(lane(pair, 0), lane(pair, 1));
  }

  STAN_FN BF16 *operandRow(int turn) const {
    return reinterpret_cast<BF16 *>(frame.shared + turn % 2 * OperandBytes) +
           laneIndex() / 4 * Pitch;
  }

  /// Where this thread's units get the share of the block `from`.
  STAN_FN float *part(int turn, int from) const {
    return reinterpret_cast<float *>(frame.shared + OperandBytes +
                                     turn % 2 * PartBytes) +
           2 * (from * Threads + threadIndex());
  }

  /// The lower eight rows of each `mma` stay empty.
  STAN_FN void multiply(V (&dots)[Tiles], const BF16 *row) const {
    float sums[Tiles][4] = {};
    STAN_UNROLL
    for (int run = 0; run < Runs; ++run) {
      const Terms terms = loadTerms(row + run * BlockUnits);
      STAN_UNROLL
      for (int half = 0; half < 4; half += 2) {
        const uint32_t a[] = {terms.values[half], 0, terms.values[half + 1], 0};
        STAN_UNROLL
        for (int tile = 0; tile < Tiles; ++tile)
          ptx::mma(sums[tile], a, &weights[tile][run].values[half]);
      }
    }
    STAN_UNROLL
    for (int tile = 0; tile < Tiles; ++tile)
      dots[tile] = {{sums[tile][0], sums[tile][1]}};
  }

  STAN_FN void broadcast(V hidden, int turn) const {
    auto *own = reinterpret_cast<uint32_t *>(operandRow(turn) + unit.first);
    STAN_UNROLL
    for (int block = 0; block < ClusterBlocks; ++block)
      ptx::storeInBlock(block, own, pack(hidden));
  }

  STAN_FN V addParts(int turn) const {
    V sum = {};
    STAN_UNROLL
    for (int block = 0; block < ClusterBlocks; ++block)
      sum = sum + loadVector<2>(part(turn, block));
    return sum;
  }

  /// Computes a step, and sends the other blocks what they need of it.
  STAN_FN auto take(int step, const auto &operands, CellState<V> &state,
                    bool isActive) const {
    if constexpr (Self::IsGradient) {
      const auto results = Steps::retreat(operands, state, isActive);
      STAN_UNROLL
      for (int gate = 0; gate < GateCount; ++gate)
        storeVector(operandRow(0) + gate * BlockUnits + unit.first % BlockUnits,
                    results.gates.of[gate]);
      __syncthreads();
      V shares[Tiles];
      multiply(shares, operandRow(0));
      STAN_UNROLL
      for (int block = 0; block < ClusterBlocks; ++block)
        ptx::storeInBlock(block, part(step, rank), lane(shares[block], 0),
                          lane(shares[block], 1));
      return results;
    } else {
      Gates<V> dots;
      multiply(dots.of, operandRow(step));
      const auto results = Steps::advance(operands, dots, state, isActive);
      broadcast(state.hidden, step + 1);
      return results;
    }
  }

  const Frame &frame;
  const int rank = static_cast<int>(blockIdx.x % ClusterBlocks);
  const int slot = static_cast<int>(blockIdx.x / ClusterBlocks) * TileSamples +
                   laneIndex() / 4;
  const bool isReal = Batch % TileSamples == 0 || slot < Batch;
  const int sample = min(slot, Batch - 1);
  const Lanes<2> unit = {rank * BlockUnits + warpIndex() * 8 +
                         laneIndex() % 4 * 2};
  Terms weights[Tiles][Runs];
};

template <class Self>
__global__ void __launch_bounds__(SlicedRecurrence<Self>::Threads, 2)
    slicedRecurrence(Memory memory, const std::byte *feeds) {
  const Frame frame = detail::enterKernel(memory, feeds);
  SlicedRecurrence<Self>(frame).run();
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_SLICEDRECURRENCE_H
