//===- KeepOnDisk.h - Loads arrays without holding them ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_KEEPONDISK_H
#define STAN_RUNTIME_DATA_KEEPONDISK_H

#include "runtime/data/DiskTable.h"
#include "runtime/data/SampleArray.h"

namespace stan {

/// Adds the samples of `array` to `table`, as bytes or as finite floats: in
/// place if its file has them in that form, and spooled otherwise. They are
/// read once, and `inspect` is shown each in turn.
void keepOnDisk(const SampleArray &array, bool asBytes, DiskTable &table,
                const ChunkConsumer &inspect);

} // namespace stan

#endif // STAN_RUNTIME_DATA_KEEPONDISK_H
