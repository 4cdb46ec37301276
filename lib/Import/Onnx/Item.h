//===- Item.h - What an ONNX value is imported as ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_ITEM_H
#define STAN_LIB_IMPORT_ONNX_ITEM_H

#include "stan/Dialect/Stan/Ops.h"
#include "stan/Import/Onnx.h"

#include <memory>
#include <vector>

namespace mlir::stan::onnx_import {

using Shape = SmallVector<int64_t>;

/// The position of the size that depends on the batch, if one does.
std::optional<size_t> findBatch(ArrayRef<int64_t> shape);

/// By NumPy's rule.
std::optional<Shape> broadcast(ArrayRef<int64_t> a, ArrayRef<int64_t> b);

/// A tensor that is known while importing. Doubles hold every size exactly.
struct Constant {
  enum class Type : uint8_t { Float, Integer, Bool };

  Type type = Type::Float;
  Shape shape;
  std::vector<double> values;

  /// The element that `index` meets when this is broadcast to its rank.
  double at(ArrayRef<int64_t> index) const;
};

/// Saturates, since INT64_MAX, the usual end of a slice, has no exact double.
int64_t roundToInteger(double value);

/// A layer's result, a constant, or a sequence of results. It is null if it
/// could not be imported.
struct Item {
  Item(Value value = {}, Constant::Type type = Constant::Type::Float)
      : type(type), value(value) {}
  Item(Constant known)
      : type(known.type),
        constant(std::make_shared<const Constant>(std::move(known))) {}

  explicit operator bool() const { return value || constant || sequence; }
  ArrayRef<int64_t> getShape() const;
  int64_t getRank() const { return std::ssize(getShape()); }

  /// What ONNX takes the elements for. A layer's are floats all the same, which
  /// are 0 or 1 if they stand for truth values.
  Constant::Type type;
  Value value;
  std::shared_ptr<const Constant> constant;
  std::shared_ptr<const std::vector<Item>> sequence;
};

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_ITEM_H
