//===- Layers.h - Writes layers as ONNX nodes -------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_EXPORT_LAYERS_H
#define STAN_LIB_EXPORT_LAYERS_H

#include "GraphWriter.h"

namespace mlir::stan::onnx_export {

/// The name of the result; empty if `layer` is of no use in a prediction.
Name writeLayer(GraphWriter &graph, Operation *layer);

/// The parameter `role` of a layer: its operand `position`, or one that it
/// makes. Empty if it has neither.
Name getParameter(GraphWriter &graph, Operation *layer, size_t position,
                  StringRef role, ArrayRef<int64_t> shape);

/// The input, weight and any bias of a convolution or dense layer.
SmallVector<Name> getWeightedInputs(GraphWriter &graph, Operation *layer,
                                    ArrayRef<int64_t> weightShape);

Name writeWindowed(GraphWriter &graph, ConvOp conv);
Name writeWindowed(GraphWriter &graph, ConvTransposeOp conv);
Name writeWindowed(GraphWriter &graph, MaxPoolOp pool);
Name writeWindowed(GraphWriter &graph, AvgPoolOp pool);
Name writeWindowed(GraphWriter &graph, LrnOp lrn);

// Tokens and lengths are int64 in the graph.
Name writeSequential(GraphWriter &graph, PreviousOp op);
Name writeSequential(GraphWriter &graph, LengthsOp op);
Name writeSequential(GraphWriter &graph, EmbeddingOp op);
Name writeSequential(GraphWriter &graph, LinearOp op);
Name writeSequential(GraphWriter &graph, AttentionOp op);
Name writeRecurrent(GraphWriter &graph, Operation *op);
Name writeLastState(GraphWriter &graph, Operation *op);
/// Whether this is a use of tokens or lengths that needs them cast.
bool takesIntegersAsFloats(OpOperand &use);

} // namespace mlir::stan::onnx_export

#endif // STAN_LIB_EXPORT_LAYERS_H
