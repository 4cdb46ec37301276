//===- SourceModel.cpp - Recovers the model that was exported -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SourceModel.h"

#include "FxGraph.h"

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::onnx_import;

SourceModel onnx_import::recoverSourceModel(onnx::ModelProto &model,
                                            StringRef path,
                                            OnnxSemantics semantics) {
  SourceModel source{findInitializers(model, semantics)};
  if (semantics == OnnxSemantics::Literal ||
      model.producer_name() == StanProducerName)
    return source;

  GraphEditor editor(*model.mutable_graph(), source, path);
  markEvaluationModes(editor);
  const DynamoNotes notes(model.graph());
  if (!notes.empty()) {
    const FxGraph fxGraph(editor, notes);
    undoDynamoFolding(editor, fxGraph, notes);
    markDynamoGradients(editor, fxGraph);
  } else if (model.producer_name() == "pytorch") {
    undoTorchScriptFolding(editor);
    markZeroEmbeddingRows(editor);
  }
  editor.commit();
  if (notes.empty())
    classifyUnmarkedInitializers(editor);
  return source;
}
