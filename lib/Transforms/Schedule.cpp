//===- Schedule.cpp - Place launches by earliest finish time --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LaunchCosts.h"
#include "PassDetail.h"
#include "QueueOrder.h"

namespace mlir::stan {
#define GEN_PASS_DEF_SCHEDULEPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static constexpr int64_t MostStreams = 8;
/// In microseconds. A kernel that waits for another stream cannot start early,
/// as a programmatic dependent does.
static constexpr double CrossingTime = 1.5;

namespace {
class QueuePlacer {
public:
  QueuePlacer(int64_t streams, LinkRates link, bool isCuda)
      : streams(streams), link(link), crossingTime(isCuda ? CrossingTime : 0) {}

  void place(Operation *launch) {
    const SmallVector<int64_t> needed = findNeeded(launch);
    const LaunchCost cost = estimateLaunch(launch, link);
    const bool isExchange = isa<stank::ExchangeOp>(launch);
    Candidate best =
        consider(isExchange ? stank::PlacementAttr::Link : 0, needed, cost);
    // The libraries' handles and workspace belong to the first stream.
    const int64_t queues = stank::standsAlone(launch) ? 1 : streams;
    for (int64_t queue = 1; queue < queues; ++queue)
      if (Candidate other = consider(queue, needed, cost);
          other.finish + crossingTime < best.finish)
        best = std::move(other);

    order.append(best.queue, best.after);
    finishes.push_back(best.finish);
    queueEnds[best.queue] = best.finish;
    if (cost.busy > 0)
      deviceEnd = std::max(deviceEnd, best.start) + cost.busy;
    stank::setPlacement(launch, stank::PlacementAttr::get(
                                    launch->getContext(), best.queue,
                                    best.after, std::llround(1e3 * best.start),
                                    std::llround(1e3 * best.finish)));
  }

private:
  struct Candidate {
    int64_t queue;
    SmallVector<int64_t> after;
    double start, finish;
  };

  Candidate consider(int64_t queue, ArrayRef<int64_t> needed,
                     LaunchCost cost) const {
    SmallVector<int64_t> after = order.findAwaited(queue, needed);
    double start = queueEnds.lookup(queue);
    for (const int64_t launch : after)
      start = std::max(start, finishes[launch] + crossingTime);
    // Queues share the device, so they hide only each other's idle time.
    const double finish =
        std::max(start + cost.alone, cost.busy > 0 ? deviceEnd + cost.busy : 0);
    return {queue, std::move(after), start, finish};
  }

  /// The earlier launches that must end first. It also records this one's uses.
  SmallVector<int64_t> findNeeded(Operation *launch) {
    const int64_t number = std::ssize(finishes);
    llvm::SmallSetVector<int64_t, 8> needed;
    stank::forEachAccess(launch, [&](OpOperand &use) {
      Uses &earlier = uses[use.get()];
      needed.insert_range(earlier.writes);
      if (stank::isWrite(use))
        needed.insert_range(earlier.reads);
      (stank::isWrite(use) ? earlier.writes : earlier.reads).insert(number);
    });
    needed.remove(number);
    return needed.takeVector();
  }

  struct Uses {
    llvm::SmallSetVector<int64_t, 2> writes, reads;
  };

  int64_t streams;
  LinkRates link;
  double crossingTime;
  QueueOrder order;
  DenseMap<Value, Uses> uses;
  /// In microseconds: by launch, by queue, and of all the work placed so far.
  SmallVector<double> finishes;
  DenseMap<int64_t, double> queueEnds;
  double deviceEnd = 0;
};

struct Schedule : stan::impl::SchedulePassBase<Schedule> {
  using Base::Base;

  void runOnOperation() override {
    stank::ProgramOp program = getOperation();
    if (!requireLaunches(program))
      return signalPassFailure();
    if (streams < 1 || streams > MostStreams || !(bandwidth >= 0) ||
        !(latency >= 0)) {
      emitError(program.getLoc())
          << "a schedule needs 1 to " << MostStreams
          << " streams, and a link whose rates are not negative";
      return signalPassFailure();
    }
    const bool isCuda = program.getTarget().isCuda();
    for (const stank::StepOp step : program.getOps<stank::StepOp>()) {
      if (needsLoop(step))
        continue;
      QueuePlacer placer(isCuda ? streams : int64_t{1}, {bandwidth, latency},
                         isCuda);
      for (Operation *launch : stank::getLaunches(step))
        placer.place(launch);
    }
  }
};
} // namespace
