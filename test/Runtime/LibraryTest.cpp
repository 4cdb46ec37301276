//===- LibraryTest.cpp - Tests of the public library interface ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"
#include "runtime/library/Arguments.h"
#include "stan/Trainer.h"

#include <cmath>

using namespace stan;
using namespace stan::test;

namespace {
class Library : public Training {
protected:
  Library() {
    for (size_t i = 0; i < Batch * Features; ++i)
      pixels.push_back(static_cast<uint8_t>(i * i % 251));
  }

  Trainer make(const TrainerOptions &options = {}) {
    static FakeModel *current = nullptr;
    current = &model;
    std::string manifest = model.manifest();
    return Trainer({manifest.c_str(),
                    [](const DeviceOptions &device) {
                      return current->factory()(device);
                    }},
                   options);
  }

  std::vector<double> takeSteps(Trainer &trainer, size_t count) const {
    trainer.feed(pixels, labels);
    std::vector<double> losses(count);
    for (double &loss : losses)
      loss = trainer.step();
    return losses;
  }

  std::vector<uint8_t> pixels;
  std::vector<int32_t> labels = {0, 1, 2, 1};
};
} // namespace

TEST_F(Library, StepReturnsTheMeanLossOfAShortBatch) {
  Trainer trainer = make(
      {.threads = 3, .settings = {{"lr", "0.25"}, {"drop1.rate", "0.125"}}});
  auto two = std::span(pixels).first(2 * Features);
  trainer.feed(two, std::span(labels).first(2));

  std::vector<float> scores = trainer.predict(two);

  double expected = 0;
  for (size_t i = 0; i < 2; ++i) {
    const float *row = &scores[i * Classes];
    expected +=
        (std::log(std::exp(row[0]) + std::exp(row[1]) + std::exp(row[2])) -
         row[labels[i]]) /
        2;
  }
  // This must not disturb the batch that waits.
  trainer.predict(std::span(pixels).last(Features));
  EXPECT_NEAR(trainer.step(), expected, 1e-6);
  EXPECT_LT(trainer.step(), expected);

  EXPECT_EQ(model.threads, 3);
  EXPECT_EQ(model.trained[0].lr, 0.25F);
  EXPECT_EQ(model.trained[0].dropRate, 0.125F);
  EXPECT_EQ(model.trained[0].weights, (std::array{0.5F, 0.5F, 0.0F, 0.0F}));
  EXPECT_NE(model.trained[0].epochKey, model.trained[1].epochKey);
}

TEST_F(Library, NormalisesBytesButNotFloats) {
  Trainer trainer = make();
  pixels.insert(pixels.end(), Features, 9);
  std::vector<float> scaled(pixels.begin(), pixels.end());
  for (float &value : scaled)
    value *= 1.0F / 255;
  EXPECT_EQ(trainer.predict(pixels).size(), (Batch + 1) * Classes);
  EXPECT_EQ(trainer.predict(pixels), trainer.predict(scaled));
}

TEST_F(Library, LoadGoesOnWithTheSameBits) {
  TrainerOptions options{.seed = 5,
                         .settings = {{"momentum", "0.9"},
                                      {"schedule", "cosine"},
                                      {"steps", "6"}}};
  Trainer first = make(options);
  takeSteps(first, 3);
  first.save(root / "saved");
  std::vector<double> losses = takeSteps(first, 3);

  Trainer second = make(options);
  second.load(root / "saved");
  EXPECT_EQ(second.stepsTaken(), 3U);
  EXPECT_EQ(takeSteps(second, 3), losses);
  EXPECT_EQ(second.predict(pixels), first.predict(pixels));
  EXPECT_TRUE(isRefused([&] { second.step(); }, "has ended, after 6 steps"));
}

TEST_F(Library, LoadsARunButNeverOverwritesOne) {
  ASSERT_EQ(run("--epochs 2").status, 0);
  Trainer whole = make();
  whole.load(root / "run");
  Trainer weights = make();
  weights.loadWeights(root / "run/weights.safetensors");
  EXPECT_EQ(whole.stepsTaken(), 12U);
  EXPECT_EQ(weights.stepsTaken(), 0U);
  EXPECT_EQ(whole.predict(pixels), weights.predict(pixels));
  EXPECT_NE(whole.predict(pixels), make().predict(pixels));
  EXPECT_TRUE(isRefused([&] { whole.save(root / "run"); }, "holds a run"));
}

