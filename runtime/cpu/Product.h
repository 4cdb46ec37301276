//===- Product.h - Convolutions and dense layers ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each role says how its operands and result map onto a `Correlation`. A dense
// layer is a convolution whose window is its whole input.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_PRODUCT_H
#define STAN_RUNTIME_CPU_PRODUCT_H

#include "runtime/cpu/Correlator.h"
#include "runtime/cpu/PairedCorrelator.h"

namespace stan {
namespace cpu {

/// `Geometry` itself, or the window of a dense layer with these weights, whose
/// rows are the dimension `RowDim`.
template <class Geometry, class Weights, int RowDim = 2>
using WindowOf = std::conditional_t<
    std::is_same_v<Geometry, NoWindow>,
    Window<Dims<Weights::size(RowDim), Weights::size(RowDim + 1)>, Dims<1, 1>,
           Dims<1, 1>, Dims<0, 0>>,
    Geometry>;

/// The steps of `B` along `depthDim`, its rows and its columns.
template <class B>
constexpr PerLoop stepsOf(int depthDim) {
  return {B::step(depthDim), B::step(2), B::step(3)};
}

/// Calls the epilogue, without `y` and `x` if the result has no such indices.
template <class Stage, class Result>
STAN_FN void callEpilogue(const Frame &frame, auto dot, int y, int x,
                          auto... leading) {
  if constexpr (Result::Rank == sizeof...(leading))
    Stage::epilogue(frame, dot, leading...);
  else
    Stage::epilogue(frame, dot, leading..., y, x);
}

using VectorLanes = Lanes<VectorWidth>;

template <Role Kind, class Lhs, class Rhs, class Result, class Geometry>
struct Mapping;

/// Slices are groups, items are samples and depth is channels. Weights with
/// lanes along channels are transposed a chunk at a time.
template <class X, class W, class Y, class Geometry>
struct Mapping<Role::Forward, X, W, Y, Geometry> {
  static_assert((W::LaneDim == 0 || W::LaneDim == 1) && Y::LaneDim == 1);
  using G = WindowOf<Geometry, W>;
  static constexpr Correlation Problem{
      .slices = G::Groups,
      .items = Y::size(0),
      .depth = W::size(1),
      .lanes = Y::size(1) / G::Groups,
      .rows = {Y::size(2), G::Rows, X::size(2), G::StrideY, G::DilationY,
               G::Top},
      .columns = {Y::size(3), G::Columns, X::size(3), G::StrideX, G::DilationX,
                  G::Left},
      .itemStep = X::step(0),
      .scalarSteps = stepsOf<X>(1),
      .vectorSteps = stepsOf<W>(1),
      .laneStep = W::step(0)};

  STAN_FN static Operands operands(const Frame &frame, int sample, int group) {
    return {X::data(frame) + sample * Problem.itemStep +
                group * Problem.depth * Problem.scalarSteps.depth,
            W::data(frame) + group * Problem.lanes * Problem.laneStep,
            Problem.depth};
  }

  template <class Stage>
  STAN_FN static void finish(const Frame &frame, auto dot, int group,
                             int sample, int y, int x, int lane) {
    callEpilogue<Stage, Y>(frame, dot, y, x, sample,
                           VectorLanes{group * Problem.lanes + lane});
  }
};

/// Slices are groups, items are samples and depth is filters. The taps run
/// through the window backwards. Weights with lanes along filters are
/// transposed a chunk at a time, which pays when many samples share each chunk.
template <class Dy, class W, class Dx, class G>
struct Mapping<Role::InputGrad, Dy, W, Dx, G> {
  static_assert((W::LaneDim == 0 || W::LaneDim == 1) && Dx::LaneDim == 1);
  static constexpr Correlation Problem{
      .slices = G::Groups,
      .items = Dx::size(0),
      .depth = W::size(0) / G::Groups,
      .lanes = W::size(1),
      .rows = {Dx::size(2), G::Rows, Dy::size(2), 1, G::DilationY,
               (G::Rows - 1) * G::DilationY - G::Top, G::StrideY},
      .columns = {Dx::size(3), G::Columns, Dy::size(3), 1, G::DilationX,
                  (G::Columns - 1) * G::DilationX - G::Left, G::StrideX},
      .itemStep = Dy::step(0),
      .scalarSteps = stepsOf<Dy>(1),
      .vectorSteps = {W::step(0), -W::step(2), -W::step(3)},
      .laneStep = W::step(1)};

