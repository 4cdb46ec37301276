//===- Buffer.h - Buffers and index spaces, as types ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A back end's Vector.h comes first: it defines STAN_FN and LanePadding.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_BUFFER_H
#define STAN_RUNTIME_KERNEL_BUFFER_H

#include "runtime/Memory.h"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace stan {

STAN_FN constexpr int ceilDiv(int a, int b) { return (a + b - 1) / b; }
STAN_FN constexpr int roundUp(int a, int b) { return ceilDiv(a, b) * b; }

template <int... Sizes>
struct Dims {
  static constexpr int Rank = sizeof...(Sizes);
  STAN_FN static constexpr int at(int dim) {
    int index = 0;
    int size = 1;
    ((size = index++ == dim ? Sizes : size), ...);
    return size;
  }
};

/// The lane dimension of a shape that has none.
inline constexpr int NoLanes = -1;

/// A shape in the order of memory: row-major, but with `Lane` moved innermost
/// and padded to `LanePitch` elements. Indices always come in the shape's own
/// order, so NCHW indices address NHWC memory when `Lane` is 1.
template <class Sizes, int Lane = NoLanes,
          int LanePitch =
              Lane == NoLanes ? 1 : roundUp(Sizes::at(Lane), LanePadding)>
struct Domain {
  static constexpr int Rank = Sizes::Rank;
  static constexpr int LaneDim = Lane;
  static constexpr int Pitch = LanePitch;

  STAN_FN static constexpr int size(int dim) { return Sizes::at(dim); }

  /// With `dim` -1, the number of elements, padding included.
  STAN_FN static constexpr int stride(int dim) {
    // NOLINTNEXTLINE(misc-redundant-expression): only where Lane is -1.
    if (dim >= 0 && dim == Lane)
      return 1;
    int product = Pitch;
    for (int inner = dim + 1; inner < Rank; ++inner)
      product *= inner == Lane ? 1 : size(inner);
    return product;
  }

  /// The index along `Dim` of the element at `position`, whose lane is `lane`.
  template <int Dim, int Width>
  STAN_FN static auto indexAt(unsigned position, int lane) {
    constexpr unsigned Stride = stride(Dim);
    constexpr unsigned Size = size(Dim);
    if constexpr (Dim == Lane)
      return Lanes<Width>{lane};
    else if constexpr (Dim == (Lane == 0 ? 1 : 0))
      return static_cast<int>(position / Stride);
    else
      return static_cast<int>(position / Stride % Size);
  }

  /// Calls `visitor` with the indices of the `Width` elements at `position`:
  /// `Lanes<Width>` for the lane dimension and `int` for the others.
  template <int Width, class Visitor>
  STAN_FN static auto visit(int position, Visitor visitor) {
    return visit<Width>(
        position, static_cast<unsigned>(position) % unsigned{Pitch}, visitor);
  }

  /// A caller that keeps to one `lane` passes it, so that the compiler can
  /// tell.
  template <int Width, class Visitor>
  STAN_FN static auto visit(int position, int lane, Visitor visitor) {
    return visitDims<Width>(position, lane, visitor,
                            std::make_integer_sequence<int, Rank>());
  }

private:
  template <int Width, class Visitor, int... Ds>
  STAN_FN static auto visitDims([[maybe_unused]] int position,
                                [[maybe_unused]] int lane, Visitor visitor,
                                std::integer_sequence<int, Ds...> /*dims*/) {
    return visitor(indexAt<Ds, Width>(position, lane)...);
  }
};

/// The element type of entries that are whole numbers of `Count` bits, which is
/// 1 or 2. They are packed into words, and loaded and stored as floats.
template <int Count>
struct Bits {};

template <class T>
inline constexpr int BitsOf = 0;
template <int Count>
inline constexpr int BitsOf<Bits<Count>> = Count;

/// A block of a loop owns a run of slices, each of so many rows of a weight.
inline constexpr int SliceRows = 8;