TEST_F(Library, ADamagedSaveChangesNothing) {
  make({.seed = 1}).save(root / "saved");
  std::string checkpoint = get("saved/checkpoint.safetensors");
  checkpoint[checkpoint.size() - 9] ^= 1;
  put("saved/checkpoint.safetensors", checkpoint);

  Trainer trainer = make();
  EXPECT_TRUE(isRefused([&] { trainer.load(root / "saved"); }, "is damaged"));
  EXPECT_TRUE(isRefused([&] { trainer.load(root / "none"); },
                        "not the folder of a run"));
  EXPECT_EQ(trainer.predict(pixels), make().predict(pixels));
}

TEST_F(Library, RefusesBadBatches) {
  Trainer trainer = make();
  auto refuses = [&](Trainer::Inputs inputs, Trainer::Targets targets,
                     const char *cause) {
    return isRefused([&] { trainer.feed(inputs, targets); }, cause);
  };
  std::vector<float> floats(5 * Features);
  EXPECT_TRUE(refuses(floats, labels, "1 to 4 samples, but this one has 5"));
  floats.resize(2 * Features, 0);
  floats.back() = NAN;
  EXPECT_TRUE(refuses(floats, labels, "input of sample 1 holds nan"));
  EXPECT_TRUE(refuses(std::span(pixels).first(13), labels, "a multiple of 12"));
  EXPECT_TRUE(refuses(pixels, std::span(labels).first(3), "3 labels for 4"));
  EXPECT_TRUE(refuses(pixels, floats, "needs an int32_t label"));
  labels[2] = 3;
  EXPECT_TRUE(refuses(pixels, labels, "sample 2 has the label 3"));
  EXPECT_TRUE(isRefused([&] { trainer.step(); }, "call feed() first"));
}

TEST_F(Library, RefusesBadSettings) {
  auto refuses = [&](const char *name, const char *value, const char *cause) {
    return isRefused(
        [&] {
          Trainer trainer = make({.settings = {{name, value}}});
          takeSteps(trainer, 1);
        },
        cause);
  };
  EXPECT_TRUE(refuses("weight_decay", "0", "did you mean 'weight-decay'?"));
  EXPECT_TRUE(refuses("lr", "fast", "'lr' must be a finite number"));
  EXPECT_TRUE(refuses("beta1", "0.5", "no effect on the sgd optimizer"));
  EXPECT_TRUE(refuses("epochs", "2", "has no meaning"));
  EXPECT_TRUE(refuses("schedule", "linear", "give the setting 'steps'"));
  model.guard = "last";
  EXPECT_TRUE(refuses("lr", "0.1", "built with --memoize"));
}

TEST_F(Library, ProbabilitiesAreTheSoftmaxOfAClassifiersOutputs) {
  Trainer trainer = make();
  const std::vector<float> scores = trainer.predict(pixels);
  const std::vector<float> probabilities = trainer.predictProbabilities(pixels);
  ASSERT_EQ(probabilities.size(), scores.size());
  EXPECT_NEAR(probabilities[4],
              std::exp(scores[4]) / (std::exp(scores[3]) + std::exp(scores[4]) +
                                     std::exp(scores[5])),
              1e-6);
}

TEST(LibraryTargets, OneBinaryOutputTakesLabels) {
  Manifest model;
  model.target = {
      TargetSpec::Kind::Values, 0, {1}, {}, TargetSpec::BinaryOutputs::Logits};
  const std::vector<int32_t> labels = {1, 0};
  EXPECT_EQ(valuesOf<float>(checkTargets(model, labels, 2)),
            (std::vector<float>{1, 0}));
  const std::vector<float> signs = {1, -1};
  EXPECT_TRUE(
      isRefused([&] { checkTargets(model, signs, 2); }, "values from 0 to 1"));
}

TEST_F(Library, SavingReplacesNoFileOfTheUsers) {
  put("saved/data.json", "{}");
  EXPECT_TRUE(isRefused([&] { make().save(root / "saved"); }, "data.json"));
  EXPECT_EQ(get("saved/data.json"), "{}");
}
