//===- ChooseAlgorithms.cpp - Picks how each product is computed ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CostModel.h"
#include "PartialSums.h"
#include "PassDetail.h"
#include "stan/Dialect/Stan/Sequences.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::stan {
#define GEN_PASS_DEF_CHOOSEALGORITHMSPASS
#include "stan/Transforms/Passes.h.inc"
} // namespace mlir::stan

using namespace mlir;
using namespace mlir::stan;

/// On a CPU, a convolution's weight gradient is split by samples while the
/// partial sums stay this small, so that each thread reads its own samples.
static constexpr int64_t MostCpuPartialSums = int64_t{1} << 20;

/// Packing for bf16 pays unless it mostly packs zeros: for channels up to a
/// whole vector, samples up to a whole tile, or the gaps that a stride leaves.
static bool isWorthPairing(ProductOp product, TargetAttr target) {
  constexpr int64_t LeastRows = 16;
  constexpr int64_t MostGaps = 4;
  const ProductShapes shapes = product.getShapes();
  const WindowAttr window = product.getWindowAttr();
  const bool isInputGrad = product.getRole() == ProductRole::InputGrad;
  if (isInputGrad && window && countElements(window.getStride()) > MostGaps)
    return false;
  return target.getPrecision() == Precision::BF16 &&
         2 * shapes.w[isInputGrad ? 0 : 1] >= target.getLanePadding() &&
         countElements(shapes.y) / shapes.y[1] >= LeastRows;
}

static Plan planForCpu(ProductOp product, TargetAttr target, bool isAligned) {
  const ProductShapes shapes = product.getShapes();
  Plan plan;
  if (isAligned)
    plan.method =
        isWorthPairing(product, target) ? Method::Paired : Method::Blocked;
  if (product.getRole() == ProductRole::WeightGrad && product.getWindow())
    plan.parts = evenParts(
        shapes.x[0], std::min(MostCpuPartialSums / countElements(shapes.w),
                              target.getUnits()));
  return plan;
}

/// If the whole backward pass through the convolutions is one stack, their
/// weight gradients all run in the launch after it. Returns the work of that
/// launch, or 0 if they will not share one.
static double countSharedTerms(StepOp step, TargetAttr target,
                               int64_t batchSize) {
  double terms = 0;
  for (ProductOp product : step.getOps<ProductOp>()) {
    const ProductCosts costs(target, product, batchSize);
    if (product.getWindow() && !costs.resident(1))
      return 0;
    if (product.getWindow() && product.getRole() == ProductRole::WeightGrad)
      terms += costs.countTerms();
  }
  return terms;
}

namespace {

struct Choice {
  Plan plan;
  std::string reason;
  /// Whether it leaves out what a guard reuses.
  bool skips = false;
};

} // namespace

/// The value of `algorithm` that asks for a method, less any tile's size.
static StringRef getFlagValue(Method method) {
  return isLibrary(method) ? "library" : stringifyMethod(method);
}

static StringRef explainForCpu(Method method, TargetAttr target) {
  if (method == Method::Direct)
    return "as its groups are narrow";
  if (method == Method::Paired)
    return "as it is large enough to repay rounding its operands";
  return target.getPrecision() == Precision::BF16
             ? "in fp32, as bf16's tiles would be mostly empty"
             : "a CPU's dense algorithm for fp32";
}

/// The first of `ranked`, with the best of each other method as the reason.
static Choice justify(ArrayRef<Plan> ranked, StringRef how) {
  Choice choice{ranked.front(), llvm::formatv("Uses {0}, the fastest as {1}:",
                                              ranked.front().describe(), how)};
  SmallVector<Method> seen;
  for (const Plan &plan : ranked) {
    if (llvm::is_contained(seen, plan.method))
      continue;
    choice.reason += llvm::formatv("{0} {1} {2:f1} us", seen.empty() ? "" : ",",
                                   stringifyMethod(plan.method),
                                   plan.cycles / CyclesPerMicrosecond);
    seen.push_back(plan.method);
  }
  return choice;
}

