//===- FeatureOffsets.h - Centre features before rounding -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A feature such as a timestamp varies in digits that fp32 does not have. Its
// mean is subtracted in fp64, before the samples are stored.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_FEATUREOFFSETS_H
#define STAN_RUNTIME_DATA_FEATUREOFFSETS_H

#include "runtime/data/SampleArray.h"

namespace stan {

/// The mean of each feature that needs an offset, and 0 for the others; empty
/// if none does. Leaves out the samples in `excludedRows`, which is sorted.
std::vector<double> findFeatureOffsets(const SampleArray &array,
                                       std::span<const int32_t> excludedRows);

/// `array` minus `offsets`, which is empty or has a value for each element.
ArrayRef subtractFeatureOffsets(ArrayRef array, std::vector<double> offsets);

} // namespace stan

#endif // STAN_RUNTIME_DATA_FEATUREOFFSETS_H
