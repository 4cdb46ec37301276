//===- SetTarget.cpp - Says which processor a model is for ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_SETTARGETPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// A CPU program must give the same bits on any number of threads, so it is
/// planned for a nominal processor: work for 16 cores, each with this much of
/// its L2 cache to spare.
static constexpr int64_t NominalCores = 16;
static constexpr int64_t NominalCacheBytes = 512 * int64_t{1024};

namespace {
struct SetTarget : stan::impl::SetTargetPassBase<SetTarget> {
  using Base::Base;

  TargetAttr getTarget(Backend backend) {
    auto emitError = [&] { return mlir::emitError(getOperation().getLoc()); };
    const bool isCuda = backend == Backend::Cuda;
    // With both back ends, the precision is that of the one which has a choice.
    const bool isBF16 =
        isCuda ? precision != "fp32" : precision == "bf16" && !device.empty();
    return TargetAttr::getChecked(
        emitError, &getContext(), backend,
        isBF16 ? Precision::BF16 : Precision::FP32,
        isCuda ? multiprocessors : NominalCores,
        isCuda ? sharedBytes : NominalCacheBytes, isCuda && libraries,
        isCuda ? architecture : int64_t{0}, isCuda ? trials : int64_t{1});
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if ((!device.empty() &&
         !requireChoice(module, "device", device, {"cuda", "cpu"})) ||
        (!precision.empty() &&
         !requireChoice(module, "precision", precision, {"bf16", "fp32"})))
      return signalPassFailure();

    const TargetAttr first =
        getTarget(device == "cpu" ? Backend::Cpu : Backend::Cuda);
    if (!first)
      return signalPassFailure();
    for (ModelOp model : llvm::to_vector(module.getOps<ModelOp>())) {
      if (model.getTarget() && device.empty())
        continue;
      model.setTargetAttr(first);
      if (device.empty()) {
        ModelOp copy = model.clone();
        copy.setTargetAttr(getTarget(Backend::Cpu));
        module.getBody()->getOperations().insertAfter(model->getIterator(),
                                                      copy);
      }
    }
  }
};
} // namespace
