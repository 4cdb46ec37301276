//===- Net.h - A model at some point of the pipeline ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_SUPPORT_NET_H
#define STAN_TEST_SUPPORT_NET_H

#include "mlir/IR/BuiltinOps.h"
#include "stan/Interpreter/Interpreter.h"

namespace mlir::stan::test {

using interpreter::Mode;
using interpreter::NamedTensors;
using interpreter::Store;
using interpreter::Tensor;

/// Has the dialects loaded and the passes registered.
MLIRContext &getContext();

/// Any failure throws `std::runtime_error`, with the diagnostics as its text.
class Net {
public:
  explicit Net(StringRef text);

  /// A copy, taken through passes such as "stan-fuse,stan-memoize{layers=a}".
  Net after(StringRef passes) const;

  /// Interprets the layers, or a step if they are expanded.
  interpreter::Values run(Mode mode, Store &store,
                          interpreter::Observer ofStep = nullptr) const;

  ModelOp getModel() const;

private:
  explicit Net(ModuleOp owned) : module(owned) {}

  OwningOpRef<ModuleOp> module;
};

} // namespace mlir::stan::test

#endif // STAN_TEST_SUPPORT_NET_H
