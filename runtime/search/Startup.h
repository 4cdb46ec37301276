//===- Startup.h - Setting a search up, on one rank or several --*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_STARTUP_H
#define STAN_RUNTIME_SEARCH_STARTUP_H

#include "runtime/parallel/Ranks.h"
#include "runtime/search/Search.h"

namespace stan::search {

/// Checks the folder too, but writes nothing.
Roster makeRoster(Agenda agenda, const TrainOptions &options);

/// Runs every heat, and then calls `finish` with the results. With `ranks`,
/// each of them calls it, and only the leader finishes or throws.
void runSearch(Agenda agenda, const DeviceFactory &makeDevice,
               const TrainOptions &options, Console &console, Ranks *ranks,
               const std::function<void(Search &)> &finish);

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_STARTUP_H
