//===- TableCut.h - Where a table best stands for layers --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_TABLECUT_H
#define STAN_LIB_TRANSFORMS_TABLECUT_H

#include "LayerSelection.h"
#include "Steadiness.h"

namespace mlir::stan {

struct TableCut {
  LayerList stored;
  double storedValues = 0;
  /// Of the layers that a step no longer computes.
  double savedWork = 0;
};

/// Looks only at the layers that the output depends on, in a model whose shapes
/// are inferred.
class CutFinder {
public:
  explicit CutFinder(ModelOp model);

  TableCut findCheapestCut() const;
  bool isWorthStoring(const TableCut &cut);

  /// Why the steady layers end where they do.
  std::string explainEnd() const;

  /// The user may expect these to be skipped too.
  void remarkOnFrozenLayers() const;

private:
  Steadiness steadiness;
  InputOp input;
  llvm::DenseSet<Value> rowWise;
  LayerList steady, others;
};

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_TABLECUT_H
