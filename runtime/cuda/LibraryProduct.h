//===- LibraryProduct.h - A product that a library computes -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// It has no epilogue: it overwrites a buffer in the arena. The library is given
// the padded numbers of channels and filters, so all its tensors are packed.
// That needs weights and their gradients to have room for a multiple of
// LanePadding rows, and zeros in the weights' extra rows.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_LIBRARYPRODUCT_H
#define STAN_RUNTIME_CUDA_LIBRARYPRODUCT_H

#include "runtime/cuda/Block.h"
#include "runtime/cuda/Launch.h"
#include "runtime/cuda/Libraries.h"

namespace stan {

/// What every tensor's address is a multiple of.
inline constexpr int LibraryAlignment = 16;

/// A buffer as a library sees it: row-major [rows, height, width, channels].
struct PackedTensor {
  Space space;
  size_t offset;
  bool isBf16;
  int rows, height, width, channels;

  constexpr int columns() const { return height * width * channels; }

  std::byte *locate(const Memory &memory, size_t trial) const {
    return offset + (space == Space::State
                         ? memory.state + trial * memory.stateBytes
                         : memory.arena + trial * memory.arenaBytes);
  }
};

struct LibraryOperands {
  Role role;
  PackedTensor lhs, rhs, result;

  /// The three tensors by their place in y = x * w; some are gradients.
  constexpr const PackedTensor &x() const {
    if (role == Role::InputGrad)
      return result;
    return role == Role::Forward ? lhs : rhs;
  }
  constexpr const PackedTensor &w() const {
    return role == Role::WeightGrad ? result : rhs;
  }
  constexpr const PackedTensor &y() const {
    return role == Role::Forward ? result : lhs;
  }
};

class LibraryLaunch : public Launch {
public:
  using Launch::Launch;

  bool allowsOverlap() const final { return false; }

  /// Libraries load and compile their kernels on first use.
  void rehearse(const Memory &memory) const final { call(memory, 0); }

  void enqueue(const Memory &memory, const std::byte * /*feeds*/,
               bool /*mayOverlap*/) const final {
    for (int trial = 0; trial < memory.trials; ++trial)
      call(memory, trial);
  }

private:
  virtual void call(const Memory &memory, size_t trial) const = 0;
};

namespace detail {

template <class B, bool IsWeights>
struct Packing;

template <class T, Space Where, size_t Offset, class Layout, bool IsWeights>
struct Packing<Buffer<T, Where, Offset, Layout>, IsWeights> {
  static_assert(Where == Space::State || Where == Space::Arena);
  static_assert(Offset % LibraryAlignment == 0);
  static_assert(Layout::LaneDim == 1 && Layout::Rank <= 4);
  static constexpr PackedTensor Tensor = {
      Where,
      Offset,
      std::is_same_v<T, BF16>,
      roundUp(Layout::size(0), IsWeights ? LanePadding : 1),
      Layout::size(2),
      Layout::size(3),
      Layout::Pitch};
};

} // namespace detail

/// `Library` is `CublasLt` or `Cudnn`. It uses the `Choice`-th of the ways that
/// it suggests, or else the last.
template <Role R, class Lhs, class Rhs, class Result, class Win, class Library,
          int Choice = 1>
class LibraryProduct {
  static constexpr LibraryOperands Operands = {
      R, detail::Packing<Lhs, false>::Tensor,
      detail::Packing<Rhs, R != Role::WeightGrad>::Tensor,
      detail::Packing<Result, R == Role::WeightGrad>::Tensor};
  static_assert(Result::In == Space::Arena);
  static_assert(Operands.lhs.isBf16 == Operands.rhs.isBf16);
  static_assert(Operands.w().rows == Operands.y().channels);
  static_assert(Library::template supports<Win>(Operands));

public:
  static std::unique_ptr<Launch> plan(Libraries &libraries,
                                      const std::string &name) {
    return std::make_unique<Library>(libraries, name, Operands, Win(), Choice);
  }
};

} // namespace stan

#endif // STAN_RUNTIME_CUDA_LIBRARYPRODUCT_H
