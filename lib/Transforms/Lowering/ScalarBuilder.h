//===- ScalarBuilder.h - Builds scalar code in arith and math ---*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_LOWERING_SCALARBUILDER_H
#define STAN_LIB_TRANSFORMS_LOWERING_SCALARBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "stan/Dialect/Stank/Ops.h"

namespace mlir::stan {

using Indices = llvm::SmallVector<Value>;

/// Folds as it builds, so that an index which a formula leaves unchanged is
/// still the same value: that is what keeps a load a vector.
class ScalarBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Value number(double value);
  Value integer(int64_t value);
  Value truth();

  Value add(Value a, Value b);
  Value add(Value a, int64_t b) { return add(a, integer(b)); }
  Value sub(Value a, Value b);
  Value mul(Value a, int64_t b);
  Value div(Value a, int64_t b);
  Value rem(Value a, int64_t b);
  Value min(Value a, int64_t b);
  Value max(Value a, int64_t b);
  Value compare(arith::CmpIPredicate predicate, Value a, Value b);
  Value both(Value a, Value b);
  Value select(Value condition, Value a, Value b);
  /// `value` where the condition holds, and 0 elsewhere.
  Value mask(Value condition, Value value);

  Value load(Value buffer, ValueRange indices);
  void store(Value value, Value buffer, ValueRange indices,
             Value condition = nullptr);

  /// Between row-major positions and indices.
  Value linearize(llvm::ArrayRef<Value> indices, llvm::ArrayRef<int64_t> shape);
  Indices delinearize(Value position, llvm::ArrayRef<int64_t> shape);

  /// `body(i, values)` returns the next values.
  llvm::SmallVector<Value>
  loop(int64_t count, ValueRange initial,
       llvm::function_ref<llvm::SmallVector<Value>(Value, ValueRange)> body);

  /// Makes an index that runs from `least` to `most` safe for a dimension of
  /// `size`, and narrows `isInside` to where it needed no change.
  Value confine(Value index, int64_t least, int64_t most, int64_t size,
                Value &isInside);

  /// The input that a tap of an output reads, along dimension `dim` of the
  /// window. `inputs` and `outputs` are the sizes along it.
  Value followTap(WindowAttr window, size_t dim, Value output, Value tap,
                  int64_t inputs, int64_t outputs, Value &isInside);
  /// The reverse: the output that reads an input with a tap.
  Value retraceTap(WindowAttr window, size_t dim, Value input, Value tap,
                   int64_t inputs, int64_t outputs, Value &isInside);
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_LOWERING_SCALARBUILDER_H
