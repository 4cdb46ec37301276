//===- Relay.h - A search over several ranks --------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_RELAY_H
#define STAN_RUNTIME_SEARCH_RELAY_H

#include "runtime/parallel/Ranks.h"
#include "runtime/search/Search.h"

namespace stan::search {

/// For any rank but the leader: trains the heats that the leader gives, until
/// that stops it. Checkpoints travel with the heats, so it needs no access to
/// the search's folder. Its errors are the leader's to report.
void followSearch(Ranks &ranks, const Roster &roster, const Venue &venue);

/// For the leader: answers one rank until its `followSearch` ends.
void serveRank(Ranks &ranks, size_t rank, Search &search);

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_RELAY_H
