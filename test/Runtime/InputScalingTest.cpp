//===- InputScalingTest.cpp - What the model sees of its inputs -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

#include "runtime/Random.h"
#include "runtime/Text.h"
#include "runtime/data/PredictionScaling.h"

#include <cmath>

using namespace stan;
using namespace stan::test;
using Doubles = std::vector<double>;

static constexpr size_t ImageCount = 20;
static constexpr size_t PixelCount = 64;

/// Integers from 0 to `max`, times `factor`.
static Doubles makePixels(double factor = 1, uint64_t max = 255) {
  RandomStream random(1, "pixels");
  Doubles pixels(ImageCount * PixelCount);
  for (double &pixel : pixels)
    pixel = factor * static_cast<double>(random.next() % (max + 1));
  return pixels;
}

template <class Element>
static std::string makeArray(const Doubles &values, size_t width = PixelCount) {
  char kind = std::is_unsigned_v<Element> ? 'u' : 'i';
  return npy(formatText("<{}{}", std::is_integral_v<Element> ? kind : 'f',
                        sizeof(Element)),
             {values.size() / width, width},
             raw(std::vector<Element>(values.begin(), values.end())));
}

static std::string makeTable(const Doubles &values, size_t width) {
  std::string text;
  for (size_t i = 0; i < width; ++i)
    text += formatText("c{},", i);
  text += "y\n";
  for (size_t i = 0; i < values.size(); ++i)
    text += formatText("{},{}", values[i], (i + 1) % width == 0 ? "0\n" : "");
  return text;
}

static Floats normalize(std::span<const std::byte> inputs, bool areBytes,
                        const Normalization &normalization) {
  Floats values(inputs.size() / (areBytes ? 1 : sizeof(float)));
  for (size_t i = 0; i < values.size(); ++i) {
    size_t element = i % normalization.shift.size();
    values[i] = (static_cast<float>(getStoredValue(inputs, i, areBytes)) -
                 normalization.shift[element]) *
                normalization.scale[element];
  }
  return values;
}

static ::testing::AssertionResult areClose(const Floats &actual,
                                           const Floats &expected) {
  if (actual.size() != expected.size())
    return ::testing::AssertionFailure() << actual.size() << " values";
  for (size_t i = 0; i < actual.size(); ++i)
    if (!(std::abs(actual[i] - expected[i]) <= 1e-5))
      return ::testing::AssertionFailure()
             << "value " << i << " is " << actual[i] << ", not " << expected[i];
  return ::testing::AssertionSuccess();
}

static Floats toFloats(const Doubles &values) {
  return {values.begin(), values.end()};
}

namespace {
class InputScaling : public Loading {
protected:
  InputScaling() { input.shape = {1, 8, 8}; }

  /// The training split as the model sees it. Stores the run's files.
  Floats loadNormalized(const std::string &directory) {
    Dataset data = load(directory);
    Normalization normalization = Normalization::make(input, data);
    data.save(root / "data.json");
    normalization.save(data.storedShape, root / "preprocessing");
    Floats values = normalize(data.inputs, data.inputsAreBytes, normalization);
    values.resize(data.trainCount * elementCount(input.shape));
    return values;
  }

  Floats trainOnArray(const std::string &training,
                      const std::string &validation = "") {
    target.kind = TargetSpec::Kind::None;
    options.label.clear();
    put("arrays/train_x.npy", training);
    put("arrays/val_x.npy", validation.empty() ? training : validation);
    return loadNormalized("arrays");
  }

  Floats trainOnTable(const std::string &training,
                      const std::string &validation = "") {
    target.kind = TargetSpec::Kind::Labels;
    options.label = "y";
    put("tables/train.csv", training);
    put("tables/val.csv", validation.empty() ? training : validation);
    return loadNormalized("tables");
  }

  Floats predictOn(const std::string &content, bool checksScale = true) {
    put("new", content);
    DataSchema schema = DataSchema::load(root / "data.json");
    UnlabelledSamples samples =
        loadUnlabelled(root / "new", input, schema, notes);
    return normalize(
        samples.inputs, samples.inputsAreBytes,
        adaptNormalization(
            Normalization::load(input.shape, root / "preprocessing"), schema,
            samples, "new", checksScale, notes));
  }

  ::testing::AssertionResult rejectsPrediction(const std::string &content) {
    return isRefused([&] { predictOn(content); }, "add --no-scale-check");
  }
};
} // namespace

