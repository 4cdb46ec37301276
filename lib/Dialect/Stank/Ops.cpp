//===- Ops.cpp - Verifiers and accesses of stank ops ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Dialect/Stank/Ops.h"

#include "mlir/IR/Builders.h"
#include "stan/Dialect/Stan/Ops.h"

using namespace mlir;
using namespace mlir::stan::stank;

#define GET_OP_CLASSES
#include "stan/Dialect/Stank/Ops.cpp.inc"

namespace mlir::stan::stank {

bool isWrite(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto recurrence = dyn_cast<RecurrenceOp>(user))
    return use.getOperandNumber() >= recurrence.getReads().size();
  if (auto exchange = dyn_cast<ExchangeOp>(user))
    return use.getOperandNumber() >= exchange.getReads().size();
  return isa<StoreOp>(user) ||
         (isa<CallOp, FetchOp>(user) && &use == &user->getOpOperands().back());
}

void forEachAccess(Operation *op, function_ref<void(OpOperand &)> visit) {
  op->walk([&](Operation *inner) {
    for (OpOperand &use : inner->getOpOperands())
      if (isa<BufferType>(use.get().getType()))
        visit(use);
  });
}

static ArrayRef<int64_t> shapeOf(Value buffer) {
  return getBufferType(buffer).getDomain().getShape();
}

ProductShapes getShapes(ProductOp product) {
  return ProductShapes::get(product.getRole(), shapeOf(product.getLhs()),
                            shapeOf(product.getRhs()),
                            product.getDomain().getShape());
}

DomainAttr getTallyDomain(Operation *stage) {
  if (isa<MapOp, ProductOp>(stage))
    for (StoreOp store : stage->getRegions().back().getOps<StoreOp>())
      return store.getBuffer().getType().getDomain();
  return nullptr;
}

ValueRange getIndices(Operation *access) {
  auto load = dyn_cast<LoadOp>(access);
  return load ? load.getIndices() : cast<StoreOp>(access).getIndices();
}

std::optional<unsigned> getIndexNumber(Value index, Operation *stage) {
  auto argument = dyn_cast<BlockArgument>(index);
  if (!argument || argument.getOwner()->getParentOp() != stage)
    return std::nullopt;
  // An epilogue's first arguments are the values that it is given.
  return argument.getArgNumber() -
         llvm::count_if(argument.getOwner()->getArgumentTypes(),
                        llvm::IsaPred<FloatType>);
}

SmallVector<Operation *> getLaunches(StepOp step) {
  return llvm::filter_to_vector(
      llvm::make_pointer_range(*step.getBody()),
      [](Operation *op) { return !isa<BufferOp>(op); });
}

static constexpr llvm::StringLiteral PlacementAttrName = "stank.placement";

PlacementAttr getPlacement(Operation *launch) {
  return launch->getAttrOfType<PlacementAttr>(PlacementAttrName);
}

void setPlacement(Operation *launch, PlacementAttr placement) {
  launch->setDiscardableAttr(PlacementAttrName, placement);
}

void BufferOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getResult(), getTitle());
}

template <class... Allowed>
static LogicalResult verifyContents(Operation *container) {
  for (Operation &op : container->getRegion(0).getOps())
    if (!isa<Allowed...>(op))
      return op.emitOpError("cannot be in a '") << container->getName() << "'";
  return success();
}

LogicalResult ProgramOp::verify() {
  return verifyContents<BufferOp, StepOp>(*this);
}

LogicalResult StepOp::verify() {
  if (!llvm::is_contained(StepTitles, getTitle()))
    return emitOpError("must be one of ")
           << llvm::join(ArrayRef(StepTitles), ", ");
  if (!getOps<RepeatOp>().empty())
    return verifyContents<BufferOp, RepeatOp>(*this);
  return verifyContents<BufferOp, LaunchOp, StackOp, MapOp, ReduceOp, ProductOp,
                        CallOp, RecurrenceOp, ExchangeOp>(*this);
}

LogicalResult RepeatOp::verify() {
  return verifyContents<BufferOp, HoldOp, MirrorOp, LaunchOp, StackOp>(*this);
}

/// Checks an op whose second operand is a block's copy of its first.
static LogicalResult verifyCopy(Operation *op, ArrayRef<Space> from, Space to) {
  const BufferType source = getBufferType(op->getOperand(0));
  const BufferType copy = getBufferType(op->getOperand(1));
  if (!llvm::is_contained(from, source.getSpace()))
    return op->emitOpError("cannot copy from the space '")
           << stringifySpace(source.getSpace()) << "'";
  const bool isRounded = to == Space::Held &&
                         source.getElementType().isBF16() &&
                         copy.getElementType().isF32();
  if (copy.getSpace() != to ||
      (source.getElementType() != copy.getElementType() && !isRounded) ||
      source.getDomain().getShape() != copy.getDomain().getShape())
    return op->emitOpError("needs a '")
           << stringifySpace(to) << "' buffer like its source";
  return success();
}

