//===- PredictionScaling.h - Match new inputs to a run ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_PREDICTIONSCALING_H
#define STAN_RUNTIME_DATA_PREDICTIONSCALING_H

#include "runtime/data/Normalization.h"
#include "runtime/data/Unlabelled.h"

namespace stan {

/// The normalisation under which `samples` enter the model as the training data
/// did under `trained`. Converts between the usual ranges of pixels, and
/// rejects any other scale unless `checksScale` is false. `path` is for
/// messages.
Normalization adaptNormalization(Normalization trained,
                                 const DataSchema &schema,
                                 const UnlabelledSamples &samples,
                                 const Path &path, bool checksScale,
                                 std::vector<std::string> &notes);

} // namespace stan

#endif // STAN_RUNTIME_DATA_PREDICTIONSCALING_H
