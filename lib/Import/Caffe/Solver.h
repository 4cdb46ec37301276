//===- Solver.h - A solver as a recipe --------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_IMPORT_CAFFE_SOLVER_H
#define STAN_LIB_IMPORT_CAFFE_SOLVER_H

#include "Net.h"
#include "stan/Dialect/Stan/Ops.h"

namespace mlir::stan::caffe {

struct Solver {
  proto::SolverParameter fields;
  Place place;

  const proto::SolverParameter *operator->() const { return &fields; }
};

/// The batch size comes from `input`, and the rest from `solver` if there is
/// one.
LogicalResult addRecipe(ModelOp model, const Solver *solver,
                        const Layer &input);

} // namespace mlir::stan::caffe

#endif // STAN_LIB_IMPORT_CAFFE_SOLVER_H
