//===- TrainerTest.cpp - Tests of the training loop and its results -------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Console.h"
#include "runtime/Safetensors.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <sstream>

using namespace stan;
using namespace stan::test;
using namespace std::chrono_literals;
using Ids = std::vector<int32_t>;
using Numbers = std::vector<double>;

TEST_F(Training, LearnsAndReportsEachEpoch) {
  Outcome outcome = run("--epochs 3 --lr 0.5");
  ASSERT_TRUE(outcome.is(0, ""));
  EXPECT_EQ(metric("epoch"), (Numbers{1, 2, 3}));
  EXPECT_EQ(metric("step"), (Numbers{6, 12, 18}));
  EXPECT_EQ(metric("skipped"), (Numbers{0, 0, 0}));
  EXPECT_EQ(metric("val_accuracy").back(), 1);
  EXPECT_LT(metric("train_loss").back(), metric("train_loss").front() / 2);
  EXPECT_TRUE(std::ranges::is_sorted(metric("train_seconds")));
  EXPECT_EQ(model.trainingRuns, 3U);
  EXPECT_TRUE(contains(outcome.out, "epoch 3/3  train loss"));
  EXPECT_TRUE(contains(get("run/config.json"), R"("lr": 0.5,)"));
  EXPECT_TRUE(contains(get("run/config.json"), R"("version": 1)"));
}

TEST_F(Training, EachEpochShowsEverySampleOnceInANewOrder) {
  ASSERT_TRUE(run("--epochs 2").is(0, ""));
  Ids first = usedIds(std::span(model.trained).first(6));
  Ids second = usedIds(std::span(model.trained).last(6));
  EXPECT_TRUE(std::ranges::is_permutation(first, range(0, 22)));
  EXPECT_TRUE(std::ranges::is_permutation(second, range(0, 22)));
  EXPECT_NE(first, second);
  EXPECT_EQ(usedIds(std::span(model.evaluated).first(2)), range(22, 6));
}

TEST_F(Training, TheShortBatchIsTrained) {
  ASSERT_TRUE(run("--epochs 1 --no-shuffle").is(0, ""));
  EXPECT_EQ(usedIds(model.trained), range(0, 22));
  EXPECT_EQ(model.trained[0].weights, (std::array{.25F, .25F, .25F, .25F}));
  EXPECT_EQ(model.trained[5].weights, (std::array{.5F, .5F, 0.F, 0.F}));
  EXPECT_EQ(model.trained[5].ids, (std::array{20, 21, 21, 21}));
}

TEST_F(Training, LossesAreMeansOverSamples) {
  // With equal scores and no learning, every sample's loss is ln 3.
  put("zero", safetensors(R"({"fc.weight": {"dtype": "F32", "shape": [3, 12],
                                            "data_offsets": [0, 144]}})",
                          std::string(144, '\0')));
  ASSERT_TRUE(run("--steps 8 --lr 0 --init @/zero").is(0, "'fc.bias'"));
  EXPECT_EQ(metric("epoch"), (Numbers{1, 2}));
  EXPECT_EQ(metric("step"), (Numbers{6, 8}));
  for (const char *key : {"train_loss", "val_loss"})
    for (double loss : metric(key))
      EXPECT_NEAR(loss, std::log(3), 1e-6);
}

TEST_F(Training, LongEpochsAreFedInSlices) {
  // 16 MB of 128-byte records hold 131,072 steps.
  constexpr size_t Count = 131'073 * Batch;
  put("data/train_x.npy",
      npy("|u1", {Count, Features}, std::string(Count * Features, '\xff')));
  put("data/train_y.npy", npy("|u1", {Count}, std::string(Count, '\0')));
  model.deviceBytes = 1 << 24;
  ASSERT_TRUE(run("--epochs 1 --no-shuffle --schedule linear "
                  "--checkpoint-seconds 1e9")
                  .is(0, ""));
  EXPECT_EQ(model.trainingRuns, 2U);
  EXPECT_TRUE(usedIds(model.trained) == range(0, Count));
  EXPECT_FLOAT_EQ(model.trained.back().lr, 0.01F / 131'073);
}

TEST_F(Training, OneSeedGivesOneResult) {
  for (auto [seed, out] : {std::pair("1", "a"), {"1", "b"}, {"2", "c"}})
    ASSERT_TRUE(run(std::string("--seed ") + seed, out).is(0, ""));
  EXPECT_EQ(get("a/weights.safetensors"), get("b/weights.safetensors"));
  EXPECT_NE(get("a/weights.safetensors"), get("c/weights.safetensors"));
}

TEST_F(Training, WeightsAreSavedInTheSourcesLayout) {
  std::vector<float> weight(36);
  std::iota(weight.begin(), weight.end(), 0.0F);
  put("start", safetensors(R"({"fc.weight": {"dtype": "F32", "shape": [3, 12],
                                             "data_offsets": [0, 144]}})",
                           raw(weight)));
  put("data/train_x.npy", npy("<f4", {22, 12}, std::string(22 * 48, '\0')));
  put("data/val_x.npy", npy("<f4", {6, 12}, std::string(6 * 48, '\0')));
  ASSERT_TRUE(run("--steps 1 --init @/start").is(0, ""));

  SafetensorsReader saved(root / "run/weights.safetensors");
  EXPECT_EQ(saved.metadata().at("stan_version"), "1");
  ASSERT_EQ(saved.tensors().size(), 2U);
  EXPECT_EQ(saved.tensors().at("fc.weight").shape, (Shape{3, 12}));
  EXPECT_EQ(saved.readFloats(saved.tensors().at("fc.weight")), weight);
}

