//===- AnalysisTest.cpp - The statistics and advice of an analysis --------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/analysis/Analysis.h"

#include <numeric>

using namespace stan;
using namespace stan::analysis;
using stan::test::contains;

static Reuse replayOne(Guard guard, double threshold, std::vector<float> dots) {
  return replayGuard(guard, threshold,
                     std::vector<Trace>{{0, 0, std::move(dots)}});
}

TEST(Autocorrelation, MatchesClosedForms) {
  std::vector<float> line(10);
  std::iota(line.begin(), line.end(), 100.0F);
  EXPECT_DOUBLE_EQ(autocorrelation(line), 1 - 3.0 / 10);
  EXPECT_DOUBLE_EQ(autocorrelation(std::vector<float>{1, -1, 1, -1}), -0.75);
  EXPECT_EQ(autocorrelation(std::vector<float>(7, 0.1F)), 0);
}

TEST(ReplayGuard, LastUsesTheEntryAndLiteUsesZero) {
  // Only the first period's entry is low. The reusing epochs have -3 and 4.
  const std::vector<float> dots = {-1, -3, 2, 4, -9};
  const Reuse last = replayOne(Guard::Last, 0, dots);
  EXPECT_DOUBLE_EQ(last.share, 0.5);
  EXPECT_DOUBLE_EQ(last.error, 2.0 / 5);
  EXPECT_DOUBLE_EQ(replayOne(Guard::Lite, 0, dots).error, 3.0 / 5);
  EXPECT_EQ(replayOne(Guard::Last, -1, dots).share, 0);
}

TEST(ReplayGuard, CounterSaturates) {
  // It goes 2, 3, 3, 2, 1.
  EXPECT_DOUBLE_EQ(
      replayOne(Guard::Counter, 0, {-1, 0, -1, 0, -1, 0, 1, 0, 1, 0}).share,
      0.8);
  // It goes 0, 0, 1, 2.
  EXPECT_DOUBLE_EQ(
      replayOne(Guard::Counter, 0, {1, 0, 1, 0, -1, 0, -1, 0}).share, 0.25);
}

TEST(ReplayGuard, CorrSeesOnlyMeasuredValuesAndWaitsForThree) {
  // A line has 0 after three values, and 0.25 after four.
  const std::vector<float> dots = {1, 9, 2, -9, 3, 9, 4, -9};
  EXPECT_DOUBLE_EQ(replayOne(Guard::Corr, -1, dots).share, 0.5);
  EXPECT_DOUBLE_EQ(replayOne(Guard::Corr, 0.25, dots).share, 0.25);
  EXPECT_EQ(replayOne(Guard::Corr, 0.5, dots).share, 0);
}

TEST(ReplayGuard, RandomGivesTheExpectation) {
  const Reuse reuse = replayOne(Guard::Random, 0.25, {1, 2});
  EXPECT_DOUBLE_EQ(reuse.share, 0.25);
  EXPECT_DOUBLE_EQ(reuse.error, 0.25);
}

TEST(LayerStatistics, SortsTracesIntoBins) {
  const Trace rising = {0, 1, {1, 2, 3, 4, 5, 6, 7, 8}};
  const Trace swinging = {0, 2, {1, -1, 1, -1, 1, -1, 1, -1}};
  const auto statistics =
      LayerStatistics::of(std::vector{rising, swinging, rising, rising});
  EXPECT_DOUBLE_EQ(statistics.shareAboveHalf, 0.75);
  EXPECT_DOUBLE_EQ(statistics.medianCorrelation, 0.625);
  EXPECT_DOUBLE_EQ(statistics.histogram[16], 0.75);
  EXPECT_DOUBLE_EQ(statistics.histogram[1], 0.25);
  EXPECT_EQ(statistics.examples.front().neuron, 1U);
  EXPECT_EQ(statistics.examples.back().neuron, 2U);
  EXPECT_EQ(statistics.reuseOf(Guard::Last).at(4).threshold, 0);
}

TEST(LayerStatistics, CountsConstantTraces) {
  const std::vector<Trace> traces = {{0, 0, {0, 0, 0, 0}},
                                     {0, 1, {0, 0, 0, 1}}};
  EXPECT_DOUBLE_EQ(LayerStatistics::of(traces).shareConstant, 0.5);
}

