//===- Item.cpp - What an ONNX value is imported as -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Item.h"

#include <cmath>

using namespace mlir;
using namespace mlir::stan::onnx_import;
namespace onnx_import = mlir::stan::onnx_import;

std::optional<size_t> onnx_import::findBatch(ArrayRef<int64_t> shape) {
  const auto *found = llvm::find_if(shape, hasBatch);
  if (found == shape.end())
    return std::nullopt;
  return found - shape.begin();
}

std::optional<Shape> onnx_import::broadcast(ArrayRef<int64_t> a,
                                            ArrayRef<int64_t> b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Shape shape(a);
  for (auto [size, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(b))) {
    if (size == 1)
      size = other;
    else if (other != 1 && other != size)
      return std::nullopt;
  }
  return shape;
}

double Constant::at(ArrayRef<int64_t> index) const {
  int64_t position = 0;
  for (auto [size, i] : llvm::zip(shape, index.take_back(shape.size())))
    position = position * size + (size == 1 ? 0 : i);
  return values[position];
}

int64_t onnx_import::roundToInteger(double value) {
  constexpr double Limit = 0x1p62;
  return static_cast<int64_t>(std::fmin(std::fmax(value, -Limit), Limit));
}

ArrayRef<int64_t> Item::getShape() const {
  if (constant)
    return constant->shape;
  return value ? stan::getShape(value) : ArrayRef<int64_t>();
}
