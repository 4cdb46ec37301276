//===- Access.h - Loads and stores for generated code -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An index is an `int`, a `Lanes` (consecutive and aligned) or a `Vec<int>`.
// When the only vector index is a `Lanes` on the buffer's lane dimension, the
// access is one vector instruction; anything else goes lane by lane.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_ACCESS_H
#define STAN_RUNTIME_KERNEL_ACCESS_H

#include "runtime/kernel/PackedBits.h"

#include <type_traits>

namespace stan {
namespace detail {

template <class... Index>
STAN_FN constexpr int widest() {
  int width = 0;
  ((width = WidthOf<Index> > width ? WidthOf<Index> : width), ...);
  return width;
}

template <class B, class... Index>
STAN_FN constexpr bool isContiguous() {
  [[maybe_unused]] int dim = 0;
  return ((dim++ == B::LaneDim ? IsLanes<Index> : WidthOf<Index> == 0) && ...);
}

template <class B, class Stored, int... Ds, class... Ints>
STAN_FN auto *locate(const Frame &frame,
                     std::integer_sequence<int, Ds...> /*dims*/,
                     Ints... index) {
  const int sample = (0 + ... + (Ds == 0 ? index : 0));
  auto *address =
      B::template data<Stored>(frame, sample) +
      (0 + ... + (index * std::integral_constant<int, B::step(Ds)>::value));
  if constexpr (B::In == Space::Entries)
    return streamed(address);
  else
    return address;
}

template <class B>
using DimsOf = std::make_integer_sequence<int, B::Rank>;

/// A vector index may run into the padding, or off the edge of a window.
template <int Size, class Index>
STAN_FN int clampedLane(Index index, int i) {
  if constexpr (WidthOf<Index> == 0)
    return index;
  else
    return min(max(lane(index, i), 0), Size - 1);
}

template <int Size, class Index>
STAN_FN bool isLaneInside(Index index, int i) {
  return WidthOf<Index> == 0 || lane(index, i) < Size;
}

template <class B, class Stored, int... Ds, class... Index>
STAN_FN auto loadAs(const Frame &frame, std::integer_sequence<int, Ds...> dims,
                    Index... index) {
  constexpr int Width = widest<Index...>();
  if constexpr (BitsOf<Stored> > 0 && Width == 0) {
    return lane(BitRun<B, 1>(frame, dims, index...).load(), 0);
  } else if constexpr (BitsOf<Stored> > 0) {
    static_assert(isContiguous<B, Index...>());
    return BitRun<B, Width>(frame, dims, lane(index, 0)...).load();
  } else if constexpr (Width == 0) {
    return widen(*locate<B, Stored>(frame, dims, index...));
  } else if constexpr (isContiguous<B, Index...>()) {
    return loadVector<Width>(locate<B, Stored>(frame, dims, lane(index, 0)...));
  } else {
    return generate<Width>([&](int i) {
      // A table's type does not say how many rows it has.
      return widen(*locate<B, Stored>(
          frame, dims,
          (Ds == 0 && B::IsBySample ? lane(index, i)
                                    : clampedLane<B::size(Ds)>(index, i))...));
    });
  }
}

template <class B, class Value, int... Ds, class... Index>
STAN_FN void storeAs(const Frame &frame, std::integer_sequence<int, Ds...> dims,
                     Value value, Index... index) {
  using T = typename B::Element;
  constexpr int Width = widest<Index...>();
  if constexpr (BitsOf<T> > 0) {
    static_assert(isContiguous<B, Index...>());
    const Lanes<Width> lanes{(0 + ... + (IsLanes<Index> ? lane(index, 0) : 0))};
    BitRun<B, Width>(frame, dims, lane(index, 0)...)
        .store(select(lanes < B::size(B::LaneDim), value, 0.0F));
  } else if constexpr (Width == 0) {
    *locate<B, T>(frame, dims, index...) = narrow<T>(value);
  } else if constexpr (isContiguous<B, Index...>()) {
    constexpr int Size = B::size(B::LaneDim);
    const Lanes<Width> lanes{(0 + ... + (IsLanes<Index> ? lane(index, 0) : 0))};
    auto vector = spread(value, lanes);
    if constexpr (Size % LanePadding != 0)
      vector = select(lanes < Size, vector, widen(T()));
    storeVector(locate<B, T>(frame, dims, lane(index, 0)...), vector);
  } else {
    STAN_UNROLL
    for (int i = 0; i < Width; ++i)
      if ((isLaneInside<B::size(Ds)>(index, i) && ...))
        *locate<B, T>(frame, dims, lane(index, i)...) =
            narrow<T>(lane(value, i));
  }
}

template <int Width>
STAN_FN void exchange(float *slot, Vec<float, Width> &value, bool isReplay) {
  STAN_UNROLL
  for (int i = 0; i < Width; ++i)
    slot[i] = value.values[i] = isReplay ? slot[i] : value.values[i];
}

/// Whether the store is not to be made now. On a replay, `value` becomes the
/// one that was held.
template <class Value>
STAN_FN bool holdBack(HeldStores &held, Value &value) {
  constexpr int Width = WidthOf<Value>;
  if constexpr (Width > 0 && std::is_same_v<decltype(lane(value, 0)), float>) {
    const int own = held.count++;
    // Every index is a constant, or the slots would not be registers.
    STAN_UNROLL
    for (int slot = 0; slot < HeldStores::Slots; ++slot)
      if (slot == own)
        exchange(held.values[slot], value, held.isReplay);
    if (own < HeldStores::Slots)
      return !held.isReplay;
  }
  return held.isReplay || !held.isLive;
}

} // namespace detail

/// `index + Offset` where that is below `Size`, and elsewhere any index that is
/// safe to load. Lanes that stay aligned stay together, and load as a vector.
template <int Offset, int Size, class Index>
STAN_FN auto shift(Index index) {
  if constexpr (IsLanes<Index> && Offset % LanePadding == 0) {
    constexpr int Last = roundUp(Size, LanePadding) - WidthOf<Index>;
    return Index{min(max(index.first + Offset, 0), Last)};
  } else {
    return min(max(index + Offset, 0), Size - 1);
  }
}

/// The element or elements of `B` at the indices, as `float` or `int`.
template <class B, class... Index>
STAN_FN auto load(const Frame &frame, Index... index) {
  static_assert(sizeof...(Index) == B::Rank);
  constexpr detail::DimsOf<B> Dims;
  if constexpr (B::In == Space::Inputs) {
    if (frame.inputsAreBytes)
      return toFloat(detail::loadAs<B, uint8_t>(frame, Dims, index...));
  }
  return detail::loadAs<B, typename B::Element>(frame, Dims, index...);
}

/// Writes `value` at the indices, and zeros to any lanes in the padding.
template <class B, class Value, class... Index>
STAN_FN void store(const Frame &frame, Value value, Index... index) {
  static_assert(sizeof...(Index) == B::Rank);
  if constexpr (HoldsStores) {
    if (frame.held && detail::holdBack(*frame.held, value))
      return;
  }
  detail::storeAs<B>(frame, detail::DimsOf<B>(), value, index...);
}

} // namespace stan

#endif // STAN_RUNTIME_KERNEL_ACCESS_H
