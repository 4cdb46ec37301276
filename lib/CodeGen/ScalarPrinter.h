//===- ScalarPrinter.h - Prints a stage's scalar code -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_CODEGEN_SCALARPRINTER_H
#define STAN_LIB_CODEGEN_SCALARPRINTER_H

#include "SourceWriter.h"
#include "stan/Dialect/Stank/Ops.h"

namespace mlir::stan {

/// The qualified C++ name of each buffer, such as `state::conv1_weight`.
using BufferNames = llvm::DenseMap<Value, std::string>;

/// Prints `region` as a static member function. Its arguments are perhaps a
/// value, and then the indices of each of `domains`.
mlir::LogicalResult
printScalarFunction(SourceWriter &out, llvm::StringRef name, Region &region,
                    llvm::ArrayRef<stank::DomainAttr> domains,
                    const BufferNames &buffers);

} // namespace mlir::stan

#endif // STAN_LIB_CODEGEN_SCALARPRINTER_H