static Choice force(const Plan &plan, StringRef why) {
  return {plan, llvm::formatv("Uses {0}, {1}", plan.describe(), why)};
}

static Choice skipping(Choice choice) {
  choice.reason += ", and skips what the guard reuses";
  choice.skips = true;
  return choice;
}

/// For a 3x3 convolution with no stride, dilation or groups.
static std::optional<Plan> planWinograd(ProductOp product, TargetAttr target,
                                        int64_t tile) {
  const WindowAttr window = product.getWindowAttr();
  if (!window || window.getKernel() != ArrayRef<int64_t>{3, 3} ||
      countElements(window.getStride()) > 1 ||
      countElements(window.getDilation()) > 1 || window.getGroups() > 1)
    return std::nullopt;
  Plan plan{Method::Winograd, {tile}};
  if (product.getRole() == ProductRole::WeightGrad) {
    // A block or a task has about this many pairs of a filter and a channel.
    const int64_t pairs = target.isCuda() && tile == 4 ? 256 : 1024;
    const ProductShapes shapes = product.getShapes();
    plan.parts = evenParts(shapes.x[0], 3 * target.getUnits() * pairs /
                                            (shapes.w[0] * shapes.w[1]));
  }
  return plan;
}

/// For a backward product of a gradient that meProp has thinned.
static std::optional<Plan> planSparse(ProductOp product, TargetAttr target) {
  const WindowAttr window = product.getWindowAttr();
  if (!product.getLhs().getDefiningOp<KeepOp>() ||
      (window && window.getGroups() > 1))
    return std::nullopt;
  Plan plan{Method::Sparse};
  // A warp searches all of a filter's gradients, so images are shared out.
  if (window && target.isCuda() && product.getRole() == ProductRole::WeightGrad)
    plan.parts = evenParts(product.getShapes().x[0], 16);
  return plan;
}

/// On a CPU, a term of a sparse product costs as much as several dense ones,
/// and searching a gradient as much as a few vectors of terms.
static bool isWorthSearching(ProductOp product) {
  constexpr int64_t LeastThinning = 6;
  constexpr int64_t LeastChannels = 64;
  const ProductShapes shapes = product.getShapes();
  const Attribute kept =
      getRecipeEntry(product->getParentOfType<ModelOp>(), "meprop");
  return kept &&
         LeastThinning * toInteger(kept) <=
             countElements(shapes.y.drop_front()) &&
         (!product.getWindow() || shapes.w[1] >= LeastChannels);
}

/// On a CPU, asking the guard twice is then lost in the sums.
static bool isWorthSkipping(ProductOp product) {
  constexpr int64_t LeastTerms = 256;
  return countElements(product.getShapes().w.drop_front()) >= LeastTerms;
}

/// A stack has a block for each sample, and a library call the whole GPU,
/// however many trials there are.
static bool isKeptInPack(ProductOp product, const Plan &plan) {
  return llvm::is_contained({Method::Cudnn, Method::Cublas}, plan.method) ||
         (product.getRole() != ProductRole::WeightGrad &&
          llvm::is_contained({Method::Direct, Method::Resident}, plan.method));
}

/// A loop has few blocks and no tallies, which suits only small samples.
static bool hasLargeStages(StepOp step) {
  constexpr int64_t MostSampleElements = 8192;
  return llvm::any_of(*step.getBody(), [](Operation &op) {
    if (!isAnchor(&op) || isa<ProductOp>(op))
      return false;
    const ArrayRef<int64_t> shape = getShape(op.getOperand(0));
    return shape.size() > 2 &&
           countElements(shape.drop_front()) > MostSampleElements;
  });
}

