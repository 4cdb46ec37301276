//===- StanText.h - Reads a model in the stan dialect -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_STANTEXT_H
#define STAN_LIB_IMPORT_STANTEXT_H

#include "stan/Import/ModelFile.h"

namespace mlir::stan {

/// Parses the main file of `sources`.
FailureOr<ImportedModel> parseStanText(llvm::SourceMgr &sources,
                                       MLIRContext &context);

} // namespace mlir::stan

#endif // STAN_LIB_IMPORT_STANTEXT_H
