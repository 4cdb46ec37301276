//===- SamplesTest.cpp - Easy samples sit out reusing epochs --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"
#include "runtime/SampleSelection.h"

#include <csignal>
#include <numeric>

using namespace stan;
using namespace stan::test;

static SampleSelection selectOfForty(double hard, double chance, size_t kept,
                                     uint64_t epoch) {
  // The hardest ten are those that 4 divides.
  std::vector<float> losses(40);
  for (size_t id = 0; id < losses.size(); ++id)
    losses[id] = static_cast<float>(id % 4 == 0 ? 100 + id : id);
  Settings settings;
  settings.memoHard = hard;
  settings.memoThreshold = chance;
  Pass pass;
  pass.epoch = epoch;
  pass.samples = kept;
  return SampleSelection::make(losses,
                               makeQuota(pass, losses.size(), settings));
}

TEST(SampleSelection, KeepsTheHardestAndWeightsADrawFromTheRest) {
  std::vector<int32_t> order(40);
  std::iota(order.rbegin(), order.rend(), 0);
  SampleSelection selection = selectOfForty(0.25, 0.5, 25, 1);
  std::vector<int32_t> ids = selection.filter(order);
  EXPECT_EQ(ids.size(), 25U);
  EXPECT_TRUE(std::ranges::is_sorted(ids, std::greater()));
  for (int32_t id = 0; id < 40; ++id) {
    auto count = static_cast<float>(std::ranges::count(ids, id));
    EXPECT_EQ(selection.gains[id], (id % 4 == 0 ? 1 : 2 * count) * 25 / 40)
        << id;
  }

  SampleSelection hardest = selectOfForty(0.25, 1, 8, 1);
  EXPECT_EQ(hardest.filter(order),
            std::vector({36, 32, 28, 24, 20, 16, 12, 8}));
}

TEST(SampleSelection, RanksLossesOfBothSignsAndBreaksTiesById) {
  const std::vector<float> losses = {-1, 2, -1, -3, 0, -2};
  EXPECT_EQ(SampleSelection::make(losses, {.hard = 3}).gains,
            std::vector<float>({0, 1, 1, 0, 1, 0}));
}

TEST(SampleSelection, GivesAStepTheExpectedGradientOfADenseOne) {
  constexpr int Epochs = 2000;
  for (double hard : {0.0, 0.25}) {
    std::vector<double> means(40);
    for (uint64_t epoch = 0; epoch < Epochs; ++epoch) {
      SampleSelection selection = selectOfForty(hard, 0.5, 24, epoch);
      for (size_t id = 0; id < means.size(); ++id)
        means[id] += selection.gains[id] * 40 / 24 / Epochs;
    }
    // A term's deviation is about 1, so this is over four of the mean's.
    for (double mean : means)
      EXPECT_NEAR(mean, 1, 0.1);
  }
}

namespace {
/// A dense epoch, two periods of three, and a dense end of two.
class Samples : public Training {
protected:
  Samples() {
    model.guard = "samples";
    model.recipe = R"("epochs": 9, "lr": 0.1, "momentum": 0.9, "seed": 7,
        "schedule": "linear", "memo_warmup": 1, "memo_reuse": 2)";
  }
};
} // namespace

TEST_F(Samples, ReusingEpochsAreFewerFullBatches) {
  ASSERT_TRUE(run("").is(0, ""));
  EXPECT_EQ(metric("step"),
            std::vector<double>({6, 12, 15, 18, 24, 27, 30, 36, 42}));
  double out = 1 - 12.0 / 22;
  EXPECT_EQ(metric("skipped"),
            std::vector<double>({0, 0, out, out, 0, out, out, 0, 0}));
  EXPECT_FLOAT_EQ(model.trained.back().lr, 0.1F / 42);

  float total = 0;
  for (const FeedRecord &feed : std::span(model.trained).subspan(12, 3)) {
    EXPECT_EQ(feed.weights.back(), 0.25);
    total += std::reduce(feed.lossWeights.begin(), feed.lossWeights.end());
  }
  EXPECT_FLOAT_EQ(total, 3);
}

TEST_F(Samples, WarnOfALargeGain) {
  EXPECT_TRUE(run("--memo-threshold 0.99", "few").is(0, "counts 26 times"));
  for (const std::string chance : {"0.9", "1"})
    EXPECT_EQ(run("--memo-threshold " + chance, chance).err.find("warning"),
              std::string::npos);
}

TEST_F(Samples, TheControlIgnoresTheLosses) {
  auto listShown = [&](const std::string &flags, const std::string &out) {
    model.trained.clear();
    EXPECT_TRUE(run(flags, out).is(0, ""));
    std::vector<int32_t> ids;
    for (const FeedRecord &feed : model.trained)
      ids.insert(ids.end(), feed.ids.begin(), feed.ids.end());
    return ids;
  };
  EXPECT_NE(listShown("--lr 0", "a"), listShown("--lr 0.5", "b"));
  EXPECT_EQ(listShown("--memo-hard 0 --lr 0", "c"),
            listShown("--memo-hard 0 --lr 0.5", "d"));
}

TEST_F(Samples, ResumeAtAnyStep) {
  ASSERT_TRUE(run("", "whole").is(0, ""));
  for (size_t stop = 0; stop + 1 < 42; ++stop) {
    model.trained.clear();
    model.beforeStep = [=](size_t taken) {
      if (taken == stop)
        raise(SIGINT);
    };
    ASSERT_TRUE(run("").is(1, "interrupted"));
    model.beforeStep = nullptr;
    ASSERT_TRUE(run("--resume").is(0, ""));
    EXPECT_EQ(get("run/weights.safetensors"), get("whole/weights.safetensors"))
        << stop;
    EXPECT_EQ(metric("train_loss"), metric("train_loss", "whole")) << stop;
    std::filesystem::remove_all(root / "run");
  }
  EXPECT_TRUE(run("--resume --epochs 20", "whole").is(1, "--memo-cooldown"));
  EXPECT_TRUE(run("--resume --epochs 5", "whole").is(1, "--memo-cooldown"));
}

TEST_F(Samples, RefuseWhatTheyCannotDo) {
  EXPECT_TRUE(run("--steps 20").is(2, "in those, or --memo-cooldown 0"));
  EXPECT_TRUE(run("--mega-batch 2").is(2, "takes no --mega-batch"));
  EXPECT_TRUE(run("--memo-threshold 2").is(2, "must be from 0 to 1"));
  EXPECT_TRUE(run("--memo-hard 0 --memo-threshold 1").is(2, "every sample"));
  EXPECT_TRUE(run("--memo-cooldown 1.5").is(2, "whole number of epochs"));
  model.guard = "last";
  EXPECT_TRUE(run("--memo-hard 0.5").is(2, "needs --memoize samples"));
}