LogicalResult HoldOp::verify() {
  return verifyCopy(*this, Space::State, Space::Held);
}

LogicalResult MirrorOp::verify() {
  return verifyCopy(*this, {Space::Feed, Space::Arena}, Space::Mirror);
}

LogicalResult LaunchOp::verify() {
  DenseMap<Value, Operation *> writers;
  for (Operation &stage : *getBody())
    forEachAccess(&stage, [&](OpOperand &use) {
      if (isWrite(use))
        writers[use.get()] = &stage;
    });
  for (Operation &stage : *getBody()) {
    bool races = false;
    forEachAccess(&stage, [&](OpOperand &use) {
      races |= writers.lookup_or(use.get(), &stage) != &stage;
    });
    if (races)
      return stage.emitOpError("uses a buffer that a stage beside it writes");
  }
  return verifyContents<MapOp, ReduceOp, ProductOp>(*this);
}

LogicalResult StackOp::verify() {
  if (getOverlaps() &&
      std::ssize(*getOverlaps()) !=
          llvm::count_if(llvm::make_pointer_range(*getBody()), isStage))
    return emitOpError("needs an entry in 'overlaps' for each stage");
  return verifyContents<BufferOp, MapOp, ReduceOp, ProductOp, FetchOp>(*this);
}

/// Checks that `region` takes `values` and then `indices` indices.
static LogicalResult verifySignature(Region &region, TypeRange values,
                                     size_t indices, TypeRange results) {
  SmallVector<Type> arguments(values);
  arguments.append(indices, IntegerType::get(region.getContext(), 32));
  const auto wanted =
      FunctionType::get(region.getContext(), arguments, results);
  if (region.getArgumentTypes() != wanted.getInputs() ||
      region.front().getTerminator()->getOperandTypes() != results)
    return region.getParentOp()->emitOpError("needs a region of type ")
           << wanted;
  return success();
}

/// An f32 for each value that `region` yields.
static SmallVector<Type> getTerms(Region &region) {
  return SmallVector<Type>(region.front().getTerminator()->getNumOperands(),
                           Float32Type::get(region.getContext()));
}

/// `region` takes `values` and the domain's indices, and yields what `tally`
/// takes.
static LogicalResult verifyTallied(Region &region, TypeRange values,
                                   DomainAttr domain, Region &tally) {
  if (tally.empty())
    return verifySignature(region, values, domain.getRank(), {});
  Operation *stage = region.getParentOp();
  const SmallVector<Type> terms = getTerms(region);
  if (terms.empty() || !domain.hasLanes() || !getTallyDomain(stage))
    return stage->emitOpError("needs terms, lanes and a store for its tally");
  return success(
      succeeded(verifySignature(region, values, domain.getRank(), terms)) &&
      succeeded(verifySignature(tally, terms, 2, {})));
}

static LogicalResult verifySkip(Region &skip, DomainAttr domain) {
  const Type flag = IntegerType::get(domain.getContext(), 1);
  return skip.empty() ? success()
                      : verifySignature(skip, {}, domain.getRank(), flag);
}

LogicalResult MapOp::verifyRegions() {
  if (!getIdle().empty()) {
    const Type flag = IntegerType::get(getContext(), 1);
    if (!getTally().empty())
      return emitOpError("cannot be idle if it tallies");
    if (failed(verifySignature(getIdle(), {}, 0, flag)))
      return failure();
  }
  return verifyTallied(getRegion(), {}, getDomain(), getTally());
}

LogicalResult ReduceOp::verifyRegions() {
  const size_t rank = getDomain().getRank();
  const bool maySpanWarps = getDomain().hasLanes() && !getReduced().hasLanes();
  if (!llvm::isPowerOf2_64(getTeam()) || getTeam() > (maySpanWarps ? 256 : 32))
    return emitOpError("needs a team that divides a ")
           << (maySpanWarps ? "block" : "warp");
  if ((!getSkip().empty() || !getRank().empty()) &&
      (!getReduced().hasLanes() || getCombiner() != Combiner::Sum))
    return emitOpError("can skip or rank only if it sums along lanes");
  if (failed(verifySkip(getSkip(), getDomain())) ||
      (!getRank().empty() &&
       failed(verifySignature(getRank(), {}, rank,
                              Float32Type::get(getContext())))))
    return failure();
  if (!getRow().empty()) {
    if (getDomain().getLanes() != 1 || rank != 4 || getReduced().hasLanes() ||
        getReduced().getRank() != 2 || getCombiner() != Combiner::Sum)
      return emitOpError("can have a 'row' only if it sums steps into a table");
    if (failed(
            verifySignature(getRow(), {}, 2, Float32Type::get(getContext()))))
      return failure();
  }
  SmallVector<Type> terms = getTerms(getTerm());
  if (terms.empty())
    terms.push_back(Float32Type::get(getContext()));
  if (failed(
          verifySignature(getTerm(), {}, rank + getReduced().getRank(), terms)))
    return failure();
  return verifySignature(getEpilogue(), terms, rank, {});
}

