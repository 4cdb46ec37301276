//===- LabelMappingTest.cpp - Integer labels as classes -------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

using namespace stan;
using namespace stan::test;

namespace {
class LabelMapping : public Loading {
protected:
  LabelMapping() { input.shape = {1}; }

  /// Both splits have the same labels.
  Dataset loadTable(const Names &labels) {
    std::string text = "a,y\n";
    for (const std::string &label : labels)
      text += "1," + label + "\n";
    put("tables/train.csv", text);
    put("tables/val.csv", text);
    options.label = "y";
    return load("tables");
  }

  Dataset loadArrays(const Floats &labels) {
    for (std::string split : {"arrays/train", "arrays/val"}) {
      put(split + "_x.npy",
          npy("<f4", {labels.size()}, raw(Floats(labels.size(), 1))));
      put(split + "_y.npy", npy("<f4", {labels.size()}, raw(labels)));
    }
    options.label.clear();
    return load("arrays");
  }
};
} // namespace

TEST_F(LabelMapping, IntegersAreClassesInNumericOrder) {
  target.classes = 3;
  for (const Dataset &data :
       {loadTable({"10", "-1", "+2.0"}), loadArrays({10, -1, 2})}) {
    EXPECT_EQ(labelsOf(data), (Labels{2, 0, 1, 2, 0, 1}));
    EXPECT_EQ(data.classNames, (Names{"-1", "2", "10"}));
  }
  EXPECT_EQ(findClassCount(root / "arrays", options), 3U);
  EXPECT_EQ(labelsOf(loadTable({"1", "3", "2"})), (Labels{0, 2, 1, 0, 2, 1}));
  EXPECT_EQ(findClassCount(root / "tables", options), 3U);
  options.storedDecisions = DataDecisions();
  EXPECT_EQ(findClassCount(root / "tables", options), 4U);
}

TEST_F(LabelMapping, ValidIndicesKeepTheirMeaning) {
  target.classes = 5;
  Dataset data = loadArrays({4, 2});
  EXPECT_EQ(labelsOf(data), (Labels{4, 2, 4, 2}));
  EXPECT_TRUE(data.classNames.empty());
}

TEST_F(LabelMapping, TheLastClassMayBeAbsentFromTraining) {
  target.classes = 3;
  put("tables/train.csv", "a,y\n1,1\n1,2\n");
  put("tables/val.csv", "a,y\n1,3\n1,2\n");
  options.label = "y";
  EXPECT_EQ(labelsOf(load("tables")), (Labels{0, 1, 2, 1}));
}

TEST_F(LabelMapping, ListedNamesCountFromOne) {
  target.classes = 3;
  put("arrays/classes.txt", "ant\nbee\ncow\n");
  Dataset data = loadArrays({3, 1});
  EXPECT_EQ(labelsOf(data), (Labels{2, 0, 2, 0}));
  EXPECT_EQ(data.classNames, (Names{"ant", "bee", "cow"}));
}

TEST_F(LabelMapping, BinaryCrossEntropyGetsProbabilities) {
  target = {TargetSpec::Kind::Values, 0, {1}};
  target.binary = TargetSpec::BinaryOutputs::Logits;
  for (const Names &labels : {Names{"1", "-1"}, Names{"2", "1"},
                              Names{"20", "4"}, Names{"yes", "no"}}) {
    Dataset data = loadTable(labels);
    EXPECT_EQ(valuesOf<float>(data.targets), (Floats{1, 0, 1, 0}));
    EXPECT_EQ(data.classNames, (Names{labels[1], labels[0]}));
  }
  EXPECT_EQ(valuesOf<float>(loadArrays({-1, 1}).targets), (Floats{0, 1, 0, 1}));
  EXPECT_EQ(valuesOf<float>(loadArrays({0.25, 1}).targets),
            (Floats{0.25, 1, 0.25, 1}));
  EXPECT_TRUE(isRefused([&] { loadArrays({-1, 0, 1}); }, "3 different labels"));
  EXPECT_TRUE(isRefused([&] { loadArrays({0, 1.5}); }, "targets from 0 to 1"));

  target.shape = {2};
  EXPECT_EQ(valuesOf<float>(loadArrays({2, 1}).targets),
            (Floats{0, 1, 1, 0, 0, 1, 1, 0}));
}

TEST_F(LabelMapping, RegressionTargetsAreUnchanged) {
  target = {TargetSpec::Kind::Values, 0, {1}};
  EXPECT_EQ(valuesOf<float>(loadTable({"-1", "1"}).targets),
            (Floats{-1, 1, -1, 1}));
}
