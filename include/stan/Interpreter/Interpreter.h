//===- Interpreter.h - The meaning of the stan dialect ----------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Plain loops in double precision, against which the passes and the back ends
// are tested. They share no code with either.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_INTERPRETER_INTERPRETER_H
#define STAN_INTERPRETER_INTERPRETER_H

#include "stan/Dialect/Stan/Ops.h"
#include "stan/Interpreter/Tensor.h"

#include <map>
#include <string>

namespace mlir::stan::interpreter {

using NamedTensors = std::map<std::string, Tensor>;

/// What outlives a step. Each kind of tensor has names of its own.
struct Store {
  /// In the shapes that the model declares and `weights.safetensors` has.
  NamedTensors parameters;
  /// One that is absent starts at zero.
  NamedTensors variables;
  /// A layer's setting that is absent has the layer's own value.
  NamedTensors feeds;
  /// A row for each sample. Entries that are absent start at zero.
  NamedTensors tables;

  /// What `stan.gradient` was last given, shaped like the parameter.
  NamedTensors gradients;
  /// The weighted sum of the losses that training last minimised.
  double objective = 0;
};

/// What each op gave.
using Values = DenseMap<Value, Tensor>;

/// Only a model whose layers are expanded can have any but the first two.
enum class Mode { Train, Evaluate, Fill, Encode, Decode, Pick };

/// Takes one batch through the layers of a model whose shapes are inferred.
/// This has the effects of the step that the layers expand to, without
/// gradients or updates. On failure an error is reported at the op, and the
/// store is unchanged.
FailureOr<Values> runLayers(ModelOp model, Mode mode, Store &store);

/// Sees each value as it is defined, and may change it, such as by rounding.
using Observer = function_ref<void(Value, Tensor &)>;

/// Like `runLayers`, for one of the steps of a model whose layers are expanded.
FailureOr<Values> runStep(ModelOp model, Mode mode, Store &store,
                          Observer observer = nullptr);

} // namespace mlir::stan::interpreter

#endif // STAN_INTERPRETER_INTERPRETER_H
