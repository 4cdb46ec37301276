//===- Team.h - The threads that train one rank's trials --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_TEAM_H
#define STAN_RUNTIME_SEARCH_TEAM_H

#include "runtime/search/Trial.h"
#include "runtime/search/Umpire.h"

#include <future>

namespace stan::search {

/// Starts a thread for each of the venue's posts. They end when the umpire has
/// no more heats, or stops; one that fails stops it.
std::vector<std::future<void>> startTeam(const Roster &roster,
                                         const Venue &venue, Umpire &umpire);

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_TEAM_H