TEST(Prediction, IsTheRatioOfWholePeriods) {
  // Dense steps take 10, measuring ones 11 and reusing ones 7.
  EXPECT_DOUBLE_EQ((Prediction{10, 1, 3}.speedUp()), 20.0 / 18);
}

namespace {
/// Two layers, with 100 and 300 bytes of entries, and dense steps of 10 s.
class Advice : public ::testing::Test {
protected:
  Advice() {
    model.name = "<net>";
    model.batchSize = 10;
    model.entryRowBytes = 400;
    model.entries = {{"a.entries", 0, 100, 32, {1}, {1}},
                     {"<b'>.entries", 100, 300, 32, {1}, {1}}};
    dense.dense = {10, 10};
    dense.freeBytes = 1'000'000;
    dense.trainingSamples = guarded.trainingSamples = 1000;
    guarded.losses = {4, 3, 2, 1};
    guarded.reusingNothing = {12, 12};
    const Trace trace = {0, 0, {-1, -2, -3, -4}};
    guarded.layers = {{"a", 1, {trace}, {8, 8}},
                      {"<b'>", 1, {trace}, {12, 12}}};
  }

  Analysis analyze(StepTime measuring, StepTime reusing) {
    guarded.measuring = measuring;
    guarded.reusing = reusing;
    return {{&model, 1}, guarded, dense};
  }

  Manifest model;
  Observation guarded, dense;
};
} // namespace

TEST_F(Advice, IsOffUnlessTheGainIsClear) {
  auto advise = [&](StepTime measuring, StepTime reusing) {
    return analyze(measuring, reusing).recommend().flags.at(1);
  };
  EXPECT_EQ(advise({11, 11}, {7, 7}), "last");
  EXPECT_EQ(advise({11, 11}, {8.5, 8.5}), "off");
  EXPECT_EQ(advise({11, 11}, {7, 9}), "off");
  // The dense trainer was timed on a busy machine.
  EXPECT_EQ(advise({5, 5}, {5, 5}), "off");
}

TEST_F(Advice, TriesTheLayersThatPayBeforeNamingThem) {
  Analysis analysis = analyze({12, 12}, {8, 8});
  EXPECT_EQ(analysis.layers[1].entryBytes[0], 300'000U);
  EXPECT_DOUBLE_EQ(analysis.layers[0].prediction.recording, 0.5);
  EXPECT_DOUBLE_EQ(analysis.layers[0].prediction.saved, 3.5);
  EXPECT_EQ(analysis.findLayersWorthTrial(), std::vector<std::string>{"a"});
  EXPECT_EQ(analysis.recommend().commandLine(), "--memoize off");

  guarded.layers.pop_back();
  guarded.measuring = {10.5, 10.5};
  analysis.addTrial(model, guarded);
  EXPECT_TRUE(analysis.findLayersWorthTrial().empty());
  EXPECT_EQ(analysis.recommend().commandLine(),
            "--memoize last --memo-layers a --memo-threshold 0 --memo-warmup 0 "
            "--memo-measure 1 --memo-reuse 1");
}

TEST_F(Advice, FitsTheEntriesInMemory) {
  dense.freeBytes = 100'000;
  EXPECT_TRUE(contains(analyze({11, 11}, {7, 7}).recommend().commandLine(),
                       " --mega-batch 12"));
}

TEST_F(Advice, NamesNoLayerThatAFlagCannot) {
  guarded.layers[0].name = "a,b";
  EXPECT_EQ(analyze({11, 11}, {7, 7}).recommend().flags.at(1), "off");
}

TEST_F(Advice, KeepsNamesAsText) {
  const Analysis analysis = analyze({11, 11}, {7, 7});
  EXPECT_TRUE(contains(analysis.recommend().commandLine(),
                       R"( --memo-layers 'a,<b'\''>' )"));
  const std::string page = analysis.toHtml();
  EXPECT_TRUE(contains(page, "<h2>&#60;b&#39;&#62;</h2>"));
  EXPECT_FALSE(contains(page, "<b'"));
  EXPECT_FALSE(contains(page, "<net"));
}
