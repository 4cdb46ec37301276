//===- ShardedDevice.h - All the ranks, as one device -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Only the leader runs the trainer, and so reads the data, writes the folder
// and decides when to pause. It sees one device with the whole batch. The other
// ranks do as that device tells them, and need no files.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_SHARDEDDEVICE_H
#define STAN_RUNTIME_PARALLEL_SHARDEDDEVICE_H

#include "runtime/Manifest.h"
#include "runtime/Trainer.h"
#include "runtime/parallel/Ranks.h"

namespace stan {

/// Every rank calls it. The leader then calls `lead`, with a factory that gives
/// the sharded device once, and the others return when that does. Throws
/// `UsageError` if the ranks are not those that `whole` was compiled for.
void runOnRanks(Ranks &ranks, const Manifest &whole,
                const DeviceFactory &makeOwnDevice, const TrainOptions &options,
                const std::function<void(const DeviceFactory &)> &lead);

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_SHARDEDDEVICE_H
