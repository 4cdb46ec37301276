//===- Caffe.h - Reads Caffe's nets, solvers and weights --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_CAFFE_H
#define STAN_LIB_IMPORT_CAFFE_CAFFE_H

#include "stan/Import/ModelFile.h"

namespace mlir::stan::caffe {

/// Imports the net or the solver that is the main file of `sources`, and adds
/// to them the nets that it names.
FailureOr<ImportedModel> importModel(llvm::SourceMgr &sources,
                                     const ImportOptions &options,
                                     MLIRContext &context);

/// Gives the blobs of a caffemodel the names and shapes that `importModel`
/// gives their parameters. `path` is for messages.
FailureOr<Weights> readCaffemodel(StringRef contents, StringRef path,
                                  MLIRContext &context);

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_CAFFE_H
