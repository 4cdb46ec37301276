//===- Neighbours.cpp - The ranks that share a machine --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/parallel/Neighbours.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <climits>

using namespace stan;

Neighbours Neighbours::find(Ranks &ranks) {
  std::array<char, HOST_NAME_MAX + 1> host = {};
  gethostname(host.data(), host.size() - 1);
  cpu_set_t allowed = {};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  const auto hosts = ranks.allGather(std::as_bytes(std::span(host)));
  const auto cores = ranks.allGather(std::as_bytes(std::span(&allowed, 1)));

  Neighbours neighbours;
  const int own = ranks.rank();
  for (int peer = 0; peer < ranks.size(); ++peer) {
    if (hosts[peer] != hosts[own])
      continue;
    neighbours.indexOnHost += peer < own ? 1 : 0;
    ++neighbours.onHost;
    neighbours.onCores += cores[peer] == cores[own] ? 1 : 0;
  }
  return neighbours;
}
