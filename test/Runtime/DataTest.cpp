//===- DataTest.cpp - Tests of data folders against a model ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/data/Dataset.h"
#include "runtime/data/Normalization.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace stan;
using namespace stan::test;

namespace {
class Data : public Scratch {
protected:
  Data() {
    put("train_x.npy", npy("|u1", {2, 2}, "abcd"));
    put("train_y.npy", npy("<i8", {2}, raw<int64_t>({2, 0})));
  }

  Dataset load(uint64_t seed = 0, const std::string &folder = "") {
    notes.clear();
    return loadDataset(root / folder, input, target, seed, notes);
  }

  ::testing::AssertionResult refuses(const std::string &cause,
                                     const std::string &folder = "") {
    return isRefused([&] { load(0, folder); }, cause);
  }

  void putValidation() const {
    put("val_x.npy", npy("|u1", {1, 2}, "ef"));
    put("val_y.npy", npy("<f4", {1, 1}, raw<float>({1})));
  }

  InputSpec input{"image", {2}, {}, {}};
  TargetSpec target{TargetSpec::Kind::Labels, 3, {}};
  std::vector<std::string> notes;
};
} // namespace

using Floats = std::vector<float>;

TEST_F(Data, ValidationRowsFollowTrainingRows) {
  // Without a scale, a note would say that these bytes are standardised.
  input.scale = 1.0;
  putValidation();
  put("README", "not data");
  put("test_x.npy", npy("|u1", {1, 2}, "gh"));
  put("train_names.npy", npy("<U1", {2}, "a...b..."));
  Dataset data = load();
  EXPECT_EQ(data.trainCount, 2U);
  EXPECT_EQ(data.validationCount, 1U);
  EXPECT_EQ(raw(data.inputs), "abcdef");
  EXPECT_EQ(valuesOf<int32_t>(data.targets), (std::vector{2, 0, 1}));
  ASSERT_EQ(notes.size(), 1U);
  EXPECT_TRUE(
      contains(notes[0], "not using 'train_names.npy' and 'test_x.npy'"));
}

TEST_F(Data, IdxFilesNeedNoParticularNames) {
  put("idx/a", idx({1, 2}, "ef"));
  put("idx/b", gzip(idx({2}, "\2\1")));
  put("idx/c", gzip(idx({2, 2}, "abcd")));
  put("idx/d", idx({1}, "\1"));
  put("idx/d.gz", gzip(idx({1}, "\1")));
  Dataset data = load(0, "idx");
  EXPECT_EQ(raw(data.inputs), "abcdef");
  EXPECT_EQ(valuesOf<int32_t>(data.targets), (std::vector{2, 1, 1}));

  put("idx/e", idx({2, 2}, "wxyz"));
  EXPECT_TRUE(refuses("could be the training inputs", "idx"));
}

TEST_F(Data, MissingPiecesAreNamed) {
  EXPECT_TRUE(refuses("No such file or directory", "nowhere"));
  put("other/notes.txt", "text");
  EXPECT_TRUE(refuses("which holds 'notes.txt'", "other"));
  put("other/t10k-images-idx3-ubyte.gz", "");
  EXPECT_TRUE(refuses("ubyte.gz' is empty", "other"));
  put("other/t10k-images-idx3-ubyte.gz", idx({1, 2}, "ab"));
  EXPECT_TRUE(refuses("has no training inputs", "other"));
  put("val_y.npy", npy("|u1", {1}, "\1"));
  EXPECT_TRUE(refuses("val_y.npy' has no file of inputs"));
  std::filesystem::remove(root / "train_y.npy");
  EXPECT_TRUE(refuses("the model needs labels"));
}

TEST_F(Data, MismatchesAreNamed) {
  auto refusesLabels = [&](const Shape &shape, const Floats &labels,
                           const std::string &cause) {
    put("train_y.npy", npy("<f4", shape, raw(labels)));
    return refuses(cause);
  };
  EXPECT_TRUE(refusesLabels({3}, {0, 1, 2}, "has 2 samples, but"));
  EXPECT_TRUE(refusesLabels({2}, {0, 1.5}, "1.5, which is not a whole"));
  EXPECT_TRUE(refusesLabels({2}, {0, NAN}, "the label NaN"));
  EXPECT_TRUE(refusesLabels({2, 3}, {1, 0, 0, 0, 1, 0}, "one-hot"));
  putValidation();
  put("val_y.npy", npy("<f4", {1}, raw<float>({-1})));
  EXPECT_TRUE(refusesLabels({2}, {0, 1}, "label -1, but the model has 3"));
}

TEST_F(Data, PythonCifarIsNamed) {
  const std::string pickle = "\x80\x02}q\x01(U\x04"
                             "dataq\x02";
  put("ten/cifar-10-batches-py/data_batch_1", pickle);
  put("hundred/train", pickle);
  put("archive/download.tar.gz",
      gzip("cifar-100-python/" + std::string(495, '\0')));
  for (const char *path : {"ten", "ten/cifar-10-batches-py"})
    EXPECT_TRUE(refuses("Python version of CIFAR-10,", path));
  for (const char *path : {"hundred", "archive", "archive/download.tar.gz"})
    EXPECT_TRUE(refuses("binary version, cifar-100-binary.tar.gz", path));
}

