//===- SettingsTest.cpp - Tests of flags, recipes and schedules -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include <cmath>

using namespace stan;
using namespace stan::test;

namespace {
class Flags : public Training {
protected:
  /// The feed of the last step of a fresh run.
  FeedRecord lastFeed(const std::string &flags) {
    std::filesystem::remove_all(root / "run");
    EXPECT_TRUE(run(flags).is(0, ""));
    return model.trained.at(model.trained.size() - 1);
  }

  void expectRates(const std::string &flags, const std::vector<double> &rates) {
    SCOPED_TRACE(flags);
    lastFeed("--lr 1 --steps " + std::to_string(rates.size()) + " " + flags);
    for (size_t step = 0; step < rates.size(); ++step)
      EXPECT_FLOAT_EQ(model.trained.at(step).lr,
                      static_cast<float>(rates[step]));
  }
};
} // namespace

TEST_F(Flags, DefaultsFollowTheOptimizer) {
  FeedRecord sgd = lastFeed("");
  EXPECT_EQ(model.trained.size(), 60U);
  EXPECT_EQ(sgd.lr, 0.01F);
  EXPECT_EQ(sgd.momentum, 0);
  EXPECT_EQ(sgd.weightDecay, 0);
  model.optimizer = "nesterov";
  EXPECT_EQ(lastFeed("").momentum, 0.9F);
  model.optimizer = "adam";
  EXPECT_EQ(lastFeed("").weightDecay, 0);
  model.optimizer = "adamw";
  FeedRecord adamw = lastFeed("");
  EXPECT_EQ(adamw.lr, 0.001F);
  EXPECT_EQ(adamw.weightDecay, 0.01F);
  EXPECT_EQ(adamw.beta1, 0.9F);
  EXPECT_EQ(adamw.beta2, 0.999F);
  EXPECT_EQ(adamw.beta2Complement, 0.001F);
  EXPECT_EQ(adamw.epsilon, 1e-8F);
}

TEST_F(Flags, AdamsCorrectionsCountStepsFromOne) {
  model.optimizer = "adam";
  lastFeed("--beta1 0.5 --beta2 0.75 --steps 200");
  EXPECT_EQ(model.trained[0].beta1Correction, 2);
  EXPECT_EQ(model.trained[0].beta2Correction, 2);
  for (size_t t = 1; t <= 200; ++t)
    EXPECT_FLOAT_EQ(model.trained[t - 1].beta2Correction,
                    static_cast<float>(1 / std::sqrt(1 - std::pow(0.75, t))));
}

TEST_F(Flags, AFlagBeatsTheRecipeWhichBeatsTheDefault) {
  model.recipe = R"("lr": 0.5, "momentum": 0.25, "steps": 3, "beta1": 0.1,
                    "memo_reuse": 2, "batch_size": 4)";
  FeedRecord feed = lastFeed("--lr 0.125 --threads 3");
  EXPECT_EQ(feed.lr, 0.125);
  EXPECT_EQ(feed.momentum, 0.25);
  EXPECT_EQ(model.threads, 3);
  EXPECT_EQ(model.trained.size(), 3U);
  lastFeed("--epochs 2");
  EXPECT_EQ(model.trained.size(), 12U);
}

