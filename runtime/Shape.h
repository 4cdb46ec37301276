//===- Shape.h - Shapes known only at run time ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SHAPE_H
#define STAN_RUNTIME_SHAPE_H

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace stan {

using Shape = std::vector<size_t>;

/// Sizes come from file headers, so products stop at SIZE_MAX and never wrap.
inline size_t saturatingProduct(size_t a, size_t b) {
  return b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

inline size_t elementCount(std::span<const size_t> shape) {
  size_t count = 1;
  for (size_t size : shape)
    count = saturatingProduct(count, size);
  return count;
}

/// Whether a sample of `shape` is an image of [height, width, channels], and
/// not of [channels, height, width].
template <class Sizes>
bool isChannelsLast(const Sizes &shape) {
  constexpr int MaxChannelCount = 4;
  return shape.size() == 3 && shape[2] <= MaxChannelCount &&
         shape[0] > MaxChannelCount;
}

/// Calls `visit` with the offset of each element, in row-major order.
template <class Visitor>
void forEachOffset(std::span<const size_t> shape,
                   std::span<const size_t> strides, const Visitor &visit) {
  Shape index(shape.size());
  size_t offset = 0;
  for (size_t left = elementCount(shape); left > 0; --left) {
    visit(offset);
    for (size_t dim = shape.size(); dim-- > 0;) {
      offset += strides[dim];
      if (++index[dim] < shape[dim])
        break;
      offset -= strides[dim] * shape[dim];
      index[dim] = 0;
    }
  }
}

} // namespace stan

#endif // STAN_RUNTIME_SHAPE_H
