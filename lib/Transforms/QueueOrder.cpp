//===- QueueOrder.cpp - Which launches precede which ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QueueOrder.h"

using namespace mlir;
using namespace mlir::stan;

bool QueueOrder::hasEnded(int64_t launch, const Clock &clock) const {
  const auto last = clock.find(launches[launch].queue);
  return last != clock.end() && last->second >= launch;
}

void QueueOrder::await(int64_t launch, Clock &clock) const {
  auto advance = [&](int64_t queue, int64_t last) {
    clock[queue] = std::max(clock[queue], last);
  };
  for (const auto &[queue, last] : launches[launch].atStart)
    advance(queue, last);
  advance(launches[launch].queue, launch);
}

QueueOrder::Clock QueueOrder::getClockAtEndOf(int64_t queue) const {
  const auto found = launchesByQueue.find(queue);
  if (found == launchesByQueue.end())
    return {};
  const int64_t last = found->second.back();
  Clock clock = launches[last].atStart;
  if (queue != stank::PlacementAttr::Link)
    clock[queue] = last;
  return clock;
}

void QueueOrder::append(int64_t queue, ArrayRef<int64_t> after) {
  Clock clock = getClockAtEndOf(queue);
  for (const int64_t launch : after)
    await(launch, clock);
  launchesByQueue[queue].push_back(std::ssize(launches));
  launches.push_back({queue, std::move(clock)});
}

bool QueueOrder::precedes(int64_t earlier, int64_t later) const {
  return hasEnded(earlier, launches[later].atStart);
}

int64_t QueueOrder::findLastBeside(int64_t launch) const {
  int64_t last = launch;
  // The clocks of one queue never decrease.
  for (const auto &[queue, members] : launchesByQueue) {
    const auto firstAfter = std::ranges::partition_point(
        members, [&](int64_t other) { return !precedes(launch, other); });
    if (firstAfter != members.begin())
      last = std::max(last, *std::prev(firstAfter));
  }
  return last;
}

SmallVector<int64_t> QueueOrder::findAwaited(int64_t queue,
                                             ArrayRef<int64_t> needed) const {
  // A later launch may vouch for an earlier one, and never the reverse.
  SmallVector<int64_t> latestFirst(needed);
  llvm::sort(latestFirst, std::greater<>());
  Clock clock = getClockAtEndOf(queue);
  SmallVector<int64_t> awaited;
  for (const int64_t launch : latestFirst) {
    if (hasEnded(launch, clock))
      continue;
    await(launch, clock);
    awaited.insert(awaited.begin(), launch);
  }
  return awaited;
}
