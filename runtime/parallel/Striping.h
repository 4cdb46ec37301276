//===- Striping.h - Bytes that are dealt out to the ranks -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_STRIPING_H
#define STAN_RUNTIME_PARALLEL_STRIPING_H

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace stan {

/// Stripe s of an array belongs to rank s % `ranks`, which keeps its stripes
/// one after another.
struct Striping {
  size_t stripeBytes;
  size_t ranks;

  /// How many of the array's first `bytes` belong to `rank`.
  size_t countOwn(size_t rank, size_t bytes) const {
    const size_t round = stripeBytes * ranks;
    const size_t rest = bytes % round;
    return bytes / round * stripeBytes +
           std::min(rest - std::min(rest, rank * stripeBytes), stripeBytes);
  }

  /// Those of `rank`, out of the array's `part` that starts at `offset`.
  std::vector<std::byte> take(size_t rank, size_t offset,
                              std::span<const std::byte> part) const {
    std::vector<std::byte> own;
    forEachOwn(rank, offset, part, [&](std::span<const std::byte> stripe) {
      own.insert(own.end(), stripe.begin(), stripe.end());
    });
    return own;
  }

  /// The reverse of `take`.
  void put(size_t rank, size_t offset, std::span<const std::byte> own,
           std::span<std::byte> part) const {
    forEachOwn(rank, offset, part, [&](std::span<std::byte> stripe) {
      std::ranges::copy(own.first(stripe.size()), stripe.begin());
      own = own.subspan(stripe.size());
    });
  }

private:
  template <class Span, class Visitor>
  void forEachOwn(size_t rank, size_t offset, Span part, Visitor visit) const {
    while (!part.empty()) {
      const size_t bytes =
          std::min(part.size(), stripeBytes - offset % stripeBytes);
      if (offset / stripeBytes % ranks == rank)
        visit(part.first(bytes));
      part = part.subspan(bytes);
      offset += bytes;
    }
  }
};

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_STRIPING_H
