//===- LabelMapping.h - Integer labels as class indices ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_LABELMAPPING_H
#define STAN_RUNTIME_DATA_LABELMAPPING_H

#include "runtime/data/Catalog.h"

namespace stan {

/// The sorted, distinct labels of the training and validation splits. Rejects
/// one that is not an integer. Skips arrays with several values for each
/// sample.
std::vector<double> findDistinctLabels(const Catalog &catalog);

/// If the labels are integers but not the model's class indices, numbers them
/// in sorted order, and makes their values the class names.
void mapLabels(Catalog &catalog, const DataRequest &request);

/// Rejects targets outside [0, 1] for binary cross-entropy. `values` are
/// floats.
void checkProbabilities(std::span<const std::byte> values,
                        std::string_view source);

} // namespace stan

#endif // STAN_RUNTIME_DATA_LABELMAPPING_H
