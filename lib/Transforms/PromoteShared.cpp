//===- PromoteShared.cpp - Keeps a stack's values on the chip -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CostModel.h"
#include "Lowering/ScalarBuilder.h"
#include "PassDetail.h"
#include "stan/Transforms/MemoryPlanner.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::stan {
#define GEN_PASS_DEF_PROMOTESHAREDPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;
using stank::BufferType;
using stank::DomainAttr;

static constexpr int64_t SharedAlignment = 128;

namespace {
/// One use of shared memory. Times count the stack's stages.
struct Tenant {
  enum Kind {
    /// A value that the stack writes and then reads. It is optional.
    Passed,
    /// The image of a resident product, copied in just before it.
    Image,
    /// The weights of a resident product.
    Weights
  } kind;
  Value buffer;
  BufferType type;
  int64_t first, last;
  /// A passed value that overwrites this one, and then holds its place.
  Value heir = nullptr;
};
} // namespace

/// Whether `stage` is a product whose epilogue reads its own element of `old`
/// before it writes that of `next`, and touches no other element of either.
static bool mayOverwrite(Operation *stage, Value old, Value next) {
  auto product = dyn_cast<stank::ProductOp>(stage);
  if (!product || old.getType() != next.getType())
    return false;
  Block &epilogue = product.getEpilogue().front();
  auto isOwn = [&](auto access) {
    return access && access->getBlock() == &epilogue &&
           llvm::equal(access.getIndices(),
                       epilogue.getArguments().drop_front());
  };
  bool isSafe = true;
  bool isWritten = false;
  stank::forEachAccess(stage, [&](OpOperand &use) {
    if (use.get() == old)
      isSafe &= !isWritten && isOwn(dyn_cast<stank::LoadOp>(use.getOwner()));
    if (use.get() == next) {
      isSafe &= isOwn(dyn_cast<stank::StoreOp>(use.getOwner()));
      isWritten = true;
    }
  });
  return isSafe;
}

namespace {
class Promoter {
public:
  Promoter(stank::StackOp stack, TargetAttr target)
      : stack(stack), target(target),
        stages(llvm::to_vector(llvm::make_pointer_range(*stack.getBody()))),
        b(stack.getLoc(), stack.getContext()) {}

  LogicalResult run() {
    addResidentOperands();
    if (!fits(tenants))
      return stack.emitError(
          "a resident product does not fit in shared memory");
    addPassedValues();
    keepWeights();
    fetchEarly();

    const MemoryPlan memory = plan(tenants);
    stack.setSharedBytes(memory.bytes);
    for (auto [tenant, offset] : llvm::zip(tenants, memory.offsets)) {
      moveIn(tenant, offset);
      if (tenant.heir)
        moveIn({Tenant::Passed, tenant.heir, tenant.type, tenant.first,
                tenant.last},
               offset);
    }
    return success();
  }

private:
  static MemoryPlan plan(ArrayRef<Tenant> all) {
    return planMemory(llvm::map_to_vector(all,
                                          [](const Tenant &tenant) {
                                            return Lifetime{
                                                tenant.type.getNumBytes(),
                                                tenant.first, tenant.last};
                                          }),
                      SharedAlignment);
  }

  bool fits(ArrayRef<Tenant> all) const {
    return plan(all).bytes + StackReservedBytes <= target.getSharedBytes();
  }

  BufferType makeShared(Type element, ArrayRef<int64_t> shape, int64_t lanes,
                        int64_t pitch) {
    if (target.isCuda() && shape.size() > 2 && isa<FloatType>(element) &&
        lanes != DomainAttr::NoLanes)
      pitch = conflictFreePitch(pitch, element.getIntOrFloatBitWidth() / 8);
    return BufferType::get(
        b.getContext(), stank::Space::Shared, element,
        DomainAttr::get(b.getContext(), shape, lanes, pitch));
  }

  BufferType makeShared(Value buffer) {
    const BufferType type = stank::getBufferType(buffer);
    const DomainAttr domain = type.getDomain();
    return makeShared(type.getElementType(), domain.getShape(),
                      domain.getLanes(), domain.getPitch());
  }

  void addResidentOperands() {
    for (const int64_t time : llvm::seq(std::ssize(stages))) {
      auto product = dyn_cast<stank::ProductOp>(stages[time]);
      if (!product || product.getAlgorithm().getMethod() != Method::Resident)
        continue;
      const BufferType weights = product.getRhs().getType();
      const int64_t terms = weights.getDomain().getStride(0);
      const int64_t rows =
          countFetchedRows(weights.getDomain().getShape()[0], terms);
      tenants.push_back(
          {Tenant::Weights, product.getRhs(),
           makeShared(weights.getElementType(), {1, rows, terms}, 2, terms),
           time, time});
      tenants.push_back({Tenant::Image, product.getLhs(),
                         makeShared(product.getLhs()), time, time});
    }
  }

