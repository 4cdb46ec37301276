//===- Exchange.h - Buffers that pass between ranks -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_EXCHANGE_H
#define STAN_RUNTIME_KERNEL_EXCHANGE_H

#include "runtime/kernel/Buffer.h"
#include "runtime/parallel/Ranks.h"

#include <array>

namespace stan {

template <class From, class To>
struct Transfer;

template <class T, size_t FromOffset, class FromLayout, size_t ToOffset,
          class ToLayout>
struct Transfer<Buffer<T, Space::Arena, FromOffset, FromLayout>,
                Buffer<T, Space::Arena, ToOffset, ToLayout>> {
  static constexpr size_t FromBytes = sizeof(T) * FromLayout::stride(-1);
  static constexpr size_t ToBytes = sizeof(T) * ToLayout::stride(-1);

  static Ranks::Move within(std::byte *arena) {
    return {{arena + FromOffset, FromBytes}, {arena + ToOffset, ToBytes}};
  }
};

/// A collective on whole buffers. A program that has one has a single trial.
template <Collective Which, class... Transfers>
struct Exchange {
  static constexpr Collective Kind = Which;

  static std::array<Ranks::Move, sizeof...(Transfers)>
  movesWithin(std::byte *arena) {
    return {Transfers::within(arena)...};
  }
};

} // namespace stan

#endif // STAN_RUNTIME_KERNEL_EXCHANGE_H
