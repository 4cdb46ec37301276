//===- Dialect.cpp - Registers the stan dialect ---------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Ops.h"

#include "stan/Dialect/Stan/Dialect.cpp.inc"
#include "stan/Dialect/Stan/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "stan/Dialect/Stan/Ops.cpp.inc"

void mlir::stan::StanDialect::initialize() {
  registerAttributes();
  addOperations<
#define GET_OP_LIST
#include "stan/Dialect/Stan/Ops.cpp.inc"
      >();
}
