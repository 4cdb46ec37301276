//===- FxGraph.h - Matches ONNX inputs with FX arguments --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The optimiser of PyTorch's newer exporter removes identities, and merges
// equal initializers. The nodes that used them still name the original
// arguments.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_FXGRAPH_H
#define STAN_LIB_IMPORT_ONNX_FXGRAPH_H

#include "Dynamo.h"
#include "GraphEditor.h"

namespace mlir::stan::onnx_import {

/// A value that enters the ONNX nodes of an FX call.
struct FxOperand {
  Use use;
  /// The FX node that was passed here; empty if that cannot be told.
  std::string argument = {};
  /// Whether the optimiser has put another value in the place of `argument`.
  bool isSubstituted = false;
};

struct FxNode {
  FxCall call;
  SmallVector<onnx::NodeProto *, 1> nodes = {};
  SmallVector<FxOperand, 2> operands = {};
  /// The arguments that were substituted, at operands that cannot be told.
  SmallVector<std::string, 0> unmatchedArguments = {};
};

class FxGraph {
public:
  FxGraph(GraphEditor &editor, const DynamoNotes &notes);

  ArrayRef<FxNode> getNodes() const { return nodes; }

private:
  std::vector<FxNode> nodes;
};

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_FXGRAPH_H