LogicalResult ProductOp::verifyRegions() {
  const Method method = getAlgorithm().getMethod();
  if (getAlgorithm().isLibrary() || method == Method::Direct)
    return emitOpError("has no template for '")
           << stringifyMethod(method) << "'";
  const bool isFetched = getBufferType(getRhs()).getSpace() == Space::Shared;
  if (!isFetched && !getShapes(*this).areConsistent(getWindowAttr()))
    return emitOpError("needs the shapes of a convolution or a dense layer");
  if (failed(verifySkip(getSkip(), getDomain())))
    return failure();
  const Type number = Float32Type::get(getContext());
  return verifyTallied(getEpilogue(), number, getDomain(), getTally());
}

LogicalResult CallOp::verify() {
  if (!getAlgorithm().isLibrary() ||
      !ProductShapes::get(getRole(), shapeOf(getLhs()), shapeOf(getRhs()),
                          shapeOf(getOutput()))
           .areConsistent(getWindowAttr()))
    return emitOpError("needs a library, and the shapes of a layer");
  return success();
}

LogicalResult RecurrenceOp::verify() {
  const bool saves = !getGradient() && getWrites().size() == 6;
  const bool isSliced = getAlgorithm().getMethod() == Method::Sliced;
  if (getReads().size() != (getGradient() ? 7 : 5) ||
      (getWrites().size() != 3 && !saves) ||
      getScratch().size() != (isSliced ? 0 : 2))
    return emitOpError("needs a buffer for each operand and result, and two of "
                       "scratch unless it is sliced");
  return success();
}

int64_t ExchangeOp::getNumBytes() {
  int64_t bytes = 0;
  for (auto [from, to] : llvm::zip_equal(getReads(), getWrites()))
    bytes += std::max(getBufferType(from).getNumBytes(),
                      getBufferType(to).getNumBytes());
  return bytes;
}

LogicalResult ExchangeOp::verify() {
  const ShardingAttr sharding =
      (*this)->getParentOfType<ProgramOp>().getShardingAttr();
  if (!sharding)
    return emitOpError("needs a program with a 'sharding'");
  const Collective kind = getCollective();
  const bool isAllReduce = kind == Collective::AllReduce;
  if (getReads().empty() || (getReads().size() > 1 && !isAllReduce))
    return emitOpError("needs one pair of buffers, or several to 'all_reduce'");
  const bool sums = isAllReduce || kind == Collective::ReduceScatter;
  auto sharesIf = [&](Collective widening) {
    return kind == widening ? sharding.getRanks() : 1;
  };
  for (auto [read, write] : llvm::zip_equal(getReads(), getWrites())) {
    const BufferType from = getBufferType(read);
    const BufferType to = getBufferType(write);
    if (from.getSpace() != Space::Arena || to.getSpace() != Space::Arena ||
        from.getElementType() != to.getElementType() ||
        (sums && !from.getElementType().isF32()))
      return emitOpError("needs arena buffers of one type, and sums only f32");
    if (from.getDomain().getLanes() != to.getDomain().getLanes() ||
        (!isAllReduce && from.getDomain().getLanes() == 0) ||
        from.getNumBytes() * sharesIf(Collective::AllGather) !=
            to.getNumBytes() * sharesIf(Collective::ReduceScatter))
      return emitOpError("needs buffers whose shares lie alike in memory");
  }
  return success();
}

static LogicalResult verifyIndices(Operation *op, Value buffer, size_t count) {
  if (count != shapeOf(buffer).size())
    return op->emitOpError("needs one index for each dimension");
  return success();
}

LogicalResult LoadOp::verify() {
  return verifyIndices(*this, getBuffer(), getIndices().size());
}

LogicalResult StoreOp::verify() {
  return verifyIndices(*this, getBuffer(), getIndices().size());
}

LogicalResult LoopOp::verifyRegions() {
  if (getInitial().getTypes() != getResultTypes())
    return emitOpError("needs an initial value for each result");
  SmallVector<Type> arguments = {IntegerType::get(getContext(), 32)};
  llvm::append_range(arguments, getResultTypes());
  return verifySignature(getRegion(), arguments, 0, getResultTypes());
}

} // namespace mlir::stan::stank
