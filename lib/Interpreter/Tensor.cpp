//===- Tensor.cpp - A row-major array of doubles --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Interpreter/Tensor.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ErrorHandling.h"

#include <numeric>
#include <utility>

using namespace llvm;
using namespace mlir::stan::interpreter;

static size_t count(Shape shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1},
                         std::multiplies<>());
}

void mlir::stan::interpreter::forEachIndex(Shape shape,
                                           function_ref<void(Index)> visit) {
  SmallVector<int64_t> index(shape.size());
  for (size_t left = count(shape); left > 0; --left) {
    visit(index);
    for (size_t i = shape.size(); i > 0 && ++index[i - 1] == shape[i - 1]; --i)
      index[i - 1] = 0;
  }
}

Tensor::Tensor(Shape shape, std::vector<double> values)
    : shape(shape), elements(std::move(values)) {
  if (elements.size() != count(shape))
    report_fatal_error("a tensor needs one value for each element");
}

Tensor Tensor::filled(Shape shape, double value) {
  return {shape, std::vector<double>(count(shape), value)};
}

Tensor Tensor::generate(Shape shape, function_ref<double(Index)> element) {
  std::vector<double> values;
  values.reserve(count(shape));
  forEachIndex(shape, [&](Index index) { values.push_back(element(index)); });
  return {shape, std::move(values)};
}

ArrayRef<double> Tensor::getRow(int64_t row) const {
  const size_t length = count(getShape().drop_front());
  return getValues().slice(row * length, length);
}

MutableArrayRef<double> Tensor::getRow(int64_t row) {
  const size_t length = count(getShape().drop_front());
  return getValues().slice(row * length, length);
}

bool Tensor::contains(Index index) const {
  for (size_t i = 0; i < shape.size(); ++i)
    if (index[i] < 0 || index[i] >= shape[i])
      return false;
  return true;
}

double Tensor::getBroadcast(Index index) const {
  const Index own = index.take_back(shape.size());
  int64_t position = 0;
  for (size_t i = 0; i < shape.size(); ++i)
    position = position * shape[i] + (shape[i] == 1 ? 0 : own[i]);
  return elements[position];
}
