//===- Shard.cpp - One rank's part of a sharded device --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/parallel/Shard.h"

#include "runtime/File.h"
#include "runtime/Text.h"
#include "runtime/parallel/WholeModel.h"

#include <bit>

using namespace stan;

/// The bits above these count the allocations, from 1.
static constexpr int OffsetBits = 44;

Shard::Shard(Ranks &ranks, const Manifest &whole,
             std::unique_ptr<Device> device)
    : ranks(ranks), rank(ranks.rank()), whole(whole), own(*whole.sharding.own),
      device(std::move(device)), dealer(whole, rank) {}

size_t Shard::freeBytes() const {
  return std::ranges::min(ranks.allGatherCount(device->freeBytes()));
}

std::byte *Shard::allocate(Device::Use use, size_t bytes) {
  Allocation &allocation =
      allocations.emplace_back(Allocation{use, nullptr, 0});
  if (use == Device::Use::Entries) {
    const size_t cells = whole.countHeldRows(bytes / whole.entryRowBytes);
    allocation.homeCells = cells - own.batchSize;
    bytes = cells * whole.entryRowBytes;
  }
  std::string failure;
  try {
    allocation.data = device->allocate(bytes);
  } catch (const Error &error) {
    failure = formatText("on rank {}, {}", rank, error.what());
  }
  for (const std::vector<std::byte> &text : ranks.allGather(bytesOf(failure)))
    if (!text.empty())
      throw Error({reinterpret_cast<const char *>(text.data()), text.size()});
  return std::bit_cast<std::byte *>(allocations.size() << OffsetBits);
}

Shard::Place Shard::find(const std::byte *address) const {
  const auto number = reinterpret_cast<uintptr_t>(address);
  return {allocations.at((number >> OffsetBits) - 1),
          number % (uintptr_t{1} << OffsetBits)};
}

Memory Shard::localize(const Memory &memory) const {
  auto resolve = [&](const std::byte *address) {
    return address ? find(address).data() : nullptr;
  };
  Memory local = memory;
  local.state = resolve(memory.state);
  local.arena = resolve(memory.arena);
  local.inputs = resolve(memory.inputs);
  local.targets = resolve(memory.targets);
  local.entries = resolve(memory.entries);
  local.feedBytes = own.feedBytes;
  if (memory.entries)
    if (const size_t cells = find(memory.entries).allocation.homeCells)
      local.entryRows = cells + own.batchSize;
  return local;
}

const Variable &Shard::findVariable(const Place &place) const {
  return *std::ranges::find(own.variables, place.offset, &Variable::offset);
}

std::optional<Striping> Shard::findStriping(const Place &place) const {
  const size_t count = whole.sharding.ranks;
  if (place.allocation.use == Device::Use::Entries)
    return Striping{whole.entryRowBytes, count};
  if (place.allocation.use != Device::Use::State)
    return std::nullopt;
  const Variable &variable = findVariable(place);
  if (countWholeRows(variable, whole) == 0)
    return std::nullopt;
  // Samples are dealt out one by one, and filters in runs.
  const size_t bytes = elementCount(variable.shape) * sizeof(float);
  return Striping{variable.wholeRows > 0 ? bytes : bytes / own.batchSize,
                  count};
}

void Shard::writeOwn(const Place &place, size_t offset,
                     std::span<const std::byte> from) {
  if (place.allocation.use != Device::Use::State)
    return device->upload(place.allocation.data + offset, from);
  const Variable &variable = findVariable(place);
  std::vector<float> values(elementCount(variable.shape));
  std::ranges::copy(from, writableBytesOf(values).begin());
  // What lies between the elements is not ours to change.
  std::vector<float> stored(variable.extent());
  device->download(writableBytesOf(stored), place.data());
  const float *next = values.data();
  forEachOffset(variable.shape, variable.strides,
                [&](size_t at) { stored[at] = *next++; });
  device->upload(place.data(), bytesOf(stored));
}

