//===- Batched.h - Overlaps the loads of scalar code ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A compiler cannot move one element's loads above another's stores, as they
// may alias, so a loop over elements waits for memory once an element. But the
// elements of a stage are independent. So each of a few is run twice: first
// with its stores held in registers, and then to make them. Once inlined, the
// first run keeps only its loads and arithmetic, and the second its stores.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CUDA_BATCHED_H
#define STAN_RUNTIME_CUDA_BATCHED_H

#include "runtime/cuda/Terms.h"

namespace stan {

namespace detail {

/// Stands for the terms of scalar code that returns none.
struct NoTerms {};

/// Calls `code`, and flattens any terms that it returns.
template <int Width>
STAN_FN auto collectTerms(auto code) {
  if constexpr (std::is_void_v<decltype(code())>) {
    code();
    return NoTerms();
  } else {
    return flatten<Width>(code());
  }
}

STAN_FN void addTerms(NoTerms & /*total*/, NoTerms /*more*/, bool /*isLive*/) {}

template <int Flat>
STAN_FN void addTerms(Vec<float, Flat> &total, const Vec<float, Flat> &more,
                      bool isLive) {
  total = select(isLive, total + more, total);
}

} // namespace detail

/// Calls `visit(frame, item)` for this thread's items below `Count`, which are
/// `Threads` apart, in batches. `isLive(item)` may rule out more, as long as
/// `visit` stays in bounds for them. Returns the sum of the `Width` lanes of
/// any terms that `visit` returns.
template <int Count, int Threads, int MostAtOnce, int Width>
STAN_FN auto forEachBatched(const Frame &frame, auto isLive, auto visit) {
  constexpr int Rounds = ceilDiv(Count, Threads);
  // Two rounds gain too little for what a batch costs to compile.
  constexpr int Batch =
      Rounds <= 2 ? 1 : ceilDiv(Rounds, ceilDiv(Rounds, MostAtOnce));
  auto run = [&](const Frame &own, int item) {
    return detail::collectTerms<Width>([&] { return visit(own, item); });
  };
  decltype(run(frame, 0)) total = {};
  STAN_UNROLL_BY(1)
  for (int first = threadIndex(); first < Count; first += Batch * Threads) {
    if constexpr (Batch == 1) {
      if (isLive(first))
        detail::addTerms(total, run(frame, first), true);
    } else {
      constexpr bool IsWhole = Count % (Batch * Threads) == 0;
      HeldStores held[Batch];
      Frame own = frame;
      STAN_UNROLL
      for (int i = 0; i < Batch; ++i) {
        const int item = first + i * Threads;
        own.held = &held[i];
        held[i].isLive = (IsWhole || item < Count) && isLive(item);
        detail::addTerms(total, run(own, IsWhole ? item : min(item, Count - 1)),
                         held[i].isLive);
      }
      STAN_UNROLL
      for (int i = 0; i < Batch; ++i) {
        own.held = &held[i];
        held[i].isReplay = true;
        held[i].count = 0;
        if (held[i].isLive)
          visit(own, first + i * Threads);
      }
    }
  }
  return total;
}

/// Joins the block's terms by column, and hands those of the first row of
/// threads to the stage's `tally`, as partial sums number `part`. This thread's
/// lanes start at `lane`, and are left out unless `isLive`.
template <class Self, int Columns, int Width, class Total>
STAN_FN void finishTally(const Frame &frame, Total total, int part, int lane,
                         bool isLive) {
  if constexpr (!std::is_same_v<Total, detail::NoTerms>) {
    total = detail::combineColumns<Sum, Columns>(frame, total);
    if (threadIndex() < Columns && isLive)
      detail::unflatten<Width>(total, [&](auto... sums) {
        Self::tally(frame, sums..., part, Lanes<Width>{lane});
      });
  }
}

} // namespace stan

#endif // STAN_RUNTIME_CUDA_BATCHED_H
