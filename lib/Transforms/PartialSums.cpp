//===- PartialSums.cpp - Spread a sum over the device ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "PartialSums.h"

#include "stan/Dialect/Stan/TensorBuilder.h"

using namespace mlir;
using namespace mlir::stan;

/// A tallying map gives each thread of a block eight lanes.
static constexpr int64_t MostTalliedChannels = 2048;
/// The fewest elements that are worth a block.
static constexpr int64_t BlockElements = 4096;

void stan::splitIntoParts(ProductOp product, int64_t parts) {
  Value result = product.getResult();
  SmallVector<int64_t> shape(getShape(result));
  shape.insert(shape.begin(), parts);
  TensorBuilder b(product.getLoc(), product.getContext());
  b.setInsertionPointAfter(product);
  result.setType(b.floats(shape));
  const Value whole = b.sum(result, {0});
  result.replaceAllUsesExcept(whole, whole.getDefiningOp());
  setLayerName(whole.getDefiningOp(), getLayerName(product));
  setLayerName(product, getLayerName(product) + ".parts");
}

/// For each value, the last product that it follows from element by element.
static DenseMap<Value, ProductOp> findSources(StepOp step) {
  DenseMap<Value, ProductOp> sources;
  for (Operation &op : *step.getBody()) {
    if (auto product = dyn_cast<ProductOp>(op))
      sources[product] = product;
    if (!op.hasTrait<Pointwise>())
      continue;
    ProductOp last;
    for (const Value operand : op.getOperands())
      if (const ProductOp source = sources.lookup(operand);
          source && (!last || last->isBeforeInBlock(source)))
        last = source;
    sources[op.getResult(0)] = last;
  }
  return sources;
}

/// Whether these images are not, or had better not be, computed in a stack.
static bool areSpread(ArrayRef<int64_t> shape, ProductOp source,
                      TargetAttr target) {
  const Method method =
      source ? source.getAlgorithmAttr().getMethod() : Method::Direct;
  if (method == Method::Direct)
    return countElements(shape.drop_front()) * target.getOperandBytes() >
           target.getSharedBytes();
  return method != Method::Resident;
}

void stan::splitBatchSums(StepOp step, TargetAttr target) {
  const DenseMap<Value, ProductOp> sources = findSources(step);
  const bool isLoop = llvm::any_of(step.getOps<ProductOp>(), [](ProductOp op) {
    return op.getAlgorithmAttr().getMethod() == Method::Sliced;
  });
  for (ReduceOp reduce : step.getOps<ReduceOp>()) {
    const ArrayRef<int64_t> dimensions = reduce.getDimensions();
    if (dimensions.size() < 2 || dimensions.front() != 0)
      continue;
    const Value terms = reduce.getInput();
    const ArrayRef<int64_t> shape = getShape(terms);
    const bool isTally =
        target.isCuda() && !isLoop && reduce.getCombiner() == Combiner::Sum &&
        shape.size() == 4 && dimensions == ArrayRef<int64_t>{0, 2, 3} &&
        shape[1] <= MostTalliedChannels &&
        areSpread(shape, sources.lookup(terms), target);

    // Otherwise there is a part for each sample, which a stack can compute.
    TensorBuilder b(reduce.getLoc(), reduce);
    const int64_t blocks = std::clamp<int64_t>(
        countElements(shape) / BlockElements, 1, 2 * target.getUnits());
    const Value parts =
        isTally
            ? TallyOp::create(b, b.floats({blocks, shape[1]}), terms)
            : b.reduce(reduce.getCombiner(), terms, dimensions.drop_front());
    reduce.getInputMutable().assign(
        TensorBuilder::named(parts, getLayerName(reduce) + ".parts"));
    reduce.setDimensions({0});
  }
}
