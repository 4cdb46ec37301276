//===- HeldState.cpp - The state that a loop's blocks keep ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "HeldState.h"

#include "llvm/ADT/EquivalenceClasses.h"

#include <map>

using namespace mlir;
using namespace mlir::stan;
using stank::BufferType;
using stank::DomainAttr;
using stank::Space;

/// The dimension of the stage's domain along which it divides into slices.
static std::optional<unsigned> getSlicedDimension(Operation *stage) {
  if (!isa<stank::LaunchOp>(stage->getParentOp()))
    return std::nullopt;
  if (auto product = dyn_cast<stank::ProductOp>(stage))
    return product.getRole() == ProductRole::WeightGrad ? 0 : 1;
  auto reduce = dyn_cast<stank::ReduceOp>(stage);
  if (reduce && reduce.getDomain().getRank() == 1)
    return 0;
  return std::nullopt;
}

int64_t mlir::stan::countSlices(Operation *stage) {
  const auto domain = stage->getAttrOfType<DomainAttr>("domain");
  return llvm::divideCeilSigned(getSlicedDimension(stage) == 0U
                                    ? domain.getShape()[0]
                                    : domain.getStride(0),
                                BufferType::SliceRows);
}

/// How many of `blocks` get some of the stage's slices.
static int64_t countBlocks(Operation *stage, int64_t blocks) {
  const int64_t slices = countSlices(stage);
  return llvm::divideCeilSigned(slices, llvm::divideCeilSigned(slices, blocks));
}

/// Whether this access touches only the rows of the stage's own slice.
static bool isOwnSlice(OpOperand &use, Operation *stage) {
  const std::optional<unsigned> dimension = getSlicedDimension(stage);
  const DomainAttr domain = stank::getBufferType(use.get()).getDomain();
  if (!dimension || domain.getRank() == 0)
    return false;
  if (use.getOwner() == stage)
    return use.getOperandNumber() == 1 &&
           cast<stank::ProductOp>(stage).getRole() == ProductRole::Forward;
  // The columns of an image are more than its channels.
  const size_t rank = stage->getAttrOfType<DomainAttr>("domain").getRank();
  return (dimension == 0U || rank == 2) &&
         (domain.getRank() == 1 || domain.getLanes() != 0) &&
         stank::getIndexNumber(stank::getIndices(use.getOwner())[0], stage) ==
             dimension;
}

BufferType mlir::stan::moveTo(Space space, BufferType type, int64_t unit) {
  DomainAttr domain = type.getDomain();
  if (domain.getRank() == 2 && domain.hasLanes())
    domain = DomainAttr::get(
        type.getContext(), domain.getShape(), domain.getLanes(),
        (llvm::divideCeilSigned(domain.getPitch(), unit) | 1) * unit);
  return BufferType::get(type.getContext(), space, type.getElementType(),
                         domain);
}

static SmallVector<OpOperand *> findUses(Value buffer,
                                         ArrayRef<Operation *> stages) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : buffer.getUses())
    if (llvm::any_of(stages, [&](Operation *stage) {
          return stage->isAncestor(use.getOwner());
        }))
      uses.push_back(&use);
  return uses;
}

Value mlir::stan::replaceBuffer(OpBuilder &b, Value original, BufferType type,
                                int64_t offset, ArrayRef<Operation *> users) {
  auto declared = original.getDefiningOp<stank::BufferOp>();
  const Value copy = stank::BufferOp::create(
      b, declared.getLoc(), type, declared.getTitleAttr(),
      b.getI64IntegerAttr(offset), DictionaryAttr());
  for (OpOperand *use : findUses(original, users))
    use->set(copy);
  return copy;
}

static BufferType getHeldType(Value home) {
  const BufferType own = stank::getBufferType(home);
  return moveTo(Space::Held, own, own.getElementType().isBF16() ? 32 : 4);
}

/// The f32 buffer that gets the same value as the one of `store` does.
static Value findTwin(stank::StoreOp store) {
  for (auto other : store->getBlock()->getOps<stank::StoreOp>()) {
    const BufferType type = other.getBuffer().getType();
    if (type.getElementType().isF32() &&
        type.getDomain() == store.getBuffer().getType().getDomain() &&
        other.getValue() == store.getValue() &&
        other.getCondition() == store.getCondition() &&
        llvm::equal(other.getIndices(), store.getIndices()))
      return other.getBuffer();
  }
  return nullptr;
}

HeldState::HeldState(ArrayRef<Operation *> stages, int64_t blocks,
                     int64_t begin, int64_t end)
    : stages(stages), blocks(blocks),
      ends(blocks, alignUp(begin, CopyAlignment)) {
  findCandidates();
  findMasters();
  placeStages();

  // A master spares its copy, and the largest save the most.
  DenseSet<Value> masters;
  for (const auto &[home, candidate] : candidates)
    masters.insert(candidate.master);
  std::multimap<std::pair<int64_t, bool>, Value, std::greater<>> ranked;
  for (const Value home : llvm::make_first_range(candidates))
    ranked.emplace(std::pair(countBytesInBlock(home), masters.contains(home)),
                   home);
  for (const Value home : llvm::make_second_range(ranked))
    if (!isMasterHeld(candidates[home]))
      tryToHold(home, end);
}

