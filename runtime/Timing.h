//===- Timing.h - Time a program that has no data ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_TIMING_H
#define STAN_RUNTIME_TIMING_H

#include "runtime/Device.h"
#include "runtime/Manifest.h"

namespace stan {

/// What a trainer prints before the times.
inline constexpr std::string_view TimesMarker = "microseconds:";

/// What `stan --autotune` asks of a trainer: the microseconds of a training
/// step on zeros, or with `alone` those of each launch on its own.
std::vector<double> timeOnZeros(const Manifest &model, Device &device,
                                bool alone);

} // namespace stan

#endif // STAN_RUNTIME_TIMING_H
