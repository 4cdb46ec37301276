//===- CaffeDataTest.cpp - LMDB and mean files ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

#include "runtime/Random.h"
#include "runtime/data/Normalization.h"

using namespace stan;
using namespace stan::test;

namespace {
class CaffeData : public Loading {
protected:
  void putBoth(const Names &records) const {
    put("a_train_lmdb/data.mdb", lmdb(records));
    put("a_test_lmdb/data.mdb", lmdb({records.front()}));
  }

  Floats shiftBy(const std::string &mean) {
    put("mean.binaryproto", mean);
    input.meanFile = root / "mean.binaryproto";
    return Normalization::make(input, load()).shift;
  }
};
} // namespace

TEST_F(CaffeData, RecordsComeInOrderFromEveryKindOfPage) {
  // A record of 5000 bytes goes on overflow pages.
  for (auto [count, size] : {std::pair<size_t, size_t>{450, 50}, {3, 5000}}) {
    input.shape = {size};
    target.classes = count;
    Names records;
    std::string inputs;
    Labels labels;
    for (size_t sample = 0; sample <= count; ++sample) {
      labels.push_back(static_cast<int>(sample % count));
      std::string pixels(size, static_cast<char>(labels.back()));
      inputs += pixels;
      records.push_back(datum({1, 1, size}, pixels, labels.back()));
    }
    records.pop_back();
    putBoth(records);
    Dataset data = load();
    EXPECT_EQ(raw(data.inputs), inputs);
    EXPECT_EQ(labelsOf(data), labels);
    EXPECT_TRUE(load("a_train_lmdb").isValidationHeldOut);
  }
}

TEST_F(CaffeData, FloatsAreNormalisedAsCaffeDoes) {
  putBoth({floatDatum({2, 1, 1}, {1.5, -2}, 1),
           floatDatum({2, 1, 1}, {2.5, 0}, 0)});
  input.mean = "image";
  Dataset data = load();
  EXPECT_EQ(valuesOf<float>(data.inputs), (Floats{1.5, -2, 2.5, 0, 1.5, -2}));
  EXPECT_EQ(Normalization::make(input, data).shift, (Floats{2, -1}));
  EXPECT_EQ(Normalization::make(input, data).scale, (Floats{1, 1}));
}

TEST_F(CaffeData, EncodedImagesBecomeBgr) {
  input.shape = {3, 1, 1};
  putBoth({encodedDatum(png({1, 1, PngHeader::Rgb}, {"rgb"}), 1)});
  EXPECT_EQ(raw(load().inputs), "bgrbgr");
}

TEST_F(CaffeData, BadRecordsAreNamed) {
  auto refusesSecond = [&](const std::string &record,
                           const std::string &cause) {
    putBoth({datum({1, 1, 2}, "ab", 0), record});
    return refuses(cause);
  };
  EXPECT_TRUE(refusesSecond(datum({1, 2, 1}, "ab", 0), "lmdb[1]' has shape"));
  EXPECT_TRUE(refusesSecond(datum({9, 9, 9}, "ab", 0), "2 elements for"));
  EXPECT_TRUE(refusesSecond(datum({1, 1, 2}, "ab", -1), "the label -1"));
  EXPECT_TRUE(refusesSecond(floatDatum({1, 1, 2}, {1, 2}, 0), "not stored as"));
  EXPECT_TRUE(refusesSecond("\x80\x03pickle", "Caffe Datum"));
  put("a_train_lmdb/data.mdb", lmdb({}));
  EXPECT_TRUE(refuses("is an empty LMDB"));
}

TEST_F(CaffeData, DamagedDatabasesAreRefused) {
  std::string whole = lmdb(Names(200, datum({1, 1, 2}, "ab", 1)));
  for (size_t size : {size_t{0}, size_t{100}, whole.size() / 2}) {
    put("data.mdb", whole.substr(0, size));
    EXPECT_TRUE(refuses("is a truncated LMDB"));
  }
  RandomStream random(1, "damage");
  size_t refused = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::string damaged = whole;
    for (int change = 0; change < 8; ++change)
      damaged[random.next() % damaged.size()] =
          static_cast<char>(random.next());
    put("data.mdb", damaged);
    try {
      EXPECT_EQ(load().inputs.size(), 400U);
    } catch (const Error &) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50U);
}

TEST_F(CaffeData, MeanFilesFollowTheStoredShape) {
  input.shape = {1, 1, 1};
  putBoth({datum({1, 1, 2}, "ab", 0)});
  EXPECT_TRUE(refuses("has samples of shape [1, 1, 2]"));
  input.crop = true;
  EXPECT_EQ(load().storedShape, (Shape{1, 1, 2}));
  EXPECT_EQ(shiftBy(meanFile({1, 1, 2}, {3, 4})), (Floats{3, 4}));
  EXPECT_EQ(shiftBy(meanFile({1, 1, 1}, {3})), (Floats{3, 3}));
  EXPECT_EQ(shiftBy(meanFile({1, 1, 4}, {1, 2, 3, 4})), (Floats{2, 3}));

  auto refusesMean = [&](const std::string &mean, const std::string &cause) {
    return isRefused([&] { shiftBy(mean); }, cause);
  };
  EXPECT_TRUE(refusesMean(meanFile({2, 1, 1}, {3, 4}), "shape [2, 1, 1], but"));
  EXPECT_TRUE(refusesMean(meanFile({1, 1, 2}, {3}), "1 values for the shape"));
  EXPECT_TRUE(
      refusesMean(meanFile({1, 1, 2}, {3, 4}).substr(0, 12), "truncated"));
}

TEST_F(Training, TheMeanFileIsPartOfTheRun) {
  put("a", meanFile({2, 2, 3}, Floats(Features, 100)));
  put("b", meanFile({2, 2, 3}, Floats(Features, 50)));
  ASSERT_EQ(run("--epochs 1", "plain").status, 0);
  ASSERT_EQ(run("--epochs 1 --mean @/a").status, 0);
  EXPECT_NE(get("run/weights.safetensors"), get("plain/weights.safetensors"));
  EXPECT_TRUE(run("--resume --mean @/b").is(1, "--mean, has changed"));
  EXPECT_EQ(run("--resume --mean @/a").status, 0);
}
