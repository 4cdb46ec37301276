//===- WinogradBlock.h - Sums of transformed squares ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block is a few members by a run of lanes, at each pair of points. Its sums
// stay in the workspace, beside one chunk of the transformed operands.
// None of this code depends on a layer's shapes, so stages share it.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_WINOGRADBLOCK_H
#define STAN_RUNTIME_CPU_WINOGRADBLOCK_H

#include "runtime/cpu/Blocking.h"
#include "runtime/kernel/Winograd.h"

#include <bit>

namespace stan::cpu {

inline constexpr int WinogradMembers = 48, WinogradLanes = 64;

/// Enough for any run of lanes, and for the outputs of any tile.
alignas(64) inline constexpr float WinogradZeros[16 * LanePadding] = {};

/// Transforms `lanes` lanes. `from` has the elements of a square, row by row,
/// and those of the result are `Step` apart.
template <class Matrix, ptrdiff_t Step>
[[gnu::flatten]] STAN_OUT_OF_LINE void transformRun(const float *const *from,
                                                    int lanes, float *to) {
  STAN_NO_UNROLL
  for (ptrdiff_t lane = 0; lane < lanes; lane += VectorWidth)
    winograd::transform<Matrix>(
        [&](int i, int j) {
          return loadVector<VectorWidth>(from[i * Matrix::Columns + j] + lane);
        },
        [&](int i, int j, auto value) {
          storeVector(to + (i * Matrix::Rows + j) * Step + lane, value);
        });
}

/// Transforms one vector of sums that are `Step` apart, to adjacent vectors.
template <class Matrix, ptrdiff_t Step>
[[gnu::flatten]] STAN_OUT_OF_LINE void transformSums(const float *sums,
                                                     float *to) {
  winograd::transform<Matrix>(
      [&](int i, int j) {
        return loadVector<VectorWidth>(sums + (i * Matrix::Columns + j) * Step);
      },
      [&](int i, int j, auto value) {
        storeVector(to + (i * Matrix::Rows + j) * VectorWidth, value);
      });
}

/// A panel is the `PanelLanes` that one `Tile` covers. Each sums only the
/// members that were added to it. The lanes of the data are the terms of a sum
/// if `AlongDepth`, and otherwise its members.
template <int Points, int PanelLanes, bool AlongDepth>
class WinogradBlock {
public:
  static constexpr int ChunkDepth = Points == 4 ? 32 : 16;

  explicit WinogradBlock(Workspace &workspace) : workspace(workspace) {}

  /// `lane` is the first of a panel. The members must count up from 0.
  void add(int member, int lane) {
    members[lane / PanelLanes] |= uint64_t{1} << member;
  }
  bool has(int member, int lane) const {
    return (members[lane / PanelLanes] >> member & 1) != 0;
  }

  /// `row` is a member if `AlongDepth`, and otherwise a term of the chunk.
  STAN_FN void setData(int row, const Frame &frame, auto square, Range lanes) {
    set(row * DataPitch, frame, square, lanes);
  }
  STAN_FN void setKernel(int term, const Frame &frame, auto square,
                         Range lanes) {
    set(DataFloats + term * WinogradLanes, frame, square, lanes);
  }

  STAN_OUT_OF_LINE void addChunk(int depth, bool resumes) {
    alignas(64) float gathered[DataFloats] = {};
    for (int point = 0; point < Points * Points; ++point) {
      const float *operands = workspace.packed + point * OperandStep;
      for (int panel = 0; panel < Panels; ++panel) {
        const float *data = gather(operands, members[panel], gathered);
        const int count = std::popcount(members[panel]);
        for (int first = 0; first < count; first += TileMembers)
          Kernels::sumUniform(data + first * MemberStep,
                              operands + DataFloats + panel * PanelLanes,
                              {depth, 1, 1},
                              sumsAt(panel, first) + point * SumStep, resumes);
      }
    }
  }

  /// Writes a vector for each output of the tile, row by row.
  template <class Output>
  void getOutputs(int member, int lane, float *to) const {
    const int panel = lane / PanelLanes;
    const int rank =
        std::popcount(members[panel] & ((uint64_t{1} << member) - 1));
    transformSums<Output, SumStep>(sumsAt(panel, rank) + lane % PanelLanes, to);
  }

private:
  static constexpr int Panels = WinogradLanes / PanelLanes;
  static constexpr int Vectors = PanelLanes / VectorWidth;
  static constexpr int TileMembers = memberLimit(Vectors, 1) < 12 ? 6 : 12;
  static constexpr int DataPitch = AlongDepth ? ChunkDepth : WinogradMembers;
  static constexpr int MemberStep = AlongDepth ? DataPitch : 1;
  static constexpr int DataFloats = WinogradMembers * ChunkDepth;

  /// From one point to the next. The extra line spreads them over cache sets.
  static constexpr int OperandStep =
      DataFloats + ChunkDepth * WinogradLanes + LanePadding;
  static constexpr int SumStep = WinogradMembers * WinogradLanes + LanePadding;
  static_assert(Points * Points * OperandStep <= Workspace::PackedFloats &&
                Points * Points * SumStep <= Workspace::SumFloats);

  using Kernels = Tile<TileShape{TileMembers,
                                 Vectors,
                                 MemberStep,
                                 {AlongDepth ? 1 : DataPitch},
                                 {WinogradLanes},
                                 true}>;

  template <class Square>
  STAN_FN void set(int offset, const Frame &frame, Square square, Range lanes) {
    constexpr int Size = Square::Matrix::Columns;
    const float *source = Square::Source::data(frame) + lanes.begin;
    const float *from[Size * Size];
    STAN_NO_UNROLL
    for (int i = 0; i < Size; ++i)
      for (int j = 0; j < Size; ++j)
        from[i * Size + j] =
            square.has(i, j) ? source + (square.origin() + Square::stepTo(i, j))
                             : WinogradZeros;
    transformRun<typename Square::Matrix, OperandStep>(
        from, lanes.size(), workspace.packed + offset);
  }

  /// The rows of `data` that are in `set`, with no gaps between them.
  STAN_FN static const float *gather(const float *data, uint64_t set,
                                     float *spare) {
    if (!AlongDepth || std::has_single_bit(set + 1))
      return data;
    for (float *to = spare; set != 0; set &= set - 1, to += DataPitch)
      __builtin_memcpy(to, data + std::countr_zero(set) * DataPitch,
                       sizeof(float) * DataPitch);
    return spare;
  }

  float *sumsAt(int panel, int rank) const {
    return workspace.sums + (panel * WinogradMembers + rank) * PanelLanes;
  }

  Workspace &workspace;
  /// A bit for each.
  uint64_t members[Panels] = {};
};

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_WINOGRADBLOCK_H