TEST_F(InputScaling, PixelsOfEveryTypeEqualBytes) {
  const Doubles pixels = makePixels();
  for (const InputSpec &model :
       std::vector<InputSpec>{{"x", {1, 8, 8}, {}, {}},
                              {"x", {64}, {}, {}},
                              {"x", {64}, 30.0, 1.0 / 256},
                              {"x", {64}, "channel", "std"},
                              {"x", {8, 8}, "image", {}}}) {
    input = model;
    const Floats expected = trainOnArray(makeArray<uint8_t>(pixels));
    EXPECT_EQ(trainOnArray(makeArray<int16_t>(pixels)), expected);
    EXPECT_EQ(trainOnArray(makeArray<uint16_t>(pixels)), expected);
    EXPECT_EQ(trainOnArray(makeArray<int64_t>(pixels)), expected);
    EXPECT_EQ(trainOnArray(makeArray<float>(pixels)), expected);
    EXPECT_EQ(trainOnTable(makeTable(pixels, PixelCount)), expected);
    EXPECT_EQ(
        trainOnArray(makeArray<uint8_t>(pixels), makeArray<int64_t>(pixels)),
        expected);
    EXPECT_TRUE(
        areClose(trainOnArray(makeArray<uint16_t>(makePixels(257))), expected));
  }
}

TEST_F(InputScaling, BinaryBytesEqualBlackAndWhitePixels) {
  for (const std::optional<RecipeValue> &scale :
       {std::optional<RecipeValue>(), std::optional<RecipeValue>(0x1p-8)}) {
    input.scale = scale;
    EXPECT_TRUE(areClose(trainOnArray(makeArray<uint8_t>(makePixels(1, 1))),
                         trainOnArray(makeArray<uint8_t>(makePixels(255, 1)))));
  }
}

TEST_F(InputScaling, ConstantsThatFitTheDataApplyAsGiven) {
  auto expectApplied = [&](const std::string &array, Doubles values,
                           double mean, double scale) {
    input.mean = mean;
    input.scale = scale;
    for (double &value : values)
      value = (value - mean) * scale;
    EXPECT_TRUE(areClose(trainOnArray(array), toFloats(values)));
  };
  const Doubles codes = makePixels(1, 5);
  expectApplied(makeArray<uint8_t>(codes), codes, 3, 0.5);
  Doubles counts = makePixels();
  for (size_t i = 0; i < counts.size(); i += PixelCount)
    counts[i] = 4000;
  input.shape = {1, 8, 8};
  expectApplied(makeArray<uint16_t>(counts), counts, 128, 1.0 / 400);
}

TEST_F(InputScaling, PixelsOfLowContrastAreStandardizedInEveryType) {
  Doubles pixels = makePixels(1, 25);
  const std::string faint = makeArray<float>(makePixels(1.0 / 1024, 25));
  for (double &pixel : pixels)
    pixel += 100;
  const Floats expected = trainOnArray(makeArray<int64_t>(pixels));
  EXPECT_LT(std::ranges::min(expected), -1.5);
  EXPECT_GT(std::ranges::max(expected), 1.5);
  EXPECT_TRUE(areClose(trainOnArray(makeArray<uint8_t>(pixels)), expected));
  EXPECT_GT(std::ranges::max(trainOnArray(faint)), 1.5);
}

TEST_F(InputScaling, FeaturesThatBarelyVaryAreStandardized) {
  input.shape = {2};
  const std::string rows = makeArray<float>({10, 0, 10 + 0x1p-10, 0x1p-10}, 2);
  EXPECT_TRUE(areClose(trainOnArray(rows), {-1, -1, 1, 1}));
}

TEST_F(InputScaling, WellScaledFloatsAreUnchanged) {
  for (double factor : {1.0 / 255, -1.0 / 64}) {
    const Doubles values = makePixels(factor);
    input.scale.reset();
    EXPECT_EQ(trainOnArray(makeArray<float>(values)), toFloats(values));
    input.scale = 1.0 / 256;
    EXPECT_EQ(trainOnArray(makeArray<float>(values)), toFloats(values));
  }
}

TEST_F(InputScaling, TokensAreUnchanged) {
  input.shape = {64};
  input.tokens = {256};
  EXPECT_EQ(trainOnArray(makeArray<int64_t>(makePixels())),
            toFloats(makePixels()));
}

