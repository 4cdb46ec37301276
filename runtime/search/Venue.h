//===- Venue.h - The data and the devices that trials share -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_VENUE_H
#define STAN_RUNTIME_SEARCH_VENUE_H

#include "runtime/Session.h"
#include "runtime/Trainer.h"
#include "runtime/exact/ResultTable.h"
#include "runtime/search/Pack.h"
#include "runtime/search/Roster.h"

#include <deque>

namespace stan::search {

/// Trials that could share launches form a group. On a GPU each group is a
/// pack. On a CPU a pack is one trial, on cores of its own.
class Venue {
public:
  /// Places the data, and fills any table of `--memoize exact`.
  Venue(const Roster &roster, const DeviceFactory &makeDevice,
        Console &console);

  size_t groupOf(size_t trial) const { return membership[trial]; }
  /// For each thread that is to train, the one group that it serves, if not
  /// all.
  const std::vector<std::optional<size_t>> &posts() const { return threads; }
  std::string describe() const;

  /// Any thread may call it, and must then take a seat.
  std::shared_ptr<Pack> findPack(size_t group) const;
  const Session &dataOf(size_t group) const {
    return groups[group].holder->session;
  }

private:
  /// Holds the samples on the device, or their table.
  struct Holder {
    Holder(const Roster &roster, size_t trial, const RunPlan &plan,
           std::unique_ptr<Device> device, Console &console);

    Session session;
    std::optional<exact::ResultTable> table;
  };

  struct Group {
    size_t program;
    const Holder *holder;
    Memory layout;
    size_t members = 0;
    std::shared_ptr<Pack> pack = nullptr;

    size_t trialBytes() const;
  };

  Group makeGroup(size_t trial, const RunPlan &plan, Console &console);
  size_t countFitting(const Group &group, size_t room) const;
  void shareGpu();
  void shareCpu();

  const Roster &roster;
  const DeviceFactory &makeDevice;
  std::deque<Holder> holders;
  /// Of all groups that have no table.
  const Holder *samples = nullptr;
  std::vector<Group> groups;
  std::vector<size_t> membership;
  std::vector<std::optional<size_t>> threads;
  int threadsPerTrial = 1;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_VENUE_H
