//===- PanelGemm.h - Products as copies of panels ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The copy engine gathers a convolution's patches by itself, in its im2col
// mode, and reads zeros past every edge. For each role, a `PanelGemm` describes
// the two operands to it, starts the copies for a step of 64 terms, and places
// the results. A dense layer is a convolution of one pixel.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_PANELGEMM_H
#define STAN_RUNTIME_CUDA_PANELGEMM_H

#include "runtime/cuda/SumTile.h"
#include "runtime/cuda/TensorMap.h"

namespace stan {
namespace detail {

/// A size for host code, which cannot call `size`.
template <class B, int Dim>
inline constexpr int Dimension = B::size(Dim);

template <class B>
struct Located;

template <class T, Space Where, size_t Offset, class Layout>
struct Located<Buffer<T, Where, Offset, Layout>> {
  static_assert(Where == Space::State || Where == Space::Arena);
  static std::byte *in(const Memory &memory) {
    return (Where == Space::State ? memory.state : memory.arena) + Offset;
  }
};

/// One axis of y = x * w.
template <int InSize, int OutSize, int TapCount, int StrideSize,
          int DilationSize, int BeforeSize>
struct Axis {
  static constexpr int In = InSize, Out = OutSize, Taps = TapCount;
  static constexpr int Stride = StrideSize, Dilation = DilationSize,
                       Before = BeforeSize;

  /// Inputs that are a stride apart form a phase, whose gradient is a dense
  /// convolution of dy by every stride-th tap. All phases sweep dy alike.
  static constexpr int PhaseSize = (In + Stride - 1) / Stride;
  static constexpr int Reach = (Taps - 1) * Dilation - Before;
  static constexpr int BackStart = Reach > 0 ? -((Reach + Stride - 1) / Stride)
                                             : -Reach / Stride;

  STAN_FN static int firstTap(int phase) { return (phase + Before) % Stride; }
  STAN_FN static int tapsOf(int phase) {
    return (Taps - firstTap(phase) + Stride - 1) / Stride;
  }
  /// From the sweep, of the pixel of dy that a phase's `nth` tap sees.
  STAN_FN static int backOffset(int phase, int nth) {
    return (phase + Before) / Stride - nth * Dilation - BackStart;
  }
};

/// The axes and channels of a layer. If no window hangs over the side, a whole
/// row of it `Folds` into one tap, whose pixels overlap: so few channels still
/// fill a panel.
template <class X, class Y, class Win, bool MayFold>
struct Geometry {
  static constexpr bool Folds =
      MayFold && X::Pitch % PanelSide != 0 && Win::Left == 0 &&
      Win::DilationX == 1 &&
      (Y::size(3) - 1) * Win::StrideX + Win::Columns <= X::size(3);
  static constexpr int Folded = Folds ? Win::Columns : 1;
  static constexpr int Channels = X::Pitch * Folded, PixelPitch = X::Pitch;
  static constexpr int RowPitch = X::size(3) * X::Pitch;
  using Down = Axis<X::size(2), Y::size(2), Win::Rows, Win::StrideY,
                    Win::DilationY, Win::Top>;
  using Across =
      Axis<X::size(3) - Folded + 1, Y::size(3), Win::Columns / Folded,
           Win::StrideX, Win::DilationX, Win::Left>;
  static_assert(Win::Groups == 1);
};

template <class X, class Y, bool MayFold>
struct Geometry<X, Y, NoWindow, MayFold> {
  static constexpr int Channels = X::stride(0), PixelPitch = Channels,
                       RowPitch = Channels;
  using Down = Axis<1, 1, 1, 1, 1, 0>;
  using Across = Down;
};

/// The patches of x, which the forward product and the weight's gradient read.
template <class X, class Y, class Win>
struct PatchPanels : Geometry<X, Y, Win, true> {
  using Base = Geometry<X, Y, Win, true>;
  using Down = typename Base::Down;
  using Across = typename Base::Across;
  static constexpr int Pixels = Y::size(0) * Down::Out * Across::Out;
  static constexpr int Taps = Down::Taps * Across::Taps;
  static constexpr unsigned PerTap = ceilDiv(Base::Channels, PanelSide);
  static constexpr int Panels = Taps * PerTap;

