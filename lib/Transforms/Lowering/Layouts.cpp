//===- Layouts.cpp - How tensors lie in memory ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Layouts.h"

#include "../Contraction.h"
#include "stan/Dialect/Stan/Sequences.h"
#include "stan/Dialect/Stan/TensorBuilder.h"

using namespace mlir;
using namespace mlir::stan;
using stank::DomainAttr;
using stank::Space;

static constexpr int64_t NoLanes = DomainAttr::NoLanes;

/// Channels. A vector with a value for each sample has no lanes, so that a
/// stack can compute one element of it.
static int64_t getDefaultLanes(ArrayRef<int64_t> shape) {
  return shape.size() >= 2 ? 1 : NoLanes;
}

Operation *stan::getAnchor(StageOp stage) {
  for (Operation &op : *stage.getBody())
    if (isAnchor(&op))
      return &op;
  return nullptr;
}

/// The CPU's template cannot transpose a wider kernel as it packs.
static constexpr int64_t WidestPackedKernel = 32;

Layouts::Layouts(ModelOp model) : target(model.getTargetAttr()) {
  model.walk([&](ProductOp product) {
    const ArrayRef<int64_t> w = product.getShapes().w;
    if (!product.getWindow() && (w.size() == 2 || w[3] <= WidestPackedKernel) &&
        (product.getSkips() ||
         product.getAlgorithmAttr().getMethod() == Method::Sparse))
      readByRows.insert(w);
  });
  model.walk([&](StageOp stage) {
    const int64_t chosen = chooseLanes(stage);
    lanes[stage] = chosen;
    for (AssignOp assign : stage.getOps<AssignOp>())
      lanes.try_emplace(assign.getStorage().getDefiningOp(), chosen);
  });
}

DomainAttr Layouts::makeDomain(ArrayRef<int64_t> shape, int64_t lane) const {
  const int64_t padding = target.getLanePadding();
  const int64_t pitch =
      lane == NoLanes ? 1
                      : llvm::divideCeilSigned(shape[lane], padding) * padding;
  return DomainAttr::get(target.getContext(), shape, lane, pitch);
}

DomainAttr Layouts::getDomain(StageOp stage) const {
  return makeDomain(stage.getExtent(), lanes.lookup(stage));
}

static bool isDirect(ProductOp product) {
  return product.getAlgorithmAttr().getMethod() == Method::Direct;
}

static bool isGrouped(ProductOp product) {
  return product.getWindow() && product.getWindowAttr().getGroups() > 1;
}

bool Layouts::sumsAlongLanes(ProductOp product) {
  return product.getRole() == ProductRole::Forward &&
         (!isGrouped(product) || product.getSkips());
}

/// 0 runs along the filters, and 1 along the channels.
int64_t Layouts::getWeightLanes(ProductOp product) const {
  if (isDirect(product) && sumsAlongLanes(product))
    return 1;
  if (isDirect(product) && isGrouped(product))
    return 0;
  const ArrayRef<int64_t> w = product.getShapes().w;
  const Method method = product.getAlgorithmAttr().getMethod();
  if (target.isCuda() || method == Method::Sparse ||
      (!product.getWindow() && readByRows.contains(w)))
    return 1;
  if (product.getRole() != ProductRole::InputGrad)
    return 0;
  if (isDirect(product) || method == Method::Winograd)
    return 1;
  // The CPU's template transposes weights as it packs them, which is cheaper
  // than updating a second copy. It cannot in a stack, where it packs nothing,
  // or for a very wide kernel.
  const bool isSmall =
      makeDomain(w, 1).getNumElements() * target.getOperandBytes() <=
      target.getSharedBytes();
  return product.getWindow() && (isSmall || w[3] > WidestPackedKernel) ? 1 : 0;
}

/// Where a view puts dimension `dim` of its input; NoLanes if that is
/// regrouped.
static int64_t followView(Operation *view, int64_t dim) {
  if (auto broadcast = dyn_cast<BroadcastOp>(view))
    return broadcast.getDimensions()[dim];
  if (auto transpose = dyn_cast<TransposeOp>(view)) {
    const auto order =
        resolveAxes(transpose.getOrder(), transpose.getOrder().size());
    return llvm::find(order, dim) - order.begin();
  }
  if (isa<RestrideOp>(view))
    return dim;
  int64_t place = 0;
  for (auto [from, to] : findRegroupings(getShape(view->getOperand(0)),
                                         getShape(view->getResult(0)))) {
    place += std::ssize(to);
    dim -= std::ssize(from);
    // Lanes that end a run are still neighbours in the last dimension it makes.
    if (dim < 0)
      return dim == -1 && !to.empty() ? place - 1 : NoLanes;
  }
  return NoLanes;
}

