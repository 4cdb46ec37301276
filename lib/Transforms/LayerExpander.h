//===- LayerExpander.h - Writes layers in terms of primitives ---*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_LAYEREXPANDER_H
#define STAN_LIB_TRANSFORMS_LAYEREXPANDER_H

#include "mlir/IR/IRMapping.h"
#include "stan/Dialect/Stan/Augmentation.h"
#include "stan/Dialect/Stan/TensorBuilder.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::stan {

/// With height 1, if `shape` is 1-D.
llvm::SmallVector<int64_t> asImages(llvm::ArrayRef<int64_t> shape);

/// Whether `value` is 1-D, but was computed as images of height 1.
bool hasHeightOne(Value value);

/// Between a sequence, or what broadcasts to one, and the images that
/// Expansion/Sequences.cpp computes it as. Those take the `name`, if any.
bool isComputedAsSteps(Value value);
Value toSteps(TensorBuilder &b, Value sequence);
Value fromSteps(TensorBuilder &b, Value steps, const llvm::Twine &name);

class Beam;
struct DecoderPlan;

/// Holds what the steps of one model share: its parameters, feeds and tables.
///
/// A reshape would transpose a tensor from its order in memory. So a layer
/// computes in the shape that suits it and reshapes last, pointwise layers move
/// ahead of that reshape, and the next layer's own reshape cancels it.
class LayerExpander {
public:
  explicit LayerExpander(ModelOp model);

  /// Appends the primitives of `layers`, and the metrics, to `step`.
  void expand(llvm::ArrayRef<Operation *> layers, OutputOp output, StepOp step,
              bool isTraining);

  /// Has `step` only compute `layers`, and write the `stored` ones to tables.
  /// It comes before `expand`, which reads them from there.
  void expandFill(llvm::ArrayRef<Operation *> layers,
                  llvm::ArrayRef<Operation *> stored, StepOp step);

  /// Returns the model's `probes`: those of `layers` that the host can bypass.
  /// It comes after `expandFill`, whose layers the host does not run again.
  ArrayAttr planProbes(llvm::ArrayRef<Operation *> layers);

  /// Adds the steps `encode`, `decode` and `pick`. No other may follow.
  void expandDecoding(const DecoderPlan &plan,
                      llvm::function_ref<StepOp(llvm::StringRef)> addStep);

private:
  using Shape = llvm::ArrayRef<int64_t>;

  /// Which way round a step sees each image.
  enum class Facing : uint8_t { AsStored, Mirrored, AtRandom, AsFed };

  void expandAll(llvm::ArrayRef<Operation *> layers);
  void expandOne(Operation *layer);

  Value expand(Operation *layer);
  Value expand(LabelsOp op);
  Value expand(CrossEntropyOp op);
  Value expand(SigmoidCrossEntropyOp op);
  Value expand(SquaredErrorOp op);

  // Expansion/Products.cpp
  Value expand(ConvOp op);
  Value expand(ConvTransposeOp op);
  Value expand(DenseOp op);
  Value expand(MatmulOp op);
  template <class Op>
  Value expandWeighted(Op op, Value input, Shape weightShape,
                       WindowAttr window);
  template <class Op>
  Value getWeight(Op op, Shape shape);
  template <class Op>
  Value addBias(Op op, Value dot);
  Value getDenseInput(Value input);

  // Expansion/Input.cpp
  Value expand(InputOp op);
  Value expand(TargetsOp op);
  Value drawAugmentation();
  /// The input's `crop_padding` or `cutout`; 0 in evaluation.
  Value getAugmentationSize(llvm::StringRef key);
  /// The result has the shape of `batch`.
  Value mirrorImages(Value batch, ImageLayout layout);
  static constexpr double LeastMirroringDraw = 0.5;

  // Expansion/Probes.cpp
  void insertProbes(Operation *layer, Operation *primitive);

  // Expansion/Tables.cpp
  struct StoredTables {
    Value plain, mirrored;
  };
  void store(Operation *layer);
  Value recall(StoredTables tables);

  // Expansion/Guards.cpp
  /// The product of `terms` terms an output, or the entries that stand for it.
  Value guard(Operation *layer, Guard kind, int64_t terms, Shape shape,
              llvm::function_ref<Value()> buildProduct);

