//===- ImportChecks.h - Checks what an import could not settle --*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_IMPORTCHECKS_H
#define STAN_TOOLS_STAN_IMPORTCHECKS_H

#include "Compiler.h"
#include "stan/Import/ModelFile.h"

namespace stan {

/// A resumed run reads an ONNX file as it did when it began.
mlir::stan::OnnxSemantics getOnnxSemantics(const CompileOptions &options);

/// `--normalize` replaces the mean and scale that an exported run has as
/// layers.
void removeReplacedScaling(mlir::stan::ImportedModel &model,
                           const CompileOptions &options);

/// Throws `Diagnosed` if the weights that `options` leave trainable would not
/// train as those of the source model do, and notes those that may be buffers.
void checkImportedModel(const mlir::stan::ImportedModel &model,
                        const CompileOptions &options);

} // namespace stan

#endif // STAN_TOOLS_STAN_IMPORTCHECKS_H
