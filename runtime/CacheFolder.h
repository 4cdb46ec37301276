//===- CacheFolder.h - Where STAN keeps what it can make again --*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_CACHEFOLDER_H
#define STAN_RUNTIME_CACHEFOLDER_H

#include "runtime/File.h"

#include <optional>

namespace stan {

/// From the environment, which may name none. It need not exist yet.
std::optional<Path> findCacheFolder();

} // namespace stan

#endif // STAN_RUNTIME_CACHEFOLDER_H
