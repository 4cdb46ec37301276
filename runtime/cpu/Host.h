//===- Host.h - The cores and memory that Linux offers ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CPU_HOST_H
#define STAN_RUNTIME_CPU_HOST_H

#include "runtime/HostMemory.h"

#include <omp.h>
#include <sched.h>

#include <cstdlib>
#include <string>

namespace stan::cpu {

/// The cores that this thread may run on; a core's hyperthreads count once.
inline int physicalCores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
    return omp_get_num_procs();
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed))
      continue;
    const size_t firstSibling =
        scanFile("/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                 "/topology/thread_siblings_list")
            .value_or(cpu);
    CPU_SET(firstSibling, &cores);
  }
  return CPU_COUNT(&cores);
}

/// One thread a core, within a container's quota, unless the OpenMP variables
/// say otherwise. `processes` have the same cores, and share them.
inline int defaultThreads(int processes = 1) {
  if (std::getenv("OMP_NUM_THREADS"))
    return omp_get_max_threads();
  // With places, this thread is already bound to the first of them.
  if (omp_get_num_places() > 0)
    return omp_get_num_places();
  size_t cores = physicalCores();
  const auto quota = scanFile("/sys/fs/cgroup/cpu.max");
  const auto period = scanFile("/sys/fs/cgroup/cpu.max", "%*s %zu");
  if (quota && period && *quota < cores * *period)
    cores = (*quota + *period - 1) / *period;
  return static_cast<int>(cores) > processes
             ? static_cast<int>(cores) / processes
             : 1;
}

} // namespace stan::cpu

#endif // STAN_RUNTIME_CPU_HOST_H