  static CUtensorMap map(const Memory &memory, int run) {
    return mapPixels(
        Located<X>::in(memory), Dimension<X, 0>,
        {Down::In, Base::RowPitch, -Down::Before, Down::Stride, Down::Out},
        {Across::In, Base::PixelPitch, -Across::Before, Across::Stride,
         Across::Out},
        Base::Channels, run);
  }

  STAN_FN static void copy(void *to, const CUtensorMap *map, unsigned pixel,
                           unsigned panel, uint64_t *barrier) {
    const unsigned tap = panel / PerTap;
    const unsigned row = pixel / Across::Out;
    ptx::copyPixels(
        to, map, panel % PerTap * PanelSide,
        static_cast<int>(pixel % Across::Out) * Across::Stride - Across::Before,
        static_cast<int>(row % Down::Out) * Down::Stride - Down::Before,
        row / Down::Out, tap % Across::Taps * Across::Dilation,
        tap / Across::Taps * Down::Dilation, barrier);
  }
};

} // namespace detail

/// Where a tile starts. `part` is a phase, or a share of the terms.
struct TileOrigin {
  int i, j, part;
};

template <Role R, class Lhs, class Rhs, class Result, class Win, int TileM,
          int TileN>
struct PanelGemm;

template <class X, class W, class Y, class Win, int TileM, int TileN>
struct PanelGemm<Role::Forward, X, W, Y, Win, TileM, TileN> {
  using Patches = detail::PatchPanels<X, Y, Win>;
  static constexpr int M = Patches::Pixels, N = Y::Pitch, Parts = 1;
  static constexpr bool LhsAlongK = true, RhsAlongK = true;

  static void describe(const Memory &memory, CUtensorMap *maps) {
    maps[0] = Patches::map(memory, TileM);
    maps[1] = mapBoxes(detail::Located<W>::in(memory), detail::Dimension<W, 0>,
                       Patches::Taps, Patches::Channels, TileN);
  }
  STAN_FN static int steps(TileOrigin /*origin*/) { return Patches::Panels; }
  STAN_FN static void copy(const CUtensorMap *maps, TileOrigin origin,
                           unsigned step, std::byte *lhs, std::byte *rhs,
                           uint64_t *barrier) {
    Patches::copy(lhs, maps, origin.i, step, barrier);
    ptx::copyBox(rhs, maps + 1, step % Patches::PerTap * PanelSide,
                 step / Patches::PerTap, origin.j, barrier);
  }
  STAN_FN static Place row(int i, int /*part*/) {
    return placeAmong<M, N, M % TileM == 0>(i);
  }
  STAN_FN static Place column(int j) {
    return placeAmong<N, 1, N % TileN == 0>(j);
  }
};

template <class DY, class W, class DX, class Win, int TileM, int TileN>
struct PanelGemm<Role::InputGrad, DY, W, DX, Win, TileM, TileN> {
  using Shape = detail::Geometry<DX, DY, Win, false>;
  using Down = typename Shape::Down;
  using Across = typename Shape::Across;
  static constexpr unsigned Width = Across::PhaseSize, Height = Down::PhaseSize;
  static constexpr unsigned PerTap = ceilDiv(DY::Pitch, PanelSide);
  static constexpr int M = DX::size(0) * Height * Width, N = Shape::Channels;
  static constexpr int Parts = Down::Stride * Across::Stride;
  static constexpr bool LhsAlongK = true, RhsAlongK = false;
  static_assert((Down::Stride == 1 || Down::Dilation == 1) &&
                (Across::Stride == 1 || Across::Dilation == 1));

