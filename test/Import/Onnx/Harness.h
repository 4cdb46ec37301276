//===- Harness.h - Imports and interprets ONNX graphs -----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_IMPORT_ONNX_HARNESS_H
#define STAN_TEST_IMPORT_ONNX_HARNESS_H

#include "onnx.pb.h"
#include "stan/Import/Onnx.h"
#include "stan/Interpreter/Interpreter.h"

namespace mlir::stan::test {

using interpreter::Mode;
using interpreter::Tensor;

/// Keeps the outcome of importing a model.
class Imported {
public:
  explicit Imported(onnx::ModelProto proto, StringRef path = "net.onnx");

  explicit operator bool() const { return succeeded(model); }

  /// The prediction for `samples`, whose first size is the batch size.
  Tensor run(const Tensor &samples, Mode mode = Mode::Evaluate);

  std::string print();

  /// The model as `stan export` writes it, with no preprocessing.
  onnx::ModelProto exportAgain();

  FailureOr<ImportedModel> model;
  std::string diagnostics;
};

/// Writes small graphs. The input is "x", and the output is the last node's.
class GraphBuilder {
public:
  /// A size of 0 is dynamic.
  explicit GraphBuilder(ArrayRef<int64_t> input);

  /// The node has the name of its output.
  GraphBuilder &node(StringRef output, StringRef opType,
                     ArrayRef<StringRef> inputs);
  /// These three set an attribute of the last node.
  GraphBuilder &withWord(StringRef name, StringRef value);
  GraphBuilder &with(StringRef name, int64_t value);
  GraphBuilder &withList(StringRef name, ArrayRef<int64_t> values);

  onnx::TensorProto &floats(StringRef name, ArrayRef<int64_t> shape,
                            ArrayRef<float> values);
  void integers(StringRef name, ArrayRef<int64_t> values);

  onnx::ModelProto model;
};

} // namespace mlir::stan::test

#endif // STAN_TEST_IMPORT_ONNX_HARNESS_H