int64_t Layouts::traceLanes(Value value) const {
  Operation *op = value.getDefiningOp();
  if (isa<StageOp>(op))
    return lanes.lookup(op);
  if (!isa<BroadcastOp, ReshapeOp, RestrideOp, TransposeOp>(op))
    return NoLanes;
  const int64_t lane = traceLanes(op->getOperand(0));
  return lane == NoLanes ? NoLanes : followView(op, lane);
}

int64_t Layouts::findLanes(StageOp stage, ArrayRef<int64_t> shape) const {
  // A broadcast tells least, as it may repeat a value across the others' lanes;
  // and the smaller its input, the less.
  int64_t best = getDefaultLanes(shape);
  int64_t mostElements = 0;
  for (Operation &op : *stage.getBody()) {
    for (const Value operand : op.getOperands()) {
      const int64_t lane =
          getShape(operand) == shape ? traceLanes(operand) : NoLanes;
      if (lane == NoLanes)
        continue;
      auto broadcast = operand.getDefiningOp<BroadcastOp>();
      if (!broadcast)
        return lane;
      if (const int64_t elements =
              countElements(getShape(broadcast.getInput()));
          elements > mostElements)
        std::tie(best, mostElements) = std::pair(lane, elements);
    }
  }
  return best;
}

int64_t Layouts::getTermLanes(ReduceOp reduce) const {
  if (std::optional<Contraction> contraction = Contraction::match(reduce))
    return contraction->chooseLanes({traceLanes(contraction->factors[0]),
                                     traceLanes(contraction->factors[1])},
                                    target.getLanePadding());
  return findLanes(cast<StageOp>(reduce->getParentOp()),
                   getShape(reduce.getInput()));
}

int64_t Layouts::chooseLanes(StageOp stage) const {
  Operation *anchor = getAnchor(stage);
  const ArrayRef<int64_t> shape = stage.getExtent();
  if (auto product = dyn_cast_or_null<ProductOp>(anchor)) {
    if (product.getRole() != ProductRole::WeightGrad)
      return 1;
    return getWeightLanes(product) + (product.getShapes().parts > 0 ? 1 : 0);
  }
  if (isa_and_present<AllReduceOp>(anchor))
    return getBufferType(anchor->getOperand(0)).getDomain().getLanes();
  if (auto reduce = dyn_cast_or_null<ReduceOp>(anchor)) {
    const int64_t lane = getTermLanes(reduce);
    const ArrayRef<int64_t> dropped = reduce.getDimensions();
    if (lane != NoLanes && !llvm::is_contained(dropped, lane))
      return lane -
             llvm::count_if(dropped, [&](int64_t d) { return d < lane; });
  }
  const bool feedsProduct = llvm::any_of(
      stage->getUsers(),
      llvm::IsaPred<ProductOp, RecurOp, RecurGradOp, AllGatherOp, AllToAllOp>);
  return anchor || feedsProduct || !stage.getOps<TallyOp>().empty()
             ? getDefaultLanes(shape)
             : findLanes(stage, shape);
}

Type Layouts::getOperandElementType() const {
  if (target.getOperandBytes() == 2)
    return BFloat16Type::get(target.getContext());
  return Float32Type::get(target.getContext());
}

