//===- TensorReader.h - Decodes ONNX tensors --------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_TENSORREADER_H
#define STAN_LIB_IMPORT_ONNX_TENSORREADER_H

#include "Item.h"
#include "llvm/Support/Error.h"

namespace onnx {
class TensorProto;
} // namespace onnx

namespace mlir::stan::onnx_import {

/// The kind of an ONNX data type; none for strings, 8-bit floats and the like.
std::optional<Constant::Type> classifyType(int64_t dataType);

/// Checks a tensor's claims against its data before it allocates anything.
class TensorReader {
public:
  /// External data must lie in the folder of `modelPath`, or below it.
  explicit TensorReader(StringRef modelPath);

  llvm::Expected<Constant> readConstant(const onnx::TensorProto &tensor);
  llvm::Expected<Weight> readWeight(const onnx::TensorProto &tensor);

  /// Counts elements against the limit for a model.
  llvm::Error reserve(int64_t elements);

private:
  template <class Element>
  llvm::Error read(const onnx::TensorProto &tensor, std::vector<Element> &to);

  SmallString<128> folder;
  int64_t elementsRead = 0;
};

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_TENSORREADER_H
