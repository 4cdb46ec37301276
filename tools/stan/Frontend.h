//===- Frontend.h - Reads models, and reports on stderr ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_FRONTEND_H
#define STAN_TOOLS_STAN_FRONTEND_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/Pass/Pass.h"
#include "runtime/File.h"
#include "runtime/Safetensors.h"
#include "stan/Dialect/Stan/Ops.h"
#include "stan/Import/ModelFile.h"
#include "llvm/Support/SourceMgr.h"

namespace stan {

/// Whatever fails here throws `Diagnosed` or an `Error`.
class Frontend {
public:
  Frontend();

  /// With the weights that the file holds or names.
  mlir::stan::ImportedModel read(const std::string &path,
                                 const mlir::stan::ImportOptions &options = {});

  mlir::MLIRContext context;

private:
  llvm::SourceMgr sources;
  mlir::SourceMgrDiagnosticHandler located;
  mlir::ScopedDiagnosticHandler unlocated;
};

mlir::stan::ModelOp getModel(mlir::ModuleOp module);

/// The safetensors file that the model in `modelFile` names, if any.
std::optional<Path> findWeightsFile(mlir::ModuleOp module,
                                    const Path &modelFile);

void runOnModel(mlir::ModuleOp module, std::unique_ptr<mlir::Pass> pass);

/// Gives the model that revision of the defaults, if there is one.
void setDefaults(mlir::ModuleOp module, std::optional<int64_t> revision);

/// The text of a model file that names `weightsFile`, unless that is empty.
std::string printModel(mlir::ModuleOp module, std::string_view weightsFile);

mlir::stan::Weights readSafetensors(const Path &path);

/// The bytes of a safetensors file.
std::string formatSafetensors(const mlir::stan::Weights &weights,
                              const TensorMetadata &metadata = {});

} // namespace stan

#endif // STAN_TOOLS_STAN_FRONTEND_H
