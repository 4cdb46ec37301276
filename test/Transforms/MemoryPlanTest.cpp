//===- MemoryPlanTest.cpp - Live buffers never overlap --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Pass/PassManager.h"
#include "stan/Import/ModelFile.h"
#include "stan/Transforms/MemoryPlanner.h"
#include "stan/Transforms/Passes.h"
#include "llvm/Support/SourceMgr.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

using namespace mlir;
using namespace mlir::stan;

namespace {
struct Placed {
  std::string name;
  int64_t offset;
  Lifetime lifetime;
  /// Whether only a product's epilogue touches it then, to write or to read.
  bool startsInEpilogue = false, endsInEpilogue = false;

  int64_t end() const { return offset + lifetime.bytes; }
  /// An epilogue may overwrite, element for element, what it reads last.
  bool endsBefore(const Placed &next) const {
    return lifetime.last < next.lifetime.first ||
           (lifetime.last == next.lifetime.first && endsInEpilogue &&
            next.startsInEpilogue && offset == next.offset &&
            end() == next.end());
  }
};
} // namespace

/// Returns how many pairs take turns at some bytes.
static int expectNoOverlaps(ArrayRef<Placed> buffers, int64_t bytes) {
  int reuses = 0;
  for (auto [index, a] : llvm::enumerate(buffers)) {
    EXPECT_GE(a.offset, 0) << a.name;
    EXPECT_LE(a.end(), bytes) << a.name;
    for (const Placed &b : buffers.take_front(index)) {
      if (a.end() <= b.offset || b.end() <= a.offset)
        continue;
      ++reuses;
      EXPECT_TRUE(a.endsBefore(b) || b.endsBefore(a))
          << a.name << " overlaps " << b.name;
    }
  }
  return reuses;
}

TEST(PlanMemory, NeverOverlapsLiveBuffers) {
  int reuses = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    auto below = [&](int64_t end) {
      return static_cast<int64_t>(random() % static_cast<uint64_t>(end));
    };
    const int64_t alignment = int64_t{1} << below(9);
    const int64_t largest = int64_t{1} << below(36);
    SmallVector<Lifetime> lifetimes(below(30));
    for (Lifetime &lifetime : lifetimes) {
      const int64_t first = below(12);
      lifetime = {1 + below(largest), first, first + below(6)};
    }

    const MemoryPlan plan = planMemory(lifetimes, alignment);
    ASSERT_EQ(plan.offsets.size(), lifetimes.size());
    EXPECT_EQ(plan.bytes % alignment, 0);
    SmallVector<Placed> buffers;
    for (auto [index, offset] : llvm::enumerate(plan.offsets)) {
      EXPECT_EQ(offset % alignment, 0);
      buffers.push_back({std::to_string(index), offset, lifetimes[index]});
    }
    reuses += expectNoOverlaps(buffers, plan.bytes);
  }
  EXPECT_GT(reuses, 0);
}

TEST(PlanMemory, NeedsTwoSlotsForAChain) {
  SmallVector<Lifetime> chain;
  for (int64_t time = 0; time < 10; ++time)
    chain.push_back({1024, time, time + 1});
  EXPECT_EQ(planMemory(chain, 256).bytes, 2048);
}

// Comparing these in pairs would take minutes.
TEST(PlanMemory, PacksTheActivationsOfAVeryDeepNet) {
  constexpr int64_t Layers = 100'000;
  SmallVector<Lifetime> activations;
  for (int64_t layer = 0; layer < Layers; ++layer)
    activations.push_back(
        {layer % 2 == 0 ? 256 : 768, layer, 2 * Layers - layer});
  EXPECT_EQ(planMemory(activations, 256).bytes, Layers * 512);
}

TEST(PlanMemory, FillsTheLowestGap) {
  const Lifetime buffers[] = {{8, 0, 1}, {4, 1, 5}, {3, 2, 3},
                              {3, 3, 4}, {3, 3, 3}, {2, 3, 5}};
  EXPECT_EQ(planMemory(buffers, 1).offsets,
            (SmallVector<int64_t>{0, 8, 0, 3, 12, 6}));
}

