//===- Rules.h - How each ONNX op is imported -------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_RULES_H
#define STAN_LIB_IMPORT_ONNX_RULES_H

#include "Node.h"

namespace mlir::stan::onnx_import {

struct Rule {
  StringRef opType;
  /// How many inputs it needs, and how many it may have.
  std::pair<int, int> inputs;
  /// All that it honours, as `name:type`, where the type is a letter:
  /// i(nteger), f(loat), s(tring), t(ensor) or g(raph), or a capital for a
  /// list. A further
  /// `=a|b` names the only values that are supported.
  StringRef attributes;
  Item (*import)(Node &);
  /// Otherwise an op that suits whole numbers gives its first input's type.
  bool setsType = false;
};

inline constexpr int AnyNumber = INT32_MAX;
inline constexpr bool SetsType = true;

ArrayRef<Rule> getConstantRules();
ArrayRef<Rule> getElementwiseRules();
ArrayRef<Rule> getMaskRules();
ArrayRef<Rule> getReductionRules();
ArrayRef<Rule> getReshapingRules();
ArrayRef<Rule> getResizeRules();
ArrayRef<Rule> getSequenceRules();
ArrayRef<Rule> getSlicingRules();
ArrayRef<Rule> getWeightedRules();
ArrayRef<Rule> getWindowRules();

// What rules share. Each takes constants too, and passes a null item on.

bool areConstants(const Node &node);
/// Computes an elementwise node if its inputs are constants; else nothing.
std::optional<Item> foldElementwise(Node &node);
Item foldCast(Node &node, Constant::Type type);

/// The shape of an elementwise node's result.
std::optional<Shape> broadcastInputs(Node &node);
/// A constant of one element is a plain number, if the rank stays the same.
Value getBroadcastOperand(Node &node, size_t i);

/// `shape` is complete, and has the batch wherever `item` has.
Item reshape(Node &node, const Item &item, ArrayRef<int64_t> shape);
Item transpose(Node &node, const Item &item, ArrayRef<int64_t> order);
/// PyTorch writes a first state or a blank mask at the batch that it traced.
/// This keeps one row of such a constant, where it meets the batch of `shape`.
Item dropTracedBatch(Node &node, const Item &item, ArrayRef<int64_t> shape);
/// Broadcasts `item` with `shape`.
Item expand(Node &node, const Item &item, ArrayRef<int64_t> shape);

/// Takes `count` elements, of which the first is at `start`.
Item slice(Node &node, const Item &item, int64_t axis, int64_t start,
           int64_t count, int64_t step = 1);
Item concat(Node &node, ArrayRef<Item> items, int64_t axis);

/// 0 where an infinite mask hides all the inputs, as in PyTorch's attention.
Value zeroIfAllHidden(Node &node, Value softmax);

/// `item`, with no gradient.
Item detach(Node &node, const Item &item);
/// The row of a Gather's table that gets no gradient, if the node is marked so.
std::optional<int64_t> findPaddingRow(const Node &node);

/// A Gather whose indices are the model's input.
Item importEmbedding(Node &node);
/// A MatMul that ends MatMul, perhaps a scale, Softmax, MatMul; else nothing.
std::optional<Item> matchAttention(Node &node);

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_RULES_H
