//===- ImplicitGemm.h - Products as matrix multiplications ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Every product is result[i][j] = sum over k of lhs[i][k] * rhs[j][k], for each
// group. No matrix is ever built: `lhs` and `rhs` give the offset of the eight
// elements that start at (index, k), or `Zeros`. Those eight run along k if the
// operand `...AlongK`, and along its index if not. In the result's domain, a
// group's or part's matrix starts at its `corner`, with rows `RowPitch` apart.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_IMPLICITGEMM_H
#define STAN_RUNTIME_CUDA_IMPLICITGEMM_H

#include "runtime/cuda/Block.h"

namespace stan {

inline constexpr int Zeros = -1;

namespace detail {

/// The stored width of one group of `size` channels or filters.
STAN_FN constexpr int groupWidth(int size, int groups) {
  return roundUp(size / groups, LanePadding);
}

/// A row for each pixel of `To`, and a column for each tap and each channel of
/// `From` that the pixel sees. `Backward` looks from inputs to outputs.
template <class From, class To, class Win, bool Backward>
struct Patches {
  static constexpr unsigned Channels = groupWidth(From::size(1), Win::Groups);
  static constexpr unsigned Height = To::size(2), Width = To::size(3);
  static constexpr unsigned Rows = To::size(0) * Height * Width;
  static constexpr unsigned Columns = Win::Rows * Win::Columns * Channels;

  /// Along one axis, moves `at` from a pixel of `To` to what its `tap` sees in
  /// `From`. False if it sees nothing.
  template <int Axis, unsigned Stride, int Dilation, int Taps, int Before>
  STAN_FN static bool follow(unsigned &at, unsigned tap) {
    constexpr unsigned Size = From::size(Axis);
    if constexpr (Backward) {
      const unsigned scaled = at + Before - tap * Dilation;
      at = scaled / Stride;
      return scaled % Stride == 0 && at < Size;
    } else {
      constexpr unsigned Last =
          (To::size(Axis) - 1) * Stride + (Taps - 1) * Dilation;
      at = at * Stride + tap * Dilation - Before;
      return (Before == 0 && Last < Size) || at < Size;
    }
  }

  /// Within a sample, the first channel that a tap of a pixel sees.
  STAN_FN static int tapOffset(unsigned pixel, unsigned tap) {
    constexpr unsigned FromWidth = From::size(3);
    unsigned y = pixel / Width;
    unsigned x = pixel % Width;
    const bool hasRow =
        follow<2, Win::StrideY, Win::DilationY, Win::Rows, Win::Top>(
            y, tap / Win::Columns);
    const bool hasColumn =
        follow<3, Win::StrideX, Win::DilationX, Win::Columns, Win::Left>(
            x, tap % Win::Columns);
    return hasRow && hasColumn
               ? static_cast<int>((y * FromWidth + x) * From::Pitch)
               : Zeros;
  }

  STAN_FN static int offset(unsigned row, unsigned column, int group) {
    constexpr unsigned SampleStride = From::stride(0);
    const int within = tapOffset(row % (Height * Width), column / Channels);
    const unsigned offset = row / (Height * Width) * SampleStride + within +
                            group * Channels + column % Channels;
    return row < Rows && column < Columns && within != Zeros
               ? static_cast<int>(offset)
               : Zeros;
  }
};

template <int Rows, int Columns, int Pitch>
STAN_FN int matrixOffset(int row, int column, int base = 0) {
  return row < Rows && column < Columns ? base + row * Pitch + column : Zeros;
}

} // namespace detail

template <Role R, class Lhs, class Rhs, class Result, class Win>
struct ImplicitGemm;

template <class X, class W, class Y, class Win>
struct ImplicitGemm<Role::Forward, X, W, Y, Win> {
  using Patches = detail::Patches<X, Y, Win, false>;
  static constexpr int Groups = Win::Groups, Parts = 1;
  static constexpr int M = Patches::Rows, K = Patches::Columns, PartK = K;
  static constexpr int N = detail::groupWidth(Y::size(1), Groups);
  static constexpr bool LhsAlongK = true, RhsAlongK = true;

  STAN_FN static int lhs(int i, int k, int group) {
    return Patches::offset(i, k, group);
  }
  STAN_FN static int rhs(int j, int k, int group) {
    constexpr int Pitch = W::stride(0);
    return detail::matrixOffset<W::size(0) / Groups, K, Pitch>(
        j, k, group * N * Pitch);
  }
  static constexpr int RowPitch = Y::Pitch;
  STAN_FN static int corner(int group, int /*part*/) { return group * N; }
};

template <class DY, class W, class DX, class Win>
struct ImplicitGemm<Role::InputGrad, DY, W, DX, Win> {
  using Patches = detail::Patches<DY, DX, Win, true>;
  static constexpr int Groups = Win::Groups, Parts = 1;
  static constexpr int M = Patches::Rows, K = Patches::Columns, PartK = K;
  static constexpr int N = detail::groupWidth(DX::size(1), Groups);
  static constexpr bool LhsAlongK = true, RhsAlongK = false;

