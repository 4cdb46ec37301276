//===- Shard.h - One rank's part of a sharded device ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_SHARD_H
#define STAN_RUNTIME_PARALLEL_SHARD_H

#include "runtime/Device.h"
#include "runtime/parallel/BatchDealer.h"
#include "runtime/parallel/Ranks.h"
#include "runtime/parallel/Striping.h"

namespace stan {

/// Every rank calls the same function at once, with the whole model's addresses
/// and contents, and does its part on its own device. An address is the same on
/// all ranks, and points to nothing.
class Shard {
public:
  /// `ranks` and `whole` must outlive the shard.
  Shard(Ranks &ranks, const Manifest &whole, std::unique_ptr<Device> device);

  Device &ownDevice() const { return *device; }
  bool isState(const std::byte *address) const {
    return find(address).allocation.use == Device::Use::State;
  }

  /// The least of any rank.
  size_t freeBytes() const;
  /// Throws on all ranks if it fails on any.
  std::byte *allocate(Device::Use use, size_t bytes);
  /// A range of the state must be one variable.
  void write(const std::byte *to, std::span<const std::byte> from);
  /// Only the leader's `to` gets the bytes.
  void read(std::span<std::byte> to, const std::byte *from);
  void warmUp(Step step, const Memory &memory, size_t maxSteps);
  void run(Step step, const Memory &memory, size_t count,
           std::span<const std::byte> records);

  /// This one needs no other rank, and leaves out the exchanges.
  std::vector<double> timeLaunches(const Memory &memory,
                                   std::span<const std::byte> record);

private:
  struct Allocation {
    Device::Use use;
    std::byte *data;
    /// Of entries: the rows that are at home here. Lent ones follow them.
    size_t homeCells;
  };
  struct Place {
    const Allocation &allocation;
    size_t offset;

    std::byte *data() const { return allocation.data + offset; }
  };

  Place find(const std::byte *address) const;
  Memory localize(const Memory &memory) const;
  const Variable &findVariable(const Place &place) const;
  /// Absent if each rank has all of what is there.
  std::optional<Striping> findStriping(const Place &place) const;
  void writeOwn(const Place &place, size_t offset,
                std::span<const std::byte> from);
  void readOwn(std::span<std::byte> to, const Place &place, size_t offset);
  void moveRow(std::byte *entries, size_t sender, size_t fromCell,
               size_t receiver, size_t toCell);

  Ranks &ranks;
  size_t rank;
  const Manifest &whole;
  const Manifest &own;
  std::unique_ptr<Device> device;
  BatchDealer dealer;
  std::vector<Allocation> allocations;
};

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_SHARD_H
