//===- Screen.h - Finds what STAN cannot compute ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This needs no shapes, so it goes on past an unsupported layer.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_SCREEN_H
#define STAN_LIB_IMPORT_CAFFE_SCREEN_H

#include "Net.h"

namespace mlir::stan::caffe {

void screen(ArrayRef<UnknownField> fields, StringRef owner,
            UnsupportedList &unsupported);
void screen(const Net &net, UnsupportedList &unsupported);

/// Caffe has a net for each phase, and STAN one for both. This lists the
/// differences that matter to the prediction, and leaves `use_global_stats` set
/// in `training` only where it holds in both phases.
void mergeTestNet(Net &training, const Net &test, UnsupportedList &unsupported);

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_SCREEN_H