  STAN_FN static int lhs(int i, int k, int group) {
    return Patches::offset(i, k, group);
  }
  STAN_FN static int rhs(int j, unsigned k, int group) {
    constexpr int Filters = W::size(0) / Groups, Pitch = W::stride(0);
    const int tap = static_cast<int>(k / Patches::Channels);
    const int filter = static_cast<int>(k % Patches::Channels);
    return k < K ? detail::matrixOffset<Filters, N, Pitch>(
                       filter, j, group * Filters * Pitch + tap * N)
                 : Zeros;
  }
  static constexpr int RowPitch = DX::Pitch;
  STAN_FN static int corner(int group, int /*part*/) { return group * N; }
};

template <class DY, class X, class DW, class Win>
struct ImplicitGemm<Role::WeightGrad, DY, X, DW, Win> {
  using Patches = detail::Patches<X, DY, Win, false>;
  static constexpr int Groups = Win::Groups;
  static constexpr int Parts = DW::Rank == 5 ? DW::size(0) : 1;
  static constexpr int M = DY::size(1) / Groups, N = Patches::Columns;
  static constexpr int K = Patches::Rows;
  static constexpr int PartK = ceilDiv(DY::size(0), Parts) * (K / DY::size(0));
  static constexpr bool LhsAlongK = false, RhsAlongK = false;

  STAN_FN static int lhs(int i, int k, int group) {
    return detail::matrixOffset<K, M, DY::Pitch>(k, i, group * M);
  }
  STAN_FN static int rhs(int j, int k, int group) {
    return Patches::offset(k, j, group);
  }
  static constexpr int RowPitch = N;
  STAN_FN static int corner(int group, int part) {
    return (part * Groups + group) * M * N;
  }
};

template <class X, class W, class Y>
struct ImplicitGemm<Role::Forward, X, W, Y, NoWindow> {
  static constexpr int Groups = 1, Parts = 1;
  static constexpr int M = Y::size(0), N = Y::Pitch;
  static constexpr int K = X::stride(0), PartK = K;
  static constexpr bool LhsAlongK = true, RhsAlongK = true;

  STAN_FN static int lhs(int i, int k, int /*group*/) {
    return detail::matrixOffset<M, K, K>(i, k);
  }
  STAN_FN static int rhs(int j, int k, int /*group*/) {
    return detail::matrixOffset<W::size(0), K, K>(j, k);
  }
  static constexpr int RowPitch = N;
  STAN_FN static int corner(int /*group*/, int /*part*/) { return 0; }
};

template <class DY, class W, class DX>
struct ImplicitGemm<Role::InputGrad, DY, W, DX, NoWindow> {
  static constexpr int Groups = 1, Parts = 1;
  static constexpr int M = DX::size(0), N = DX::stride(0);
  static constexpr int K = DY::Pitch, PartK = K;
  static constexpr bool LhsAlongK = true, RhsAlongK = false;

  STAN_FN static int lhs(int i, int k, int /*group*/) {
    return detail::matrixOffset<M, K, K>(i, k);
  }
  STAN_FN static int rhs(int j, int k, int /*group*/) {
    return detail::matrixOffset<W::size(0), N, N>(k, j);
  }
  static constexpr int RowPitch = N;
  STAN_FN static int corner(int /*group*/, int /*part*/) { return 0; }
};

template <class DY, class X, class DW>
struct ImplicitGemm<Role::WeightGrad, DY, X, DW, NoWindow> {
  static constexpr int Groups = 1;
  static constexpr int Parts = DW::Rank > X::Rank ? DW::size(0) : 1;
  static constexpr int M = DY::size(1), N = X::stride(0);
  static constexpr int K = DY::size(0), PartK = ceilDiv(K, Parts);
  static constexpr bool LhsAlongK = false, RhsAlongK = false;

  STAN_FN static int lhs(int i, int k, int /*group*/) {
    return detail::matrixOffset<K, M, DY::Pitch>(k, i);
  }
  STAN_FN static int rhs(int j, int k, int /*group*/) {
    return detail::matrixOffset<K, N, N>(k, j);
  }
  static constexpr int RowPitch = N;
  STAN_FN static int corner(int /*group*/, int part) { return part * M * N; }
};

/// The algorithm that keeps whole samples in shared memory. A warp's tile is
/// {M, N}.
template <class Warp>
struct Resident {};

/// Specialised for each algorithm.
template <Role R, class Lhs, class Rhs, class Result, class Win,
          class Algorithm>
class Product;

} // namespace stan

#endif // STAN_RUNTIME_CUDA_IMPLICITGEMM_H
