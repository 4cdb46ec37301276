//===- Terms.h - Several sums in one pass -----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_TERMS_H
#define STAN_RUNTIME_CUDA_TERMS_H

#include "runtime/cuda/Block.h"

namespace stan {

/// What scalar code returns when it feeds `Count` sums at once.
template <int Count, int Width>
struct Terms {
  Vec<float, Width> of[Count];
};

template <class... Values>
STAN_FN auto terms(Values... values) {
  constexpr int Widest = detail::widest<Values...>();
  constexpr int Width = Widest > 0 ? Widest : 1;
  return Terms<sizeof...(Values), Width>{{spread(values, Lanes<Width>{0})...}};
}

namespace detail {

/// The terms end to end in one vector, each with `Width` lanes.
template <int Width, int Count, int Own>
STAN_FN auto flatten(const Terms<Count, Own> &terms) {
  return generate<Count * Width>(
      [&](int i) { return lane(terms.of[i / Width], i % Own); });
}

template <int Width>
STAN_FN auto flatten(const auto &term) {
  return spread(term, Lanes<Width>{0});
}

template <int Width, int Term>
STAN_FN auto pickTerm(const auto &flat) {
  if constexpr (Width == 0)
    return lane(flat, Term);
  else
    return generate<Width>([&](int i) { return lane(flat, Term * Width + i); });
}

template <int Width, int... Ts>
STAN_FN void visitTerms(const auto &flat, auto visitor,
                        std::integer_sequence<int, Ts...> /*terms*/) {
  visitor(pickTerm<Width, Ts>(flat)...);
}

/// Undoes `flatten`: `visitor` gets vectors of `Width`, or scalars if that is
/// 0.
template <int Width, int Flat>
STAN_FN void unflatten(const Vec<float, Flat> &flat, auto visitor) {
  constexpr int Count = Width == 0 ? Flat : Flat / Width;
  visitTerms<Width>(flat, visitor, std::make_integer_sequence<int, Count>());
}

/// Joins the values of lanes that differ only in the bits from `Nearest` up to
/// but not including `Farthest`. Every lane of the warp must call it.
template <class Combiner, int Nearest, int Farthest>
STAN_FN auto combineInWarp(auto total) {
  STAN_UNROLL
  for (int distance = Farthest / 2; distance >= Nearest; distance /= 2)
    total = Combiner::combine(
        total,
        lanewise(
            [&](float x) { return __shfl_xor_sync(WholeWarp, x, distance); },
            total));
  return total;
}

/// Room for `combineColumns` to join up to 8 floats a thread at a time.
inline constexpr int ColumnScratchBytes = GridThreads * 8 * sizeof(float);

/// Sees a block's threads as rows of `Columns`, and joins each column in a
/// fixed order. The first row gets the results. The whole block must call it,
/// once it has done with its shared memory.
template <class Combiner, int Columns, int Flat>
STAN_FN Vec<float, Flat> combineColumns(const Frame &frame,
                                        Vec<float, Flat> total) {
  constexpr bool Shuffles = WarpSize % Columns == 0;
  constexpr int RowThreads = Shuffles ? WarpSize : Columns;
  constexpr int Rows = GridThreads / RowThreads;
  if constexpr (Shuffles)
    total = combineInWarp<Combiner, Columns, WarpSize>(total);

  constexpr int Room = ColumnScratchBytes / sizeof(float) / (Rows * Columns);
  const int row = threadIndex() / RowThreads;
  const int column = threadIndex() % RowThreads;
  auto slot = [&](int i, int from) {
    return reinterpret_cast<float *>(frame.shared) +
           (i * Rows + from) * Columns + column;
  };
  STAN_UNROLL
  for (int first = 0; first < Flat; first += Room) {
    const int count = min(Room, Flat - first);
    __syncthreads();
    if (row > 0 && row < Rows && column < Columns) {
      STAN_UNROLL
      for (int i = 0; i < count; ++i)
        *slot(i, row) = total.values[first + i];
    }
    __syncthreads();
    if (threadIndex() < Columns) {
      STAN_UNROLL_BY(8)
      for (int from = 1; from < Rows; ++from) {
        STAN_UNROLL
        for (int i = 0; i < count; ++i)
          total.values[first + i] =
              Combiner::combine(total.values[first + i], *slot(i, from));
      }
    }
  }
  return total;
}

} // namespace detail
} // namespace stan

#endif // STAN_RUNTIME_CUDA_TERMS_H