  /// Values that are read soonest go first: they hold memory for least time.
  void addPassedValues() {
    llvm::MapVector<Value, Tenant> passed;
    for (const int64_t time : llvm::seq(std::ssize(stages))) {
      stank::forEachAccess(stages[time], [&](OpOperand &use) {
        const Value buffer = use.get();
        if (stank::getBufferType(buffer).getSpace() != stank::Space::Arena)
          return;
        if (stank::isWrite(use))
          passed.insert(
              {buffer,
               {Tenant::Passed, buffer, makeShared(buffer), time, time}});
        else if (auto *found = passed.find(buffer); found != passed.end())
          found->second.last = time;
      });
    }
    auto candidates = llvm::to_vector(llvm::make_second_range(passed));
    llvm::sort(candidates, [](const Tenant &x, const Tenant &y) {
      return x.last - x.first != y.last - y.first
                 ? x.last - x.first < y.last - y.first
                 : x.buffer.getDefiningOp()->isBeforeInBlock(
                       y.buffer.getDefiningOp());
    });
    for (const Tenant &candidate : candidates) {
      SmallVector<Tenant> trial = tenants;
      llvm::erase_if(trial, [&](const Tenant &tenant) {
        return tenant.kind == Tenant::Image &&
               tenant.buffer == candidate.buffer;
      });
      if (candidate.last > candidate.first && admit(candidate, trial))
        tenants = std::move(trial);
    }
  }

  /// Adds `candidate` to `all`, in a place of its own or else as an heir.
  bool admit(const Tenant &candidate, SmallVector<Tenant> &all) const {
    all.push_back(candidate);
    if (fits(all))
      return true;
    all.pop_back();
    Tenant *owner = llvm::find_if(all, [&](const Tenant &tenant) {
      return tenant.kind == Tenant::Passed && !tenant.heir &&
             tenant.last == candidate.first &&
             mayOverwrite(stages[tenant.last], tenant.buffer, candidate.buffer);
    });
    if (owner == all.end())
      return false;
    owner->heir = candidate.buffer;
    owner->last = candidate.last;
    return fits(all);
  }

  /// Where there is room, the backward pass reuses the forward one's weights.
  void keepWeights() {
    for (size_t later = 0; later < tenants.size(); ++later) {
      SmallVector<Tenant> trial = tenants;
      Tenant *again = &trial[later];
      Tenant *earlier =
          std::find_if(trial.begin(), again, [&](const Tenant &tenant) {
            return tenant.kind == Tenant::Weights &&
                   tenant.buffer == again->buffer;
          });
      if (earlier == again || again->kind != Tenant::Weights)
        continue;
      earlier->last = again->last;
      trial.erase(again);
      if (fits(trial)) {
        tenants = std::move(trial);
        --later;
      }
    }
  }

  /// Starts each fetch as early as there is room, but after the one before.
  void fetchEarly() {
    int64_t earliest = 0;
    for (Tenant &tenant : tenants) {
      if (tenant.kind != Tenant::Weights)
        continue;
      tenant.first = earliest;
      while (!fits(tenants))
        ++tenant.first;
      earliest = tenant.first;
    }
  }

  void moveIn(const Tenant &tenant, int64_t offset) {
    auto global = tenant.buffer.getDefiningOp<stank::BufferOp>();
    b.setLoc(global.getLoc());
    b.setInsertionPointToStart(stack.getBody());
    const Value shared =
        stank::BufferOp::create(b, tenant.type, global.getTitleAttr(),
                                b.getI64IntegerAttr(offset), DictionaryAttr());
    b.setInsertionPoint(stages[tenant.first]);
    if (tenant.kind == Tenant::Passed)
      return redirect(global, shared);

    auto product = cast<stank::ProductOp>(stages[tenant.last]);
    if (tenant.kind == Tenant::Weights) {
      stank::FetchOp::create(b, (global.getTitle() + ".fetch").str(), global,
                             shared);
      for (Operation *stage : ArrayRef(stages).take_front(tenant.last + 1))
        if (isa<stank::ProductOp>(stage) && stage->getOperand(1) == global)
          stage->setOperand(1, shared);
      return;
    }
    const DomainAttr domain = global.getType().getDomain();
    auto copy = stank::MapOp::create(
        b, (product.getTitle() + ".image").str(),
        ("Copies " + global.getTitle() + " to shared memory").str(), domain);
    Block *body = b.createBlock(&copy.getRegion());
    while (body->getNumArguments() < domain.getRank())
      body->addArgument(b.getI32Type(), b.getLoc());
    b.store(b.load(global, body->getArguments()), shared, body->getArguments());
    stank::YieldOp::create(b);
    product.getLhsMutable().assign(shared);
  }

  /// The global buffer stays, and is still written, if another launch reads it.
  void redirect(stank::BufferOp global, Value shared) {
    auto isInside = [&](OpOperand &use) {
      return stack->isAncestor(use.getOwner());
    };
    if (llvm::all_of(global->getUses(), isInside)) {
      global.getResult().replaceAllUsesWith(shared);
      global.erase();
      return;
    }
    for (OpOperand &use : llvm::make_early_inc_range(global->getUses())) {
      if (!isInside(use))
        continue;
      if (stank::isWrite(use)) {
        b.setInsertionPoint(use.getOwner());
        b.clone(*use.getOwner())->setOperand(use.getOperandNumber(), shared);
      } else {
        use.set(shared);
      }
    }
  }

  stank::StackOp stack;
  TargetAttr target;
  SmallVector<Operation *> stages;
  ScalarBuilder b;
  SmallVector<Tenant> tenants;
};

struct PromoteShared : stan::impl::PromoteSharedPassBase<PromoteShared> {
  void runOnOperation() override {
    stank::ProgramOp program = getOperation();
    if (!requireLaunches(program))
      return signalPassFailure();
    for (stank::StepOp step : program.getOps<stank::StepOp>())
      for (stank::StackOp stack :
           llvm::to_vector(step.getOps<stank::StackOp>()))
        if (stack.getOps<stank::BufferOp>().empty() &&
            failed(Promoter(stack, program.getTarget()).run()))
          return signalPassFailure();
  }
};
} // namespace
