//===- Watchdog.h - Ends a job in which a rank has stalled ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_WATCHDOG_H
#define STAN_RUNTIME_PARALLEL_WATCHDOG_H

#include <mpi.h>

#include <atomic>
#include <string_view>
#include <thread>

namespace stan {

/// Prints the error and ends every rank.
[[noreturn]] void abortJob(std::string_view message);

/// A thread that sends heartbeats to the next rank, and listens for those of
/// the one before. It works whatever the rank's own work is blocked in.
class Watchdog {
public:
  Watchdog();
  Watchdog(const Watchdog &) = delete;
  Watchdog &operator=(const Watchdog &) = delete;
  /// Waits, still watching, until every rank destroys its own.
  ~Watchdog();

  /// As those of `Ranks`.
  void setTimeout(double seconds) { timeout = seconds; }
  void setBusy(bool isBusy) {
    busySeconds = 0;
    isTimed = isBusy;
  }

private:
  void watch();
  /// Takes the heartbeats that have come, and says whether any had.
  bool listen();
  void check(double silentSeconds);

  MPI_Comm ring = MPI_COMM_NULL;
  int rank = 0;
  int next = 0;
  int previous = 0;
  std::atomic<double> timeout = 0;
  std::atomic<double> busySeconds = 0;
  std::atomic<bool> isTimed = false;
  std::atomic<bool> isEnding = false;
  std::thread thread;
};

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_WATCHDOG_H
