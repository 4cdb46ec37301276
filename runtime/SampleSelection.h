//===- SampleSelection.h - The samples of a reusing epoch -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SAMPLESELECTION_H
#define STAN_RUNTIME_SAMPLESELECTION_H

#include "runtime/SampleQuota.h"
#include "runtime/Timetable.h"

#include <span>
#include <vector>

namespace stan {

/// Takes `pass.samples` of `samples`. The gains give a step the expected
/// gradient of a dense one, so one rate suits both.
SampleQuota makeQuota(const Pass &pass, size_t samples,
                      const Settings &settings);

/// The hardest samples, and a random draw from the others.
struct SampleSelection {
  /// By id: the factor of the sample's gradient, which is 0 if it sits out.
  std::vector<float> gains;

  /// What `Device::selectSamples` does, on the host.
  static SampleSelection make(std::span<const float> losses, SampleQuota quota);

  /// Those of `order` that do not sit out.
  std::vector<int32_t> filter(std::span<const int32_t> order) const;
};

} // namespace stan

#endif // STAN_RUNTIME_SAMPLESELECTION_H
