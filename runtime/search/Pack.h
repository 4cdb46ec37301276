//===- Pack.h - Trials that share launches ----------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_PACK_H
#define STAN_RUNTIME_SEARCH_PACK_H

#include "runtime/Device.h"

#include <condition_variable>
#include <mutex>

namespace stan::search {

/// Each trial has a thread of its own, and a `Device` that seems to be its
/// alone. Once all have asked theirs to run, the last to ask launches for them
/// all. So the host's work for the trials is spread over its cores.
class Pack {
public:
  class Seat;

  /// `layout` has the data, the sizes, and the number of seats as its `trials`.
  /// If it has `entries`, they are common to all. Packs on one processor take
  /// turns by `deviceMutex`.
  Pack(std::unique_ptr<Device> device, Memory layout,
       std::shared_ptr<std::mutex> deviceMutex);

  /// Where each trial is to believe that its memory lies.
  Memory addresses() const { return layout.ofTrial(0); }

private:
  class View;

  /// A call of `Device::run` that waits.
  struct Request {
    Step step;
    size_t count;
    std::span<const std::byte> feeds;
    const Device::Progress &progress;
    size_t done = 0;
    bool isWanted = true;
    std::exception_ptr failure = nullptr;
  };

  size_t positionOf(const Seat &seat) const;
  Memory memoryOf(size_t first, size_t count) const;
  void launchWhileAllWait();
  void closeGaps();
  std::span<Seat *const> chooseRow() const;
  void launch(std::span<Seat *const> row);

  std::unique_ptr<Device> device;
  Memory layout;
  bool sharesEntries;
  /// It guards the device and all below.
  std::shared_ptr<std::mutex> mutex;
  std::condition_variable served;
  /// In the order of their memory, and null where one has left.
  std::vector<Seat *> seats;
};

/// While it lives, the pack launches nothing without it.
class Pack::Seat {
public:
  /// The pack must have a free one.
  explicit Seat(std::shared_ptr<Pack> pack);
  Seat(const Seat &) = delete;
  Seat &operator=(const Seat &) = delete;
  ~Seat();

  Memory addresses() const { return pack->addresses(); }
  /// Zeroes the seat's memory for a new trial. The result cannot allocate.
  std::unique_ptr<Device> lend();

private:
  friend Pack;
  friend View;

  std::shared_ptr<Pack> pack;
  Request *request = nullptr;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_PACK_H
