//===- InputScaling.h - Choose how inputs are scaled ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_INPUTSCALING_H
#define STAN_RUNTIME_DATA_INPUTSCALING_H

#include "runtime/data/Catalog.h"
#include "runtime/data/Dataset.h"

namespace stan {

/// With fewer elements, a flat sample is a row of features.
inline constexpr size_t MinFlatImageSize = 64;

/// Infers from the training rows whether the inputs are pixels, features to
/// standardise, or already scaled, and records that in `data.decisions`.
/// Rejects a split on another scale.
void chooseInputScaling(Dataset &data, const Catalog &catalog,
                        const DataRequest &request);

} // namespace stan

#endif // STAN_RUNTIME_DATA_INPUTSCALING_H
