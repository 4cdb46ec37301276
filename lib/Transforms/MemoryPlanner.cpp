//===- MemoryPlanner.cpp - Packs buffers by their lifetimes ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Transforms/MemoryPlanner.h"

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

#include <map>

using namespace mlir;
using namespace mlir::stan;

namespace {
/// A set of addresses. Runs that touch are merged, so that a search passes any
/// number of packed buffers in one move.
class Addresses {
public:
  void insert(int64_t begin, int64_t end) {
    auto run = beginByEnd.lower_bound(begin);
    while (run != beginByEnd.end() && run->second <= end) {
      begin = std::min(begin, run->second);
      end = std::max(end, run->first);
      run = beginByEnd.erase(run);
    }
    beginByEnd.emplace_hint(run, end, begin);
  }

  /// The first offset from `offset` on that has `bytes` outside the set.
  int64_t findGap(int64_t offset, int64_t bytes) const {
    for (auto run = beginByEnd.upper_bound(offset);
         run != beginByEnd.end() && run->second < offset + bytes; ++run)
      offset = run->first;
    return offset;
  }

private:
  std::map<int64_t, int64_t> beginByEnd;
};

/// Which addresses are in use when, as a segment tree over time. A step keeps
/// most of its activations at once, so comparing buffers in pairs would be
/// quadratic in the number of layers.
class Timeline {
public:
  explicit Timeline(int64_t length) : spans(2 * llvm::PowerOf2Ceil(length)) {}

  /// Takes the lowest `buffer.bytes` that are free for all of its life.
  int64_t allocate(const Lifetime &buffer) {
    SmallVector<Span *> whole;
    SmallVector<Span *> partial;
    split(buffer, 1, 0, std::ssize(spans) / 2, whole, partial);

    int64_t offset = 0;
    for (int64_t tried = -1; tried != offset;) {
      tried = offset;
      for (const Span *span : whole)
        offset = span->sometime.findGap(offset, buffer.bytes);
      for (const Span *span : partial)
        offset = span->throughout.findGap(offset, buffer.bytes);
    }

    for (Span *span : whole)
      span->throughout.insert(offset, offset + buffer.bytes);
    for (Span *span : llvm::concat<Span *>(whole, partial))
      span->sometime.insert(offset, offset + buffer.bytes);
    return offset;
  }

private:
  /// Both sets leave out the buffers that live throughout a larger span.
  struct Span {
    Addresses throughout;
    Addresses sometime;
  };

  /// Finds the largest spans within a life, and those that it covers in part.
  void split(const Lifetime &buffer, size_t node, int64_t begin, int64_t end,
             SmallVectorImpl<Span *> &whole, SmallVectorImpl<Span *> &partial) {
    if (buffer.last < begin || end <= buffer.first)
      return;
    if (buffer.first <= begin && end <= buffer.last + 1)
      return whole.push_back(&spans[node]);
    partial.push_back(&spans[node]);
    const int64_t middle = (begin + end) / 2;
    split(buffer, 2 * node, begin, middle, whole, partial);
    split(buffer, 2 * node + 1, middle, end, whole, partial);
  }

  /// The halves of span n are 2n and 2n + 1.
  std::vector<Span> spans;
};
} // namespace

MemoryPlan mlir::stan::planMemory(ArrayRef<Lifetime> buffers,
                                  int64_t alignment) {
  auto order = llvm::to_vector(llvm::seq(buffers.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(-buffers[a].bytes, a) < std::pair(-buffers[b].bytes, b);
  });
  int64_t lastTime = 0;
  for (const Lifetime &buffer : buffers)
    lastTime = std::max(lastTime, buffer.last);

  Timeline timeline(lastTime + 1);
  MemoryPlan plan;
  plan.offsets.resize(buffers.size());
  for (const size_t index : order) {
    Lifetime buffer = buffers[index];
    buffer.bytes = llvm::divideCeilSigned(buffer.bytes, alignment) * alignment;
    if (buffer.first <= buffer.last)
      plan.offsets[index] = timeline.allocate(buffer);
    plan.bytes = std::max(plan.bytes, plan.offsets[index] + buffer.bytes);
  }
  return plan;
}