void HeldState::findCandidates() {
  DenseSet<Value> common;
  for (Operation *stage : stages) {
    stank::forEachAccess(stage, [&](OpOperand &use) {
      if (stank::getBufferType(use.get()).getSpace() != Space::State)
        return;
      candidates[use.get()].users.push_back(stage);
      if (!isOwnSlice(use, stage))
        common.insert(use.get());
    });
  }
  candidates.remove_if(
      [&](auto &entry) { return common.contains(entry.first); });
}

/// A product can round its weights as it reads them.
void HeldState::findMasters() {
  for (auto &[home, candidate] : candidates) {
    SmallVector<OpOperand *> uses = findUses(home, candidate.users);
    llvm::erase_if(uses, [](OpOperand *use) {
      return isa<stank::ProductOp>(use->getOwner());
    });
    if (uses.size() != 1 ||
        !stank::getBufferType(home).getElementType().isBF16())
      continue;
    if (auto store = dyn_cast<stank::StoreOp>(uses.front()->getOwner()))
      if (const Value twin = findTwin(store); candidates.contains(twin))
        candidate.master = twin;
  }
}

/// Stages with state in common share their blocks. Each such family starts
/// where the last one ended, so that a phase's work is spread.
void HeldState::placeStages() {
  llvm::EquivalenceClasses<Operation *> families;
  for (const auto &[home, candidate] : candidates)
    for (Operation *user : candidate.users)
      families.unionSets(candidate.users.front(), user);
  DenseMap<Operation *, int64_t> ofFamily;
  int64_t next = 0;
  for (Operation *stage : stages) {
    if (!isa<stank::ProductOp>(stage) && !families.contains(stage))
      continue;
    const auto [found, isNew] =
        ofFamily.try_emplace(families.getOrInsertLeaderValue(stage), next);
    firstBlocks[stage] = found->second;
    if (isNew)
      next = (next + countBlocks(stage, blocks)) % blocks;
  }
}

int64_t HeldState::countBytesInBlock(Value home) const {
  Operation *user = candidates.find(home)->second.users.front();
  return llvm::divideCeilSigned(countSlices(user), blocks) *
         getHeldType(home).getNumBytes();
}

bool HeldState::isMasterHeld(const Candidate &candidate) const {
  return candidate.master && candidates.find(candidate.master)->second.offset;
}

/// A buffer has one offset in all its blocks.
void HeldState::tryToHold(Value home, int64_t end) {
  Candidate &candidate = candidates[home];
  Operation *user = candidate.users.front();
  auto owners =
      llvm::map_range(llvm::seq(countBlocks(user, blocks)), [&](int64_t block) {
        return &ends[(firstBlocks.lookup(user) + block) % blocks];
      });
  int64_t offset = 0;
  for (const int64_t *own : owners)
    offset = std::max(offset, *own);
  const int64_t next = alignUp(offset + countBytesInBlock(home), CopyAlignment);
  if (next > end)
    return;
  candidate.offset = offset;
  for (int64_t *own : owners)
    *own = next;
}

double HeldState::getShare() const {
  double all = 0;
  double held = 0;
  for (const auto &[home, candidate] : candidates) {
    const auto bytes =
        static_cast<double>(stank::getBufferType(home).getNumBytes());
    all += bytes;
    held += candidate.offset || isMasterHeld(candidate) ? bytes : 0;
  }
  return all > 0 ? held / all : 1;
}

/// An update of few slices, none of them held, is spread better by columns.
bool HeldState::roams(Operation *stage) const {
  constexpr int64_t FewSlices = 4;
  auto product = dyn_cast<stank::ProductOp>(stage);
  return product && product.getRole() == ProductRole::WeightGrad &&
         countSlices(stage) <= FewSlices &&
         llvm::none_of(candidates, [&](const auto &entry) {
           return entry.second.offset &&
                  llvm::is_contained(entry.second.users, stage);
         });
}

void HeldState::apply(OpBuilder &b) const {
  for (const auto &[stage, first] : firstBlocks)
    if (!roams(stage))
      stage->setAttr("first_block", b.getI64IntegerAttr(first));

  DenseMap<Value, Value> copies;
  for (const auto &[home, candidate] : candidates)
    if (candidate.offset)
      copies[home] = replaceBuffer(b, home, getHeldType(home),
                                   *candidate.offset, candidate.users);
  for (const auto &[home, candidate] : candidates) {
    Value copy = copies.lookup(home);
    if (isMasterHeld(candidate)) {
      copy = copies.at(candidate.master);
      for (OpOperand *use : findUses(home, candidate.users)) {
        if (isa<stank::StoreOp>(use->getOwner()))
          use->getOwner()->erase();
        else
          use->set(copy);
      }
    }
    if (copy)
      stank::HoldOp::create(b, home.getLoc(), home, copy,
                            firstBlocks.lookup(candidate.users.front()));
  }
}
