//===- Screening.h - Checks a node against its rule -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_SCREENING_H
#define STAN_LIB_IMPORT_ONNX_SCREENING_H

#include "Rules.h"
#include "stan/Import/Unsupported.h"

namespace mlir::stan::onnx_import {

/// The rule for `node`. If there is none, or it does not honour an attribute,
/// this is null and `unsupported` says why. The inputs need not be known.
const Rule *screen(const onnx::NodeProto &node, StringRef name,
                   UnsupportedList &unsupported);

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_SCREENING_H
