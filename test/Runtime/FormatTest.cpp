//===- FormatTest.cpp - Tests of IDX, CIFAR and .npy files ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Random.h"
#include "runtime/data/Dataset.h"

#include <algorithm>
#include <cmath>

using namespace stan;
using namespace stan::test;

namespace {
class Formats : public Scratch {
protected:
  Dataset load() {
    std::vector<std::string> notes;
    return loadDataset(root, input, target, 0, notes);
  }

  /// Loads `content` as both splits of a model with no target.
  Dataset loadInputs(const std::string &content) {
    put("train_x", content);
    put("val_x", content);
    return load();
  }

  std::vector<float> floatsOf(const std::string &content) {
    std::vector<float> values = valuesOf<float>(loadInputs(content).inputs);
    values.resize(values.size() / 2);
    return values;
  }

  ::testing::AssertionResult refuses(const std::string &content,
                                     const std::string &cause) {
    return isRefused([&] { loadInputs(content); }, cause);
  }

  void useCifar(size_t classes) {
    input.shape = {3, 32, 32};
    target = {TargetSpec::Kind::Labels, classes, {}};
  }

  InputSpec input{"image", {2}, {}, {}};
  TargetSpec target;
};
} // namespace

using Floats = std::vector<float>;

static std::string swapped(std::string elements, size_t size) {
  for (size_t at = 0; at < elements.size(); at += size)
    std::ranges::reverse(std::span(elements).subspan(at, size));
  return elements;
}

static std::string cifarRecord(const std::string &labels, char pixel) {
  return labels + std::string(3071, pixel) + 'z';
}

TEST_F(Formats, NpyOfEveryTypeAndByteOrder) {
  struct Case {
    std::string type, elements;
    Floats expected;
  };
  for (const Case &each : std::vector<Case>{
           {"b1", raw<uint8_t>({0, 1}), {0, 1}},
           {"i1", raw<int8_t>({-3, 7}), {-3, 7}},
           {"i2", raw<int16_t>({-300, 7}), {-300, 7}},
           {"i4", raw<int32_t>({-70000, 7}), {-70000, 7}},
           {"i8", raw<int64_t>({-(int64_t{1} << 40), 7}), {-0x1p40, 7}},
           {"u2", raw<uint16_t>({65535, 7}), {65535, 7}},
           {"u4", raw<uint32_t>({1U << 31, 7}), {0x1p31, 7}},
           {"u8", raw<uint64_t>({uint64_t{1} << 63, 7}), {0x1p63, 7}},
           {"f2", raw<uint16_t>({0xc100, 0x0001}), {-2.5, 0x1p-24}},
           {"f4", raw<float>({-2.5, 0.1F}), {-2.5, 0.1F}},
           {"f8", raw<double>({-2.5, 0.1}), {-2.5, 0.1F}}}) {
    SCOPED_TRACE(each.type);
    EXPECT_EQ(floatsOf(npy("<" + each.type, {1, 2}, each.elements)),
              each.expected);
    EXPECT_EQ(floatsOf(npy(">" + each.type, {1, 2},
                           swapped(each.elements, each.elements.size() / 2))),
              each.expected);
  }
}

