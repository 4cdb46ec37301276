//===- Lanes.h - Vector indices, on any back end ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_LANES_H
#define STAN_RUNTIME_KERNEL_LANES_H

namespace stan {

/// The indices from `first`, which is a multiple of `Width`.
template <int Width>
struct Lanes {
  int first;
};

/// 0 for a scalar. A back end adds its own vector types.
template <class T>
inline constexpr int WidthOf = 0;
template <int Width>
inline constexpr int WidthOf<Lanes<Width>> = Width;

template <class T>
inline constexpr bool IsLanes = false;
template <int Width>
inline constexpr bool IsLanes<Lanes<Width>> = true;

} // namespace stan

#endif // STAN_RUNTIME_KERNEL_LANES_H