/// The plans that have been timed, from the fastest on.
static Plans rankByTime(ProductOp product, const ProductCosts &costs) {
  auto timings =
      product->getParentOfType<ModuleOp>()->getAttrOfType<DictionaryAttr>(
          TimingsAttrName);
  Plans timed;
  for (Plan plan : timings ? costs.rank(1) : Plans()) {
    auto time = timings.getAs<FloatAttr>(nameTrial(product, plan));
    if (!time)
      continue;
    // A trial has a launch to itself, which in a stack it would not.
    const bool isStacked = plan.method == Method::Resident &&
                           product.getRole() != ProductRole::WeightGrad;
    plan.cycles = std::max(0.0, time.getValueAsDouble() * CyclesPerMicrosecond -
                                    (isStacked ? LaunchCycles : 0));
    timed.insert(llvm::upper_bound(timed, plan,
                                   [](const Plan &a, const Plan &b) {
                                     return a.cycles < b.cycles;
                                   }),
                 plan);
  }
  return timed;
}

static void apply(ProductOp product, const Choice &choice) {
  const Plan &plan = choice.plan;
  product.setAlgorithmAttr(
      AlgorithmAttr::get(product.getContext(), plan.method, plan.tiles));
  product.setReason(choice.reason);
  product.setSkips(choice.skips);
  if (plan.parts > 1 && product.getShapes().parts == 0)
    splitIntoParts(product, plan.parts);
}

