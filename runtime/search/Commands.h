//===- Commands.h - stan tune, and stan train --seeds -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SEARCH_COMMANDS_H
#define STAN_RUNTIME_SEARCH_COMMANDS_H

#include "runtime/Trainer.h"
#include "runtime/search/Agenda.h"

namespace stan::search {

/// As `checkRun`, for `tune`.
void checkSearch(Agenda agenda, const TrainOptions &options);

/// Runs the search to its end and fills its folder. `ranks` may be null.
void tune(Agenda agenda, const DeviceFactory &makeDevice,
          const TrainOptions &options, Console &console, Ranks *ranks);

/// The trials of `--seeds`.
Agenda listSeeds(std::string_view manifest, const TrainOptions &options);

void trainSeeds(std::string_view manifest, const DeviceFactory &makeDevice,
                const TrainOptions &options, Console &console, Ranks *ranks);

} // namespace stan::search

#endif // STAN_RUNTIME_SEARCH_COMMANDS_H
