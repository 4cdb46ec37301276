//===- Attributes.h - The stan dialect and its attributes -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_DIALECT_STAN_ATTRIBUTES_H
#define STAN_DIALECT_STAN_ATTRIBUTES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include <array>

#include "stan/Dialect/Stan/Dialect.h.inc"
#include "stan/Dialect/Stan/Enums.h.inc"

namespace mlir::stan {
inline bool isLibrary(Method method) {
  return method == Method::Cudnn || method == Method::Cublas;
}
} // namespace mlir::stan

#define GET_ATTRDEF_CLASSES
#include "stan/Dialect/Stan/Attributes.h.inc"
#define GET_TYPEDEF_CLASSES
#include "stan/Dialect/Stan/Types.h.inc"

namespace mlir::stan {

/// Height and width.
using Pair = std::array<int64_t, 2>;

/// The limit on any one size in a model file.
inline constexpr int64_t MaxSize = int64_t{1} << 24;

/// The limit on the dimensions of a tensor in a model file.
inline constexpr size_t MaxRank = 6;

bool isIndex(Attribute attribute);
bool isIndices(Attribute attribute);
bool isMargin(Attribute attribute);
bool isSize(Attribute attribute);
bool isPair(Attribute attribute);
bool isShape(Attribute attribute);
bool isNumber(Attribute attribute);
bool isPadding(Attribute attribute);

int64_t toInteger(Attribute attribute);
llvm::SmallVector<int64_t> toIntegers(Attribute attribute);
Pair toPair(Attribute attribute);
double toNumber(Attribute attribute);

/// The number of elements of a shape; INT64_MAX if that overflows.
int64_t countElements(llvm::ArrayRef<int64_t> shape);

/// The shapes of x, w and y in y = x * w, whichever product is computed.
struct ProductShapes {
  llvm::ArrayRef<int64_t> x, w, y;
  /// How many partial sums a weight gradient has, or 0 if it is whole.
  int64_t parts = 0;

  static ProductShapes get(ProductRole role, llvm::ArrayRef<int64_t> lhs,
                           llvm::ArrayRef<int64_t> rhs,
                           llvm::ArrayRef<int64_t> result);

  /// Whether they describe a layer with this window, which is null if dense.
  bool areConsistent(WindowAttr window) const;
};

} // namespace mlir::stan

#endif // STAN_DIALECT_STAN_ATTRIBUTES_H