/// The buffers that `block` declares, with times that count its ops. A fetch
/// uses its buffer, so the copy's time in flight is included.
static SmallVector<Placed> getPlacedBuffers(Block &block) {
  SmallVector<Placed> buffers;
  for (stank::BufferOp buffer : block.getOps<stank::BufferOp>()) {
    SmallVector<int64_t> times;
    for (Operation *user : buffer->getUsers())
      times.push_back(std::distance(
          block.begin(), block.findAncestorOpInBlock(*user)->getIterator()));
    if (times.empty())
      continue;
    auto isInEpilogue = [&](int64_t time, auto isAccess) {
      return buffer.getType().isBySample() &&
             llvm::all_of(llvm::zip(buffer->getUsers(), times), [&](auto use) {
               auto [user, when] = use;
               return when != time ||
                      (isAccess(user) &&
                       isa<stank::ProductOp>(user->getParentOp()));
             });
    };
    const auto [first, last] = std::ranges::minmax(times);
    buffers.push_back({buffer.getTitle().str(),
                       buffer.getOffsetAttr().getInt(),
                       {buffer.getType().getNumBytes(), first, last},
                       isInEpilogue(first, llvm::IsaPred<stank::StoreOp>),
                       isInEpilogue(last, llvm::IsaPred<stank::LoadOp>)});
  }
  return buffers;
}

namespace {
class PlannedExamples : public testing::Test {
protected:
  void check(stank::ProgramOp program) {
    const int64_t arenaBytes =
        toInteger(program.getSizesAttr().get("arena_bytes"));
    for (stank::StepOp step : program.getOps<stank::StepOp>()) {
      arenaReuses +=
          expectNoOverlaps(getPlacedBuffers(*step.getBody()), arenaBytes);
      for (stank::StackOp stack : step.getOps<stank::StackOp>()) {
        const auto bytes = static_cast<int64_t>(stack.getSharedBytes());
        EXPECT_LE(bytes, program.getTarget().getSharedBytes());
        sharedReuses +=
            expectNoOverlaps(getPlacedBuffers(*stack.getBody()), bytes);
      }
    }
  }

  void checkExample(const std::string &path, const PipelineOptions &options,
                    bool isMemoized) {
    SCOPED_TRACE(path + (isMemoized ? ", memoized" : ""));
    MLIRContext context(MLIRContext::Threading::DISABLED);
    llvm::SourceMgr sources;
    const auto model = readModelFile(path, sources, context);
    ASSERT_TRUE(succeeded(model));
    ModuleOp module = *model->module;
    PassManager passes(&context);
    if (isMemoized &&
        (*module.getOps<ModelOp>().begin()).getOps<DenseOp>().empty())
      return;
    if (isMemoized)
      passes.addNestedPass<ModelOp>(createMemoizePass());
    buildPipeline(passes, options);
    ASSERT_TRUE(succeeded(passes.run(module)));
    module.walk([&](stank::ProgramOp program) { check(program); });
  }

  void checkExamples(const SetTargetPassOptions &target) {
    PipelineOptions options;
    options.target = target;
    for (const auto &file : std::filesystem::directory_iterator(STAN_EXAMPLES))
      if (file.path().extension() == ".mlir")
        for (const bool isMemoized : {false, true})
          checkExample(file.path(), options, isMemoized);
    EXPECT_GT(arenaReuses, 0);
    EXPECT_GT(sharedReuses, 0);
  }

private:
  int arenaReuses = 0;
  int sharedReuses = 0;
};
} // namespace

TEST_F(PlannedExamples, OnTheCpu) { checkExamples({"cpu", "fp32"}); }

TEST_F(PlannedExamples, OnAnyGpu) { checkExamples({"cuda", "bf16"}); }

TEST_F(PlannedExamples, OnALargeGpuWithLibraries) {
  checkExamples({"cuda", "fp32", 132, 232448, true});
}
