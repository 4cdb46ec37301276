//===- Mpi.h - A job's ranks, over MPI --------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Mpi.cpp and Watchdog.cpp alone see MPI. They are not in the runtime's
// archive, but compiled with a trainer that has ranks, for the MPI at hand.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_MPI_H
#define STAN_RUNTIME_PARALLEL_MPI_H

#include "runtime/parallel/Ranks.h"

#include <memory>

namespace stan {

/// Joins the job that started this process, or else makes one of it alone. A
/// process can do so only once. Destroying the result waits for all ranks.
std::unique_ptr<Ranks> joinRanks();

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_MPI_H