TEST_F(Data, ShapesMayDifferOnlyByFlattening) {
  auto putSamples = [&](Shape shape) {
    shape.insert(shape.begin(), 2);
    put("train_x.npy", npy("|u1", shape, std::string(elementCount(shape), 1)));
  };
  input.shape = {3, 2, 4};
  for (const Shape &shape :
       {Shape{24}, {3, 8}, {6, 4}, {1, 3, 2, 1, 4, 1}, {3, 2, 2, 2}}) {
    putSamples(shape);
    EXPECT_EQ(load().inputs.size(), 48U);
  }
  putSamples({2, 4, 3});
  EXPECT_TRUE(refuses("channels last (HWC)"));
  putSamples({4, 6});
  EXPECT_TRUE(refuses("transpose or reshape"));
  putSamples({2, 4});
  EXPECT_TRUE(refuses("shape [2, 4], but the model's input 'image' has shape "
                      "[3, 2, 4]"));
}

TEST_F(Data, TargetsOfValuesBecomeFloats) {
  put("val_x.npy", npy("|u1", {1, 2}, "ef"));
  put("val_y.npy", npy("|u1", {1}, "\1"));
  target = {TargetSpec::Kind::Values, 0, {1}};
  EXPECT_EQ(valuesOf<float>(load().targets), (Floats{2, 0, 1}));

  target.shape = {3};
  EXPECT_EQ(valuesOf<float>(load().targets),
            (Floats{0, 0, 1, 1, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(contains(notes.at(0), "one-hot"));

  put("val_y.npy", npy("<f4", {1, 2}, raw<float>({1, 2})));
  EXPECT_TRUE(refuses("the model's target has shape [3]"));
}

TEST_F(Data, ATenthIsHeldOutBySeed) {
  std::vector<uint8_t> all(50);
  std::iota(all.begin(), all.end(), 0);
  input.shape = {1};
  target.classes = all.size();
  put("train_x.npy", npy("|u1", {all.size()}, raw(all)));
  put("train_y.npy", npy("|u1", {all.size()}, raw(all)));

  Dataset data = load(1);
  EXPECT_EQ(data.trainCount, 45U);
  EXPECT_EQ(data.validationCount, 5U);
  EXPECT_TRUE(contains(notes.at(0), "5 of its 50 samples are held out"));
  std::vector<uint8_t> rows = valuesOf<uint8_t>(data.inputs);
  EXPECT_TRUE(std::ranges::is_permutation(rows, all));
  EXPECT_TRUE(std::ranges::is_sorted(std::span(rows).first(45)));
  EXPECT_TRUE(std::ranges::equal(rows, valuesOf<int32_t>(data.targets)));
  EXPECT_EQ(load(1).inputs, data.inputs);
  EXPECT_NE(load(2).inputs, data.inputs);
}

namespace {
/// Two training samples of shape [2, 2], and a validation sample to ignore.
class Normalizing : public ::testing::Test {
protected:
  Normalizing() {
    std::vector<uint8_t> samples = {0, 4, 7, 7, 4, 0, 7, 7, 255, 255, 255, 255};
    data.inputs = valuesOf<std::byte>(bytesOf(samples));
    data.inputsAreBytes = data.inputsAreRaw = true;
    data.storedShape = {2, 2};
    data.trainCount = 2;
    data.validationCount = 1;
  }

  Normalization with(const std::optional<RecipeValue> &mean,
                     const std::optional<RecipeValue> &scale) const {
    return Normalization::make({"image", {2, 2}, mean, scale}, data);
  }

  Dataset data;
};
} // namespace

TEST_F(Normalizing, GivenValues) {
  EXPECT_EQ(with({}, {}).shift, Floats(4, 0));
  EXPECT_EQ(with({}, {}).scale, Floats(4, 1.0F / 255));
  EXPECT_EQ(with(3.0, {}).shift, Floats(4, 3));
  EXPECT_EQ(with({}, std::vector{2.0, 5.0}).scale, (Floats{2, 2, 5, 5}));
  EXPECT_TRUE(isRefused([&] { with(std::vector(4, 1.0), {}); }, "4 values"));
  EXPECT_TRUE(isRefused([&] { with({}, "image"); }, "but is 'image'"));
}

TEST_F(Normalizing, MeasuredOnTheTrainingSplit) {
  EXPECT_EQ(with({}, "std").scale, (Floats{0.5, 0.5, 1, 1}));
  data.inputs[0] = std::byte{8};
  EXPECT_EQ(with("channel", {}).shift, (Floats{4, 4, 7, 7}));
  EXPECT_EQ(with("image", {}).shift, (Floats{6, 2, 7, 7}));
}

TEST_F(Normalizing, FloatsAreLeftAlone) {
  data.inputsAreBytes = data.inputsAreRaw = false;
  EXPECT_EQ(with(3.0, "std").shift, Floats(4, 0));
  EXPECT_EQ(with(3.0, "std").scale, Floats(4, 1));
}
