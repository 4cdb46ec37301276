//===- Adapt.h - Flags that edit the model itself ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_ADAPT_H
#define STAN_TOOLS_STAN_ADAPT_H

#include "Compiler.h"
#include "stan/Import/ModelFile.h"

namespace stan {

/// Applies the flags that the run folder's `model.mlir` is to show: the head,
/// the normalisation, the augmentation, and recipe entries that need code.
void adapt(mlir::stan::ImportedModel &model, const CompileOptions &options);

} // namespace stan

#endif // STAN_TOOLS_STAN_ADAPT_H
