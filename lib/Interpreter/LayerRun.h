//===- LayerRun.h - One batch through a model's layers ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_INTERPRETER_LAYERRUN_H
#define STAN_LIB_INTERPRETER_LAYERRUN_H

#include "Evaluation.h"
#include "stan/Dialect/Stan/Augmentation.h"

namespace mlir::stan::interpreter {

Tensor mirrorImages(const Tensor &batch, ImageLayout layout);

class LayerRun {
public:
  LayerRun(Store &store, Mode mode, int64_t batchSize)
      : state(store), isTraining(mode == Mode::Train), batchSize(batchSize),
        reusedTerms(Tensor::filled(batchSize, 0)) {}

  FailureOr<Values> run(ModelOp model);

  /// For `test_flip`: whether this run sees the mirror images, or else what the
  /// run that did so gave.
  bool mirrors = false;
  Values ofMirrorImages;

private:
  Tensor evaluate(Operation *op);
  Tensor evaluate(InputOp op);
  Tensor evaluate(LabelsOp op);
  Tensor evaluate(TargetsOp op);
  Tensor evaluate(ParameterOp op) { return state.readParameter(op); }
  Tensor evaluate(ConvOp op);
  Tensor evaluate(ConvTransposeOp op);
  Tensor evaluate(DenseOp op);
  Tensor evaluate(BatchNormOp op);
  Tensor evaluate(LayerNormOp op);
  Tensor evaluate(MatmulOp op);
  Tensor evaluate(ConcatOp op);
  Tensor evaluate(SliceOp op);
  Tensor evaluate(PadOp op);
  Tensor evaluate(MaxPoolOp op);
  Tensor evaluate(AvgPoolOp op);
  Tensor evaluate(LrnOp op);
  Tensor evaluate(DropoutOp op);
  Tensor evaluate(SoftmaxOp op);
  Tensor evaluate(LogSoftmaxOp op);
  Tensor evaluate(CrossEntropyOp op);
  Tensor evaluate(SigmoidCrossEntropyOp op);
  Tensor evaluate(SquaredErrorOp op);

  Tensor evaluate(PreviousOp op);
  Tensor evaluate(LengthsOp op);
  Tensor evaluate(EmbeddingOp op);
  Tensor evaluate(LinearOp op);
  Tensor evaluate(LastHiddenOp op);
  Tensor evaluate(LastCellOp op);
  Tensor evaluate(AttentionOp op);
  Tensor evaluate(SequenceCrossEntropyOp op);
  Tensor evaluateRecurrent(Operation *op);
  int64_t readToken(double token, int64_t count);
  Tensor reduce(Operation *op, Shape axes);

  /// The value of `result`, which is the input or the targets, from the batch
  /// as it is `stored`. `border` is one sample, and pads the others.
  Tensor augment(InputOp input, const Tensor &stored, const Tensor &border,
                 Value result, ImageLayout layout);

  /// What is predicted, or given to a loss.
  Tensor getJudged(Value value) const;

  /// The operand at `index`, or the layer's own parameter, or else `absent`.
  Tensor getParameter(Operation *layer, unsigned index, StringRef role,
                      Shape shape, double absent = 0);
  template <class Op>
  Tensor guardAndBias(Op op, Tensor dots, int64_t terms);
  /// Replaces `dots` where the guard reuses, or records them.
  void guard(Operation *layer, Guard kind, Tensor &dots, int64_t terms);
  void finish(OutputOp output);
  void accumulate(StringRef metric, function_ref<double(int64_t)> ofSample);

  Tensor getIds() { return state.readFeed("sample_ids", batchSize); }
  Tensor getRows() { return state.readFeed("sample_rows", batchSize); }
  Tensor getWeights() { return state.readFeed("sample_weights", batchSize); }

  Evaluation state;
  bool isTraining;
  int64_t batchSize;
  Value labels;
  /// The h and c of each recurrent layer.
  DenseMap<Operation *, std::pair<Tensor, Tensor>> lastStates;
  /// The multiplications of one sample in the guarded layers, and how many of
  /// them each sample was spared.
  double guardedTerms = 0;
  Tensor reusedTerms;
};

} // namespace mlir::stan::interpreter

#endif // STAN_LIB_INTERPRETER_LAYERRUN_H
