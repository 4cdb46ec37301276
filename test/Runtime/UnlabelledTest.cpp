//===- UnlabelledTest.cpp - Samples to predict on -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

#include "runtime/data/Unlabelled.h"

using namespace stan;
using namespace stan::test;

namespace {
class Unlabelled : public Loading {
protected:
  /// Takes the schema as a run folder would keep it.
  void trainOn(const std::string &path) {
    Dataset data = load(path);
    data.save(root / "data.json");
    schema = DataSchema::load(root / "data.json");
    EXPECT_TRUE(schema == data);
  }

  UnlabelledSamples read(const std::string &content) {
    put("new", content);
    return loadUnlabelled(root / "new", input, schema, notes);
  }

  DataSchema schema;
};
} // namespace

TEST_F(Unlabelled, ArraysAndImagesForAFlatModel) {
  put("idx/images", idx({2, 1, 2}, "abcd"));
  put("idx/labels", idx({2}, "\1\1"));
  trainOn("idx");
  EXPECT_EQ(read(gzip(idx({2, 1, 2}, "wxyz"))).count, 2U);
  EXPECT_EQ(raw(read(npz({{"any", npy("|u1", {1, 2}, "yz")}})).inputs), "yz");
  UnlabelledSamples one = read(npy("<f4", {2}, raw<float>({1, 2})));
  EXPECT_EQ(one.count, 1U);
  EXPECT_FALSE(one.inputsAreRaw);
  UnlabelledSamples image = read(png({4, 2}, {"qqqq", "qqqq"}));
  EXPECT_EQ(raw(image.inputs), "qq");
  EXPECT_TRUE(image.inputsAreRaw);
  EXPECT_TRUE(isRefused([&] { read(npy("|u1", {1, 3}, "xyz")); }, "shape [3]"));

  put("photos/b.png", png({2, 1}, {"yz"}));
  put("photos/a/1.png", png({2, 1}, {"wx"}));
  UnlabelledSamples folder =
      loadUnlabelled(root / "photos", input, schema, notes);
  EXPECT_EQ(raw(folder.inputs), "yzwx");
  EXPECT_EQ(folder.files,
            (Names{root / "photos/b.png", root / "photos/a/1.png"}));
}

TEST_F(Unlabelled, ColumnsInAnyOrder) {
  options.label = "kind";
  put("a.csv", "a,b,kind\n1,2,x\n3,4,y\n");
  trainOn("a.csv");
  for (std::string text : {"id;b;a\nfirst;2,5;1\n", "1,2.5\n"})
    EXPECT_EQ(valuesOf<float>(read(text).inputs), (Floats{1, 2.5}));
  EXPECT_TRUE(noted("not using 'id'"));
  EXPECT_TRUE(isRefused([&] { read("a,c\n1,2\n"); }, "has no column 'b'"));
  EXPECT_TRUE(isRefused([&] { read("1,2,3\n"); }, "has 3 columns"));
}

TEST_F(Unlabelled, BytesDoNotSuitAModelOfPreparedFloats) {
  put("npy/train_x.npy", npy("<f4", {2, 2}, raw<float>({1, 2, 3, 4})));
  put("npy/train_y.npy", npy("|u1", {2}, "\1\1"));
  trainOn("npy");
  // As in version 1 of data.json.
  schema.decisions = {};
  EXPECT_TRUE(isRefused([&] { read(idx({1, 2}, "ab")); }, "holds bytes, but"));
}

TEST_F(Training, TheRunKeepsClassNames) {
  put("data/batches.meta.txt", "ant\r\nhoney bee\r\ncow, brown\r\n\r\n");
  ASSERT_EQ(run("--steps 1").status, 0);
  EXPECT_EQ(DataSchema::load(root / "run/data.json").classNames,
            (Names{"ant", "honey bee", "cow, brown"}));
}
