//===- DecoderPlan.h - Splits a model that predicts tokens ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_DECODERPLAN_H
#define STAN_LIB_TRANSFORMS_DECODERPLAN_H

#include "LayerSelection.h"

namespace mlir::stan {

struct DecoderPlan {
  /// None unless the prediction scores the target's tokens, and depends on
  /// them.
  static std::optional<DecoderPlan> make(llvm::ArrayRef<Operation *> layers,
                                         Value prediction);

  /// The layers that are the same for every token. Some need only parameters.
  LayerList encoder;
  /// The layers that depend on the targets, or only on parameters.
  LayerList decoder;
  /// The encoder's results that depend on the input, and that the decoder
  /// reads.
  llvm::SetVector<Value> passed;
  /// The layers of the decoder that depend on the targets.
  llvm::DenseSet<Operation *> followsTargets;
  Value prediction;
  /// Whether the model declares that token 0 is padding.
  bool isPadded = false;
  int64_t length = 0;
  /// Whether a token needs only its own step of each sequence. Otherwise the
  /// decoder takes all steps again for each token.
  bool isIncremental = true;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_DECODERPLAN_H
