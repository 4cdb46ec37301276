//===- TextTest.cpp - Pairs of texts, and their order ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

#include "runtime/SampleOrder.h"

#include <numeric>

using namespace stan;
using namespace stan::test;

namespace {
class TextPairs : public Loading {
protected:
  TextPairs() {
    input = {"x", {3}, {}, {}};
    input.tokens = {7, /*splitsCharacters=*/true};
    target = {TargetSpec::Kind::Values, 0, {3}, TokenSpec{6}};
  }

  Dataset loadText(const std::string &training,
                   const std::string &validation = "a\tone\n") {
    put("train.tsv", training);
    put("val.tsv", validation);
    return load();
  }

  ::testing::AssertionResult refusesText(const std::string &text,
                                         const std::string &cause) {
    return isRefused([&] { loadText(text); }, cause);
  }
};
} // namespace

TEST_F(TextPairs, OnlyTheQuotesOfACsvWriterAreRemoved) {
  const std::string text = "a\t\"one\"\na\t\"\"\"two\"\"\"\n";
  EXPECT_EQ(loadText(text).targetWords, (Names{"\"one\"", "\"two\""}));
  options.storedDecisions = DataDecisions();
  EXPECT_EQ(loadText(text).targetWords, (Names{"\"\"\"two\"\"\"", "\"one\""}));
}

TEST_F(TextPairs, EverySpellingGivesTheSameTokens) {
  for (const char *text :
       {"éaé\tone two\na\ttwo\n", "\ufefféaé\tone two\r\na\ttwo",
        "\"éaé\"\t\"one two\"\n\"a\"\t\"two\"\n",
        "e\u0301aé\tone\u00a0two\na\ttwo\n",
        "\n éaé \t one  two\t\t\r\r \ra\ttwo\n\t\n"}) {
    SCOPED_TRACE(text);
    const Dataset data = loadText(text);
    EXPECT_EQ(data.inputWords, (Names{"a", "é"}));
    EXPECT_EQ(data.targetWords, (Names{"two", "one"}));
    EXPECT_EQ(valuesOf<float>(data.inputs),
              (Floats{5, 4, 5, 4, 0, 0, 4, 0, 0}));
    EXPECT_EQ(valuesOf<float>(data.targets),
              (Floats{5, 4, 2, 4, 2, 0, 5, 2, 0}));
  }
}

TEST_F(TextPairs, RareAndNewWordsAreUnknown) {
  const Dataset data = loadText("a\tx x\na\ty y\na\tz\n", "b\tx\n");
  EXPECT_EQ(valuesOf<float>(data.targets),
            (Floats{4, 4, 2, 5, 5, 2, 3, 2, 0, 4, 2, 0}));
  EXPECT_EQ(valuesOf<float>(data.inputs)[9], 3);
  EXPECT_TRUE(noted("'tokens = 7' would hold all"));
  EXPECT_TRUE(noted("become <unknown>: 1"));
}

TEST_F(TextPairs, TargetsMayBeClasses) {
  target = {TargetSpec::Kind::Labels, 2, {}};
  const Dataset data = loadText("a\tvery good\nb\tbad\n", "a\tbad\n");
  EXPECT_EQ(data.classNames, (Names{"bad", "very good"}));
  EXPECT_EQ(labelsOf(data), (Labels{1, 0, 0}));
  EXPECT_TRUE(refusesText("a\tgood\n", "val.tsv:1: the class 'one' is not in"));
}

TEST_F(TextPairs, BadLinesAreNamed) {
  EXPECT_TRUE(refusesText("a\tb\n\nc d\n",
                          "train.tsv:3: a line needs an input, a tab"));
  EXPECT_TRUE(refusesText("a\tb\tc\n", "train.tsv:1: a line has at most"));
  EXPECT_TRUE(refusesText(" \tb\n", "train.tsv:1: there is no input"));
  EXPECT_TRUE(
      refusesText("a\tb\n\xe9\tb\n", "train.tsv:2: this line is not UTF-8"));
  EXPECT_TRUE(
      refusesText("a\tb\nabcd\tb\n", "train.tsv:2: the input has 4 tokens"));
  EXPECT_TRUE(refusesText("a\tb c d\n", "make the model's 'shape' [4]"));
  EXPECT_TRUE(refusesText("\n \n", "has no lines of text"));
}

TEST_F(TextPairs, ArraysMustHoldTokens) {
  put("train_y.npy", npy("<f4", {2, 3}, raw(Floats(6, 1))));
  for (const float bad : {7.0F, -1.0F, 0.5F}) {
    put("train_x.npy", npy("<f4", {2, 3}, raw(Floats{1, 1, 1, 1, bad, 1})));
    EXPECT_TRUE(refuses("sample 1 of the inputs")) << bad;
  }
}

TEST(Buckets, HoldLikeLengthsAndEverySampleOnce) {
  constexpr size_t Samples = 1003, Batch = 4;
  std::vector<uint64_t> keys(Samples);
  for (size_t i = 0; i < Samples; ++i)
    keys[i] = i % 2;
  Settings settings;
  settings.shuffle = true;
  SampleOrder order(settings, Samples, Samples);
  order.bucket(keys, Batch);

  std::vector<int32_t> all(Samples);
  std::iota(all.begin(), all.end(), 0);
  const std::span<const int32_t> ids = order.of({}).ids;
  EXPECT_TRUE(std::ranges::is_permutation(ids, all));
  size_t mixed = 0, changes = 0;
  for (size_t at = 0; at + Batch <= Samples; at += Batch) {
    mixed += keys[ids[at]] != keys[ids[at + Batch - 1]];
    changes += at > 0 && keys[ids[at]] != keys[ids[at - 1]];
  }
  // Each of the eight runs has one boundary.
  EXPECT_LE(mixed, 8);
  EXPECT_GT(changes, 80);
}

TEST(Buckets, DoNotDropTheLongestSamples) {
  constexpr size_t Samples = 101, Batch = 4;
  std::vector<uint64_t> keys(Samples);
  std::iota(keys.begin(), keys.end(), 0);
  SampleOrder order(Settings(), Samples, Samples - 1);
  order.bucket(keys, Batch);
  std::vector<bool> isEverShown(Samples);
  for (uint64_t epoch = 0; epoch < 3; ++epoch) {
    Pass pass;
    pass.epoch = pass.dropEpoch = epoch;
    for (int32_t id : order.of(pass).ids.first(Samples - 1))
      isEverShown[id] = true;
  }
  EXPECT_EQ(isEverShown, std::vector<bool>(Samples, true));
}
