//===- Weights.h - The weights that a model starts from ---------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_IMPORT_WEIGHTS_H
#define STAN_IMPORT_WEIGHTS_H

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace mlir::stan {

struct Weight {
  std::vector<int64_t> shape;
  /// In row-major order.
  std::vector<float> values;
};

/// By the name of the parameter. One that is absent keeps its initialiser.
using Weights = std::map<std::string, Weight>;

} // namespace mlir::stan

#endif // STAN_IMPORT_WEIGHTS_H