TEST_F(Flags, SchedulesFollowCaffe) {
  expectRates("--schedule step --lr-step 2 --lr-gamma 0.5",
              {1, 1, 0.5, 0.5, 0.25, 0.25, 0.125});
  expectRates("--schedule step", {1, 1, 0.1, 0.1, 0.01});
  expectRates("--schedule multistep --lr-milestones 1,0.75",
              {1, 0.1, 0.1, 0.01});
  expectRates("--schedule multistep", {1, 1, 0.1, 0.01});
  expectRates("--schedule exp --lr-gamma 0.5", {1, 0.5, 0.25});
  expectRates("--schedule exp", {1, 0.1});
  expectRates("--schedule inv --lr-gamma 1 --lr-power 2", {1, 0.25, 1.0 / 9});
  expectRates("--schedule poly --lr-power 2", {1, 0.5625, 0.25, 0.0625});
  expectRates("--schedule sigmoid --lr-step 1 --lr-gamma 1.0986122887",
              {0.25, 0.5, 0.75, 0.9});
  expectRates("--schedule linear", {1, 0.75, 0.5, 0.25});
  expectRates("--schedule cosine", {1, 0.75, 0.25});
  expectRates("--schedule one-cycle --lr-step 3 --lr-gamma 0.5",
              {0.5, 0.75, 1, 0.500025, 0.00005});
  expectRates("--lr-warmup 4", {0.25, 0.5, 0.75, 1, 1});
  expectRates("--schedule linear --lr-warmup 0.5", {0.5, 0.75, 0.5, 0.25});
}

TEST_F(Flags, AnotherScheduleDropsTheRecipesConstants) {
  model.recipe = R"("schedule": "inv", "lr_gamma": 1, "lr_power": 1)";
  expectRates("--schedule inv", {1, 0.5});
  expectRates("--schedule step --lr-step 1", {1, 0.1});
}

TEST_F(Flags, LayerSettingsReachTheirFeeds) {
  EXPECT_EQ(lastFeed("--steps 1").dropRate, 0.5);
  EXPECT_EQ(lastFeed("--set drop1.rate=0.25 --steps 1").dropRate, 0.25);
}

TEST_F(Flags, OptionalFeaturesTakeEffectIfTheProgramReadsThem) {
  lastFeed("--l1-decay 0 --steps 1");
  model.optionalFeed = "l1_decay";
  EXPECT_EQ(lastFeed("--l1-decay 0.25 --steps 1").optional, 0.25);
  model.optionalFeed = "meprop";
  model.recipe = R"("meprop": 30, "steps": 1)";
  EXPECT_EQ(lastFeed("").optional, 30);
  EXPECT_EQ(lastFeed("--meprop 5").optional, 5);
}

TEST_F(Flags, TheThresholdAndTheAdviceFollowTheGuard) {
  for (auto [guard, threshold] : {std::pair("last", 0.0),
                                  {"lite", 0},
                                  {"counter", 0},
                                  {"random", 0.5},
                                  {"corr", 0.5}}) {
    model.guard = guard;
    EXPECT_EQ(lastFeed("--steps 1").memoThreshold, threshold) << guard;
  }
  EXPECT_TRUE(run("--lr 1e30", "wild").is(1, "a higher --memo-threshold"));
}

TEST_F(Flags, ARunThatCannotReuseIsWarnedOf) {
  for (const auto &[guard, flags, cause] :
       std::vector<std::array<std::string, 3>>{
           {"last", "--epochs 1", "the run ends before epoch 2"},
           {"last", "--epochs 2", ""},
           {"samples", "--epochs 6", "the run cools down"},
           {"last", "--epochs 2 --memo-reuse 0", "a period has no reusing"},
           {"samples", "--epochs 7", ""},
           {"samples", "--epochs 7 --memo-reuse 0", "a period has no reusing"},
           {"samples", "--epochs 7 --memo-threshold 0", "less than a batch"},
           {"corr", "--epochs 5", "corr needs 3 values, and gets 2"},
           {"corr", "--epochs 6 --memo-threshold 0", ""},
           {"corr", "--epochs 11", "corr gets 5 values"},
           {"corr", "--steps 66", "corr gets 5 values"},
           {"corr", "--epochs 12", ""},
           {"corr", "--epochs 40 --mega-batch 2 --memo-measure 3",
            "corr gets 3 values"}}) {
    model.guard = guard;
    std::filesystem::remove_all(root / "run");
    const Outcome outcome = run(flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.err.contains("nothing is reused, as " + cause),
              !cause.empty())
        << guard << ' ' << flags << ": " << outcome.err;
  }
}

