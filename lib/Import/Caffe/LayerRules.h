//===- LayerRules.h - How each type of layer is translated ------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_LAYERRULES_H
#define STAN_LIB_IMPORT_CAFFE_LAYERRULES_H

#include "Net.h"

namespace mlir::stan::caffe {

class NetBuilder;

struct LayerRule {
  struct Range {
    int least;
    int most;
  };
  static constexpr Range None = {0, 0};
  static constexpr Range One = {1, 1};
  static constexpr Range Many = {1, std::numeric_limits<int>::max()};

  StringRef type;
  LogicalResult (*translate)(NetBuilder &b, const Layer &layer);
  Range bottoms = One;
  Range tops = One;
};

/// Null if the type is not supported.
const LayerRule *findRule(StringRef type);

ArrayRef<LayerRule> getDataRules();
ArrayRef<LayerRule> getWindowRules();
ArrayRef<LayerRule> getLearnedRules();
ArrayRef<LayerRule> getElementwiseRules();
ArrayRef<LayerRule> getShapingRules();
ArrayRef<LayerRule> getLossRules();

bool isDataLayer(const Layer &layer);

/// Of a data layer. It is 0 if the layer does not say.
int64_t getBatchSize(const Layer &layer);

/// Makes one of a data layer's tops the model's input.
Value buildInput(NetBuilder &b, const Layer &layer, int top);

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_LAYERRULES_H
