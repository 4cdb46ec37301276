//===- Onnx.h - Reads ONNX models -------------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_IMPORT_ONNX_H
#define STAN_IMPORT_ONNX_H

#include "stan/Import/ModelFile.h"

namespace onnx {
class ModelProto;
} // namespace onnx

namespace mlir::stan {

/// Stands for a batch size that is not yet known. It is a prime above the limit
/// on any size, so ordinary shape arithmetic carries it along, and the sizes
/// that depend on the batch are its multiples.
inline constexpr int64_t AnyBatch = 16'777'259;

constexpr bool hasBatch(int64_t size) {
  return size != 0 && size % AnyBatch == 0;
}

// ONNX describes inference only. These `doc_string`s say how a graph trains.

/// Of an initializer that is not to be trained.
inline constexpr llvm::StringLiteral FrozenMark = "frozen";
/// Of an Identity that passes no gradient.
inline constexpr llvm::StringLiteral DetachMark = "detach";
/// Of a Gather, followed by the index of the row that gets no gradient.
inline constexpr llvm::StringLiteral PaddingMark = "padding_idx=";
/// Of a BatchNormalization, for the `stan.batch_norm` attribute of that name.
inline constexpr llvm::StringLiteral UseRunningMark = "use_running";
inline constexpr llvm::StringLiteral UseBatchMark = "use_batch";
/// Of an input that takes images with blue first.
inline constexpr llvm::StringLiteral BgrMark = "bgr";
/// Of an input of tokens, followed by its `split`.
inline constexpr llvm::StringLiteral SplitMark = "split=";

/// The `producer_name` of `stan export`.
inline constexpr llvm::StringLiteral StanProducerName = "stan";

/// `path` is for messages, and for finding external data.
FailureOr<ImportedModel>
importOnnx(StringRef contents, StringRef path, MLIRContext &context,
           OnnxSemantics semantics = OnnxSemantics::SourceModel);
FailureOr<ImportedModel>
importOnnx(onnx::ModelProto &model, StringRef path, MLIRContext &context,
           OnnxSemantics semantics = OnnxSemantics::SourceModel);

/// Every floating-point initializer, whatever ops the graph has.
FailureOr<Weights> readOnnxWeights(StringRef contents, StringRef path,
                                   MLIRContext &context,
                                   OnnxSemantics semantics);

} // namespace mlir::stan

#endif // STAN_IMPORT_ONNX_H