  STAN_FN static Operands operands(const Frame &frame, int sample, int group) {
    constexpr int LastTap =
        (G::Rows - 1) * W::step(2) + (G::Columns - 1) * W::step(3);
    const int filter = group * Problem.depth;
    return {Dy::data(frame) + sample * Problem.itemStep +
                filter * Problem.scalarSteps.depth,
            W::data(frame) + filter * Problem.vectorSteps.depth + LastTap,
            Problem.depth};
  }

  template <class Stage>
  STAN_FN static void finish(const Frame &frame, auto dot, int group,
                             int sample, int y, int x, int lane) {
    Stage::epilogue(frame, dot, sample,
                    VectorLanes{group * Problem.lanes + lane}, y, x);
  }
};

/// Each pixel of a dense layer's input has weights of its own, and is a slice.
template <class Dy, class W, class Dx>
struct Mapping<Role::InputGrad, Dy, W, Dx, NoWindow> {
  static_assert((W::LaneDim == 0 || W::LaneDim == 1) && Dx::LaneDim == 1);
  static constexpr int Columns = W::size(3);
  static constexpr Correlation Problem{.slices = W::size(2) * Columns,
                                       .items = Dx::size(0),
                                       .depth = W::size(0),
                                       .lanes = W::size(1),
                                       .itemStep = Dy::step(0),
                                       .scalarSteps = stepsOf<Dy>(1),
                                       .vectorSteps = stepsOf<W>(0),
                                       .laneStep = W::step(1)};

  STAN_FN static Operands operands(const Frame &frame, int sample, int pixel) {
    return {Dy::data(frame) + sample * Problem.itemStep,
            W::data(frame) + pixel * Problem.vectorSteps.column, Problem.depth};
  }

  template <class Stage>
  STAN_FN static void finish(const Frame &frame, auto dot, int pixel,
                             int sample, int /*y*/, int /*x*/, int lane) {
    callEpilogue<Stage, Dx>(frame, dot, pixel / Columns, pixel % Columns,
                            sample, VectorLanes{lane});
  }
};

/// Slices are parts by groups, items are channels and depth is samples. The
/// outputs are the window's positions, and the taps are the pixels of dy.
template <class Dy, class X, class Dw, class Geometry>
struct Mapping<Role::WeightGrad, Dy, X, Dw, Geometry> {
  static constexpr int FilterDim = Dw::LaneDim;
  static_assert(Dy::LaneDim == 1 && (FilterDim == 0 || FilterDim == 1));
  using G = WindowOf<Geometry, Dw, FilterDim + 2>;
  static constexpr int Batch = Dy::size(0);
  static constexpr int Parts = FilterDim == 0 ? 1 : Dw::size(0);
  static constexpr Correlation Problem{
      .slices = Parts * G::Groups,
      .items = Dw::size(FilterDim + 1),
      .depth = ceilDiv(Batch, Parts),
      .lanes = Dw::size(FilterDim) / G::Groups,
      .rows = {G::Rows, Dy::size(2), X::size(2), G::DilationY, G::StrideY,
               G::Top},
      .columns = {G::Columns, Dy::size(3), X::size(3), G::DilationX, G::StrideX,
                  G::Left},
      .itemStep = X::step(1),
      .scalarSteps = stepsOf<X>(0),
      .vectorSteps = stepsOf<Dy>(0)};

  STAN_FN static Operands operands(const Frame &frame, int /*sample*/,
                                   int slice) {
    const int group = slice % G::Groups;
    const int first = min(slice / G::Groups * Problem.depth, Batch);
    return {X::data(frame) + first * Problem.scalarSteps.depth +
                group * Problem.items * Problem.itemStep,
            Dy::data(frame) + first * Problem.vectorSteps.depth +
                group * Problem.lanes,
            min(Problem.depth, Batch - first)};
  }