TEST_F(Training, MemoizationGoesInPeriods) {
  model.guard = "last";
  ASSERT_TRUE(run("--epochs 8 --memo-warmup 2 --memo-measure 1 --memo-reuse 2 "
                  "--memo-threshold 1e9")
                  .is(0, ""));
  std::string phases;
  std::set<int32_t> epochKeys;
  std::vector<size_t> periodsSoFar;
  std::set<int32_t> periodKeys;
  for (size_t step = 0; step < model.trained.size(); step += 6) {
    const FeedRecord &feed = model.trained[step];
    phases += feed.memoMeasuring != 0 ? "M" : "";
    phases += feed.memoReusing != 0 ? "R." : ".";
    epochKeys.insert(feed.epochKey);
    periodKeys.insert(feed.periodKey);
    periodsSoFar.push_back(periodKeys.size());
  }
  EXPECT_EQ(phases, "..M.R.R.M.R.R.");
  EXPECT_EQ(epochKeys.size(), 8U);
  EXPECT_EQ(periodsSoFar, (std::vector<size_t>{1, 2, 3, 3, 3, 4, 4, 4}));
  EXPECT_EQ(metric("skipped"), (Numbers{0, 0, 0, 1, 1, 0, 1, 1}));
  for (const FeedRecord &feed : model.evaluated)
    EXPECT_EQ(feed.memoMeasuring + feed.memoReusing, 0);
}

TEST_F(Training, WithoutLabelsThereIsNoAccuracy) {
  model.hasLabels = false;
  ASSERT_TRUE(run("--epochs 1").is(0, ""));
  EXPECT_TRUE(contains(get("run/metrics.jsonl"), R"("val_accuracy": null)"));
}

TEST_F(Training, ARunThatDivergesStops) {
  EXPECT_TRUE(run("--lr 1e30").is(1, "diverged: the loss is NaN by step 6"));
  EXPECT_EQ(model.trained.size(), 6U);
  EXPECT_EQ(get("run/metrics.jsonl"), "");
  EXPECT_TRUE(run("--lr 1e30 --steps 1", "late").is(1, "diverged"));
  EXPECT_FALSE(std::filesystem::exists(root / "late/weights.safetensors"));
}

TEST_F(Training, ADivergedRunGivesWayUnlessItHasACheckpoint) {
  EXPECT_TRUE(run("--lr 1e30").is(1, "diverged"));
  EXPECT_TRUE(contains(get("run/diverged.txt"), "the loss is NaN"));
  EXPECT_TRUE(run("").is(0, "replacing the run"));
  EXPECT_FALSE(std::filesystem::exists(root / "run/diverged.txt"));

  EXPECT_TRUE(
      run("--lr 1e30 --checkpoint-seconds 0", "saved").is(1, "a new --out"));
  EXPECT_TRUE(run("", "saved").is(1, "already holds a run"));
}

TEST_F(Training, WhatDoesNotFitTheDeviceIsNamed) {
  model.deviceBytes = 900;
  EXPECT_TRUE(run("").is(
      1,
      "streaming the data needs 192 bytes, but the device (fake) can spare"));
  EXPECT_FALSE(std::filesystem::exists(root / "run"));
}

TEST_F(Training, CheckingARunWritesNothing) {
  TrainOptions options;
  options.data = root / "data";
  options.out = root / "run";
  auto check = [&] { checkRun(model.manifest(), options); };
  check();
  EXPECT_FALSE(std::filesystem::exists(options.out));
  options.overrides["beta1"] = 0.5;
  EXPECT_THROW(check(), UsageError);
  options.overrides.clear();
  put("data/val_y.npy", npy("|u1", {6}, "\1\1\1\1\1\3"));
  EXPECT_TRUE(isRefused(check, "the label 3"));
  options.out = root / "data/val_y.npy/run";
  EXPECT_TRUE(isRefused(check, "is not a folder"));
}

TEST(Console, DrawsABarOnlyOnATerminal) {
  auto show = [](bool isTerminal, std::chrono::seconds elapsed) {
    std::ostringstream out;
    Console console(out, out, isTerminal);
    Console::Clock::time_point start;
    console.startProgress(0, Calendar(10), 20, start);
    console.showProgress(15, start + elapsed);
    console.print("next");
    return out.str();
  };
  EXPECT_EQ(show(true, 3s), "\r\033[Kepoch 2/2  [============            ]  "
                            "step 15/20  1 s left\r\033[Knext\n");
  EXPECT_EQ(show(false, 3s), "next\n");
  EXPECT_EQ(show(false, 60s), "epoch 2/2  step 15/20  20 s left\nnext\n");
}
