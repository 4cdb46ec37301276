//===- ShardedDevice.cpp - All the ranks, as one device -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/parallel/ShardedDevice.h"

#include "runtime/File.h"
#include "runtime/Text.h"
#include "runtime/parallel/Neighbours.h"
#include "runtime/parallel/Shard.h"

#include <chrono>
#include <csignal>
#include <utility>

using namespace stan;

/// What the other ranks must find room for at once, unless it is a variable.
static constexpr size_t MostOrderBytes = size_t{16} << 20;
/// The ranks can agree to stop only between orders, so each is kept this short.
static constexpr std::chrono::duration<double> OrderTime{0.2};

namespace {

/// A call of the same name on every rank's `Shard`.
struct Order {
  enum class Kind { Quit, FreeBytes, Allocate, Write, Read, WarmUp, Run };

  Kind kind = Kind::Quit;
  /// Of bytes or of steps.
  size_t count = 0;
  const std::byte *address = nullptr;
  Device::Use use = Device::Use::Other;
  Step step = Step::Prepare;
  Memory memory = {};
  /// Of the contents or feed records that follow it.
  size_t payloadBytes = 0;
};

struct Outcome {
  size_t bytes = 0;
  std::byte *address = nullptr;
  /// Set if it failed on all ranks alike, which leaves them able to go on.
  std::exception_ptr failure = nullptr;
};

/// Carries out orders on one rank.
class Crew {
public:
  Crew(Ranks &ranks, Shard &shard) : ranks(ranks), shard(shard) {}

  /// For the leader.
  Outcome give(Order order, std::span<const std::byte> payload = {},
               std::span<std::byte> result = {}) {
    order.payloadBytes = payload.size();
    ranks.setBusy(true);
    ranks.broadcast(std::as_writable_bytes(std::span(&order, 1)));
    buffer.assign(payload.begin(), payload.end());
    const Outcome outcome = carryOut(order, result);
    if (outcome.failure)
      std::rethrow_exception(outcome.failure);
    return outcome;
  }

  /// For the others. The leader may take any time between orders.
  void follow() {
    Order order;
    std::vector<std::byte> unread;
    do {
      ranks.broadcast(std::as_writable_bytes(std::span(&order, 1)));
      ranks.setBusy(true);
      buffer.resize(order.payloadBytes);
      unread.resize(order.kind == Order::Kind::Read ? order.count : 0);
      carryOut(order, unread);
    } while (order.kind != Order::Kind::Quit);
  }

private:
  Outcome carryOut(const Order &order, std::span<std::byte> result) {
    ranks.broadcast(buffer);
    Outcome outcome;
    try {
      outcome = dispatch(order, result);
    } catch (const std::exception &error) {
      if (order.kind != Order::Kind::Allocate)
        ranks.abort(formatText("on rank {}, {}", ranks.rank(), error.what()));
      outcome.failure = std::current_exception();
    }
    ranks.setBusy(false);
    return outcome;
  }

  Outcome dispatch(const Order &order, std::span<std::byte> result) {
    switch (order.kind) {
    case Order::Kind::Quit:
      break;
    case Order::Kind::FreeBytes:
      return {.bytes = shard.freeBytes()};
    case Order::Kind::Allocate:
      return {.address = shard.allocate(order.use, order.count)};
    case Order::Kind::Write:
      shard.write(order.address, buffer);
      break;
    case Order::Kind::Read:
      shard.read(result, order.address);
      break;
    case Order::Kind::WarmUp:
      shard.warmUp(order.step, order.memory, order.count);
      break;
    case Order::Kind::Run:
      shard.run(order.step, order.memory, order.count, buffer);
      break;
    }
    return {};
  }

  Ranks &ranks;
  Shard &shard;
  std::vector<std::byte> buffer;
};

class ShardedDevice final : public Device {
public:
  ShardedDevice(Crew &crew, Shard &shard, const Manifest &whole)
      : crew(crew), shard(shard), whole(whole) {}

  std::string description() const override {
    const Sharding &sharding = whole.sharding;
    return formatText("{} {} of {}, --parallel {}", sharding.ranks,
                      sharding.ranks == 1 ? "rank" : "ranks",
                      shard.ownDevice().description(), sharding.scheme);
  }
  std::string arithmetic() const override {
    return shard.ownDevice().arithmetic();
  }
  size_t freeBytes() const override {
    return crew.give({Order::Kind::FreeBytes}).bytes;
  }

