//===- Resize.cpp - Sets the widths of layers -----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::stan {
#define GEN_PASS_DEF_RESIZEPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static bool makesOwnWeights(Operation *op) {
  return llvm::any_of(getOwnParameters(op), [](StringRef role) {
    return role.starts_with("weight");
  });
}

/// The layers by the names of their sizes.
static std::map<std::string, Operation *> findSizedLayers(ModelOp model) {
  std::map<std::string, Operation *> layers;
  for (Operation &op : *model.getBody())
    for (const StringRef size : {"units", "filters"})
      if (op.hasAttr(size) && !getLayerName(&op).empty() &&
          makesOwnWeights(&op))
        layers[(getLayerName(&op) + "." + size).str()] = &op;
  return layers;
}

/// Whether each of its outputs has a weight for each channel of its input.
static bool mixesAllChannels(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  return (isa<DenseOp>(op) || (conv && conv.getGroups() == 1)) &&
         makesOwnWeights(op);
}

/// Whether a last channel of zeros stays one, with no effect on the others.
static bool keepsZeros(Operation *op) {
  if (auto lrn = dyn_cast<LrnOp>(op))
    return lrn.getK() > 0;
  return op->getNumOperands() == 1 &&
         isa<AvgPoolOp, BatchNormOp, DetachOp, DropoutOp, EluOp, FlattenOp,
             GeluOp, HardSwishOp, LeakyReluOp, MaxPoolOp, ReluOp, TanhOp>(op);
}

/// The values to mask so that padding `layer` has no effect; none if no masks
/// would do.
static std::optional<SmallVector<Value>> findValuesToMask(Operation *layer) {
  if (!mixesAllChannels(layer))
    return std::nullopt;
  SmallVector<Value> masked;
  SmallVector<Operation *> pending(layer->getUsers());
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    if (mixesAllChannels(op))
      continue;
    if (isa<DenseOp>(layer) && isa<HardSigmoidOp, SigmoidOp, SoftplusOp>(op))
      masked.push_back(op->getResult(0));
    else if (!keepsZeros(op))
      return std::nullopt;
    llvm::append_range(pending, op->getUsers());
  }
  return masked;
}

static LogicalResult padLayer(Operation *layer) {
  const std::optional<SmallVector<Value>> masked = findValuesToMask(layer);
  if (!masked)
    return emitLayerError(layer)
           << "cannot be padded, as its width would change what follows";
  if (masked->empty())
    return success();

  OpBuilder b(layer);
  const Type pending = PendingType::get(layer->getContext());
  auto mask = ParameterOp::create(
      b, layer->getLoc(), TypeRange(pending), ValueRange(),
      {b.getNamedAttr("shape", b.getArrayAttr(layer->getAttr("units"))),
       b.getNamedAttr("frozen", b.getBoolAttr(true))});
  setLayerName(mask, getLayerName(layer) + ".mask");
  for (Value value : *masked) {
    b.setInsertionPointAfterValue(value);
    auto product = MulOp::create(b, layer->getLoc(), TypeRange(pending),
                                 ValueRange{value, mask});
    setLayerName(product, getLayerName(value.getDefiningOp()) + ".masked");
    value.replaceAllUsesExcept(product, product);
  }
  return success();
}

std::map<std::string, bool> stan::listSizes(ModelOp model) {
  std::map<std::string, bool> sizes;
  for (const auto &[name, layer] : findSizedLayers(model))
    sizes[name] = findValuesToMask(layer).has_value();
  return sizes;
}

namespace {
struct Resize : stan::impl::ResizePassBase<Resize> {
  using Base::Base;

  void runOnOperation() override {
    const ModelOp model = getOperation();
    const std::map<std::string, Operation *> layers = findSizedLayers(model);
    const auto names =
        llvm::to_vector_of<StringRef>(llvm::make_first_range(layers));
    auto find = [&](StringRef name) {
      return requireChoice(model, "size", name, names) ? layers.at(name.str())
                                                       : nullptr;
    };

    for (const StringRef setting : sizes) {
      const auto [name, text] = setting.rsplit('=');
      Operation *layer = find(name);
      if (!layer)
        return signalPassFailure();
      int64_t size = 0;
      if (!llvm::to_integer(text, size, 10) || size < 1 || size > MaxSize) {
        emitLayerError(layer)
            << "needs a size from 1 to 2^24, but is given '" << text << "'";
        return signalPassFailure();
      }
      layer->setAttr(name.rsplit('.').second,
                     Builder(model).getI64IntegerAttr(size));
    }
    for (const StringRef name : padded)
      if (Operation *layer = find(name); !layer || failed(padLayer(layer)))
        return signalPassFailure();
  }
};
} // namespace
