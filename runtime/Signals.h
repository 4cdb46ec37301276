//===- Signals.h - Signals that must not end a run at once ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SIGNALS_H
#define STAN_RUNTIME_SIGNALS_H

#include <csignal>

namespace stan {

/// For the start of `main`. A write to a closed pipe then fails, and does not
/// end the process; and no file that is opened later takes the descriptor of a
/// closed standard stream.
void guardStandardStreams();

/// While it lives, Ctrl-C, SIGTERM and SIGHUP only ask to stop, and a limit on
/// the size of files gives an error like that of a full disk.
class SignalGuard {
public:
  SignalGuard();
  SignalGuard(const SignalGuard &) = delete;
  SignalGuard &operator=(const SignalGuard &) = delete;
  ~SignalGuard();

  static bool isStopRequested();

  /// Lets Ctrl-C and SIGTERM end the process again.
  void allowStop() const;

private:
  struct sigaction formerInterrupt{};
  struct sigaction formerTerminate{};
  struct sigaction formerHangUp{};
  struct sigaction formerFileSize{};
};

} // namespace stan

#endif // STAN_RUNTIME_SIGNALS_H