/// Images and the operands of products have the run's precision. Sums, logits
/// and the gradients of parameters stay in fp32.
Type Layouts::chooseElementType(OpResult result) const {
  const Type own = cast<ShapedType>(result.getType()).getElementType();
  if (!own.isF32())
    return own.isInteger(1) ? IntegerType::get(own.getContext(), 8) : own;

  Operation *anchor = getAnchor(cast<StageOp>(result.getOwner()));
  auto product = dyn_cast_or_null<ProductOp>(anchor);
  if (product && product.getAlgorithmAttr().isLibrary())
    return product.getWindow() ? getOperandElementType() : own;
  // A maximum's gradient goes to the elements that equal it.
  auto reduce = dyn_cast_or_null<ReduceOp>(anchor);
  if (reduce && reduce.getCombiner() == Combiner::Max)
    return own;
  // A stepwise recurrence keeps its running state there.
  if (isRecurrence(anchor) && getShape(result).size() == 2)
    return own;
  if (isa_and_present<AllGatherOp, AllToAllOp>(anchor))
    return getBufferType(anchor->getOperand(0)).getElementType();
  if (isCollective(anchor) ||
      llvm::any_of(result.getUsers(),
                   llvm::IsaPred<AllReduceOp, ReduceScatterOp>))
    return own;
  if (llvm::any_of(result.getUsers(), llvm::IsaPred<ProductOp, AllGatherOp>))
    return getOperandElementType();
  const bool isGradientOrSum =
      isa_and_present<ReduceOp, SumByTokenOp>(anchor) ||
      (product && product.getRole() == ProductRole::WeightGrad);
  const bool isAssigned =
      llvm::any_of(result.getUsers(), llvm::IsaPred<AssignOp>);
  return getShape(result).size() == 4 && !isGradientOrSum && !isAssigned
             ? getOperandElementType()
             : own;
}

stank::BufferType Layouts::getBufferType(Value value) const {
  Operation *op = value.getDefiningOp();
  SmallVector<int64_t> shape(getShape(value));
  Type element = cast<ShapedType>(value.getType()).getElementType();
  Space space = isa<FeedOp>(op) ? Space::Feed : Space::State;
  int64_t lane = lanes.lookup_or(op, NoLanes);

  if (isa<StageOp>(op)) {
    space = Space::Arena;
    element = chooseElementType(cast<OpResult>(value));
  } else if (auto table = dyn_cast<TableOp>(op)) {
    shape[0] = 1;
    space = table.getRole() == "inputs" ? Space::Inputs : Space::Targets;
    // The data set is as the host read it, so it has lanes only by luck.
    if (shape.size() == 2 && shape[1] % target.getLanePadding() == 0)
      lane = 1;
    if (table.getRole() == "entries") {
      space = Space::Entries;
      element = table.getBits()
                    ? IntegerType::get(op->getContext(), *table.getBits())
                    : getOperandElementType();
      lane = 1;
    }
  } else if (space == Space::State && !lanes.contains(op)) {
    const auto *longest = llvm::max_element(shape);
    if (!shape.empty() && *longest == countElements(shape) &&
        (shape.size() == 1 || isa<ParameterOp>(op)))
      lane = longest - shape.begin();
  }
  return stank::BufferType::get(op->getContext(), space, element,
                                makeDomain(shape, lane));
}

stank::BufferType Layouts::getFactorType(ReduceOp sum,
                                         BroadcastOp factor) const {
  const stank::BufferType own = getBufferType(factor.getInput());
  const ArrayRef<int64_t> dims = factor.getDimensions();
  const auto *lane = llvm::find(dims, getTermLanes(sum));
  if (lane == dims.end())
    return own;
  return stank::BufferType::get(
      target.getContext(), own.getSpace(), own.getElementType(),
      makeDomain(getShape(factor.getInput()), lane - dims.begin()));
}

stank::BufferType Layouts::getOperandType(OpOperand &use) const {
  if (isCollective(use.getOwner())) {
    const stank::BufferType result =
        getBufferType(use.getOwner()->getParentOp()->getResult(0));
    return stank::BufferType::get(
        target.getContext(), Space::Arena, result.getElementType(),
        makeDomain(getShape(use.get()), result.getDomain().getLanes()));
  }
  int64_t lane = target.isCuda() ? 1 : 0;
  if (auto product = dyn_cast<ProductOp>(use.getOwner())) {
    const bool isWeight = use.getOperandNumber() == 1 &&
                          product.getRole() != ProductRole::WeightGrad;
    lane = isWeight ? getWeightLanes(product) : 1;
  }
  return stank::BufferType::get(
      target.getContext(),
      use.get().getDefiningOp<ParameterOp>() ? Space::State : Space::Arena,
      getOperandElementType(), makeDomain(getShape(use.get()), lane));
}

SmallVector<stank::BufferType>
Layouts::getScratchTypes(Operation *recurrence) const {
  const StepProduct product(recurrence);
  MLIRContext *context = target.getContext();
  return {stank::BufferType::get(context, Space::Arena, getOperandElementType(),
                                 makeDomain(product.operand, 1)),
          stank::BufferType::get(context, Space::Arena,
                                 Float32Type::get(context),
                                 makeDomain(product.dots, 1))};
}
