//===- Job.h - Starting as one of several ranks -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `stan` itself never links MPI. It learns of a job from the environment, and
// becomes a trainer that joins it.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_JOB_H
#define STAN_TOOLS_STAN_JOB_H

#include "Toolchain.h"

namespace stan {

/// The ranks of the job that mpirun started this process in; 0 if it did not.
int countJobRanks();

/// This process's index among the ranks of its host, or 0 outside a job.
int getLocalRank();
bool isFollower();

/// Leaves only these GPUs visible, which the ranks of a machine take in turn.
void selectGpus(const std::vector<int> &devices);

/// Runs `stan` again with the same arguments, on this many local ranks.
[[noreturn]] void restartAsJob(size_t ranks, std::span<char *const> arguments);

/// Ranks that have the same arguments say the same things, so a follower's
/// output is held back until one of the next two is called.
void holdFollowersOutput();
void discardHeldOutput();
/// After a failure. It gives the leader time to fail likewise, upon which
/// mpirun ends this process; otherwise the failure is this rank's own.
void showHeldOutput();

/// Where Open MPI is, as `$MPICXX` or mpicxx says.
struct MpiFlags {
  Command compile, link;

  static MpiFlags find();
};

} // namespace stan

#endif // STAN_TOOLS_STAN_JOB_H