  static void describe(const Memory &memory, CUtensorMap *maps) {
    maps[0] = mapPixels(
        detail::Located<DY>::in(memory), detail::Dimension<DY, 0>,
        {Down::Out, Across::Out * DY::Pitch, Down::BackStart, 1, Height},
        {Across::Out, DY::Pitch, Across::BackStart, 1, Width}, DY::Pitch,
        TileM);
    maps[1] = mapBoxes(detail::Located<W>::in(memory), detail::Dimension<W, 0>,
                       Down::Taps * Across::Taps, N, PanelSide);
  }
  /// The last phases tend to have the most taps, so they start first.
  STAN_FN static int phaseY(int part) {
    return Down::Stride - 1 - part / Across::Stride;
  }
  STAN_FN static int phaseX(int part) {
    return Across::Stride - 1 - part % Across::Stride;
  }
  STAN_FN static int steps(TileOrigin origin) {
    return Down::tapsOf(phaseY(origin.part)) *
           Across::tapsOf(phaseX(origin.part)) * PerTap;
  }
  STAN_FN static void copy(const CUtensorMap *maps, TileOrigin origin,
                           unsigned step, std::byte *lhs, std::byte *rhs,
                           uint64_t *barrier) {
    const int py = phaseY(origin.part), px = phaseX(origin.part);
    const unsigned columns = Across::tapsOf(px);
    const int r = step / PerTap / columns, s = step / PerTap % columns;
    const int filter = step % PerTap * PanelSide;
    const unsigned pixel = origin.i;
    ptx::copyPixels(lhs, maps, filter,
                    static_cast<int>(pixel % Width) + Across::BackStart,
                    static_cast<int>(pixel / Width % Height) + Down::BackStart,
                    pixel / Width / Height, Across::backOffset(px, s),
                    Down::backOffset(py, r), barrier);
    const int tap = (Down::firstTap(py) + r * Down::Stride) * Across::Taps +
                    Across::firstTap(px) + s * Across::Stride;
    STAN_UNROLL
    for (int j = 0; j < TileN; j += PanelSide)
      ptx::copyBox(rhs + j / PanelSide * PanelBytes, maps + 1, origin.j + j,
                   tap, filter, barrier);
  }
  STAN_FN static Place row(unsigned i, int part) {
    if constexpr (Parts == 1)
      return placeAmong<M, N, M % TileM == 0>(i);
    const unsigned x = i % Width * Across::Stride + phaseX(part);
    const unsigned y = i / Width % Height * Down::Stride + phaseY(part);
    const bool isLive = i < M && x < Across::In && y < Down::In;
    return {
        isLive ? static_cast<int>(
                     ((i / Width / Height * Down::In + y) * Across::In + x) * N)
               : 0,
        isLive};
  }
  STAN_FN static Place column(int j) {
    return placeAmong<N, 1, N % TileN == 0>(j);
  }
};

/// A part is a run of steps, which need not end where a sample does.
template <class DY, class X, class DW, class Win, int TileM, int TileN>
struct PanelGemm<Role::WeightGrad, DY, X, DW, Win, TileM, TileN> {
  using Patches = detail::PatchPanels<X, DY, Win>;
  static constexpr int M = DY::size(1), N = Patches::Panels * PanelSide;
  static constexpr int Parts = DW::Rank > X::Rank ? DW::size(0) : 1;
  static constexpr int Steps = ceilDiv(Patches::Pixels, PanelSide);
  static constexpr int PartSteps = ceilDiv(Steps, Parts);
  static constexpr int RowPitch = Patches::Taps * Patches::Channels;
  static constexpr bool LhsAlongK = false, RhsAlongK = false;

  static void describe(const Memory &memory, CUtensorMap *maps) {
    maps[0] = mapBoxes(detail::Located<DY>::in(memory), Patches::Pixels, 1,
                       DY::Pitch, PanelSide);
    maps[1] = Patches::map(memory, PanelSide);
  }
  STAN_FN static int steps(TileOrigin origin) {
    return min(PartSteps, Steps - origin.part * PartSteps);
  }
  STAN_FN static void copy(const CUtensorMap *maps, TileOrigin origin, int step,
                           std::byte *lhs, std::byte *rhs, uint64_t *barrier) {
    const int pixel = (origin.part * PartSteps + step) * PanelSide;
    STAN_UNROLL
    for (int i = 0; i < TileM; i += PanelSide)
      ptx::copyBox(lhs + i / PanelSide * PanelBytes, maps, origin.i + i, 0,
                   pixel, barrier);
    STAN_UNROLL
    for (int panel = 0; panel < TileN / PanelSide; ++panel)
      Patches::copy(rhs + panel * PanelBytes, maps + 1, pixel,
                    min(origin.j / PanelSide + panel, Patches::Panels - 1),
                    barrier);
  }
  STAN_FN static Place row(int i, int part) {
    Place place = placeAmong<M, RowPitch, M % TileM == 0>(i);
    place.offset += part * M * RowPitch;
    return place;
  }
  STAN_FN static Place column(unsigned j) {
    constexpr unsigned TapColumns = Patches::PerTap * PanelSide;
    const bool isLive = j < N && j % TapColumns < Patches::Channels;
    return {isLive ? static_cast<int>(j / TapColumns * Patches::Channels +
                                      j % TapColumns)
                   : 0,
            isLive};
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_PANELGEMM_H