TEST_F(Formats, NpyInFortranOrder) {
  input.shape = {2, 3};
  // Element (n, i, j) is 6 n + 3 i + j, and n moves fastest in the file.
  std::vector<uint8_t> stored = {0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11};
  EXPECT_EQ(floatsOf(npy("|i1", {2, 2, 3}, raw(stored), true)),
            (Floats{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
  Dataset bytes = loadInputs(npy("|u1", {2, 2, 3}, raw(stored), true));
  EXPECT_TRUE(bytes.inputsAreBytes);
  EXPECT_EQ(raw(bytes.inputs).substr(12),
            raw<uint8_t>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

TEST_F(Formats, NpyOfVersionTwoInAnotherStyle) {
  std::string header =
      R"({"shape":(1L,2L),"fortran_order":False,"descr":"<f4"})";
  EXPECT_EQ(floatsOf(std::string("\x93NUMPY\2\0", 8) +
                     raw<uint32_t>({static_cast<uint32_t>(header.size())}) +
                     header + raw<float>({1, 2})),
            (Floats{1, 2}));
}

TEST_F(Formats, BadNpyIsRefusedByCause) {
  std::string two = raw<float>({1, 2});
  EXPECT_TRUE(refuses(npy("<c8", {1, 2}, two + two), "type '<c8'"));
  EXPECT_TRUE(refuses(npy("|O", {1, 2}, two), "type '|O'"));
  EXPECT_TRUE(refuses(npy("<f4", {}, two), "a single number"));
  EXPECT_TRUE(refuses(npy("<f4", {0, 2}, ""), "is empty"));
  EXPECT_TRUE(refuses(npy("<f4", {2, 2}, two), "truncated"));
  EXPECT_TRUE(refuses(npy("<f4", {1, 2}, two).substr(0, 30), "truncated"));
  EXPECT_TRUE(refuses(npy("<f4", {1, 2}, two + "x"), "goes on after"));
  EXPECT_TRUE(refuses(npy("<f4", {1'000'000'000'000, 2}, two), "need 8.0 TB"));
  EXPECT_TRUE(refuses(npy("<f4", {size_t{1} << 63, 2}, ""), "need over"));
  EXPECT_TRUE(
      refuses(npy("<f4", {2, 2}, two + raw<float>({NAN, 0})),
              "sample 1 of '" + (root / "train_x").string() + "' holds NaN"));
  EXPECT_TRUE(refuses(npy("<f8", {1, 2}, raw<double>({0, 1e300})), "1e+300"));
  EXPECT_TRUE(refuses(npy("<f2", {1, 2}, raw<uint16_t>({0, 0x7c00})), "inf"));
}

TEST_F(Formats, IdxIsKnownByContent) {
  for (const std::string &content :
       {idx({2, 2}, "abcd"), gzip(idx({2, 2}, "abcd"))}) {
    Dataset data = loadInputs(content);
    EXPECT_TRUE(data.inputsAreBytes);
    EXPECT_EQ(raw(data.inputs), "abcdabcd");
  }
  EXPECT_EQ(floatsOf(idx({1, 2}, swapped(raw<float>({-1.5, 3}), 4), 0x0d)),
            (Floats{-1.5, 3}));
}

TEST_F(Formats, BadGzipIsRefusedByCause) {
  std::string whole = gzip(idx({2, 2}, "abcd"));
  EXPECT_TRUE(refuses(whole.substr(0, whole.size() - 3), "truncated"));
  EXPECT_TRUE(refuses(gzip(idx({3, 2}, "abcd")), "truncated"));
  EXPECT_TRUE(refuses(gzip(idx({1U << 30, 2}, "abcd")), "need 2.1 GB"));
  EXPECT_TRUE(refuses(gzip(idx({2, 2}, std::string(1 << 22, '\0'))),
                      "goes on after the 2 samples"));
  whole[whole.size() - 6] ^= 1;
  EXPECT_TRUE(refuses(whole, "is damaged: incorrect data check"));
}

TEST_F(Formats, Cifar10BatchesAreJoined) {
  useCifar(10);
  put("data_batch_2.bin", cifarRecord("\7", 'c'));
  put("data_batch_1.bin", cifarRecord("\1", 'a') + cifarRecord("\11", 'b'));
  put("renamed-test", cifarRecord("\3", 'd'));
  put("batches.meta.txt", "airplane\n");
  Dataset data = load();
  EXPECT_EQ(data.trainCount, 3U);
  EXPECT_EQ(valuesOf<int32_t>(data.targets), (std::vector{1, 9, 7, 3}));
  EXPECT_EQ(raw(data.inputs), cifarRecord("", 'a') + cifarRecord("", 'b') +
                                  cifarRecord("", 'c') + cifarRecord("", 'd'));
}

TEST_F(Formats, Cifar100GivesTheFineLabel) {
  useCifar(100);
  put("train.bin", cifarRecord("\23\143", 'a'));
  put("test.bin", cifarRecord("\2\50", 'b'));
  Dataset data = load();
  EXPECT_EQ(valuesOf<int32_t>(data.targets), (std::vector{99, 40}));
  EXPECT_EQ(raw(data.inputs), cifarRecord("", 'a') + cifarRecord("", 'b'));
}

TEST_F(Formats, CifarThatStartsLikeIdx) {
  useCifar(10);
  put("train.bin", std::string("\0\0\10\3", 4) + std::string(3069, 'a'));
  put("test.bin", cifarRecord("\2", 'b'));
  EXPECT_EQ(valuesOf<int32_t>(load().targets), (std::vector{0, 2}));
}

TEST_F(Formats, OneBadCifarBatchIsNotSkipped) {
  useCifar(10);
  std::string batch = cifarRecord("\1", 'a') + cifarRecord("\2", 'b');
  put("data_batch_1.bin", batch);
  for (const auto &[content, cause] :
       {std::pair(batch.substr(0, 5000), "has 1927 of 3073 bytes"),
        std::pair(batch.substr(0, 100), "truncated"),
        std::pair(std::string(), "is empty"),
        std::pair(cifarRecord("\14", 'a'), "the label 12")}) {
    put("data_batch_2.bin", content);
    EXPECT_TRUE(isRefused([&] { load(); }, cause));
  }
}

TEST_F(Formats, MutatedFilesAreReadWholeOrRefused) {
  RandomStream random(1, "mutations");
  std::string elements = raw<float>({1, 2, 3, 4});
  size_t refused = 0;
  for (const std::string &valid :
       {npy("<f4", {2, 2}, elements), idx({2, 2}, elements, 0x0d),
        gzip(idx({2, 2}, "abcd"))}) {
    for (int trial = 0; trial < 300; ++trial) {
      std::string content = valid;
      content[random.next() % content.size()] =
          static_cast<char>(random.next());
      if (trial % 4 == 0)
        content.resize(random.next() % content.size());
      try {
        Dataset data = loadInputs(content);
        EXPECT_EQ(data.inputs.size(), (data.trainCount + data.validationCount) *
                                          (data.inputsAreBytes ? 2 : 8));
      } catch (const Error &) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 450U);
}
