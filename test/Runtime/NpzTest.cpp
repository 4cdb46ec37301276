//===- NpzTest.cpp - NumPy's archives -------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

#include <array>

using namespace stan;
using namespace stan::test;

namespace {
class Npz : public Loading {
protected:
  std::string archive(const std::array<std::string, 4> &keys,
                      bool isDeflated = false, bool isZip64 = true) const {
    return npz({{keys[2], valX},
                {keys[0], trainX},
                {keys[1], trainY},
                {keys[3], valY}},
               isDeflated, isZip64);
  }

  void expectWholeSet() {
    Dataset data = load();
    EXPECT_EQ(raw(data.inputs), "abcdef");
    EXPECT_EQ(labelsOf(data), (Labels{1, 0, 1}));
    EXPECT_FALSE(data.isValidationHeldOut);
  }

  std::string trainX = npy("|u1", {2, 2}, "abcd");
  std::string trainY = npy("<i4", {2}, raw<int32_t>({1, 0}));
  std::string valX = npy("|u1", {1, 2}, "ef");
  std::string valY = npy("|u1", {1}, "\1");
};
} // namespace

TEST_F(Npz, UsualKeysInEveryKindOfArchive) {
  for (const std::array<std::string, 4> &keys :
       {std::array<std::string, 4>{"train_x", "train_y", "val_x", "val_y"},
        {"x_train", "y_train", "x_test", "y_test"},
        {"Xtrain", "ytrain", "XTest", "testY"},
        {"train_data", "train_labels", "test_data", "test_labels"},
        {"arr_0", "arr_1", "arr_2", "arr_3"}}) {
    for (int kind = 0; kind < 4; ++kind) {
      SCOPED_TRACE(keys[0]);
      put("anything", archive(keys, kind % 2 == 1, kind >= 2));
      expectWholeSet();
    }
  }
}

TEST_F(Npz, FileNamesGiveTheSplit) {
  put("train.npz", npz({{"x", trainX},
                        {"y", trainY},
                        {"target_names", npy("<U1", {1}, "a...")}}));
  put("val.npz", npz({{"x", valX}, {"y", valY}}));
  expectWholeSet();
  EXPECT_TRUE(noted("not using 'target_names'"));
  EXPECT_TRUE(load("train.npz").isValidationHeldOut);
}

TEST_F(Npz, BadArchivesAreRefusedByCause) {
  auto refusesArchive = [&](const std::string &content,
                            const std::string &cause) {
    put("a.npz", content);
    return refuses(cause, "a.npz");
  };
  std::string whole = npz({{"x", trainX}, {"y", trainY}});
  EXPECT_TRUE(refusesArchive(whole.substr(0, whole.size() / 2), "truncated"));
  EXPECT_TRUE(refusesArchive("", "truncated"));
  whole[whole.find("abcd")] = 'z';
  EXPECT_TRUE(refusesArchive(whole, "a checksum is wrong"));
  EXPECT_TRUE(refusesArchive(npz({{"foo", trainX}}), "holds 'foo'; save its"));
  EXPECT_TRUE(refusesArchive(npz({{"x", "text"}}), "a.npz[x]' is not an .npy"));
  EXPECT_TRUE(
      refusesArchive(npz({{"x", npy("<f4", {1'000'000'000'000, 2}, "")}}, true),
                     "need 8.0 TB"));
}
