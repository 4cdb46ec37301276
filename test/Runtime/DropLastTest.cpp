//===- DropLastTest.cpp - Tests of an epoch's short last batch ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Settings.h"

#include <set>

using namespace stan;
using namespace stan::test;

using DropLast = Training;

TEST(EpochSamples, LackATinyLastBatchOnlyWithBatchStatistics) {
  Manifest model;
  model.batchSize = 64;
  Settings settings;
  EXPECT_EQ(settings.countEpochSamples(model, 1986), 1986U);
  model.hasBatchStatistics = true;
  EXPECT_EQ(settings.countEpochSamples(model, 1986), 1984U);
  EXPECT_EQ(settings.countEpochSamples(model, 1999), 1984U);
  EXPECT_EQ(settings.countEpochSamples(model, 2000), 2000U);
  EXPECT_EQ(settings.countEpochSamples(model, 5), 5U);
  settings.dropLast = false;
  EXPECT_EQ(settings.countEpochSamples(model, 1986), 1986U);
  settings.dropLast = true;
  EXPECT_EQ(settings.countEpochSamples(model, 2047), 1984U);
  EXPECT_EQ(settings.countEpochSamples(model, 63), 63U);
}

TEST_F(DropLast, EachEpochDropsOtherSamples) {
  ASSERT_TRUE(run("--epochs 3 --drop-last").is(0, ""));
  EXPECT_EQ(metric("step"), (std::vector<double>{5, 10, 15}));
  const std::vector<int32_t> ids = usedIds(model.trained);
  EXPECT_EQ(ids.size(), 60U);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 22U);
}

TEST_F(DropLast, TheFlagOverridesTheRecipe) {
  model.recipe = R"("drop_last": true, "epochs": 1)";
  ASSERT_TRUE(run("", "dropped").is(0, ""));
  EXPECT_EQ(model.trained.size(), 5U);
  ASSERT_TRUE(run("--no-drop-last", "kept").is(0, ""));
  EXPECT_EQ(model.trained.size(), 6U);
  EXPECT_TRUE(run("--drop-last --no-drop-last").is(2, "excludes"));
}

TEST_F(DropLast, NoSampleReusesAnEntryThatItNeverMeasured) {
  for (auto [guard, flags] :
       {std::pair("last", ""), {"last", "--mega-batch 2"}, {"counter", ""}}) {
    SCOPED_TRACE(std::string(guard) + flags);
    model.guard = guard;
    std::filesystem::remove_all(root / "run");
    ASSERT_TRUE(run(std::string("--drop-last --epochs 7 --memo-warmup 1 "
                                "--memo-reuse 2 ") +
                    flags)
                    .is(0, ""));
    ASSERT_EQ(usedIds(model.trained).size(), 7 * 20U);
    auto collectIds = [&](size_t firstEpoch, size_t epochCount) {
      const std::vector<int32_t> ids = usedIds(
          std::span(model.trained).subspan(5 * firstEpoch, 5 * epochCount));
      return std::set(ids.begin(), ids.end());
    };
    EXPECT_EQ(collectIds(1, 3).size(), 20U);
    EXPECT_EQ(collectIds(4, 3).size(), 20U);
    // The statistics of `counter` span the periods.
    EXPECT_EQ(collectIds(1, 3) == collectIds(4, 3), model.guard == "counter");
  }
}

TEST_F(DropLast, SampleSelectionFillsWholeBatches) {
  model.guard = "samples";
  ASSERT_TRUE(run("--drop-last --epochs 4 --memo-warmup 1 --memo-cooldown 0")
                  .is(0, ""));
  EXPECT_EQ(metric("step"), (std::vector<double>{5, 10, 13, 16}));
  EXPECT_EQ(usedIds(model.trained).size(), 16 * Batch);
}

TEST_F(DropLast, AStoredRunKeepsItsChoice) {
  ASSERT_TRUE(run("--epochs 1 --drop-last").is(0, ""));
  EXPECT_TRUE(run("--epochs 2 --resume --no-drop-last")
                  .is(1, "--drop-last was true and is now false"));
  EXPECT_TRUE(run("--epochs 2 --resume").is(0, "at step 5 of 10"));

  ASSERT_TRUE(run("--epochs 1", "unrecorded").is(0, ""));
  eraseJsonKeys("unrecorded/config.json", {"drop_last"});
  ASSERT_TRUE(run("--epochs 2 --resume", "unrecorded").is(0, ""));
  EXPECT_TRUE(contains(get("unrecorded/config.json"), R"("drop_last": false)"));
}