TEST_F(InputScaling, ColumnsAreStandardizedSeparately) {
  input.shape = {4};
  // Small values, years, timestamps that are one number in fp32, a constant.
  const Doubles rows = {1, 2019, 1.7e12 + 1, 7, 3, 2020, 1.7e12 + 5, 7};
  const Floats expected = {-1, -1, -1, 0, 1, 1, 1, 0};
  EXPECT_EQ(
      trainOnTable(makeTable(rows, 4), makeTable({9, 2030, 1.7e12 + 99, 8}, 4)),
      expected);
  EXPECT_EQ(predictOn(makeTable({4, 2021, 1.7e12 + 9, 7}, 4)),
            (Floats{2, 3, 3, 0}));
  EXPECT_EQ(Normalization::load({4}, root / "preprocessing").shift,
            (Floats{2, 2019.5, 1.7e12F, 7}));
  EXPECT_EQ(trainOnArray(makeArray<int64_t>(rows, 4)), expected);
  options.memoryLimit = 1;
  Dataset streamed = load("arrays");
  EXPECT_EQ(Normalization::make(input, streamed).scale, (Floats{1, 2, 0.5, 1}));
}

TEST_F(InputScaling, AWideTableOfIntegersIsNotPixels) {
  input.shape = {PixelCount};
  Doubles rows(2 * PixelCount, 0);
  Floats expected(2 * PixelCount, -1);
  for (size_t i = 0; i < PixelCount; ++i) {
    rows[PixelCount + i] = static_cast<double>(2 * (i + 1));
    expected[PixelCount + i] = 1;
  }
  EXPECT_TRUE(areClose(trainOnTable(makeTable(rows, PixelCount)), expected));
}

TEST_F(InputScaling, TheModelsMeanAndScaleApplyToFloats) {
  input = {"x", {2}, "channel", "std"};
  const Doubles rows = {0.5, 1, 1, 5};
  EXPECT_EQ(trainOnArray(makeArray<float>(rows, 2)), (Floats{-1, -1, 1, 1}));
  EXPECT_EQ(trainOnTable(makeTable(rows, 2)), (Floats{-1, -1, 1, 1}));
  input = {"x", {2}, 0.5, 2.0};
  EXPECT_EQ(trainOnArray(makeArray<float>(rows, 2)), (Floats{0, 1, 1, 9}));
  EXPECT_EQ(trainOnTable(makeTable(rows, 2)), (Floats{0, 1, 1, 9}));
}

TEST_F(InputScaling, Presets) {
  applyNormalizationPreset("none", input);
  EXPECT_EQ(trainOnArray(makeArray<uint8_t>(makePixels())),
            toFloats(makePixels()));

  const Doubles colours = {255, 0, 51};
  const Floats expected = {(1 - 0.485F) / 0.229F, -0.456F / 0.224F,
                           (0.2F - 0.406F) / 0.225F};
  Doubles bytes;
  Doubles fractions;
  for (size_t i = 0; i < 30; ++i)
    fractions.push_back(bytes.emplace_back(colours[i % 3]) / 255);
  input.shape = {5, 2, 3};
  applyNormalizationPreset("imagenet", input);
  for (const std::string &array :
       {makeArray<uint8_t>(bytes, 30), makeArray<float>(fractions, 30)}) {
    Floats values = trainOnArray(array);
    EXPECT_TRUE(areClose({values.end() - 3, values.end()}, expected));
  }
}

TEST_F(InputScaling, SplitsOnDifferentScalesAreRejected) {
  const std::string bytes = makeArray<uint8_t>(makePixels());
  const std::string fractions = makeArray<float>(makePixels(1.0 / 255));
  Doubles centred = makePixels(2.0 / 255);
  for (double &value : centred)
    value -= 1;
  for (const auto &splits :
       {std::pair(bytes, fractions), std::pair(fractions, bytes),
        std::pair(fractions, makeArray<float>(centred)),
        std::pair(bytes, makeArray<uint16_t>(makePixels(16)))})
    EXPECT_TRUE(isRefused([&] { trainOnArray(splits.first, splits.second); },
                          "--normalize none"));
  applyNormalizationPreset("none", input);
  EXPECT_EQ(trainOnArray(bytes, fractions), toFloats(makePixels()));
}