namespace {

struct ChooseAlgorithms
    : stan::impl::ChooseAlgorithmsPassBase<ChooseAlgorithms> {
  using Base::Base;

  /// The algorithms that the cost model does not rank.
  std::optional<Choice> chooseUnranked(ProductOp product, TargetAttr target) {
    if (StringRef(algorithm).starts_with("winograd"))
      if (auto plan =
              planWinograd(product, target, algorithm == "winograd2" ? 2 : 4))
        return force(*plan, "as asked");
    const std::optional<Plan> sparse = planSparse(product, target);
    if (sparse && algorithm == "sparse")
      return force(*sparse, "as asked");
    if (sparse && algorithm == "auto" && !target.isCuda() &&
        isWorthSearching(product))
      return force(*sparse, "as meProp leaves few gradients");
    return std::nullopt;
  }

  Choice chooseGuarded(ProductOp product, TargetAttr target) {
    const ProductCosts costs(target, product, batchSize);
    if (memoLowering == "warp")
      return skipping(force(costs.direct(), "as asked"));
    Choice dense = choose(product, target, 1);
    const Method method = dense.plan.method;
    if (memoLowering == "select")
      return dense;
    if (method == Method::Winograd ||
        (method == Method::Blocked && isWorthSkipping(product)))
      return skipping(dense);
    // Tensor cores compute a tile in the time that it takes to ask the guard.
    if (memoLowering == "auto")
      return dense;
    if (!costs.areGroupsAligned())
      return skipping(force(costs.direct(), "as its groups are narrow"));
    if (!target.isCuda())
      return skipping(force({Method::Blocked}, "as asked"));
    const Plans ranked = costs.rank(1);
    return skipping(force(*llvm::find_if(ranked,
                                         [](const Plan &plan) {
                                           return plan.method == Method::Tiled;
                                         }),
                          "as asked"));
  }

  Choice choose(ProductOp product, TargetAttr target, double share) {
    if (std::optional<Choice> choice = chooseUnranked(product, target))
      return *choice;
    const ProductCosts costs(target, product, batchSize);
    if (algorithm == "direct")
      return force(costs.direct(), "as asked");
    if (!target.isCuda()) {
      const Plan plan = planForCpu(product, target, costs.areGroupsAligned());
      return force(plan, explainForCpu(plan.method, target));
    }

    Plans ranked = costs.rank(share);
    for (const Plan &plan : ranked)
      if (getFlagValue(plan.method) == algorithm)
        return force(plan, "as asked");
    if (ranked.empty())
      return force(costs.direct(), "as its groups are narrow");
    // Loops over taps never come near tensor cores, whatever they save.
    if (!product.getWindow() && costs.direct().cycles < ranked.front().cycles) {
      ranked.insert(ranked.begin(), costs.direct());
      return justify(ranked, "estimated");
    }
    const Plans timed = rankByTime(product, costs);
    return timed.empty() ? justify(ranked, "estimated")
                         : justify(timed, "timed");
  }

  Choice chooseForRecurrence(Operation *recurrence, TargetAttr target) {
    if (!target.isCuda())
      return force({Method::Blocked}, "for the product of each step");
    // See runtime/cuda/SlicedRecurrence.h.
    constexpr int64_t MostSlicedUnits = 256;
    if ((algorithm == "auto" || algorithm == "sliced") &&
        target.getArchitecture() >= 90 &&
        target.getPrecision() == Precision::BF16 &&
        getShape(recurrence->getResult(0))[1] <= MostSlicedUnits)
      return force({Method::Sliced},
                   "as a cluster's registers hold the weights");
    const StepProduct product(recurrence);
    const Plans ranked =
        ProductCosts(target, ProductRole::Forward, product.getShapes(), nullptr)
            .rank(1);
    for (const Plan &plan : ranked)
      if (getFlagValue(plan.method) == algorithm)
        return force(plan, "as asked, for the product of each step");
    return justify(ranked, "estimated for the product of each step");
  }

  template <class Op>
  void runOnRecurrences(StepOp step, TargetAttr target) {
    for (Op recurrence : step.getOps<Op>()) {
      if (recurrence.getAlgorithm())
        continue;
      const Choice choice = chooseForRecurrence(recurrence, target);
      recurrence.setAlgorithmAttr(AlgorithmAttr::get(
          &getContext(), choice.plan.method, choice.plan.tiles));
      recurrence.setReason(choice.reason);
    }
  }

  /// A branch beside one that needs a launch anyway can share that launch.
  void joinBranches(MutableArrayRef<std::pair<ProductOp, Choice>> choices,
                    TargetAttr target) const {
    auto keyOf = [](ProductOp product) {
      return std::pair(product.getRoleAttr(), product.getShapes().x);
    };
    DenseSet<std::pair<Attribute, ArrayRef<int64_t>>> launched;
    for (auto &[product, choice] : choices)
      if (choice.plan.method == Method::Wgmma ||
          choice.plan.method == Method::Tiled)
        launched.insert(keyOf(product));
    for (auto &[product, choice] : choices) {
      if (choice.plan.method != Method::Resident ||
          product.getRole() == ProductRole::WeightGrad ||
          !launched.contains(keyOf(product)))
        continue;
      for (const Plan &plan :
           ProductCosts(target, product, batchSize).rank(1)) {
        if (plan.method != Method::Wgmma && plan.method != Method::Tiled)
          continue;
        if (plan.cycles - 2 * LaunchCycles < choice.plan.cycles + LaunchCycles)
          choice = force(plan, "as it can share a launch with another branch");
        break;
      }
    }
  }

  /// Makes the products that would each need a launch into phases of a loop, if
  /// all of them can be and that is faster.
  bool considerLoop(MutableArrayRef<std::pair<ProductOp, Choice>> choices,
                    TargetAttr target) {
    if (algorithm != "sliced" && (algorithm != "auto" || !ownsDevice))
      return false;
    double apart = 0;
    double looped = 0;
    double longestUpdate = 0;
    double updateWork = 0;
    SmallVector<std::pair<Choice *, Plan>> changes;
    for (auto &[product, choice] : choices) {
      const std::optional<Plan> plan =
          ProductCosts(target, product, batchSize).sliced();
      if (!plan || choice.skips)
        return false;
      if (choice.plan.method == Method::Direct &&
          product.getRole() != ProductRole::WeightGrad && algorithm == "auto")
        continue;
      changes.emplace_back(&choice, *plan);
      if (product.getRole() != ProductRole::WeightGrad) {
        apart += choice.plan.cycles;
        looped += plan->cycles;
        continue;
      }
      // Updates run side by side, in one launch or one phase.
      const int64_t slices = llvm::divideCeilSigned(
          product.getShapes().w[0], stank::BufferType::SliceRows);
      apart += choice.plan.cycles - LaunchCycles;
      longestUpdate = std::max(longestUpdate, plan->cycles);
      updateWork += plan->cycles *
                    static_cast<double>(std::min(slices, target.getUnits()));
    }
    apart += LaunchCycles;
    looped += std::max(longestUpdate,
                       updateWork / static_cast<double>(target.getUnits()));
    if (algorithm == "auto" && looped >= apart)
      return false;
    for (const auto &[choice, plan] : changes)
      *choice =
          force(plan, llvm::formatv("as the step's products are estimated at "
                                    "{0:f1} us in a loop and {1:f1} us apart",
                                    looped / CyclesPerMicrosecond,
                                    apart / CyclesPerMicrosecond)
                          .str());
    return true;
  }

  SmallVector<std::pair<ProductOp, Choice>, 0> chooseOpen(StepOp step,
                                                          TargetAttr target) {
    const double sharedTerms = countSharedTerms(step, target, batchSize);
    SmallVector<std::pair<ProductOp, Choice>, 0> choices;
    for (ProductOp product : step.getOps<ProductOp>()) {
      const double share =
          sharedTerms > 0
              ? ProductCosts(target, product, batchSize).countTerms() /
                    sharedTerms
              : 1;
      if (!product.getAlgorithm())
        choices.emplace_back(product, product.getReuse()
                                          ? chooseGuarded(product, target)
                                          : choose(product, target, share));
    }
    if (target.isCuda() && algorithm == "auto")
      joinBranches(choices, target);
    return choices;
  }

  void runOnStep(StepOp step, TargetAttr target) {
    runOnRecurrences<RecurOp>(step, target.ofOneTrial());
    runOnRecurrences<RecurGradOp>(step, target.ofOneTrial());
    const bool areAllOpen =
        step.getOps<RecurOp>().empty() && step.getOps<SumByTokenOp>().empty() &&
        llvm::none_of(step.getOps<ProductOp>(), [](ProductOp product) {
          return product.getAlgorithmAttr();
        });
    auto choices = chooseOpen(step, target);
    const bool loops = target.isCuda() && areAllOpen &&
                       step.getTitle() == "train" && !getSharding(step) &&
                       (algorithm != "auto" || !hasLargeStages(step)) &&
                       considerLoop(choices, target);
    // A loop shares the device out by itself.
    if (!loops && target.getTrials() > 1) {
      target = target.ofOneTrial();
      for (auto [own, shared] :
           llvm::zip_equal(choices, chooseOpen(step, target)))
        if (!isKeptInPack(own.first, own.second.plan))
          own = shared;
    }
    for (const auto &[product, choice] : choices)
      apply(product, choice);
    splitBatchSums(step, target);
  }

  bool isAlgorithmUsed(ModelOp model) {
    return model
        .walk([&](Operation *op) {
          auto own = op->getAttrOfType<AlgorithmAttr>("algorithm");
          return own && StringRef(algorithm).starts_with(
                            getFlagValue(own.getMethod()))
                     ? WalkResult::interrupt()
                     : WalkResult::advance();
        })
        .wasInterrupted();
  }

  void runOnOperation() override {
    ModelOp model = getOperation();
    if (!requireSteps(model) || !requireTarget(model) ||
        !requireChoice(model, "algorithm", algorithm,
                       {"auto", "direct", "tiled", "resident", "wgmma",
                        "sliced", "library", "winograd2", "winograd4",
                        "sparse"}) ||
        !requireChoice(model, "memoization lowering", memoLowering,
                       {"auto", "warp", "tile", "select"}))
      return signalPassFailure();
    batchSize = getBatchSize(model);
    for (const StepOp step : model.getOps<StepOp>())
      runOnStep(step, model.getTargetAttr());
    if (algorithm != "auto" && !isAlgorithmUsed(model))
      emitWarning(UnknownLoc::get(&getContext()))
          << "the algorithm '" << algorithm
          << "' suits none of this model's products, so it is not used";
  }

  int64_t batchSize = 0;
};

} // namespace
