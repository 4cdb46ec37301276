//===- EntriesTest.cpp - Tests of mega-batches and spilling ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Safetensors.h"

#include <csignal>

using namespace stan;
using namespace stan::test;

namespace {
/// Runs of 7 epochs of 6 steps: one to warm up, and two periods of three. The
/// entries take 22 kB.
class Entries : public Training {
protected:
  Entries() {
    model.guard = "counter";
    model.entryRowBytes = 1000;
    model.recipe = R"("epochs": 7, "lr": 0.1, "momentum": 0.9, "seed": 7,
                      "memo_warmup": 1, "memo_measure": 2,
                      "memo_threshold": 0.5)";
  }

  void expectSameAs(const std::string &other) {
    EXPECT_TRUE(get("run/weights.safetensors") ==
                get(other + "/weights.safetensors"));
    for (const char *key : {"step", "train_loss", "val_loss", "skipped"})
      EXPECT_EQ(metric(key), metric(key, other)) << key;
    std::filesystem::remove_all(root / "run");
  }

  Outcome runFor(size_t steps, const std::string &flags) {
    model.beforeStep = [=](size_t taken) {
      if (taken + 1 == steps)
        raise(SIGINT);
    };
    Outcome outcome = run(flags);
    model.beforeStep = nullptr;
    EXPECT_TRUE(outcome.is(1, "interrupted"));
    return outcome;
  }

  size_t savedBytes() const {
    return SafetensorsReader(root / "run/checkpoint.safetensors")
        .tensors()
        .at("entries")
        .bytes;
  }
};
} // namespace

TEST_F(Entries, TheCountOfMeasurementsRestartsOnlyWithMegaBatches) {
  auto counts = [&](const std::string &flags, const std::string &out) {
    EXPECT_TRUE(run(flags, out).is(0, ""));
    std::vector<float> counts;
    for (size_t step = 0; step < model.trained.size(); step += 6)
      counts.push_back(model.trained[step].memoCount);
    return counts;
  };
  EXPECT_EQ(counts("", "a"), (std::vector<float>{0, 0, 1, 2, 2, 3, 4}));
  EXPECT_EQ(counts("--mega-batch 6", "b"),
            (std::vector<float>{0, 0, 1, 2, 0, 1, 2}));
}

TEST_F(Entries, APassHasTheKeysOfItsEpochAndAStepItsOwnRate) {
  ASSERT_TRUE(run("--schedule linear", "plain").is(0, "take 22.0 kB, on the"));
  std::vector<FeedRecord> plain = model.trained;
  ASSERT_TRUE(run("--schedule linear --mega-batch 2")
                  .is(0, "take 8.0 kB with --mega-batch 2, on the device"));
  ASSERT_EQ(model.trained.size(), plain.size());
  for (size_t step = 6; step < plain.size(); ++step) {
    size_t epoch = 1 + (step - 6) / 18 * 3 + step % 6 / 2;
    EXPECT_EQ(model.trained[step].epochKey, plain[epoch * 6].epochKey);
    EXPECT_EQ(model.trained[step].periodKey, plain[epoch * 6].periodKey);
    EXPECT_EQ(model.trained[step].lr, plain[step].lr);
  }
}

TEST_F(Entries, MeansAreOverTheSamplesOfEachSpan) {
  // The steps have 44444 44444 44444 2 2 2 samples, and the last five of the
  // first mega-batch and the last of the second reuse everything.
  ASSERT_TRUE(run("--mega-batch 5 --memo-warmup 0 --epochs 3 "
                  "--memo-threshold 1e9")
                  .is(0, ""));
  EXPECT_EQ(metric("step"), (std::vector<double>{6, 12, 18}));
  std::vector<double> skipped = metric("skipped");
  EXPECT_EQ(skipped[0], 0);
  EXPECT_NEAR(skipped[1], 8.0 / 24, 1e-6);
  EXPECT_NEAR(skipped[2], 14.0 / 18, 1e-6);
}

TEST_F(Entries, BadFlagsAreRefusedByCause) {
  EXPECT_TRUE(run("--mega-batch 0").is(2, "a whole number from 1"));
  EXPECT_TRUE(run("--memo-memory -1").is(2, "--memo-memory"));
  model.guard = "corr";
  EXPECT_TRUE(run("--mega-batch 2").is(2, "add --memo-measure 3"));
  model.guard = "off";
  for (std::string flag : {"--mega-batch", "--memo-memory"})
    EXPECT_TRUE(
        run(flag + " 2").is(2, flag + " has no effect without a guard"));
}

TEST_F(Entries, SpillingChangesNoBit) {
  model.pinnableBytes = 1 << 20;
  for (const char *guard : {"last", "counter"}) {
    for (std::string flags : {"", " --mega-batch 5"}) {
      model.guard = guard;
      ASSERT_TRUE(run(flags, "resident").is(0, "on the device"));
      ASSERT_GT(std::ranges::max(metric("skipped", "resident")), 0);
      for (const char *limits : {"--memo-memory 8kB", "--memo-memory 16kB",
                                 "--memo-memory 16kB --data-memory 192"}) {
        for (bool atOnce : {false, true}) {
          SCOPED_TRACE(guard + flags + " " + limits);
          model.copiesAtOnce = atOnce;
          ASSERT_TRUE(run(limits + flags).is(0, "spilling them to pinned"));
          expectSameAs("resident");
        }
      }
      std::filesystem::remove_all(root / "resident");
    }
  }
}

