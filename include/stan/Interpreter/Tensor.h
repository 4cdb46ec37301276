//===- Tensor.h - A row-major array of doubles ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_INTERPRETER_TENSOR_H
#define STAN_INTERPRETER_TENSOR_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <vector>

namespace mlir::stan::interpreter {

using Shape = llvm::ArrayRef<int64_t>;
using Index = llvm::ArrayRef<int64_t>;

/// Visits the indices of `shape` in row-major order. A scalar has one.
void forEachIndex(Shape shape, llvm::function_ref<void(Index)> visit);

/// The row-major position of `index`.
inline int64_t linearize(Index index, Shape shape) {
  int64_t position = 0;
  for (size_t i = 0; i < shape.size(); ++i)
    position = position * shape[i] + index[i];
  return position;
}

/// Doubles hold the dialect's integers and truth values exactly, so one element
/// type serves for all.
class Tensor {
public:
  Tensor(double scalar = 0) : elements{scalar} {}
  /// Requires one value for each element.
  Tensor(Shape shape, std::vector<double> values);

  static Tensor filled(Shape shape, double value);
  static Tensor generate(Shape shape,
                         llvm::function_ref<double(Index)> element);

  Shape getShape() const { return shape; }
  int64_t getSize(size_t dimension) const { return shape[dimension]; }
  llvm::ArrayRef<double> getValues() const { return elements; }
  llvm::MutableArrayRef<double> getValues() { return elements; }

  /// The elements whose first index is `row`.
  llvm::ArrayRef<double> getRow(int64_t row) const;
  llvm::MutableArrayRef<double> getRow(int64_t row);

  Tensor reshape(Shape to) const { return {to, elements}; }

  bool contains(Index index) const;
  double operator[](Index index) const {
    return elements[linearize(index, shape)];
  }
  double &operator[](Index index) { return elements[linearize(index, shape)]; }

  /// As if the tensor had endless zeros around it.
  double getPadded(Index index) const {
    return contains(index) ? (*this)[index] : 0;
  }
  /// `index` is into a shape that this one broadcasts to, by NumPy's rule.
  double getBroadcast(Index index) const;

private:
  llvm::SmallVector<int64_t> shape;
  std::vector<double> elements;
};

} // namespace mlir::stan::interpreter

#endif // STAN_INTERPRETER_TENSOR_H
