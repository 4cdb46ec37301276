//===- PassDetail.h - What the passes share ---------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_LIB_TRANSFORMS_PASSDETAIL_H
#define STAN_LIB_TRANSFORMS_PASSDETAIL_H

#include "stan/Dialect/Stan/TensorBuilder.h"
#include "stan/Transforms/Passes.h"

namespace mlir::stan {

inline int64_t alignUp(int64_t size, int64_t alignment) {
  return llvm::divideCeilSigned(size, alignment) * alignment;
}

/// Reports a pass that was run too early, unless `holds`.
inline bool requirePass(Operation *op, bool holds, llvm::StringRef pass) {
  if (!holds)
    emitError(op->getLoc(), "run --" + pass + " first");
  return holds;
}

/// Reports an option's value that is not among `choices`.
inline bool requireChoice(Operation *op, llvm::StringRef option,
                          llvm::StringRef value,
                          llvm::ArrayRef<llvm::StringRef> choices) {
  if (llvm::is_contained(choices, value))
    return true;
  emitError(op->getLoc(), "there is no " + option + " '" + value + "'" +
                              suggest(value, choices));
  return false;
}

/// Erases the layer that defines `root` if it is unused, and then likewise its
/// operands.
inline void eraseIfUnused(Value root) {
  llvm::SetVector<Operation *> worklist;
  worklist.insert(root.getDefiningOp());
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val();
    if (!op->use_empty())
      continue;
    for (const Value operand : op->getOperands())
      worklist.insert(operand.getDefiningOp());
    op->erase();
  }
}

/// Of a model whose layers have not been expanded.
inline bool isShaped(ModelOp model) {
  OutputOp output = *model.getOps<OutputOp>().begin();
  return output.getLoss() &&
         llvm::none_of(output->getOperandTypes(), llvm::IsaPred<PendingType>);
}

inline bool requireSteps(ModelOp model) {
  return requirePass(model, !model.getOps<StepOp>().empty(),
                     "stan-expand-layers");
}

inline bool requireGradients(ModelOp model) {
  const bool isDifferentiated =
      !model.walk([](MinimizeOp) { return WalkResult::interrupt(); })
           .wasInterrupted();
  return requireSteps(model) &&
         requirePass(model, isDifferentiated, "stan-differentiate");
}

inline bool requireTarget(ModelOp model) {
  return requirePass(model, model.getTargetAttr() != nullptr,
                     "stan-set-target");
}

inline bool requireLaunches(stank::ProgramOp program) {
  auto isLoose = [](Operation &op) {
    return stank::isStage(&op) && !stank::standsAlone(&op);
  };
  const bool areFormed =
      llvm::none_of(program.getOps<stank::StepOp>(), [&](stank::StepOp step) {
        return llvm::any_of(*step.getBody(), isLoose);
      });
  return requirePass(program, areFormed, "stank-form-launches");
}

/// Whether the step has a product that runs only in a `stank.repeat`.
inline bool needsLoop(stank::StepOp step) {
  return step
      .walk([](stank::ProductOp product) {
        return product.getAlgorithm().getMethod() == Method::Sliced
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Of a model whose layers have been expanded.
inline int64_t getBatchSize(ModelOp model) {
  for (FeedOp feed : model.getOps<FeedOp>())
    if (getLayerName(feed) == "sample_rows")
      return feed.getType().getNumElements();
  return 1;
}

} // namespace mlir::stan

#endif // STAN_LIB_TRANSFORMS_PASSDETAIL_H