void Shard::readOwn(std::span<std::byte> to, const Place &place,
                    size_t offset) {
  if (place.allocation.use != Device::Use::State)
    return device->download(to, place.allocation.data + offset);
  const Variable &variable = findVariable(place);
  std::vector<float> stored(variable.extent());
  device->download(writableBytesOf(stored), place.data());
  std::vector<float> values;
  forEachOffset(variable.shape, variable.strides,
                [&](size_t at) { values.push_back(stored[at]); });
  std::ranges::copy(bytesOf(values).first(to.size()), to.begin());
}

void Shard::write(const std::byte *to, std::span<const std::byte> from) {
  const Place place = find(to);
  const size_t offset =
      place.allocation.use == Device::Use::State ? 0 : place.offset;
  if (const std::optional<Striping> striping = findStriping(place))
    writeOwn(place, striping->countOwn(rank, offset),
             striping->take(rank, offset, from));
  else
    writeOwn(place, offset, from);
}

void Shard::read(std::span<std::byte> to, const std::byte *from) {
  const Place place = find(from);
  const size_t offset =
      place.allocation.use == Device::Use::State ? 0 : place.offset;
  const std::optional<Striping> striping = findStriping(place);
  if (!striping) {
    if (ranks.isLeader())
      readOwn(to, place, offset);
    return;
  }
  auto countPart = [&](size_t holder) {
    return striping->countOwn(holder, offset + to.size()) -
           striping->countOwn(holder, offset);
  };
  std::vector<std::byte> part(countPart(rank));
  readOwn(part, place, striping->countOwn(rank, offset));
  if (!ranks.isLeader())
    return ranks.send(0, part);
  striping->put(0, offset, part, to);
  for (int peer = 1; peer < ranks.size(); ++peer) {
    part.resize(countPart(peer));
    ranks.receive(peer, part);
    striping->put(peer, offset, part, to);
  }
}

void Shard::warmUp(Step step, const Memory &memory, size_t maxSteps) {
  device->warmUp(step, localize(memory), maxSteps);
}

void Shard::moveRow(std::byte *entries, size_t sender, size_t fromCell,
                    size_t receiver, size_t toCell) {
  if (rank != sender && rank != receiver)
    return;
  std::vector<std::byte> row(whole.entryRowBytes);
  if (rank == sender) {
    device->download(row, entries + fromCell * row.size());
    ranks.send(static_cast<int>(receiver), row);
  } else {
    ranks.receive(static_cast<int>(sender), row);
    device->upload(entries + toCell * row.size(), row);
  }
}

void Shard::run(Step step, const Memory &memory, size_t count,
                std::span<const std::byte> records) {
  const Memory local = localize(memory);
  if (step == Step::Prepare) {
    device->run(step, local, count, std::vector<std::byte>(own.feedBytes), {});
    return;
  }
  std::optional<size_t> firstGuestCell;
  if (memory.entries)
    if (const size_t cells = find(memory.entries).allocation.homeCells)
      firstGuestCell = cells;
  while (!records.empty()) {
    const Deal deal = dealer.deal(step, records, firstGuestCell);
    for (const Loan &loan : deal.loans)
      moveRow(local.entries, loan.lender, loan.homeCell, loan.borrower,
              loan.guestCell);
    device->run(step, local, deal.steps, deal.records, {});
    for (const Loan &loan : deal.loans)
      if (loan.isReturned)
        moveRow(local.entries, loan.borrower, loan.guestCell, loan.lender,
                loan.homeCell);
    records = records.subspan(deal.steps * whole.feedBytes);
  }
}

std::vector<double> Shard::timeLaunches(const Memory &memory,
                                        std::span<const std::byte> record) {
  Memory few = localize(memory);
  few.entryRows = std::min(few.entryRows, own.batchSize);
  // The samples are the first, so their cells are among those few.
  return device->timeLaunches(few,
                              dealer.deal(Step::Evaluate, record, 0).records);
}
