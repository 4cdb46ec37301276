//===- File.cpp - Reads ONNX files ----------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SourceModel.h"
#include "TensorReader.h"
#include "onnx.pb.h"

using namespace mlir;
using namespace mlir::stan;

static LogicalResult parse(StringRef contents, StringRef path,
                           onnx::ModelProto &model, MLIRContext &context) {
  if (contents.size() <= INT32_MAX &&
      model.ParseFromArray(contents.data(), static_cast<int>(contents.size())))
    return success();
  return emitError(UnknownLoc::get(&context),
                   "cannot read '" + path +
                       "': it starts as an ONNX file does, but is truncated or "
                       "damaged");
}

FailureOr<ImportedModel> stan::importOnnx(StringRef contents, StringRef path,
                                          MLIRContext &context,
                                          OnnxSemantics semantics) {
  onnx::ModelProto model;
  if (failed(parse(contents, path, model, context)))
    return failure();
  return importOnnx(model, path, context, semantics);
}

FailureOr<Weights> stan::readOnnxWeights(StringRef contents, StringRef path,
                                         MLIRContext &context,
                                         OnnxSemantics semantics) {
  onnx::ModelProto model;
  if (failed(parse(contents, path, model, context)))
    return failure();
  onnx_import::TensorReader reader(path);
  Weights weights;
  const onnx_import::SourceModel source =
      onnx_import::recoverSourceModel(model, path, semantics);
  for (const auto &[name, tensor, role] : source.initializers) {
    if (role == onnx_import::NamedTensor::Role::Constant)
      continue;
    if (llvm::Error error = reader.readWeight(*tensor).moveInto(weights[name]))
      return emitError(UnknownLoc::get(&context))
             << "cannot read '" << path << "': the tensor '" << name << "' "
             << llvm::toString(std::move(error));
  }
  return weights;
}
