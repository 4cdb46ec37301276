//===- Model.cpp - Checks a model -----------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/Ops.h"

#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::stan;

static constexpr int64_t FormatVersion = 1;

template <class... Ops>
static LogicalResult verifyAtMostOne(ModelOp model, StringRef what) {
  Operation *first = nullptr;
  for (Operation &op : *model.getBody()) {
    if (!isa<Ops...>(op))
      continue;
    if (first)
      return emitError(op.getLoc(), "a model can have only one " + what)
                 .attachNote(first->getLoc())
             << "the first is here";
    first = &op;
  }
  return success();
}

/// Parameters and settings are found by the name of their layer.
static LogicalResult verifyNames(ModelOp model) {
  llvm::StringMap<Operation *> owners;
  auto claim = [&](Operation *op, const Twine &name) -> LogicalResult {
    auto [entry, isNew] = owners.try_emplace(name.str(), op);
    if (isNew)
      return success();
    return emitError(op->getLoc(), "the name '" + name + "' is taken")
               .attachNote(entry->second->getLoc())
           << "it is first used here";
  };
  for (Operation &op : *model.getBody()) {
    const SmallVector<StringRef> parameters = getOwnParameters(&op);
    if (parameters.empty() &&
        !isa<ConvOp, DenseOp, ParameterOp, DropoutOp, LrnOp>(op))
      continue;
    const StringRef name = getLayerName(&op);
    if (name.empty())
      return emitLayerError(&op)
             << "needs a name; give its result one, such as %layer1";
    if (failed(claim(&op, name)))
      return failure();
    for (const StringRef role : parameters)
      if (failed(claim(&op, name + "." + role)))
        return failure();
  }
  return success();
}

static LogicalResult verifyTypes(ModelOp model) {
  int64_t batchSize = 1;
  for (InputOp input : model.getOps<InputOp>())
    if (auto type = dyn_cast<RankedTensorType>(input.getType()))
      batchSize = type.getRank() > 0 ? type.getDimSize(0) : 1;
  for (const ShapeRule layer : model.getOps<ShapeRule>())
    if (failed(stan::detail::verifyInferredType(layer, batchSize)))
      return failure();
  return success();
}

LogicalResult ModelOp::verifyRegions() {
  if (getVersion() > FormatVersion)
    return mlir::emitError(getLoc())
           << "the model has format version " << getVersion()
           << ", but this STAN reads up to " << FormatVersion << "; upgrade it";
  if (getDefaults() > LatestDefaults)
    return mlir::emitError(getLoc())
           << "the model has 'defaults' " << *getDefaults()
           << ", but this STAN knows up to " << LatestDefaults
           << "; upgrade it";
  if (failed(verifyAtMostOne<RecipeOp>(*this, "'stan.recipe'")) ||
      failed(verifyTypes(*this)))
    return failure();
  if (!getOps<StepOp>().empty())
    return success();

  for (Operation &op : *getBody())
    if (!isa<ShapeRule, OutputOp, RecipeOp>(op))
      return emitLayerError(&op) << "is not a layer";
  if (getOps<InputOp>().empty())
    return mlir::emitError(getLoc(), "the model has no 'stan.input'");
  if (getOps<OutputOp>().empty())
    return mlir::emitError(getLoc(), "the model has no 'stan.output'");
  return success(succeeded(verifyAtMostOne<InputOp>(*this, "'stan.input'")) &&
                 succeeded(verifyAtMostOne<OutputOp>(*this, "'stan.output'")) &&
                 succeeded(verifyAtMostOne<LabelsOp, TargetsOp>(
                     *this, "'stan.labels' or 'stan.targets'")) &&
                 succeeded(verifyNames(*this)));
}
