//===- Sequences.h - What sequence layers share -----------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_SEQUENCES_H
#define STAN_DIALECT_STAN_SEQUENCES_H

#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan {

/// The token that `stan.previous` puts first, and the one that ends decoding.
/// Padding is 0.
inline constexpr int64_t StartToken = 1;
inline constexpr int64_t EndToken = 2;

/// How many different tokens `value` may hold; none if it does not hold tokens.
std::optional<int64_t> countTokens(Value value);

/// Which target tokens that are 0 the model declares to be padding. Text data
/// declares that all are, through the feed `zero_is_padding`.
enum class TargetPadding : uint8_t {
  None,
  /// Those at the steps past the input's length.
  PastInputLength,
  All
};
TargetPadding getTargetPadding(Value tokens);

/// A `stan.lstm` or a `stan.gru`, with its operands told apart.
struct RecurrentLayer {
  static constexpr llvm::StringRef Roles[] = {"weight_ih", "weight_hh",
                                              "bias_ih", "bias_hh"};

  /// None if `op` is neither, or its operands fit no pattern.
  static std::optional<RecurrentLayer> match(Operation *op);

  /// Of the parameter with `Roles[role]`, once the input has a type.
  llvm::SmallVector<int64_t> getParameterShape(size_t role) const;
  int64_t countGates() const { return cell == Cell::Lstm ? 4 : 3; }

  Cell cell;
  int64_t units;
  bool isReversed;
  Value input;
  /// These three may be null or empty.
  Value lengths = {};
  ValueRange state = {}, parameters = {};
};

/// The dense product that a `stan.recur` or `stan.recur_grad` makes at each
/// step, of [batch, terms, 1, 1] and its weights.
struct StepProduct {
  explicit StepProduct(Operation *recurrence);
  ProductShapes getShapes() const { return {operand, weights, dots}; }

  llvm::ArrayRef<int64_t> weights;
  llvm::SmallVector<int64_t> operand, dots;
};

/// Images with 1 in the channel of each token, and 0 in the others.
Value spreadTokens(TensorBuilder &b, Value tokens, int64_t channels);

/// The window of a product that treats each pixel alone.
WindowAttr getPixelWindow(MLIRContext *context);

} // namespace mlir::stan

#endif // STAN_DIALECT_STAN_SEQUENCES_H
