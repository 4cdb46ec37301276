//===- Onnx.h - Writes a trained model as ONNX ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_EXPORT_ONNX_H
#define STAN_EXPORT_ONNX_H

#include "mlir/IR/BuiltinOps.h"
#include "stan/Import/Weights.h"

namespace mlir::stan {

/// A stored sample becomes `(x - shift) * scale`, and is then cropped about its
/// centre to the model's input. Both tensors have the stored sample's shape.
struct Preprocessing {
  Weight shift;
  Weight scale;
};

/// The bytes of an ONNX file that computes the prediction of the layers in
/// `module`, as in evaluation, for a batch of any size. The layers' types are
/// overwritten.
FailureOr<std::string> exportOnnx(ModuleOp module, const Weights &weights,
                                  const Preprocessing &preprocessing);

} // namespace mlir::stan

#endif // STAN_EXPORT_ONNX_H
