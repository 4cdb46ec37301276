//===- Evaluation.h - The state of one run over a batch ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_INTERPRETER_EVALUATION_H
#define STAN_LIB_INTERPRETER_EVALUATION_H

#include "stan/Interpreter/Interpreter.h"

namespace mlir::stan::interpreter {

/// Reads see the store as it was at the start, and writes go to a copy. A read
/// that fails reports an error and gives zeros, so that a case can read like
/// its formula; the run then stops after that op.
class Evaluation {
public:
  explicit Evaluation(Store &store, Observer observer = nullptr)
      : before(store), after(store), observer(observer) {}

  const Tensor &operator[](Value value) const {
    return values.find(value)->second;
  }
  void define(Value value, Tensor tensor) {
    if (observer)
      observer(value, tensor);
    values[value] = std::move(tensor);
  }

  /// Calls `evaluate` for each op of `block`, until one has failed.
  void forEachOp(Block &block, function_ref<void(Operation *)> evaluate);
  /// Starts an error about the current op.
  InFlightDiagnostic fail();
  /// Applies the writes, unless an op has failed.
  FailureOr<Values> finish();

  Tensor readParameter(const Twine &name, Shape shape);
  Tensor readParameter(ParameterOp parameter);
  Tensor readVariable(const Twine &name, Shape shape);
  Tensor readFeed(const Twine &name, Shape shape = {});
  double readSetting(const Twine &name, double own);

  Tensor readTable(const Twine &name, Shape row);
  Tensor readEntries(const Twine &name, Shape row);
  Tensor gather(const Tensor &table, const Tensor &ids);
  /// Writes the rows for which `condition` holds to a table that has been read.
  void scatter(const Twine &name, const Tensor &rows, const Tensor &ids,
               const Tensor &condition);

  /// The element of `numbers` at `index`, which must be below `limit`.
  int64_t readIndex(const Tensor &numbers, int64_t index, int64_t limit);

  Store &getNextStore() { return after; }

private:
  Tensor read(const NamedTensors &tensors, StringRef kind, const Twine &name,
              Shape shape);
  int64_t countSamples() const;

  Store &before;
  Store after;
  Observer observer;
  Values values;
  Operation *current = nullptr;
  bool hasFailed = false;
};

/// The shape that a parameter has in the store.
SmallVector<int64_t> getStoredShape(ParameterOp parameter);

/// An axis of `shape`, which counts from the end if it is negative.
inline int64_t wrapAxis(int64_t axis, Shape shape) {
  return (axis + std::ssize(shape)) % std::ssize(shape);
}

double softplus(double x);
double logistic(double x);

/// The ops that are both layers and primitives, and the other pointwise ones.
/// Any other op is an error.
Tensor evaluateArithmetic(Operation *op, Evaluation &state);

/// The primitives that have one result and do not touch the store.
Tensor evaluatePrimitive(Operation *op, Evaluation &state);
/// The maxima, and the taps that have them.
std::pair<Tensor, Tensor> evaluateWindowMax(WindowMaxOp op,
                                            const Tensor &input);
/// All of the op's results.
SmallVector<Tensor, 0> evaluateRecur(RecurOp op, Evaluation &state);
SmallVector<Tensor, 0> evaluateRecur(RecurGradOp op, Evaluation &state);

Tensor evaluateAugment(AugmentOp op, Evaluation &state);

/// The numbers that `stan.random` describes.
Tensor drawRandom(Shape shape, double key, uint32_t salt, const Tensor &ids);

} // namespace mlir::stan::interpreter

#endif // STAN_LIB_INTERPRETER_EVALUATION_H
