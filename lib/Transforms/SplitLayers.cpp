//===- SplitLayers.cpp - Share a layer's filters among the ranks ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Outside a split layer, a rank has its own samples and all their channels.
// Inside, it has all samples and its own filters. So x is gathered, the partial
// sums of dx are scattered, and y and dy trade samples for filters.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

namespace mlir::stan {
#define GEN_PASS_DEF_SPLITLAYERSPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

static SmallVector<int64_t> withSize(ArrayRef<int64_t> shape, size_t dimension,
                                     int64_t size) {
  SmallVector<int64_t> changed(shape);
  changed[dimension] = size;
  return changed;
}

static bool isSplittableProduct(ProductOp product, Scheme scheme) {
  const WindowAttr window = product.getWindowAttr();
  return (!window || (scheme == Scheme::Model && window.getGroups() == 1)) &&
         !product.getLhs().getDefiningOp()->hasTrait<Storage>();
}

/// The product that this use of a weight makes it part of, if that is all.
static ProductOp getProductOfWeight(OpOperand &use) {
  if (auto gradient = dyn_cast<GradientOp>(use.getOwner())) {
    auto product = gradient.getValue().getDefiningOp<ProductOp>();
    const bool isOwn = product && product->hasOneUse() &&
                       product.getRole() == ProductRole::WeightGrad;
    return isOwn ? product : nullptr;
  }
  auto product = dyn_cast<ProductOp>(use.getOwner());
  const bool isWeight = product && use.getOperandNumber() == 1 &&
                        product.getRole() != ProductRole::WeightGrad;
  return isWeight ? product : nullptr;
}

/// Empty if the weight must stay whole.
static SmallVector<ProductOp> findSplittableProducts(ParameterOp weight,
                                                     ShardingAttr sharding) {
  const SmallVector<int64_t> shape = weight.getShape();
  if (shape.empty() || shape[0] < sharding.getRanks() ||
      weight.getWholeRows() ||
      ArrayRef<int64_t>(weight.getStoredShape().value_or(shape)).take_front() !=
          ArrayRef(shape[0]))
    return {};
  SmallVector<ProductOp> products;
  for (OpOperand &use : weight->getUses()) {
    const ProductOp product = getProductOfWeight(use);
    if (!product || !isSplittableProduct(product, sharding.getScheme()))
      return {};
    products.push_back(product);
  }
  return products;
}

namespace {
class LayerSplitter {
public:
  explicit LayerSplitter(ModelOp model)
      : b(model.getLoc(), model.getContext()),
        ranks(model.getShardingAttr().getRanks()) {}

  void split(ParameterOp weight, ArrayRef<ProductOp> products) {
    const int64_t filters = weight.getShape()[0];
    const int64_t share = llvm::divideCeilSigned(filters, ranks);
    // A named variance depends on the whole shape.
    if (const Initializer start = getInitializer(weight);
        start.kind != "constant")
      weight->setAttr(start.kind, b.getF64FloatAttr(start.scale));
    weight.setWholeRowsAttr(b.getI64IntegerAttr(filters));
    if (const auto stored = weight.getStoredShape())
      weight.setStoredShapeAttr(b.getI64ArrayAttr(withSize(*stored, 0, share)));
    weight.setShapeAttr(
        b.getI64ArrayAttr(withSize(weight.getShape(), 0, share)));
    weight.getResult().setType(b.floats(weight.getShape()));
    for (const ProductOp product : products)
      rewrite(product, b.floats(weight.getShape()));
  }

private:
  void rewrite(ProductOp product, RankedTensorType weight) {
    b.setLoc(product.getLoc());
    const int64_t share = weight.getDimSize(0);
    const ProductRole role = product.getRole();
    const StringRef name = getLayerName(product);
    const Value lhs = product.getLhs();
    product.getLhsMutable().assign(
        role == ProductRole::Forward ? gather(lhs) : toFilters(lhs, share));
    Value result = product.getResult();
    if (role == ProductRole::WeightGrad) {
      product.getRhsMutable().assign(gather(product.getRhs()));
      result.setType(weight);
      return;
    }

    const ArrayRef<int64_t> own = getShape(result);
    SmallVector<int64_t> shape = withSize(own, 0, own[0] * ranks);
    if (role == ProductRole::Forward)
      shape[1] = share;
    result.setType(b.floats(shape));
    const auto uses =
        llvm::to_vector(llvm::make_pointer_range(result.getUses()));
    b.setInsertionPointAfter(product);
    const Value replacement =
        role == ProductRole::Forward
            ? toSamples(result, own[1], name)
            : TensorBuilder::named(
                  ReduceScatterOp::create(b, b.floats(own), result),
                  name + ".total");
    for (OpOperand *use : uses)
      use->set(replacement);
  }

