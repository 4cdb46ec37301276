//===- SplitTest.cpp - Tests of validation and test splits ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/RunFolder.h"

#include <csignal>

using namespace stan;
using namespace stan::test;
namespace fs = std::filesystem;

namespace {
/// "data" has 22 training samples, and no other split.
class Splits : public Training {
protected:
  Splits() {
    fs::remove(root / "data/val_x.npy");
    fs::remove(root / "data/val_y.npy");
  }

  /// Of fixed weights, so that it depends only on which samples validate.
  double measureValidationLoss(const std::string &flags,
                               const std::string &out) {
    EXPECT_TRUE(run("--steps 1 --lr 0 " + flags, out).is(0, ""));
    return metric("val_loss", out).back();
  }
};
} // namespace

TEST_F(Splits, TrainingUsesEverySampleAndNamesTheTestSplit) {
  putSplit("test", 9);
  const Outcome outcome = run("--epochs 1");
  ASSERT_TRUE(outcome.is(0, ""));
  EXPECT_EQ(usedIds(model.trained).size(), 22U);
  EXPECT_TRUE(contains(outcome.out, "22 training and 9 test samples"));
  EXPECT_TRUE(contains(outcome.out, "  test loss "));
  EXPECT_TRUE(contains(get("run/config.json"), R"("val_split": "test")"));
  EXPECT_TRUE(contains(get("run/report.html"), "test accuracy"));
  EXPECT_FALSE(contains(get("run/report.html"), "alidat"));

  const Outcome seeds = run("--epochs 1 --seeds 2 --pack 1", "seeds");
  ASSERT_TRUE(seeds.is(0, ""));
  EXPECT_FALSE(contains(seeds.out, "val loss"));
  EXPECT_TRUE(contains(get("seeds/seeds.json"), R"("val_split": "test")"));
  EXPECT_EQ(metric("val_loss", "seeds/seed-0"), metric("val_loss"));
}

TEST_F(Splits, ASearchEvaluatesTheTestSplitOnceAtTheEnd) {
  putSplit("test", 9);
  for (const bool hasValidation : {false, true}) {
    SCOPED_TRACE(hasValidation);
    if (hasValidation)
      putSplit("val", 6);
    fs::remove_all(root / "run");
    const Outcome outcome = runSearch("");
    ASSERT_TRUE(outcome.is(0, ""));
    EXPECT_TRUE(contains(outcome.out, "on 9 test samples"));

    const int32_t trainCount = hasValidation ? 22 : 20;
    const int32_t firstTestId = hasValidation ? 28 : 22;
    EXPECT_EQ(std::ranges::max(usedIds(model.trained)), trainCount - 1);
    std::vector<int32_t> evaluated = usedIds(model.evaluated);
    EXPECT_EQ(std::vector(evaluated.end() - 9, evaluated.end()),
              range(firstTestId, 9));
    evaluated.resize(evaluated.size() - 9);
    EXPECT_EQ(std::ranges::min(evaluated), trainCount);
    EXPECT_EQ(std::ranges::max(evaluated), firstTestId - 1);
    EXPECT_TRUE(contains(get("run/best.json"), R"("test_accuracy": 1.0)"));
  }
}

TEST_F(Splits, TheTestScoreIsThatOfTheBestWeightsOnTheTestFiles) {
  putSplit("test", 9);
  ASSERT_TRUE(runSearch("").is(0, ""));
  const TestMetrics test =
      TestMetrics::load(root / "run/best/test_metrics.json");
  EXPECT_EQ(test.loss, measureValidationLoss(
                           "--init @/run/best/weights.safetensors", "check"));

  const std::string best = get("run/best.json");
  ASSERT_TRUE(run("--resume --lr 0.5 --epochs 3", "run/best")
                  .is(0, "resuming at step 10 of 15"));
  EXPECT_EQ(TestMetrics::load(root / "run/best/test_metrics.json").step, 15U);
  ASSERT_TRUE(runSearch("--resume").is(0, ""));
  EXPECT_EQ(get("run/best.json"), best);
}

TEST_F(Splits, ASearchNeedsNoTestLabelsBesideAValidationSplit) {
  putSplit("test", 9);
  fs::remove(root / "data/test_y.npy");
  EXPECT_TRUE(runSearch("").is(1, "none to go with 'test_x.npy'"));
  putSplit("val", 6);
  EXPECT_TRUE(runSearch("").is(0, "there will be no test score"));
  EXPECT_TRUE(contains(get("run/best.json"), R"("test_loss": null)"));
}

TEST_F(Splits, AnInterruptedSearchResumesWithItsSplit) {
  putSplit("test", 9);
  ASSERT_TRUE(runSearch("", "whole").is(0, ""));
  model.beforeStep = [](size_t taken) {
    if (taken == 13)
      raise(SIGINT);
  };
  ASSERT_TRUE(runSearch("").is(1, "interrupted"));
  model.beforeStep = nullptr;
  ASSERT_TRUE(runSearch("--resume").is(0, ""));
  EXPECT_EQ(get("run/best.json"), get("whole/best.json"));
}

TEST_F(Splits, TheHeldOutSplitDoesNotDependOnTheSeed) {
  ASSERT_TRUE(run("--steps 1", "start").is(0, ""));
  fs::copy(root / "start/weights.safetensors", root / "weights");
  const double expected = measureValidationLoss("--init @/weights", "a");
  EXPECT_EQ(measureValidationLoss("--init @/weights --seed 3", "b"), expected);
  EXPECT_NE(measureValidationLoss("--init @/weights --split-seed 3", "c"),
            expected);
}

TEST_F(Splits, ARunWhoseSplitFollowedItsSeedKeepsIt) {
  const std::string flags = "--seed 3 --lr 0.1 ";
  ASSERT_TRUE(run(flags + "--split-seed 3 --epochs 2", "whole").is(0, ""));
  ASSERT_TRUE(run(flags + "--split-seed 3 --epochs 1").is(0, ""));
  eraseJsonKeys("run/config.json",
                {"split_seed", "drop_last", "val_split", "test_samples"});

  const std::string init = "--seed 4 --init @/run/weights.safetensors";
  EXPECT_EQ(measureValidationLoss(init, "child"), metric("val_loss").back());
  EXPECT_TRUE(
      run(init + " --split-seed 1", "leaking").is(0, "it had --split-seed 3"));

  EXPECT_TRUE(run(flags + "--epochs 2 --resume --split-seed 0")
                  .is(1, "--split-seed was 3 and is now 0"));
  ASSERT_TRUE(run(flags + "--epochs 2 --resume").is(0, ""));
  EXPECT_EQ(get("run/weights.safetensors"), get("whole/weights.safetensors"));

  putSplit("train", 30);
  EXPECT_TRUE(run(init, "other-data").is(0, "chosen by --split-seed 0"));
}
