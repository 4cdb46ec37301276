//===- BatchDealer.h - Which rank gets which sample of a batch --*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Row r of the entry matrices lives on rank r % ranks. A training step sends
// each sample to its row, as far as that rank has slots. For the rest the row
// is lent to the rank that gets the sample. A deal depends on its batch alone,
// so a run has the same bits wherever it pauses.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_BATCHDEALER_H
#define STAN_RUNTIME_PARALLEL_BATCHDEALER_H

#include "runtime/Device.h"
#include "runtime/Manifest.h"

#include <optional>

namespace stan {

/// A row of entries that one step needs away from its home. Cells are rows of
/// a rank's own memory.
struct Loan {
  size_t lender, homeCell;
  size_t borrower, guestCell;
  /// Whether the step may write it.
  bool isReturned;
};

/// One rank's feed records for some steps, and the loans of all ranks.
struct Deal {
  size_t steps = 0;
  std::vector<std::byte> records;
  std::vector<Loan> loans;
};

class BatchDealer {
public:
  /// `whole` must outlive the dealer.
  BatchDealer(const Manifest &whole, size_t rank);

  /// Deals the first of the whole model's `records`, and as many more as there
  /// are cells to lend rows to. Those start at `firstGuestCell`, which is
  /// absent if every rank has all the entries.
  Deal deal(Step step, std::span<const std::byte> records,
            std::optional<size_t> firstGuestCell) const;

private:
  /// For each slot of the whole batch, the slot whose sample it gets. Slot s is
  /// slot s / ranks of rank s % ranks.
  using Seating = std::vector<size_t>;
  class Record;

  Seating seatByRows(const Record &record) const;
  void appendRecord(const Record &record, const Seating &seating,
                    std::span<const int32_t> cells,
                    std::vector<std::byte> &to) const;

  const Manifest &whole;
  const Manifest &own;
  size_t ranks;
  size_t rank;
  /// By a field's number in `own`, its offset in a whole record.
  std::vector<size_t> sources;
  /// In a whole record. They are absent if the program does not read them.
  std::optional<size_t> weights, entryRows, measuring, reusing;
};

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_BATCHDEALER_H
