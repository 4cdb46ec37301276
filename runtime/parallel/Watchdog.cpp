//===- Watchdog.cpp - Ends a job in which a rank has stalled --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/parallel/Watchdog.h"

#include <cstdio>
#include <cstdlib>
#include <string>

using namespace stan;

/// Time is counted in ticks, so that a job which is suspended as a whole does
/// not find its time up when it wakes.
static constexpr std::chrono::duration<double> Tick{0.05};
static constexpr std::chrono::duration<double> TickAtEnd{0.002};

void stan::abortJob(std::string_view message) {
  std::fprintf(stderr, "stan: error: %.*s\n", static_cast<int>(message.size()),
               message.data());
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

static bool isComplete(MPI_Request &request) {
  int flag = 0;
  MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  return flag != 0;
}

Watchdog::Watchdog() {
  int size = 0;
  MPI_Comm_dup(MPI_COMM_WORLD, &ring);
  MPI_Comm_rank(ring, &rank);
  MPI_Comm_size(ring, &size);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  thread = std::thread(&Watchdog::watch, this);
}

Watchdog::~Watchdog() {
  // Heartbeats stop only when no rank has work left.
  MPI_Barrier(MPI_COMM_WORLD);
  isEnding = true;
  thread.join();
  MPI_Comm_free(&ring);
}

bool Watchdog::listen() {
  int hasCome = 0;
  MPI_Iprobe(previous, 0, ring, &hasCome, MPI_STATUS_IGNORE);
  if (hasCome != 0)
    MPI_Recv(nullptr, 0, MPI_BYTE, previous, 0, ring, MPI_STATUS_IGNORE);
  return hasCome != 0;
}

void Watchdog::check(double silentSeconds) {
  const double limit = timeout;
  auto giveUp = [](const std::string &cause) {
    abortJob(cause + "; --resume goes on from the last checkpoint, and "
                     "--rank-timeout allows more time");
  };
  if (limit > 0 && silentSeconds > limit)
    giveUp("rank " + std::to_string(previous) + " has stopped answering");
  if (limit > 0 && isTimed && busySeconds.fetch_add(Tick.count()) > 2 * limit)
    giveUp("rank " + std::to_string(rank) +
           " has waited too long for its device or for another rank");
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Test.
void Watchdog::watch() {
  // A beat completes once it is received, so a silent rank is sent only one.
  MPI_Request beat = MPI_REQUEST_NULL;
  MPI_Request farewell = MPI_REQUEST_NULL;
  bool hasLeft = false;
  double silentSeconds = 0;
  while (!hasLeft || !isComplete(farewell)) {
    if (!hasLeft && isComplete(beat)) {
      hasLeft = isEnding;
      if (hasLeft)
        MPI_Ibarrier(ring, &farewell);
      else
        MPI_Issend(nullptr, 0, MPI_BYTE, next, 0, ring, &beat);
    }
    const auto tick = isEnding ? TickAtEnd : Tick;
    std::this_thread::sleep_for(tick);
    silentSeconds = listen() ? 0 : silentSeconds + tick.count();
    check(silentSeconds);
  }
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
