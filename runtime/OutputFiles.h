//===- OutputFiles.h - Tells STAN's files from the user's -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_OUTPUTFILES_H
#define STAN_RUNTIME_OUTPUTFILES_H

#include "runtime/File.h"

namespace stan {

/// Whether `path` has the name of a file in a run's or a search's directory,
/// and the content that STAN gives such a file.
bool isWrittenByStan(const Path &path);

/// Refuses a `path` that exists, unless `mayBeFromStan` and STAN wrote it.
void checkReplaceable(const Path &path, bool mayBeFromStan = true);

} // namespace stan

#endif // STAN_RUNTIME_OUTPUTFILES_H