TEST_F(Entries, OnlyRowsThatMatterCrossTheBus) {
  model.pinnableBytes = 1 << 20;
  ASSERT_TRUE(run("--memo-memory 8kB", "a").is(0, "a ring of 8.0 kB"));
  EXPECT_EQ(std::exchange(model.rowsWrittenBack, 0), 4 * 22U);
  EXPECT_EQ(std::exchange(model.rowsFetched, 0), 5 * 22U);
  model.guard = "last";
  ASSERT_TRUE(run("--memo-memory 8kB", "b").is(0, ""));
  EXPECT_EQ(model.rowsWrittenBack, 4 * 22U);
  EXPECT_EQ(model.rowsFetched, 2 * 22U);
}

TEST_F(Entries, ResumingIsExactAtEveryStepWhereverTheyLive) {
  model.pinnableBytes = 1 << 20;
  for (const char *guard : {"last", "counter"}) {
    for (std::string flags : {"--resume", "--resume --mega-batch 5"}) {
      model.guard = guard;
      ASSERT_TRUE(run(flags, "whole").is(0, ""));
      // Runs of one step stop everywhere; those of three, within a later slice.
      for (size_t steps : {1, 3}) {
        SCOPED_TRACE(guard + flags);
        for (size_t turn = 0; (turn + 1) * steps < 42; ++turn)
          runFor(steps, flags + (turn % 3 == 0 ? "" : " --memo-memory 16kB"));
        ASSERT_TRUE(run(flags).is(0, "resuming"));
        expectSameAs("whole");
      }
      std::filesystem::remove_all(root / "whole");
    }
  }
}

TEST_F(Entries, ACheckpointLacksEntriesThatNoStepWillRead) {
  model.guard = "last";
  ASSERT_TRUE(run("", "whole").is(0, ""));
  for (auto [epochs, bytes] :
       {std::pair("1", 0U), {"2", 0U}, {"3", 22'000U}, {"4", 0U}, {"7", 0U}}) {
    ASSERT_TRUE(run(std::string("--resume --epochs ") + epochs).is(0, ""));
    EXPECT_EQ(savedBytes(), bytes) << epochs;
  }
  expectSameAs("whole");
}

TEST_F(Entries, ALengthThatWouldChangeThePastIsRefused) {
  ASSERT_TRUE(run("--mega-batch 2", "whole").is(0, ""));
  ASSERT_TRUE(run("--mega-batch 2 --epochs 4").is(0, ""));
  // This stops after the first pass of a period that is cut to one.
  runFor(2, "--mega-batch 2 --epochs 5 --resume");
  ASSERT_TRUE(run("--mega-batch 2 --resume").is(0, ""));
  expectSameAs("whole");

  ASSERT_TRUE(run("--mega-batch 2 --epochs 5").is(0, ""));
  EXPECT_TRUE(run("--mega-batch 2 --resume").is(1, "for a length of 30"));
}

TEST_F(Entries, AChosenMegaBatchIsTheLargestAndOutlastsTheShortage) {
  ASSERT_TRUE(run("--mega-batch 3", "given").is(0, ""));
  model.deviceBytes = 20'000;
  EXPECT_TRUE(contains(runFor(10, "").err,
                       "choosing --mega-batch 3, with which they take 12.0"));
  model.deviceBytes = 15'000;
  runFor(10, "--resume");
  model.deviceBytes = 10'000;
  EXPECT_TRUE(run("--resume").is(1, "a resumed run keeps its mega-batch"));
  model.deviceBytes = 1 << 20;
  EXPECT_TRUE(run("--resume --mega-batch 4").is(1, "was 3 and is now 4"));
  ASSERT_TRUE(run("--resume").is(0, "with --mega-batch 3"));
  expectSameAs("given");
}

TEST_F(Entries, AMegaBatchIsChosenIfTheHostIsShortToo) {
  model.pinnableBytes = 22'000;
  EXPECT_TRUE(run("--memo-memory 9kB").is(0, "choosing --mega-batch 2"));
}

TEST_F(Entries, ARunThatHasBegunWithoutAMegaBatchGetsNone) {
  runFor(10, "");
  EXPECT_TRUE(run("--resume --memo-memory 9kB").is(1, "give it more memory"));
}

TEST_F(Entries, WhatCannotFitSaysWhatToTry) {
  EXPECT_TRUE(run("--memo-memory 9kB --mega-batch 3")
                  .is(1, "need 12.0 kB with --mega-batch 3, but --memo-memory "
                         "is 9.0 kB; try --mega-batch 2, or fewer"));
  model.guard = "corr";
  model.pinnableBytes = 4000;
  EXPECT_TRUE(run("--memo-memory 9kB")
                  .is(1, "the host can spare 3.0 kB; try --mega-batch 2 with "
                         "--memo-measure 3"));
  model.entryRowBytes = 1'000'000;
  Outcome outcome = run("");
  EXPECT_TRUE(outcome.is(1, "need 22.0 MB, but the device (fake) can spare"));
  EXPECT_TRUE(outcome.is(1, "1.0 MB that is free; try a smaller --batch-size"));
  EXPECT_FALSE(std::filesystem::exists(root / "run"));
}
