//===- LaunchCosts.h - How long a launch or an exchange takes ---*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_LAUNCHCOSTS_H
#define STAN_LIB_TRANSFORMS_LAUNCHCOSTS_H

#include "stan/Dialect/Stank/Ops.h"

namespace mlir::stan {

/// In microseconds.
struct LaunchCost {
  /// With nothing else on the device.
  double alone = 0;
  /// The part of that in which it leaves no room for other launches.
  double busy = 0;
};

/// What joins the ranks. A 0 stands for what is usual within one machine.
struct LinkRates {
  double gigabytesPerSecond = 0;
  double latencyMicroseconds = 0;
};

/// Of a launch whose products have not been promoted to shared memory.
LaunchCost estimateLaunch(Operation *launch, LinkRates link);

/// Roughly the instructions, one lane each, that a stage's scalar code takes.
double countScalarWork(Operation *stage);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_LAUNCHCOSTS_H
