//===- Augment.cpp - Changes how the input is augmented -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "mlir/IR/Verifier.h"

namespace mlir::stan {
#define GEN_PASS_DEF_AUGMENTPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static void setAmount(InputOp input, StringRef key, int64_t pixels) {
  if (pixels > 0)
    input->setAttr(key, Builder(input).getI64IntegerAttr(pixels));
  else if (pixels == 0)
    input->removeAttr(key);
}

namespace {
struct Augment : stan::impl::AugmentPassBase<Augment> {
  using Base::Base;

  void runOnOperation() override {
    for (InputOp input : getOperation().getOps<InputOp>()) {
      setAmount(input, input.getCropPaddingAttrName(), cropPadding);
      setAmount(input, input.getCutoutAttrName(), cutout);
      if (flip > 0)
        input.setFlip(true);
      else if (flip == 0)
        input.removeFlipAttr();
      if (testFlip > 0)
        input.setTestFlip(true);
      else if (testFlip == 0)
        input.removeTestFlipAttr();
      if (augmentTargets >= 0)
        input.setAugmentTargets(augmentTargets > 0);
      if (input.hasOpenCrop() && !storedSize.empty())
        input.setCropAttr(Builder(input).getI64ArrayAttr(*storedSize));
      if (failed(verify(input)))
        return signalPassFailure();
    }
  }
};
} // namespace