  template <class Stage>
  STAN_FN static void finish(const Frame &frame, auto dot, int slice,
                             int channel, int y, int x, int lane) {
    const VectorLanes filters{slice % G::Groups * Problem.lanes + lane};
    if constexpr (FilterDim == 0)
      callEpilogue<Stage, Dw>(frame, dot, y, x, filters, channel);
    else
      callEpilogue<Stage, Dw>(frame, dot, y, x, slice / G::Groups, filters,
                              channel);
  }
};

/// A dense layer's, with lanes along channels. Slices are the pixels of x,
/// items are filters and depth is samples.
template <class Dy, class X, class Dw>
  requires(Dw::Rank == X::Rank && Dw::LaneDim == 1)
struct Mapping<Role::WeightGrad, Dy, X, Dw, NoWindow> {
  static constexpr int Columns = X::size(3);
  static constexpr Correlation Problem{.slices = X::size(2) * Columns,
                                       .items = Dw::size(0),
                                       .depth = Dy::size(0),
                                       .lanes = X::size(1),
                                       .itemStep = 1,
                                       .scalarSteps = stepsOf<Dy>(0),
                                       .vectorSteps = stepsOf<X>(0)};

  STAN_FN static Operands operands(const Frame &frame, int /*sample*/,
                                   int pixel) {
    return {Dy::data(frame), X::data(frame) + pixel * X::Pitch, Problem.depth};
  }

  template <class Stage>
  STAN_FN static void finish(const Frame &frame, auto dot, int pixel,
                             int filter, int /*y*/, int /*x*/, int lane) {
    callEpilogue<Stage, Dw>(frame, dot, pixel / Columns, pixel % Columns,
                            filter, VectorLanes{lane});
  }
};

} // namespace cpu

/// The CPU's algorithms, in fp32 and in bf16. Their tiles follow from the
/// shapes.
struct Blocked {};
struct Paired {};

template <Role Kind, class Lhs, class Rhs, class Result, class Geometry,
          class Algorithm>
class Product {
  static constexpr bool IsPaired = std::is_same_v<Algorithm, Paired>;
  static_assert(IsPaired || std::is_same_v<Algorithm, Blocked>);
  static_assert(Lhs::In <= Space::Shared && Rhs::In < Space::Shared,
                "an operand of a product cannot be a table");
  using Form = cpu::Mapping<Kind, Lhs, Rhs, Result, Geometry>;

  static constexpr cpu::Correlation problemIn(cpu::Placement where) {
    cpu::Correlation problem = Form::Problem;
    if (where == cpu::Placement::Stack)
      problem.items = 1;
    return problem;
  }

  template <cpu::Placement Where>
  using Loops = std::conditional_t<
      IsPaired,
      cpu::PairedCorrelator<problemIn(Where), Kind != Role::WeightGrad, Where>,
      cpu::Correlator<problemIn(Where)>>;

public:
  /// A forward stage with `skip(frame, indices...)` hides this.
  static constexpr bool Skips = false;
  static constexpr int Samples = Result::size(0);

  template <cpu::Placement Where>
  static constexpr int tasks() {
    static_assert(Where == cpu::Placement::Launch || Kind != Role::WeightGrad,
                  "a weight gradient sums over samples, so not in a stack");
    return Loops<Where>::Tasks;
  }

  template <class Stage, cpu::Placement Where>
  [[gnu::flatten]] STAN_OUT_OF_LINE static void
  run(const Frame &sharedFrame, cpu::Workspace &workspace, int sample,
      cpu::Range range) {
    // No store can alias a local copy, so its pointers stay in registers.
    const Frame frame = sharedFrame;
    auto operandsOf = [&](int slice) {
      return Form::operands(frame, sample, slice);
    };
    auto finish = [&](auto dot, int slice, int item, int y, int x, int lane) {
      Form::template finish<Stage>(frame, dot, slice, sample + item, y, x,
                                   lane);
    };
    if constexpr (Stage::Skips) {
      using Guard =
          cpu::Guard<Stage, Lhs, Rhs, Result,
                     std::is_same_v<Geometry, NoWindow>, Form::Problem.lanes>;
      Loops<Where>::run(workspace, range, operandsOf, finish,
                        Guard{frame, sample});
    } else {
      Loops<Where>::run(workspace, range, operandsOf, finish);
    }
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CPU_PRODUCT_H
