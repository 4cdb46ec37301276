//===- Files.h - Finds the files that a prototxt names ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_FILES_H
#define STAN_LIB_IMPORT_CAFFE_FILES_H

#include "Prototxt.h"

namespace mlir::stan::caffe {

/// Caffe takes a relative `name` from the folder that it was started in, which
/// the file does not record. So this tries the current folder, and then each
/// folder above the file of `mention`, nearest first.
std::optional<std::string> findFile(StringRef name, const Place &mention);

/// The same, with an error if there is none.
FailureOr<std::string> requireFile(StringRef name, const Place &mention);

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_FILES_H
