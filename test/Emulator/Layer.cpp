//===- Layer.cpp - Layers, and their products in plain loops --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Emulator/Layer.h"

#include <algorithm>
#include <gtest/gtest.h>

namespace stan::test {
namespace {

/// A row-major NCHW array; a matrix has one pixel.
struct Tensor {
  Tensor(std::vector<int> shape, Values &values)
      : sizes(std::move(shape)), values(values) {
    sizes.resize(4, 1);
  }

  double &at(int n, int c, int y, int x) const {
    return values[((n * sizes[1] + c) * sizes[2] + y) * sizes[3] + x];
  }

  std::vector<int> sizes;
  Values &values;
};

} // namespace

/// Adds the terms that involve y[n][filter][row][column] to the tensor that
/// `role` computes. `w` has that filter in `weightRow`.
static void addTerms(Role role, const Geometry &geometry, const Tensor &x,
                     const Tensor &w, double &y, int n, int firstChannel,
                     int weightRow, int row, int column) {
  for (int i = 0; i < w.sizes[2]; ++i) {
    for (int j = 0; j < w.sizes[3]; ++j) {
      const int down =
          row * geometry.strideY + i * geometry.dilationY - geometry.top;
      const int across =
          column * geometry.strideX + j * geometry.dilationX - geometry.left;
      if (down < 0 || down >= x.sizes[2] || across < 0 || across >= x.sizes[3])
        continue;
      for (int c = 0; c < w.sizes[1]; ++c) {
        double &input = x.at(n, firstChannel + c, down, across);
        double &weight = w.at(weightRow, c, i, j);
        if (role == Role::Forward)
          y += input * weight;
        else if (role == Role::InputGrad)
          input += y * weight;
        else
          weight += y * input;
      }
    }
  }
}

void addProduct(const ProductCase &product, Values lhsValues, Values rhsValues,
                Values &resultValues) {
  const Role role = product.role;
  std::vector<int> resultSizes = product.result.sizes;
  int parts = 1;
  if (role == Role::WeightGrad &&
      resultSizes.size() > product.rhs.sizes.size()) {
    parts = resultSizes.front();
    resultSizes.erase(resultSizes.begin());
  }
  const Tensor lhs(product.lhs.sizes, lhsValues);
  const Tensor rhs(product.rhs.sizes, rhsValues);
  const Tensor result(resultSizes, resultValues);
  const Tensor &y = role == Role::Forward ? result : lhs;
  const Tensor &w = role == Role::WeightGrad ? result : rhs;
  const Tensor &backwardX = role == Role::InputGrad ? result : rhs;
  const Tensor &x = role == Role::Forward ? lhs : backwardX;

  const int filters = y.sizes[1];
  const int groupFilters = filters / product.geometry.groups;
  const int partSamples = (y.sizes[0] + parts - 1) / parts;
  for (int n = 0; n < y.sizes[0]; ++n)
    for (int filter = 0; filter < filters; ++filter)
      for (int row = 0; row < y.sizes[2]; ++row)
        for (int column = 0; column < y.sizes[3]; ++column)
          addTerms(role, product.geometry, x, w, y.at(n, filter, row, column),
                   n, filter / groupFilters * w.sizes[1],
                   n / partSamples * filters + filter, row, column);
}

void checkProduct(const ProductCase &product) {
  // Floats get more bits than bf16 or TF32 would keep. A bf16 result holds
  // integers only up to 256.
  const int bf16Limit = product.result.isBf16 ? 1 : 127;
  const int lhsLimit = product.lhs.isBf16 ? bf16Limit : 4095;
  const bool padsWeights =
      product.isLibrary && product.role != Role::WeightGrad;

  Harness harness(product.step);
  Values expected[Trials];
  for (int trial = 0; trial < Trials; ++trial) {
    const Values lhs = harness.fill(product.lhs, trial, lhsLimit);
    const Values rhs =
        harness.fill(product.rhs, trial, 3, padsWeights ? LanePadding : 1);
    expected[trial] = harness.fill(product.result, trial, 9);
    if (product.isLibrary)
      std::ranges::fill(expected[trial], 0);
    addProduct(product, lhs, rhs, expected[trial]);
  }
  harness.run();
  for (int trial = 0; trial < Trials; ++trial)
    expectNear(harness.read(product.result, trial), expected[trial]);
}

} // namespace stan::test
