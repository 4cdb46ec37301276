//===- Winograd.h - Convolutions as tiles, on any back end ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each role is a sum of small correlations, of a square of `Data` with a square
// of `Kernel`. Transformed, that is one matrix product for each pair of points.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_WINOGRAD_H
#define STAN_RUNTIME_KERNEL_WINOGRAD_H

#include "runtime/kernel/CookToom.h"
#include "runtime/kernel/Stage.h"

namespace stan {

/// The algorithm F(MxM, 3x3), for launches: see docs/winograd.md.
///
/// A forward stage may set `Skips`, and define `skip(frame, n, c, y, x)` to be
/// true where its epilogue will ignore the dot. That is asked before the
/// element's epilogue runs, which may then change the answer.
template <int M>
struct Winograd {};

namespace winograd {

inline constexpr int Taps = 3;

/// The top left pixel of a tile.
struct Corner {
  int sample, y, x;
};

/// The `M` by `M` tiles that cover `Image`, in row-major order.
template <class Image, int M>
struct Tiling {
  static constexpr int Height = Image::size(2), Width = Image::size(3);
  static constexpr int Across = ceilDiv(Width, M);
  static constexpr int PerSample = ceilDiv(Height, M) * Across;
  static constexpr int Count = Image::size(0) * PerSample;

  STAN_FN static Corner cornerOf(unsigned tile) {
    return {static_cast<int>(tile / PerSample),
            static_cast<int>(tile % PerSample / Across * M),
            static_cast<int>(tile % Across * M)};
  }

  /// Whether a pixel of a tile is in the image.
  STAN_FN static bool contains(int y, int x) {
    return (Height % M == 0 || y < Height) && (Width % M == 0 || x < Width);
  }
};

/// An operand is `Count` squares, whose elements are each a run of `Length`
/// lanes in `Source`. This one has a square for each tile, which starts `Top`
/// above it and `Left` to its left.
template <class B, class Transform, class Tiles, int Top, int Left>
class ImageSquare {
  static_assert(B::LaneDim == 1);

public:
  using Source = B;
  using Matrix = Transform;
  static constexpr int Count = Tiles::Count;
  static constexpr int Length = roundUp(B::size(1), LanePadding);

  STAN_FN explicit ImageSquare(int tile) : corner(Tiles::cornerOf(tile)) {}

  /// False where the element is zero, and not in memory.
  STAN_FN bool has(int i, int j) const {
    return static_cast<unsigned>(corner.y + i - Top) < Height &&
           static_cast<unsigned>(corner.x + j - Left) < Width;
  }
  STAN_FN int origin() const {
    return corner.sample * SampleStep + stepTo(corner.y - Top, corner.x - Left);
  }
  STAN_FN static int stepTo(int i, int j) {
    return i * RowStep + j * ColumnStep;
  }

private:
  static constexpr unsigned Height = B::size(2), Width = B::size(3);
  static constexpr int SampleStep = B::step(0);
  static constexpr int RowStep = B::step(2), ColumnStep = B::step(3);

  Corner corner;
};

/// Weights have a square for each filter or channel, whichever is not in lanes.
template <class W, int Points, bool IsFlipped>
class WeightSquare {
  static_assert(W::LaneDim == 0 || W::LaneDim == 1);

public:
  using Source = W;
  using Matrix = KernelMatrix<Points, Taps>;
  static constexpr int Count = W::size(1 - W::LaneDim);
  static constexpr int Length = roundUp(W::size(W::LaneDim), LanePadding);

  STAN_FN explicit WeightSquare(int index) : index(index) {}

  STAN_FN static bool has(int /*i*/, int /*j*/) { return true; }
  STAN_FN int origin() const {
    return index * IndexStep - (IsFlipped ? stepTo(Taps - 1, Taps - 1) : 0);
  }
  STAN_FN static int stepTo(int i, int j) {
    return (IsFlipped ? -1 : 1) * (i * RowStep + j * ColumnStep);
  }

private:
  static constexpr int IndexStep = W::step(1 - W::LaneDim);
  static constexpr int RowStep = W::step(2), ColumnStep = W::step(3);

  int index;
};

template <class Win>
inline constexpr bool IsSupported =
    Win::Rows == Taps && Win::Columns == Taps && Win::StrideY == 1 &&
    Win::StrideX == 1 && Win::DilationY == 1 && Win::DilationX == 1 &&
    Win::Groups == 1;

/// F(M, 3), summed over the channels of `Lhs`.
template <Role R, class Lhs, class Rhs, class Result, class Win, int M>
struct Form {
  static_assert(IsSupported<Win> && (M == 2 || M == 4) && Result::LaneDim == 1);
  static constexpr bool IsFlipped = R == Role::InputGrad;
  static constexpr int Points = M + Taps - 1;
  static constexpr int Depth = Lhs::size(1);

  using Tiles = Tiling<Result, M>;
  using Data = ImageSquare<Lhs, DataMatrix<Points>, Tiles,
                           IsFlipped ? Taps - 1 - Win::Top : Win::Top,
                           IsFlipped ? Taps - 1 - Win::Left : Win::Left>;
  using Kernel = WeightSquare<Rhs, Points, IsFlipped>;
  using Output = OutputMatrix<Points, M>;

  /// Whether the epilogue will use any of these dots, padding aside.
  template <class Stage, int Width>
  STAN_FN static bool isNeeded(const Frame &frame, int sample,
                               Lanes<Width> filters, int y, int x) {
    constexpr int Filters = Result::size(1);
    const auto skips = Stage::skip(frame, sample, filters, y, x);
    int needed = 0;
    STAN_UNROLL
    for (int i = 0; i < Width; ++i)
      needed |= static_cast<int>(!lane(skips, i)) &
                static_cast<int>(Filters % LanePadding == 0 ||
                                 filters.first + i < Filters);
    return needed != 0;
  }
};

/// F(3, M), summed over the tiles of dy in each part.
template <class Dy, class X, class Dw, class Win, int M>
struct Form<Role::WeightGrad, Dy, X, Dw, Win, M> {
  static_assert(IsSupported<Win> && (M == 2 || M == 4));
  static constexpr int Points = M + Taps - 1;
  static constexpr int Parts = Dw::Rank == 5 ? Dw::size(0) : 1;

  using Tiles = Tiling<Dy, M>;
  using Data = ImageSquare<X, DataMatrix<Points>, Tiles, Win::Top, Win::Left>;
  using Kernel = ImageSquare<Dy, KernelMatrix<Points, M>, Tiles, 0, 0>;
  using Output = OutputMatrix<Points, Taps>;

  /// A part's tiles end where those of the next begin.
  STAN_FN static int firstTileOf(int part) {
    constexpr int PartTiles = ceilDiv(Dy::size(0), Parts) * Tiles::PerSample;
    return min(part * PartTiles, int{Tiles::Count});
  }

  template <class Stage>
  STAN_FN static void finish(const Frame &frame, auto dot,
                             [[maybe_unused]] int part, auto... index) {
    if constexpr (Dw::Rank == 5)
      Stage::epilogue(frame, dot, part, index...);
    else
      Stage::epilogue(frame, dot, index...);
  }
};

} // namespace winograd
} // namespace stan

#endif // STAN_RUNTIME_KERNEL_WINOGRAD_H
