//===- SourceModel.h - Recovers the model that was exported -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An ONNX graph describes inference, and exporters optimise it for that. These
// steps edit it to train as its source does, from what the exporters leave in
// the file, and report what they cannot undo.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_SOURCEMODEL_H
#define STAN_LIB_IMPORT_ONNX_SOURCEMODEL_H

#include "Initializers.h"

namespace mlir::stan::onnx_import {

class DynamoNotes;
class FxGraph;
class GraphEditor;

struct SourceModel {
  std::vector<NamedTensor> initializers;
  std::vector<FoldedParameters> folded = {};
  std::vector<std::string> possibleBuffers = {};
  /// What was inferred from indirect evidence, for the user to check.
  std::vector<std::string> remarks = {};
};

/// `path` is for finding external data.
SourceModel recoverSourceModel(onnx::ModelProto &model, StringRef path,
                               OnnxSemantics semantics);

// The steps for PyTorch's newer exporter.
void undoDynamoFolding(GraphEditor &editor, const FxGraph &fxGraph,
                       const DynamoNotes &notes);
void markDynamoGradients(GraphEditor &editor, const FxGraph &fxGraph);

// The steps for its older one.
void undoTorchScriptFolding(GraphEditor &editor);
void markZeroEmbeddingRows(GraphEditor &editor);

/// Keeps the layers that were in evaluation mode so, if others were not.
void markEvaluationModes(GraphEditor &editor);

/// For a file that does not tell buffers from parameters.
void classifyUnmarkedInitializers(GraphEditor &editor);

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_SOURCEMODEL_H
