//===- Fingerprint.h - What identifies a network ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_FINGERPRINT_H
#define STAN_LIB_TRANSFORMS_FINGERPRINT_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// Records what the layers compute, so that a run is not resumed with another
/// network. It must not change between releases, nor with names or locations.
void setFingerprint(ModelOp model);

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_FINGERPRINT_H
