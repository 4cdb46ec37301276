//===- Passes.h - STAN's passes and their pipeline --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TRANSFORMS_PASSES_H
#define STAN_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "stan/Dialect/Stan/Ops.h"
#include "stan/Dialect/Stank/Ops.h"

#include <map>

namespace mlir::stan {

#define GEN_PASS_DECL
#include "stan/Transforms/Passes.h.inc"

/// A module's dictionary from the names of trials to their microseconds.
inline constexpr llvm::StringLiteral TimingsAttrName = "stan.timings";

inline void setRecipeEntry(ModelOp model, llvm::StringRef key,
                           Attribute value) {
  auto recipes = model.getOps<RecipeOp>();
  auto builder = OpBuilder::atBlockBegin(model.getBody());
  (recipes.empty() ? RecipeOp::create(builder, model.getLoc())
                   : *recipes.begin())
      ->setAttr(key, value);
}

/// What `--stan-resize` can set, such as `fc1.units`, and whether it can pad
/// it.
std::map<std::string, bool> listSizes(ModelOp model);

struct PipelineOptions {
  SetTargetPassOptions target;
  InferShapesPassOptions shapes;
  MepropPassOptions meprop;
  ApplyOptimizerPassOptions optimizer;
  ChooseAlgorithmsPassOptions algorithms;
  /// Whether to make the program of `--stan-list-trials` instead.
  bool listsTrials = false;
  /// At most one of these two asks for its pass.
  bool memoizesSamples = false;
  std::optional<MemoizeExactPassOptions> exact = std::nullopt;
  ShardBatchPassOptions sharding = {};
  SchedulePassOptions schedule = {};
};

/// From a model as written to a program that is ready to print.
/// `--stan-memoize` goes before it.
void buildPipeline(OpPassManager &manager, const PipelineOptions &options);

/// Makes each pass, and `--stan-pipeline`, known on the command line.
void registerPassesAndPipeline();

} // namespace mlir::stan

#endif // STAN_TRANSFORMS_PASSES_H
