//===- Pack.cpp - Trials that share launches ------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Pack.h"
#include "runtime/Text.h"

#include <algorithm>
#include <bit>

using namespace stan;
using namespace stan::search;

static constexpr size_t MostFeedBytesPerLaunch = size_t{64} << 20;

static size_t entryBytesOf(const Memory &memory) {
  return memory.entryRows * memory.entryRowBytes;
}

/// Maps the addresses of the first seat to those of its own, which may change
/// between two calls.
class Pack::View final : public Device {
public:
  explicit View(Seat &seat) : seat(seat), pack(*seat.pack) {}

  std::string description() const override {
    return pack.device->description();
  }
  std::string arithmetic() const override { return pack.device->arithmetic(); }
  size_t freeBytes() const override { return 0; }
  std::byte *allocate(size_t /*bytes*/) override {
    fail("a trial in a pack has only the memory of its seat");
  }

  void upload(std::byte *to, std::span<const std::byte> from) override {
    const std::scoped_lock lock(*pack.mutex);
    pack.device->upload(to + shiftOf(to), from);
  }
  void download(std::span<std::byte> to, const std::byte *from) override {
    const std::scoped_lock lock(*pack.mutex);
    pack.device->download(to, from + shiftOf(from));
  }

  bool selectSamples(LossColumn losses, SampleQuota quota,
                     std::span<float> gains) override {
    const std::scoped_lock lock(*pack.mutex);
    losses.first += shiftOf(losses.first);
    return pack.device->selectSamples(losses, quota, gains);
  }

  /// The launches depend on the trial's neighbours.
  void warmUp(Step /*step*/, const Memory & /*memory*/,
              size_t /*maxSteps*/) override {}

  size_t run(Step step, const Memory & /*memory*/, size_t count,
             std::span<const std::byte> feeds,
             const Progress &progress) override {
    Request request{step, count, feeds, progress};
    std::unique_lock lock(*pack.mutex);
    seat.request = &request;
    pack.launchWhileAllWait();
    pack.served.wait(lock, [&] { return !seat.request; });
    if (request.failure)
      std::rethrow_exception(request.failure);
    return request.done;
  }

  std::vector<double> timeLaunches(const Memory &memory,
                                   std::span<const std::byte> feed) override {
    const std::scoped_lock lock(*pack.mutex);
    Memory own = pack.memoryOf(pack.positionOf(seat), 1);
    own.entryRows = memory.entryRows;
    return pack.device->timeLaunches(own, feed);
  }
  Peaks peaks(bool isBf16) override {
    const std::scoped_lock lock(*pack.mutex);
    return pack.device->peaks(isBf16);
  }

private:
  size_t shiftOf(const std::byte *address) const {
    const Memory first = pack.memoryOf(0, 1);
    for (auto [base, bytes] : {std::pair(first.state, first.stateBytes),
                               std::pair(first.entries, entryBytesOf(first))})
      if (!std::less<>()(address, base) && std::less<>()(address, base + bytes))
        return pack.positionOf(seat) * bytes;
    return 0;
  }

  Seat &seat;
  Pack &pack;
};

Pack::Pack(std::unique_ptr<Device> owned, Memory sizes,
           std::shared_ptr<std::mutex> deviceMutex)
    : device(std::move(owned)), layout(sizes),
      sharesEntries(sizes.entries != nullptr), mutex(std::move(deviceMutex)) {
  auto allocate = [&](size_t each) {
    return each == 0 ? nullptr : device->allocate(layout.trials * each);
  };
  layout.state = allocate(layout.stateBytes);
  layout.arena = allocate(layout.arenaBytes);
  if (!sharesEntries)
    layout.entries = allocate(entryBytesOf(layout));
}

size_t Pack::positionOf(const Seat &seat) const {
  return std::ranges::find(seats, &seat) - seats.begin();
}

Memory Pack::memoryOf(size_t first, size_t count) const {
  Memory memory = layout;
  // The rows are the distance from one trial's entries to the next's.
  if (sharesEntries)
    memory.entryRows = 0;
  memory = memory.ofTrial(first);
  memory.trials = static_cast<int>(count);
  return memory;
}

