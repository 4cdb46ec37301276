//===- Network.h - The model that is being imported -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_ONNX_NETWORK_H
#define STAN_LIB_IMPORT_ONNX_NETWORK_H

#include "Item.h"
#include "llvm/ADT/StringMap.h"

#include <variant>

namespace mlir::stan::onnx_import {

/// An attribute of a layer, in plain C++.
struct Setting { // NOLINT(bugprone-exception-escape): SmallVector may allocate.
  /// Leaves the attribute out if `isDefault`.
  Setting unless(bool isDefault) const {
    return isDefault ? Setting{name, {}} : *this;
  }

  StringRef name;
  std::variant<std::monostate, bool, int64_t, double, StringRef, Shape> value;
};

/// Stands for an infinite constant, and for the largest float. Several such
/// masks may be added, or rounded to bf16, and still be finite.
inline constexpr double MaskSize = 1e30;

/// Layers, their names and their weights. Until `finish`, every layer has the
/// type that it would have at a batch size of `AnyBatch`.
class Network {
public:
  Network(StringRef title, MLIRContext &context);

  /// `name`, or if that is taken, `name` with a number after it.
  std::string claimName(StringRef name);

  /// Null, with a diagnostic, if the layer does not fit its operands.
  Value add(StringRef op, StringRef name, ValueRange operands,
            ArrayRef<Setting> settings);

  /// `fixedBatch` is the batch size that the file was exported at, if any.
  Value addInput(StringRef name, Shape sample,
                 std::optional<int64_t> fixedBatch, bool isWhole);
  /// Whether `value` is the input, and that holds whole numbers.
  bool holdsTokens(Value value) const {
    return hasWholeInput && value == input;
  }
  Value getInput() const { return input; }
  std::optional<int64_t> getFixedBatch() const { return fixedBatch; }

  Value addParameter(StringRef name, Weight weight, bool isFrozen);
  /// Null unless `value` is a parameter.
  const Weight *findWeight(Value value) const;

  /// As a frozen parameter, which is added only once.
  Value addConstant(StringRef name,
                    const std::shared_ptr<const Constant> &constant);

  Value addNumber(StringRef name, double number);
  /// Whether some element of `value` may be infinite in the file.
  bool mayBeInfinite(Value value) const { return infinite.contains(value); }

  /// A dimension that the batch shares is laid out as [outer, batch, inner].
  int64_t getOuterSize(Value value) const;
  void setOuterSize(Value value, int64_t size);

  /// Drops what the prediction does not need, and makes the types pending.
  ImportedModel finish(Value prediction);

private:
  void eraseUnused();
  void nameAfterParameters(Operation *layer);

  ImportedModel model;
  OpBuilder builder;
  Value input;
  bool hasWholeInput = false;
  std::optional<int64_t> fixedBatch;
  /// How often each name has been asked for.
  llvm::StringMap<unsigned> names;
  std::map<std::shared_ptr<const Constant>, Value> constants;
  DenseMap<Value, int64_t> outerSizes;
  DenseSet<Value> infinite;
};

} // namespace mlir::stan::onnx_import

#endif // STAN_LIB_IMPORT_ONNX_NETWORK_H
