//===- WholeModel.h - The model that the ranks make up together -*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PARALLEL_WHOLEMODEL_H
#define STAN_RUNTIME_PARALLEL_WHOLEMODEL_H

#include "runtime/Manifest.h"

namespace stan {

/// Whether the feed has a word for each slot of the batch, and not just one.
bool isFedBySample(const FeedField &field);

/// How many rows the ranks have of a variable between them; 0 if each has all.
size_t countWholeRows(const Variable &variable, const Manifest &whole);

/// Describes the model as one process would have it, given the manifest of each
/// rank's program. A variable keeps its offset, which only names it, and is
/// row-major. Sizes, launches and layers stay those of one rank.
Manifest joinShards(Manifest own, Sharding sharding, size_t batchSize);

} // namespace stan

#endif // STAN_RUNTIME_PARALLEL_WHOLEMODEL_H