  /// Every rank's rows of `value`.
  Value gather(Value value) {
    Value &all = gathered[value];
    if (all)
      return all;
    b.setInsertionPointAfterValue(value);
    const ArrayRef<int64_t> shape = getShape(value);
    all = AllGatherOp::create(b, b.floats(withSize(shape, 0, shape[0] * ranks)),
                              value);
    return TensorBuilder::named(all, nameOf(value) + ".gathered");
  }

  /// From [samples, filters, ...] to [ranks * samples, share, ...].
  Value toFilters(Value value, int64_t share) {
    Value &turned = byFilters[value];
    if (turned)
      return turned;
    b.setInsertionPointAfterValue(value);
    const ArrayRef<int64_t> shape = getShape(value);
    const Value padded = b.restride(value, 1, {0, ranks * share});
    const Value dealt =
        regroup(padded, {shape[0], ranks, share}, {ranks * shape[0], share});
    turned = AllToAllOp::create(b, dealt.getType(), dealt);
    return TensorBuilder::named(turned, nameOf(value) + ".by_filters");
  }

  /// The reverse of that.
  Value toSamples(Value value, int64_t filters, StringRef name) {
    const int64_t samples = getShape(value)[0] / ranks;
    const int64_t share = getShape(value)[1];
    const Value turned = TensorBuilder::named(
        AllToAllOp::create(b, value.getType(), value), name + ".by_samples");
    return b.restride(
        regroup(turned, {ranks, samples, share}, {samples, ranks * share}), 1,
        {0, filters});
  }

  /// Reads the first two dimensions as `three`, swaps the first two of those,
  /// and reads them as `two`.
  Value regroup(Value value, ArrayRef<int64_t> three, ArrayRef<int64_t> two) {
    const ArrayRef<int64_t> rest = getShape(value).drop_front(2);
    auto before = [&](ArrayRef<int64_t> first) {
      return llvm::to_vector(llvm::concat<const int64_t>(first, rest));
    };
    auto order = llvm::to_vector(llvm::seq(std::ssize(rest) + 3));
    std::swap(order[0], order[1]);
    return b.reshape(b.transpose(b.reshape(value, before(three)), order),
                     before(two));
  }

  /// Its own name, or else that of its layer.
  static StringRef nameOf(Value value) {
    Operation *op = value.getDefiningOp();
    if (!getLayerName(op).empty())
      return getLayerName(op);
    auto layer = op->getLoc()->findInstanceOf<NameLoc>();
    return layer ? layer.getName().getValue() : "value";
  }

  TensorBuilder b;
  int64_t ranks;
  /// A layer's products, and the layers of a fork, share these.
  DenseMap<Value, Value> gathered, byFilters;
};

struct SplitLayers : stan::impl::SplitLayersPassBase<SplitLayers> {
  void runOnOperation() override {
    ModelOp model = getOperation();
    const ShardingAttr sharding = model.getShardingAttr();
    if (!sharding || sharding.getScheme() == Scheme::Data)
      return;
    if (!requireGradients(model))
      return signalPassFailure();
    LayerSplitter splitter(model);
    for (const ParameterOp weight : model.getOps<ParameterOp>())
      if (const auto products = findSplittableProducts(weight, sharding);
          !products.empty())
        splitter.split(weight, products);
  }
};
} // namespace
