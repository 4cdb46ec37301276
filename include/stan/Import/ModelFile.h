//===- ModelFile.h - Reads a model in any format ----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_IMPORT_MODELFILE_H
#define STAN_IMPORT_MODELFILE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "stan/Import/Weights.h"

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace mlir::stan {

enum class FileFormat : uint8_t {
  /// Also whatever is none of the others.
  Stan,
  Onnx,
  /// A net or a solver.
  CaffeText,
  CaffeBinary,
  Safetensors
};

/// Goes by the first few kilobytes of a file, and never by its name.
FileFormat recognizeFormat(StringRef contents);

/// A part of the source model that its exporter optimised away.
struct FoldedParameters {
  /// Such as "a BatchNorm into 'conv1'".
  std::string description;
  /// The weights that would train differently. Empty if the file does not
  /// identify them, so that freezing cannot make up for it.
  std::vector<std::string> weightNames;
};

struct ImportedModel {
  /// Holds one `stan.model` of layers, whose types may be pending.
  OwningOpRef<ModuleOp> module;
  Weights weights;
  /// In a file of `stan export`, the result of the run's mean and scale.
  Value scaledInput = {};
  std::vector<FoldedParameters> folded = {};
  /// Trainable weights that may be buffers, as the file does not mark those.
  std::vector<std::string> possibleBuffers = {};
  /// Caffe's hidden layers whose weights have neither a filler nor values.
  std::vector<std::string> uninitializedLayers = {};
};

enum class OnnxSemantics : uint8_t {
  /// The model that was exported, as far as the file tells.
  SourceModel,
  /// The graph as it is written, which is what a run of `defaults = 1` trains.
  Literal
};

struct ImportOptions {
  /// Of a sample. Overrides a Caffe net's own; no other format takes one.
  std::vector<int64_t> inputShape;
  /// Looks at the data set, if there is one and nothing else tells.
  std::function<std::vector<int64_t>()> findSampleShape;
  OnnxSemantics onnxSemantics = OnnxSemantics::SourceModel;
};

/// `sources` keeps any text, so that later diagnostics can quote it.
FailureOr<ImportedModel> readModelFile(StringRef path, llvm::SourceMgr &sources,
                                       MLIRContext &context,
                                       const ImportOptions &options = {});

/// Adds a part of a model to `sources`, and returns the buffer's number.
FailureOr<unsigned> addTextFile(StringRef path, llvm::SourceMgr &sources,
                                MLIRContext &context);

/// Whether `path` is a file of the kinds that `readWeightsFile` reads.
bool holdsForeignWeights(StringRef path);

/// Reads the weights of an ONNX model or a caffemodel, as starting values for
/// the parameters of `module`.
FailureOr<Weights>
readWeightsFile(StringRef path, ModuleOp module,
                OnnxSemantics semantics = OnnxSemantics::SourceModel);

} // namespace mlir::stan

#endif // STAN_IMPORT_MODELFILE_H
