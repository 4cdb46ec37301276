//===- Signals.cpp - Signals that must not end a run at once --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>

using namespace stan;

static std::atomic<bool> stopRequested;

static void requestStop(int /*signal*/) { stopRequested = true; }

void stan::guardStandardStreams() {
  std::signal(SIGPIPE, SIG_IGN);
  // open(2) returns the lowest free descriptor. Writes to it still fail.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/dev/null", O_RDONLY);
}

SignalGuard::SignalGuard() {
  stopRequested = false;
  struct sigaction action{};
  action.sa_flags = SA_RESTART;
  action.sa_handler = requestStop;
  sigaction(SIGINT, &action, &formerInterrupt);
  sigaction(SIGTERM, &action, &formerTerminate);
  // Under nohup, the run goes on.
  sigaction(SIGHUP, nullptr, &formerHangUp);
  if (formerHangUp.sa_handler != SIG_IGN)
    sigaction(SIGHUP, &action, nullptr);
  action.sa_handler = SIG_IGN;
  sigaction(SIGXFSZ, &action, &formerFileSize);
}

SignalGuard::~SignalGuard() {
  allowStop();
  sigaction(SIGHUP, &formerHangUp, nullptr);
  sigaction(SIGXFSZ, &formerFileSize, nullptr);
}

bool SignalGuard::isStopRequested() { return stopRequested; }

void SignalGuard::allowStop() const {
  sigaction(SIGINT, &formerInterrupt, nullptr);
  sigaction(SIGTERM, &formerTerminate, nullptr);
}
