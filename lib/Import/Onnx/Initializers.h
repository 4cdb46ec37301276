//===- Initializers.h - Tells weights from constants ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ONNX does not say which initializers are trained, and PyTorch's exporters
// merge those that happen to be equal, as a fresh model's norms and biases are.
// This recovers both from what the exporters leave in the file.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_INITIALIZERS_H
#define STAN_LIB_IMPORT_ONNX_INITIALIZERS_H

#include "stan/Import/ModelFile.h"

#include <string>
#include <vector>

namespace onnx {
class ModelProto;
class TensorProto;
} // namespace onnx

namespace mlir::stan::onnx_import {

struct NamedTensor {
  enum class Role : uint8_t { Trained, Frozen, Constant };

  std::string name;
  /// Several initializers may start from one tensor.
  const onnx::TensorProto *tensor;
  Role role;
};

/// Edits the graph's nodes to use the initializers that it separates.
std::vector<NamedTensor> findInitializers(onnx::ModelProto &model,
                                          OnnxSemantics semantics);

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_INITIALIZERS_H
