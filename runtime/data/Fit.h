//===- Fit.h - Whether files suit a model, by their headers -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_FIT_H
#define STAN_RUNTIME_DATA_FIT_H

#include "runtime/Manifest.h"
#include "runtime/data/Catalog.h"

namespace stan {

size_t countSamples(const std::vector<ArrayRef> &arrays);

/// How many classes a target can tell apart: a vector as one-hot, and a single
/// value as 0 or 1.
size_t countClasses(const TargetSpec &target);

/// Whether `array` has class labels where the model wants a value per class.
bool needsOneHot(const SampleArray &array, const TargetSpec &target);

/// Whether one shape becomes the other by merging neighbouring dimensions.
bool differsByFlattening(const Shape &a, const Shape &b);

/// The model's input shape, or a larger one if the model crops. Refuses samples
/// that suit neither.
Shape findStoredShape(const SampleArray &array, const InputSpec &input);

/// Checks that `classes`, found in `where`, suit the model.
void checkClasses(std::span<const std::string> classes, const Path &where,
                  const DataRequest &request);

/// Checks sizes, counts, shapes and types. `folder` is for messages.
void checkFit(const Catalog &catalog, const Path &folder,
              const InputSpec &input, const TargetSpec &target);

/// Checks that the host's memory, and the process's limits, allow `bytes`.
void checkHostMemory(size_t bytes, const Path &folder);

} // namespace stan

#endif // STAN_RUNTIME_DATA_FIT_H