void Pack::launchWhileAllWait() {
  auto isBusy = [](const Seat *seat) { return seat && !seat->request; };
  auto waits = [](const Seat *seat) { return seat && seat->request; };
  while (std::ranges::none_of(seats, isBusy) &&
         std::ranges::any_of(seats, waits)) {
    std::exception_ptr failure;
    try {
      closeGaps();
      launch(chooseRow());
    } catch (...) {
      failure = std::current_exception();
    }
    for (Seat *seat : seats) {
      if (!seat)
        continue;
      Request &request = *seat->request;
      request.failure = failure;
      if (failure || !request.isWanted || request.done == request.count)
        seat->request = nullptr;
    }
    served.notify_all();
  }
}

void Pack::closeGaps() {
  for (auto gap = std::ranges::find(seats, nullptr); gap != seats.end();
       gap = std::ranges::find(seats, nullptr)) {
    if (seats.back()) {
      const Memory from = memoryOf(seats.size() - 1, 1);
      const Memory to = memoryOf(gap - seats.begin(), 1);
      device->copy(to.state, from.state, from.stateBytes);
      device->copy(to.entries, from.entries, entryBytesOf(from));
      *gap = seats.back();
    }
    seats.pop_back();
  }
}

/// Neighbours that wait for one kind of step. Training comes last, so that the
/// others can join it.
std::span<Pack::Seat *const> Pack::chooseRow() const {
  auto stepOf = [](const Seat *seat) { return seat->request->step; };
  auto first = std::ranges::min_element(
      seats, {}, [&](const Seat *seat) { return stepOf(seat) == Step::Train; });
  const size_t position = first - seats.begin();
  size_t count = 1;
  while (position + count < seats.size() &&
         stepOf(first[static_cast<ptrdiff_t>(count)]) == stepOf(*first))
    ++count;
  // A GPU records a graph for each row that it meets, so few kinds of row are
  // used.
  if (position > 0)
    count = std::min(std::bit_floor(count),
                     size_t{1} << std::countr_zero(position));
  return {first, count};
}

void Pack::launch(std::span<Seat *const> row) {
  const size_t recordBytes = layout.feedBytes;
  size_t steps =
      std::max<size_t>(1, MostFeedBytesPerLaunch / (row.size() * recordBytes));
  for (const Seat *seat : row)
    steps = std::min(steps, seat->request->count - seat->request->done);

  std::vector<std::span<const std::byte>> feeds;
  for (const Seat *seat : row)
    feeds.push_back(
        seat->request->feeds.subspan(seat->request->done * recordBytes));

  auto tellAll = [&](size_t done) {
    bool areAllWanted = true;
    for (const Seat *seat : row) {
      Request &request = *seat->request;
      request.isWanted =
          request.isWanted && request.progress(request.done + done);
      areAllWanted &= request.isWanted;
    }
    return areAllWanted;
  };
  const size_t ran = device->runTrials(
      row.front()->request->step,
      memoryOf(positionOf(*row.front()), row.size()), steps, feeds, tellAll);
  for (const Seat *seat : row)
    seat->request->done += ran;
}

Pack::Seat::Seat(std::shared_ptr<Pack> joined) : pack(std::move(joined)) {
  const std::scoped_lock lock(*pack->mutex);
  pack->device->admitThread();
  std::vector<Seat *> &seats = pack->seats;
  if (auto gap = std::ranges::find(seats, nullptr); gap != seats.end())
    *gap = this;
  else
    seats.push_back(this);
}

Pack::Seat::~Seat() {
  const std::scoped_lock lock(*pack->mutex);
  pack->seats[pack->positionOf(*this)] = nullptr;
  pack->launchWhileAllWait();
}

std::unique_ptr<Device> Pack::Seat::lend() {
  const std::scoped_lock lock(*pack->mutex);
  const Memory own = pack->memoryOf(pack->positionOf(*this), 1);
  pack->device->clear(own.state, own.stateBytes);
  pack->device->clear(own.arena, own.arenaBytes);
  pack->device->clear(own.entries, entryBytesOf(own));
  return std::make_unique<View>(*this);
}