  // Expansion/Parameters.cpp
  /// The operand at `index`, or else the parameter `role` that the layer makes;
  /// null if it has neither. It is saved as `stored`, and seen as `shape`.
  struct ParameterRequest {
    unsigned index;
    llvm::StringRef role;
    Shape stored, shape;
    NamedAttribute initializer;
  };
  Value getParameter(Operation *layer, const ParameterRequest &request);
  /// An operand of a layer, with its dimensions grouped as `shape`.
  Value regroup(Value given, Shape shape);
  Value declareParameter(Operation *before, const llvm::Twine &name,
                         NamedAttrList attributes, Shape stored, Shape shape);
  NamedAttribute initially(llvm::StringRef kind, double scale);

  // Expansion/Norms.cpp
  Value expand(BatchNormOp op);
  Value expand(LayerNormOp op);
  Value expand(LrnOp op);
  Value expand(SoftmaxOp op);
  Value expand(LogSoftmaxOp op);
  /// A softmax starts so. Where a mask has made all inputs -1e9, their
  /// LogSumExp would round the logarithm away.
  Value subtractLargest(Value x, int64_t dim, const Twine &name);
  void track(Value running, Value statistic, Value share);

  // Expansion/Sequences.cpp
  Value expand(PreviousOp op);
  Value expand(LengthsOp op);
  Value expand(EmbeddingOp op);
  Value expand(LinearOp op);
  Value expand(AttentionOp op);
  Value expand(SequenceCrossEntropyOp op);
  /// 0 where token 0 is padding, and -1 elsewhere; null if it always is.
  Value getLargestPaddingToken(Value tokens);
  /// A layer's result as steps.
  Value getSteps(Value sequence);
  /// Applies a dense layer to each step. Steps that come straight from a small
  /// embedding take their results from its projected table.
  Value mapSteps(Value steps, function_ref<Value(Value)> project);
  Value projectSteps(Value steps, Value weight, Value bias,
                     const llvm::Twine &name);

  // Expansion/Recurrent.cpp
  llvm::SmallVector<Value> getFirstState(Operation *op);
  Value expandRecurrent(Operation *op, llvm::ArrayRef<Value> state);
  Value expandLastState(Operation *op);

  // Expansion/Decoding.cpp
  llvm::SmallVector<Value> expandEncoder(const DecoderPlan &plan);
  Value expandDecoder(const DecoderPlan &plan, Beam &beam);

  // Expansion/Reductions.cpp
  Value expand(MaxPoolOp op);
  Value expand(AvgPoolOp op);
  Value expandReduction(Operation *layer, Shape axes);

  // Expansion/Views.cpp
  Value expand(TransposeOp op);
  Value expand(ConcatOp op);
  Value expand(SliceOp op);
  Value expand(PadOp op);
  Value expand(DropoutOp op);
  Value expandPointwise(Operation *op);
  /// The layer's first operand, with height 1 if it is 1-D.
  Value getImages(Operation *layer);
  /// The first operand, as it was computed if that was with height 1, and the
  /// dimension of it that is the layer's `axis`.
  std::pair<Value, int64_t> getInputAndAxis(Operation *layer, int64_t axis);
  /// What a batch was reshaped from, if that is a batch too; or else itself.
  Value skipReshape(Value batch) const;

  /// What is predicted, or given to a loss, in place of a layer's result.
  Value getJudged(Value result);

  void finish(OutputOp output);

  Value gather(Value table, Type type);
  Value sampleIds();
  Value sampleWeights();
  Value setting(Operation *layer, llvm::StringRef name, double value);
  void accumulate(llvm::StringRef metric, Value perSample);

  TensorBuilder b;
  InputOp inputLayer;
  int64_t batchSize;
  llvm::StringMap<Value> parameters;
  llvm::DenseMap<Operation *, StoredTables> storedTables;
  /// The `distance` of each layer that needs a `stan.probe`.
  llvm::DenseMap<Operation *, uint32_t> probeDistances;

  /// The rest describe the step under construction.
  bool training = false;
  Facing facing = Facing::AsStored;
  IRMapping values;
  /// With `test_flip`, what the layers gave for the mirror images.
  IRMapping mirroredValues;
  Value labels;
  llvm::DenseMap<Operation *, RecurOp> recurrences;
  /// Of the last attention, for the report.
  Value attentionShares;
  /// The next value of each running statistic.
  llvm::MapVector<Value, Value> statistics;
  /// For each guarded layer, its reused outputs in each sample, and the terms
  /// in one output.
  llvm::SmallVector<std::pair<Value, double>> reused;
  double guardedTerms = 0;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_LAYEREXPANDER_H
