//===- HostMemory.h - How much memory the process has left ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_HOSTMEMORY_H
#define STAN_RUNTIME_HOSTMEMORY_H

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>

namespace stan {

/// The number that `format` finds in the first line of the file that has one.
inline std::optional<size_t> scanFile(const std::string &path,
                                      const char *format = "%zu") {
  std::FILE *file = std::fopen(path.c_str(), "r");
  if (!file)
    return std::nullopt;
  std::optional<size_t> found;
  char line[256];
  while (!found && std::fgets(line, sizeof(line), file))
    if (size_t value = 0; std::sscanf(line, format, &value) == 1)
      found = value;
  std::fclose(file);
  return found;
}

namespace detail {

inline size_t roomBelow(size_t limit, size_t used) {
  return limit - std::min(limit, used);
}

/// The least room in a control group and in those above it. Cached files count
/// against their limits too, but give way.
inline size_t roomInGroup(const std::string &root, std::string group,
                          const char *limitFile, const char *usedFormat) {
  size_t room = SIZE_MAX;
  for (;; group.erase(group.rfind('/'))) {
    const std::string folder = root + group + "/";
    if (const auto limit = scanFile(folder + limitFile)) {
      const auto used = scanFile(folder + "memory.stat", usedFormat);
      room = std::min(room, roomBelow(*limit, used.value_or(0)));
    }
    if (group.rfind('/') == std::string::npos)
      return room;
  }
}

/// Under either version of cgroups. A line of `membership` is
/// "hierarchy:controllers:group".
inline size_t roomInGroups(const std::string &membership,
                           const std::string &mount) {
  size_t room = SIZE_MAX;
  std::FILE *file = std::fopen(membership.c_str(), "r");
  if (!file)
    return room;
  char line[4096];
  char group[4096];
  while (std::fgets(line, sizeof(line), file)) {
    if (std::sscanf(line, "0::%4095[^\n]", group) == 1)
      room =
          std::min(room, roomInGroup(mount, group, "memory.max", "anon %zu"));
    else if (std::sscanf(line, "%*[0-9]:memory:%4095[^\n]", group) == 1)
      room =
          std::min(room, roomInGroup(mount + "/memory", group,
                                     "memory.limit_in_bytes", "total_rss %zu"));
  }
  std::fclose(file);
  return room;
}

inline size_t roomInLimit(int resource, const char *usedFormat) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return SIZE_MAX;
  return roomBelow(limit.rlim_cur,
                   scanFile("/proc/self/status", usedFormat).value_or(0) *
                       1024);
}

} // namespace detail

/// What can be allocated without swapping, within the limits of a container, a
/// batch job or `ulimit`.
inline size_t availableHostBytes() {
  const auto kilobytes = scanFile("/proc/meminfo", "MemAvailable: %zu");
  const size_t available =
      kilobytes ? *kilobytes * 1024
                : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min({available,
                   detail::roomInGroups("/proc/self/cgroup", "/sys/fs/cgroup"),
                   detail::roomInLimit(RLIMIT_AS, "VmSize: %zu"),
                   detail::roomInLimit(RLIMIT_DATA, "VmData: %zu")});
}

} // namespace stan

#endif // STAN_RUNTIME_HOSTMEMORY_H
