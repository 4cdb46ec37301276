//===- BatchDealer.cpp - Which rank gets which sample of a batch ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/parallel/BatchDealer.h"

#include "runtime/parallel/WholeModel.h"

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace stan;

static constexpr size_t WordBytes = sizeof(float);

/// One step's feeds for the whole batch.
class BatchDealer::Record {
public:
  Record(const BatchDealer &dealer, const std::byte *bytes)
      : dealer(dealer), bytes(bytes) {}

  const std::byte *wordAt(size_t offset, size_t slot) const {
    return bytes + offset + slot * WordBytes;
  }
  bool isUsed(size_t slot) const {
    return read<float>(dealer.weights, slot) > 0;
  }
  size_t entryRow(size_t slot) const {
    return read<int32_t>(dealer.entryRows, slot);
  }
  bool measures() const { return read<float>(dealer.measuring, 0) > 0; }
  bool reuses() const { return read<float>(dealer.reusing, 0) > 0; }

private:
  template <class T>
  T read(std::optional<size_t> offset, size_t slot) const {
    T value = 0;
    if (offset)
      std::memcpy(&value, wordAt(*offset, slot), WordBytes);
    return value;
  }

  const BatchDealer &dealer;
  const std::byte *bytes;
};

BatchDealer::BatchDealer(const Manifest &whole, size_t rank)
    : whole(whole), own(*whole.sharding.own), ranks(whole.sharding.ranks),
      rank(rank) {
  auto locate = [&](std::string_view name) -> std::optional<size_t> {
    const auto field = std::ranges::find(whole.feeds, name, &FeedField::name);
    if (field == whole.feeds.end())
      return std::nullopt;
    return field->offset;
  };
  weights = locate("sample_weights");
  entryRows = locate("entry_rows");
  measuring = locate("memo_measuring");
  reusing = locate("memo_reusing");
  // `sample_share`, which alone is not there, is the first slot's weight.
  for (const FeedField &field : own.feeds)
    sources.push_back(locate(field.name).value_or(weights.value_or(0)));
}

BatchDealer::Seating BatchDealer::seatByRows(const Record &record) const {
  constexpr size_t Empty = SIZE_MAX;
  Seating seating(whole.batchSize, Empty);
  std::vector<size_t> nextSeats(ranks);
  std::iota(nextSeats.begin(), nextSeats.end(), 0);
  std::vector<size_t> standing;
  for (size_t slot = 0; slot < whole.batchSize; ++slot) {
    size_t &seat = nextSeats[record.entryRow(slot) % ranks];
    if (record.isUsed(slot) && seat < whole.batchSize) {
      seating[seat] = slot;
      seat += ranks;
    } else {
      standing.push_back(slot);
    }
  }
  auto next = standing.begin();
  for (size_t &slot : seating)
    if (slot == Empty)
      slot = *next++;
  return seating;
}

void BatchDealer::appendRecord(const Record &record, const Seating &seating,
                               std::span<const int32_t> cells,
                               std::vector<std::byte> &to) const {
  to.resize(to.size() + own.feedBytes);
  std::byte *const start = &to[to.size() - own.feedBytes];
  for (size_t number = 0; number < own.feeds.size(); ++number) {
    const FeedField &field = own.feeds[number];
    std::byte *word = start + field.offset;
    if (!isFedBySample(field)) {
      std::memcpy(word, record.wordAt(sources[number], 0), WordBytes);
    } else if (field.name == "entry_rows" && !cells.empty()) {
      std::memcpy(word, cells.data(), cells.size_bytes());
    } else {
      // A slot that an uneven batch leaves over has sample 0, and no weight.
      for (size_t seat = rank; seat < seating.size();
           seat += ranks, word += WordBytes)
        std::memcpy(word, record.wordAt(sources[number], seating[seat]),
                    WordBytes);
    }
  }
}

Deal BatchDealer::deal(Step step, std::span<const std::byte> records,
                       std::optional<size_t> firstGuestCell) const {
  Deal deal;
  Seating inOrder(whole.batchSize);
  std::iota(inOrder.begin(), inOrder.end(), 0);
  std::vector<size_t> guests(ranks);
  for (; deal.steps < records.size() / whole.feedBytes; ++deal.steps) {
    const Record record(*this, &records[deal.steps * whole.feedBytes]);
    const bool writes = step == Step::Fill || record.measures();
    const bool usesEntries = writes || record.reuses() || whole.fill;
    if (!firstGuestCell || !usesEntries) {
      appendRecord(record, inOrder, {}, deal.records);
      continue;
    }

    // The outputs of the other steps must stay in order.
    const Seating seating = step == Step::Train ? seatByRows(record) : inOrder;
    const size_t earlierLoans = deal.loans.size();
    std::vector<int32_t> cells(own.batchSize);
    for (size_t seat = 0; seat < seating.size(); ++seat) {
      if (!record.isUsed(seating[seat]))
        continue;
      const size_t row = record.entryRow(seating[seat]);
      const size_t host = seat % ranks;
      size_t cell = row / ranks;
      if (row % ranks != host) {
        cell = *firstGuestCell + guests[host]++;
        deal.loans.push_back({row % ranks, row / ranks, host, cell, writes});
      }
      if (host == rank)
        cells[seat / ranks] = static_cast<int32_t>(cell);
    }
    if (std::ranges::max(guests) > own.batchSize) {
      deal.loans.resize(earlierLoans);
      break;
    }
    appendRecord(record, seating, cells, deal.records);
  }
  return deal;
}
