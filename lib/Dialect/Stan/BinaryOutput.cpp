//===- BinaryOutput.cpp - Outputs that decide yes or no -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stan/BinaryOutput.h"

#include "stan/Dialect/Stan/ReshapeLike.h"

using namespace mlir;
using namespace mlir::stan;

/// Whether `probabilities` are the sigmoid of `logits`, element by element.
static bool isSigmoidOf(Value probabilities, Value logits) {
  probabilities = findValueBeforeReshapes(probabilities);
  logits = findValueBeforeReshapes(logits);
  if (auto sigmoid = probabilities.getDefiningOp<SigmoidOp>())
    return logits == findValueBeforeReshapes(sigmoid->getOperand(0));
  auto first = probabilities.getDefiningOp<TransposeOp>();
  auto second = logits.getDefiningOp<TransposeOp>();
  return first && second && first.getOrder() == second.getOrder() &&
         first.getInput().getType() == second.getInput().getType() &&
         isSigmoidOf(first.getInput(), second.getInput());
}

bool BinaryOutput::allowsOneHotTargets() const {
  const ArrayRef<int64_t> shape = getShape(targets->getResult(0));
  return shape.size() == 2 && shape[1] > 1;
}

std::optional<BinaryOutput> BinaryOutput::find(ModelOp model) {
  OutputOp output = *model.getOps<OutputOp>().begin();
  const Value prediction = findValueBeforeReshapes(output.getPrediction());
  for (auto loss : model.getOps<SigmoidCrossEntropyOp>()) {
    const Value logits = findValueBeforeReshapes(loss.getLogits());
    auto targets =
        findValueBeforeReshapes(loss.getTarget()).getDefiningOp<TargetsOp>();
    if (!targets || countElements(getShape(targets.getResult())) !=
                        countElements(getShape(logits)))
      continue;
    if (logits == prediction)
      return BinaryOutput{targets, /*isProbability=*/false};
    if (isSigmoidOf(prediction, logits))
      return BinaryOutput{targets, /*isProbability=*/true};
  }
  return std::nullopt;
}