enum class Space {
  State,
  Arena,
  /// What the host computed for this step: sample ids, the rate and the like.
  Feed,
  /// A block's copy, in a loop, of something that is known a step ahead.
  Mirror,
  /// Private to the block or thread that runs a stack. It holds one sample, or
  /// in a loop perhaps a few.
  Shared,
  /// Private to a block of a loop, across steps. It holds the block's slices.
  Held,
  /// The rest are tables, whose first index is a sample id.
  Inputs,
  Targets,
  Entries,
};

/// The stores of one run of scalar code, while runtime/cuda/Batched.h holds
/// them back. Those that do not fit are made at once.
struct HeldStores {
  static constexpr int Slots = 4;
  bool isLive = true;
  bool isReplay = false;
  int count = 0;
  float values[Slots][8] = {};
};

/// One trial's view of memory during one launch.
struct Frame {
  std::byte *state;
  std::byte *arena;
  const std::byte *feed;
  std::byte *shared;
  const std::byte *inputs;
  const std::byte *targets;
  std::byte *entries;
  size_t entryRowBytes;
  bool inputsAreBytes;
  HeldStores *held = nullptr;
  /// In a loop, which half of each mirror this step reads.
  int turn = 0;
  /// In a stepwise recurrence, how many passes have been made.
  int pass = 0;
  /// In a loop, the block's first row of the weights, or its first sample.
  int first = 0;
  /// Where a block takes several samples through a stack, how far apart their
  /// shared buffers are.
  int sampleBytes = 0;
};

/// `feeds` holds the records of all trials for one step.
STAN_FN Frame makeFrame(const Memory &memory, size_t trial,
                        const std::byte *feeds, std::byte *shared) {
  return {memory.state + trial * memory.stateBytes,
          memory.arena + trial * memory.arenaBytes,
          feeds + trial * memory.feedBytes,
          shared,
          memory.inputs,
          memory.targets,
          memory.entries + trial * memory.entryRows * memory.entryRowBytes,
          memory.entryRowBytes,
          memory.inputsAreBytes};
}

/// An array at a fixed offset, in bytes, from the base of its space. The lanes
/// between its size and the next multiple of LanePadding hold zeros, so that
/// products may run over whole vectors.
template <class T, Space Where, size_t Offset, class Layout>
struct Buffer : Layout {
  using Element = T;
  using Shape = Layout;
  static constexpr Space In = Where;

  /// Whether `data` accounts for the first index, and not `step(0)`.
  static constexpr bool IsBySample = Where >= Space::Shared;

  /// The distance, in elements, between neighbours along `dim`.
  STAN_FN static constexpr int step(int dim) {
    return dim == 0 && IsBySample ? 0 : Layout::stride(dim);
  }

  /// The first element; of the row `sample`, in a table.
  template <class Stored = T>
  STAN_FN static auto *data(const Frame &frame, size_t sample = 0) {
    constexpr size_t Row = Layout::stride(0);
    [[maybe_unused]] const int own = static_cast<int>(sample) - frame.first;
    if constexpr (Where == Space::State)
      return reinterpret_cast<Stored *>(frame.state + Offset);
    else if constexpr (Where == Space::Arena)
      return reinterpret_cast<Stored *>(frame.arena + Offset);
    else if constexpr (Where == Space::Feed)
      return reinterpret_cast<const Stored *>(frame.feed + Offset);
    else if constexpr (Where == Space::Mirror)
      return reinterpret_cast<Stored *>(
          frame.shared + Offset +
          frame.turn * size_t{roundUp(Layout::stride(-1) * sizeof(T), 16)});
    else if constexpr (Where == Space::Shared)
      return reinterpret_cast<Stored *>(
          frame.shared + Offset + (SharesStacks ? own * frame.sampleBytes : 0));
    else if constexpr (Where == Space::Held)
      return reinterpret_cast<Stored *>(frame.shared + Offset) + own * int{Row};
    else if constexpr (Where == Space::Inputs)
      return reinterpret_cast<const Stored *>(frame.inputs) + sample * Row;
    else if constexpr (Where == Space::Targets)
      return reinterpret_cast<const Stored *>(frame.targets) + sample * Row;
    else
      return reinterpret_cast<Stored *>(frame.entries + Offset +
                                        sample * frame.entryRowBytes);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_KERNEL_BUFFER_H
