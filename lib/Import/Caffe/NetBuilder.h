//===- NetBuilder.h - Builds a model from Caffe's layers --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_NETBUILDER_H
#define STAN_LIB_IMPORT_CAFFE_NETBUILDER_H

#include "Parameters.h"
#include "stan/Dialect/Stan/Ops.h"
#include "stan/Import/ModelFile.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::stan::caffe {

/// What a name stands for at some point of a net. An in-place layer just gives
/// the name a new meaning.
struct Blob {
  enum class Kind : uint8_t {
    Values,
    /// A data layer's top. Its first use says if it is the input or the target.
    Data,
    /// One number for the batch, which is the mean of `value` over the samples.
    Loss,
    /// A figure that only Caffe's log shows.
    Logged
  };

  Kind kind;
  Value value = nullptr;
  /// For a loss, the values that it judges, if it is clear which.
  Value prediction = nullptr;
  /// For data, where it comes from.
  const Layer *layer = nullptr;
  int top = 0;
};

/// A null value stands for an error that has been reported. An op with a null
/// operand is null too, so that a rule can be written as its formula.
class NetBuilder : public ImplicitLocOpBuilder {
public:
  NetBuilder(ModelOp model, const ImportOptions &options, Weights &weights);

  /// Leaves the types pending, so that the batch size may change.
  LogicalResult build(const Net &net);

  const Layer &getInputLayer() const { return *input.layer; }
  const ImportOptions &getOptions() const { return options; }
  Parameters &getParameters() { return parameters; }
  /// Caffe's, which the types have while the model is built.
  int64_t getBatchSize() const { return batchSize; }

  /// An op that carries the name of the layer being built.
  template <class Op>
  Value layerOp(ArrayRef<Value> operands,
                ArrayRef<NamedAttribute> attributes = {}) {
    return make(Op::getOperationName(), operands, attributes,
                getOpName(llvm::is_one_of<Op, DropoutOp, LrnOp>::value));
  }
  /// An op that is only a part of the layer.
  template <class Op>
  Value op(ArrayRef<Value> operands, ArrayRef<NamedAttribute> attributes = {},
           StringRef name = "") {
    return make(Op::getOperationName(), operands, attributes, name);
  }

  NamedAttribute attr(StringRef name, int64_t value);
  NamedAttribute attr(StringRef name, double value);
  NamedAttribute attr(StringRef name, ArrayRef<int64_t> values);
  NamedAttribute flag(StringRef name, bool value = true);

  Value constant(double value);
  /// `x * factor + term`, without the ops that would change nothing.
  Value affine(Value x, double factor, double term = 0);
  /// Gives each sample this shape.
  Value reshapeSamples(Value x, ArrayRef<int64_t> shape);
  /// The sum of each sample's elements.
  Value sumSamples(Value x);

  /// From 1 on, or none with an error: a layer may not mix samples.
  std::optional<int64_t> resolveSampleAxis(int64_t axis, Value x);

  // The bottoms and tops of the layer being built.
  const Blob &getBottomBlob(int index) const;
  Value getBottom(int index);
  Value getLabels(int index);
  /// A bottom that a loss compares with `prediction`, in the shape of that.
  Value getTarget(int index, Value prediction);
  void setTopBlob(int index, const Blob &blob);
  LogicalResult setTop(Value value, int index = 0);

private:
  struct Source {
    const Layer *layer = nullptr;
    int top = 0;
    Value value;

    bool provides(const Blob &blob) const {
      return layer == blob.layer && top == blob.top;
    }
  };

  Value make(StringRef opName, ArrayRef<Value> operands,
             ArrayRef<NamedAttribute> attributes, StringRef name);
  std::string getOpName(bool mustBeUnique);
  bool claim(Source &source, int bottom, StringRef what);

  LogicalResult buildLayer();
  LogicalResult addLosses();
  LogicalResult finish(const Net &net);

  ModelOp model;
  const ImportOptions &options;
  Parameters parameters;
  int64_t batchSize = 0;

  const Layer *current = nullptr;
  llvm::StringMap<Blob> blobs;
  llvm::StringMap<int> nameUses;
  Source input;
  Source target;

  Value lastValues;
  /// The weighted sum so far, and the prediction that weighs most in it.
  Value loss;
  Value prediction;
  double predictionWeight = 0;
};

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_NETBUILDER_H