TEST_F(Flags, BadUsageIsExplainedAndWritesNothing) {
  for (auto [flags, cause] : std::vector<std::pair<const char *, const char *>>{
           {"--lr nan", "--lr must be a finite number, 0 or more"},
           {"--lr 1e39", "--lr must be"},
           {"--lr -1", "but is '-1'"},
           {"--lr 0.1x", "but is '0.1x'"},
           {"--momentum 1", "below 1"},
           {"--epochs 0", "--epochs must be a whole number from 1"},
           {"--steps 1.5", "--steps must be"},
           {"--seed 9007199254740993", "--seed must be"},
           {"--threads 0", "--threads must be"},
           {"--threads 5000", "at most 4096"},
           {"--epochs 1 --steps 1", "excludes"},
           {"--schedule cos", "cosine, sigmoid"},
           {"--lr-warmup 1.5", "share of the run"},
           {"--schedule multistep --lr-milestones 5,3", "a rising list"},
           {"--schedule multistep --lr-milestones 5,", "a rising list"},
           {"--l1-decay 0.5", "built without L1 decay"},
           {"--meprop 30", "built without meProp"},
           {"--meprop 0", "--meprop must be a whole number from 1"},
           {"--average-decay 0.5", "built without weight averaging"},
           {"--label-smoothing 0.5", "built without label smoothing"},
           {"--label-smoothing 1", "below 1"},
           {"--clip-norm 1", "built without clipping"},
           {"--lr-gamma 0.5", "no effect on the constant schedule"},
           {"--beta1 0.5", "no effect on the sgd optimizer"},
           {"--memo-reuse 2", "no effect without a guard"},
           {"--set drop1.rat=0.1", "did you mean 'drop1.rate'?"},
           {"--set x=0.1", "it has 'drop1.rate'"},
           {"--set drop1.rate=1", "below 1"},
           {"--set drop1.rate", "NAME=NUMBER"},
           {"--set drop1.rate=0 --set drop1.rate=0.1", "twice"},
           {"--batch-size 8", "built with --batch-size 4; rebuild"},
           {"--memoize last", "built with --memoize off; rebuild"},
           {"--what", "--what"}})
    EXPECT_TRUE(run(flags).is(2, cause)) << flags;
  EXPECT_FALSE(std::filesystem::exists(root / "run"));
}

TEST_F(Flags, CompiledChoicesMayBeRepeated) {
  EXPECT_TRUE(run("--device auto --precision fp32 --batch-size 4 --optimizer "
                  "sgd --memoize off")
                  .is(0, ""));
}

TEST_F(Flags, MomentumWithAdamOnlyWarns) {
  model.optimizer = "adam";
  EXPECT_TRUE(run("--momentum 0.5").is(0, "stan: warning: --momentum"));
}

TEST_F(Flags, ABadRecipeIsBadInput) {
  for (auto [recipe, cause] :
       {std::pair(R"("momentun": 0.9)", "did you mean 'momentum'?"),
        std::pair(R"("lr": "fast")", "'lr' in the model's recipe must be"),
        std::pair(R"("lr": [1, 2])", "but is '1,2'"),
        std::pair(R"("epochs": 1, "steps": 1)", "both")}) {
    model.recipe = recipe;
    EXPECT_TRUE(run("").is(1, cause));
  }
}

TEST_F(Flags, AManifestFileReplacesTheEmbeddedOne) {
  FakeModel edited;
  edited.recipe = R"("lr": 0.25)";
  put("manifest.json", edited.manifest());
  EXPECT_EQ(lastFeed("--manifest @/manifest.json").lr, 0.25);
  put("manifest.json", "{");
  EXPECT_TRUE(run("--manifest @/manifest.json").is(1, "malformed"));

  Outcome help = run("--help");
  EXPECT_EQ(help.status, 0);
  EXPECT_TRUE(contains(help.out, "--lr-milestones"));
  EXPECT_FALSE(contains(help.out, "--manifest"));
}
