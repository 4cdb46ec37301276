//===- Umpire.h - What the threads of a search answer to --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_UMPIRE_H
#define STAN_RUNTIME_SEARCH_UMPIRE_H

#include "runtime/File.h"
#include "runtime/search/Tournament.h"

namespace stan::search {

struct Assignment {
  Heat heat;
  /// The trial's resource before the heat, and after it.
  uint64_t start = 0;
  uint64_t end = 0;
  std::optional<Path> checkpoint = std::nullopt;
};

/// Hands out heats, and keeps what comes of them. Any thread may call it.
class Umpire {
public:
  virtual ~Umpire() = default;

  /// A heat of the group `post`, or of any. Nothing if none is ready, or, if it
  /// `waits`, once none will be.
  virtual std::optional<Assignment> assign(std::optional<size_t> post,
                                           bool waits) = 0;
  /// Whether the trial's state is worth keeping after this result.
  virtual bool wantsCheckpoint(const Result &result) = 0;
  /// `save` writes the checkpoint to the path that it is given.
  virtual void keep(size_t trial, uint64_t step,
                    const std::function<void(const Path &)> &save) = 0;
  virtual void record(const Result &result) = 0;
  /// Adds to the progress bar.
  virtual void countSteps(uint64_t steps) = 0;

  virtual void stop() = 0;
  virtual bool isStopping() const = 0;
};

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_UMPIRE_H