  std::byte *allocate(size_t bytes) override {
    return allocateFor(Use::Other, bytes);
  }
  std::byte *allocateFor(Use use, size_t bytes) override {
    return crew
        .give({.kind = Order::Kind::Allocate, .count = bytes, .use = use})
        .address;
  }

  void upload(std::byte *to, std::span<const std::byte> from) override {
    const size_t most = shard.isState(to) ? from.size() : MostOrderBytes;
    for (size_t at = 0; at < from.size(); at += most)
      crew.give({.kind = Order::Kind::Write, .address = to + at},
                from.subspan(at, std::min(most, from.size() - at)));
  }
  void download(std::span<std::byte> to, const std::byte *from) override {
    if (!to.empty())
      crew.give({Order::Kind::Read, to.size(), from}, {}, to);
  }

  std::byte *stage(std::byte * /*to*/, size_t bytes) override {
    return staged.emplace_back(bytes).data();
  }
  void send(std::byte *to, std::span<const std::byte> from) override {
    upload(to, from);
  }

  void warmUp(Step step, const Memory &memory, size_t maxSteps) override {
    crew.give({.kind = Order::Kind::WarmUp,
               .count = maxSteps,
               .step = step,
               .memory = memory});
  }

  size_t run(Step step, const Memory &memory, size_t count,
             std::span<const std::byte> feeds,
             const Progress &progress) override {
    using Clock = std::chrono::steady_clock;
    size_t &stride = strides[static_cast<size_t>(step)];
    size_t done = 0;
    while (done < count) {
      const size_t steps = std::clamp<size_t>(stride, 1, count - done);
      const Clock::time_point start = Clock::now();
      crew.give(
          {.kind = Order::Kind::Run,
           .count = steps,
           .step = step,
           .memory = memory},
          feeds.subspan(done * memory.feedBytes, steps * memory.feedBytes));
      stride = static_cast<size_t>(static_cast<double>(steps) *
                                   (OrderTime / (Clock::now() - start)));
      done += steps;
      if (progress && !progress(done))
        break;
    }
    return done;
  }

  std::vector<double> timeLaunches(const Memory &memory,
                                   std::span<const std::byte> feed) override {
    return shard.timeLaunches(memory, feed);
  }
  Peaks peaks(bool isBf16) override { return shard.ownDevice().peaks(isBf16); }

private:
  Crew &crew;
  Shard &shard;
  const Manifest &whole;
  std::vector<std::vector<std::byte>> staged;
  /// By `Step`, how many make an order.
  std::array<size_t, StepCount> strides = {};
};

} // namespace

static void checkRanks(Ranks &ranks, const Manifest &whole) {
  const size_t wanted = whole.sharding.ranks;
  if (std::cmp_not_equal(ranks.size(), wanted))
    fail<UsageError>("this trainer was built for {0} ranks, but has {1}; start "
                     "it with 'mpirun -n {0}'",
                     wanted, ranks.size());
  const auto checksums = ranks.allGatherCount(whole.sharding.checksum);
  for (size_t rank = 1; rank < wanted; ++rank)
    if (checksums[rank] != checksums.front())
      fail("rank {} has another program than rank 0; every rank needs the same "
           "model, flags, STAN and kind of device",
           rank);
}

void stan::runOnRanks(Ranks &ranks, const Manifest &whole,
                      const DeviceFactory &makeOwnDevice,
                      const TrainOptions &options,
                      const std::function<void(const DeviceFactory &)> &lead) {
  ranks.setTimeout(options.rankTimeout);
  checkRanks(ranks, whole);
  const Neighbours neighbours = Neighbours::find(ranks);
  std::unique_ptr<Device> own;
  try {
    ranks.setBusy(true);
    own = makeOwnDevice({.threads = options.threads,
                         .ranks = &ranks,
                         .indexOnHost = neighbours.indexOnHost,
                         .ranksOnHost = neighbours.onHost,
                         .ranksOnCores = neighbours.onCores});
    ranks.setBusy(false);
  } catch (const std::exception &error) {
    ranks.abort(formatText("on rank {}, {}", ranks.rank(), error.what()));
  }
  Shard shard(ranks, whole, std::move(own));
  Crew crew(ranks, shard);
  if (!ranks.isLeader()) {
    // The leader needs the others for its last checkpoint.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_IGN);
    return crew.follow();
  }
  try {
    lead([&](const DeviceOptions &) {
      return std::make_unique<ShardedDevice>(crew, shard, whole);
    });
  } catch (...) {
    crew.give({Order::Kind::Quit});
    throw;
  }
  crew.give({Order::Kind::Quit});
}