TEST_F(InputScaling, PredictionConvertsBetweenPixelRanges) {
  for (bool standardizes : {false, true}) {
    if (standardizes)
      applyNormalizationPreset("standard", input);
    const Floats expected = trainOnArray(makeArray<uint8_t>(makePixels()));
    for (const std::string &content :
         {makeArray<uint8_t>(makePixels()), makeArray<int64_t>(makePixels()),
          makeArray<float>(makePixels()),
          makeArray<float>(makePixels(1.0 / 255)),
          makeArray<uint16_t>(makePixels(257)),
          makeArray<float>({expected.begin(), expected.end()})})
      EXPECT_TRUE(areClose(predictOn(content), expected));
    EXPECT_TRUE(rejectsPrediction(makeArray<uint16_t>(makePixels(16))));
    EXPECT_TRUE(rejectsPrediction(makeArray<float>(makePixels(-1.0 / 400))));
  }
  const Floats expected = trainOnArray(makeArray<uint16_t>(makePixels(257)));
  EXPECT_TRUE(areClose(predictOn(makeArray<uint8_t>(makePixels())), expected));
}

TEST_F(InputScaling, PredictionRejectsPixelsForARunOnScaledFloats) {
  trainOnArray(makeArray<float>(makePixels(1.0 / 255)));
  EXPECT_TRUE(rejectsPrediction(makeArray<uint8_t>(makePixels())));
  EXPECT_TRUE(rejectsPrediction(makeArray<float>(makePixels())));
  EXPECT_EQ(predictOn(makeArray<float>(makePixels()), /*checksScale=*/false),
            toFloats(makePixels()));
}

TEST_F(InputScaling, IdColumnsAreNotInputs) {
  input.shape = {2};
  EXPECT_EQ(trainOnTable("a,PassengerId,b,y\n1,p7,2,0\n3,p9,6,1\n"),
            (Floats{-1, -1, 1, 1}));
  EXPECT_TRUE(noted("column 2 ('PassengerId') is an id"));
  for (const char *text : {"b,a\n8,4\n", "4,8\n", "4,77,8\n"})
    EXPECT_EQ(predictOn(text), (Floats{2, 2}));

  EXPECT_EQ(trainOnTable("day,a,b,y\n1,1,2,0\n2,3,6,1\n3,1,2,0\n4,3,6,1\n"),
            (Floats{-1, -1, 1, 1, -1, -1, 1, 1}));
  EXPECT_EQ(trainOnTable("a,b,y,remark\n1,2,0,late\n3,6,1,\n"),
            (Floats{-1, -1, 1, 1}));

  // The model has an element for the id.
  EXPECT_EQ(trainOnTable("Id,a,y\n1,1,0\n2,3,1\n"), (Floats{0, -1, 0, 1}));
  for (const char *text : {"a\n4\n", "a,Id\n4,900\n", "900,4\n"})
    EXPECT_EQ(predictOn(text), (Floats{0, 2}));
  EXPECT_EQ(Normalization::load({2}, root / "preprocessing").scale[0], 0);
}

TEST_F(InputScaling, FeaturesThatResembleIdsAreKept) {
  input.shape = {2};
  for (const char *text :
       {"day,a,y\n1,1,0\n2,3,1\n", "acid,index,y\n3,1.5,0\n7,2.5,1\n"})
    EXPECT_EQ(trainOnTable(text), (Floats{-1, -1, 1, 1}));
  EXPECT_EQ(trainOnTable("store_id,a,y\n1,1,0\n1,1,0\n2,3,1\n2,3,1\n"),
            (Floats{-1, -1, -1, -1, 1, 1, 1, 1}));
}

TEST_F(InputScaling, StoredDecisionsReplaceTheDefaults) {
  options.storedDecisions = DataDecisions();
  EXPECT_EQ(trainOnArray(makeArray<int64_t>(makePixels())),
            toFloats(makePixels()));
  input.shape = {2};
  EXPECT_EQ(trainOnTable("id,a,y\n1,100,0\n2,300,1\n"),
            (Floats{1, 100, 2, 300}));
}

TEST_F(Training, ATrainerTakesNormalize) {
  // The first channel has a mean of 40 and a deviation of 8, and the second is
  // constant.
  put("data/train_x.npy",
      npy("|u1", {2, Features}, "      zzzzzz000000zzzzzz"));
  put("data/train_y.npy", npy("|u1", {2}, "\1\2"));
  put("data/val_x.npy", get("data/train_x.npy"));
  put("data/val_y.npy", get("data/train_y.npy"));
  ASSERT_TRUE(run("--steps 1 --normalize standard").is(0, ""));
  const Normalization stored =
      Normalization::load({2, 2, 3}, root / "run/preprocessing.safetensors");
  EXPECT_EQ(stored.shift.front(), 40);
  EXPECT_EQ(stored.scale.front(), 0.125);
  EXPECT_EQ(stored.scale.back(), 1);
  EXPECT_TRUE(run("--steps 2 --resume").is(1, "--normalize was"));
}
