//===- Reduce.h - A fold for each element of a domain -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task owns whole results, so their order of summation is fixed. Partial
// results stay in registers. It suits shapes with many results.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_REDUCE_H
#define STAN_RUNTIME_CPU_REDUCE_H

#include "runtime/cpu/Map.h"

namespace stan {
namespace cpu {

/// Joins the lanes of `vector` pairwise, from `Distance` apart down to 1.
template <class Combiner, int Distance, int... Is>
STAN_FN float foldLanes(Vec<float, sizeof...(Is)> vector,
                        std::integer_sequence<int, Is...> lanes) {
  if constexpr (Distance == 0) {
    return lane(vector, 0);
  } else {
    const decltype(vector) partner{__builtin_shufflevector(
        vector.values, vector.values, (Is ^ Distance)...)};
    return foldLanes<Combiner, Distance / 2>(Combiner::combine(vector, partner),
                                             lanes);
  }
}

template <class Combiner>
STAN_FN float joinLanes(Vec<float, VectorWidth> vector) {
  return foldLanes<Combiner, VectorWidth / 2>(
      vector, std::make_integer_sequence<int, VectorWidth>());
}

/// How many vectors of results are summed at once. They share each term's
/// indices and cache lines, and their additions overlap.
template <class Kept, class Reduced>
constexpr int chooseVectorCount() {
  constexpr int Most = 4, EnoughTasks = 32;
  if (Kept::LaneDim == NoLanes || Reduced::LaneDim != NoLanes)
    return 1;
  using Nest = Loops<Kept, VectorWidth>;
  int count = Most;
  while (count > 1 && (Nest::tripCount(Nest::Levels - 1) % count != 0 ||
                       Nest::taskCount(Nest::Levels) < EnoughTasks * count))
    --count;
  return count;
}

/// The `i`th vector of a wider run of lanes; any other index stays.
template <class Index>
STAN_FN auto narrowIndex(Index index, [[maybe_unused]] int i) {
  if constexpr (IsLanes<Index>)
    return Lanes<VectorWidth>{index.first + i * VectorWidth};
  else
    return index;
}

} // namespace cpu

/// `Team` matters only on CUDA.
template <class Combiner, class Kept, class Reduced, int Team>
class Reduce
    : public cpu::PointwiseStage<
          Kept, Reduced::LaneDim == NoLanes
                    ? cpu::VectorWidth * cpu::chooseVectorCount<Kept, Reduced>()
                    : 1> {
public:
  template <class Stage>
  STAN_FN static void visit(const Frame &frame, auto... kept) {
    if constexpr (Terms::HasLanes) {
      Stage::epilogue(frame, foldAcrossLanes<Stage>(frame, lane(kept, 0)...),
                      kept...);
    } else {
      auto term = [&]([[maybe_unused]] int i, auto... reduced) {
        return toFloat(
            Stage::term(frame, cpu::narrowIndex(kept, i)..., reduced...));
      };
      const Totals totals = fold<0>({}, term);
      STAN_NO_UNROLL
      for (int i = 0; i < Count; ++i)
        Stage::epilogue(frame, totals.values[i], cpu::narrowIndex(kept, i)...);
    }
  }

private:
  using Terms = cpu::Loops<Reduced, cpu::VectorWidth>;
  using Value = std::conditional_t<Terms::HasLanes || Kept::LaneDim != NoLanes,
                                   Vec<float, cpu::VectorWidth>, float>;
  static constexpr int Count = cpu::chooseVectorCount<Kept, Reduced>();
  struct Totals {
    Value values[Count];
  };

  STAN_FN static Value identity() {
    return spread(Combiner::Identity, Value());
  }

  STAN_FN static Value termAt(const typename Terms::Position &position, int i,
                              auto term) {
    const Value value = spread(
        Terms::visit(position,
                     [&](auto... reduced) { return term(i, reduced...); }),
        Value());
    if constexpr (Terms::HasLanes) {
      constexpr int Size = Reduced::size(Reduced::LaneDim);
      const Lanes<cpu::VectorWidth> lanes{position.trips[Terms::Levels - 1] *
                                          cpu::VectorWidth};
      if constexpr (Size % LanePadding != 0)
        return select(lanes < Size, value, identity());
    }
    return value;
  }

  /// Each level has its own partial result, which shortens both the chains of
  /// dependent instructions and the growth of rounding errors.
  template <int Level>
  STAN_FN static Totals fold(typename Terms::Position position, auto term) {
    Totals totals;
    STAN_UNROLL
    for (int i = 0; i < Count; ++i) {
      if constexpr (Level == Terms::Levels)
        totals.values[i] = termAt(position, i, term);
      else
        totals.values[i] = identity();
    }
    if constexpr (Level < Terms::Levels) {
      constexpr int Trips = Terms::tripCount(Level);
      for (int trip = 0; trip < Trips; ++trip) {
        position.trips[Level] = trip;
        const Totals inner = fold<Level + 1>(position, term);
        STAN_UNROLL
        for (int i = 0; i < Count; ++i)
          totals.values[i] =
              Combiner::combine(totals.values[i], inner.values[i]);
      }
    }
    return totals;
  }

  template <class Stage>
  STAN_FN static float foldAcrossLanes(const Frame &frame, auto... kept) {
    if constexpr (Kept::LaneDim != NoLanes) {
      // Terms for a padding lane would be read from outside their buffers.
      const int indices[] = {kept...};
      if (indices[Kept::LaneDim] >= Kept::size(Kept::LaneDim))
        return Combiner::Identity;
    }
    if constexpr (requires { Stage::skip(frame, kept...); }) {
      if (Stage::skip(frame, kept...))
        return Combiner::Identity;
    }
    auto foldWeighed = [&](auto weigh) {
      const Totals partials = fold<0>({}, [&](int /*i*/, auto... reduced) {
        return weigh(toFloat(Stage::term(frame, kept..., reduced...)));
      });
      return cpu::joinLanes<Combiner>(partials.values[0]);
    };
    if constexpr (std::is_same_v<Combiner, KthLargest>)
      return KthLargest::find</*MayStopEarly=*/true>(
          Stage::rank(frame, kept...), foldWeighed);
    else
      return foldWeighed(Unweighed());
  }
};

/// Leaves out each result for which `skip(frame, kept...)` holds.
template <class Kept, class Reduced>
using SkippingSum = Reduce<Sum, Kept, Reduced, 1>;

} // namespace stan

#endif // STAN_RUNTIME_CPU_REDUCE_H
