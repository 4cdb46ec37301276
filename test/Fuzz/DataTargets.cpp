//===- DataTargets.cpp - Fuzzes the readers of data and weights -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Target.h"

#include "Content.h"
#include "FakeModel.h"

#include "runtime/Checkpoint.h"
#include "runtime/Safetensors.h"
#include "runtime/data/ArrayFile.h"
#include "runtime/data/Caffe.h"
#include "runtime/data/Dataset.h"
#include "runtime/data/Image.h"
#include "runtime/data/Unlabelled.h"

using namespace stan;
using namespace stan::test;

static void load(const Path &path, const Shape &shape,
                 const DataOptions &options) {
  Texts notes;
  InputSpec input{"x", shape, {}, {}, {}, true};
  loadDataset(path, input, {TargetSpec::Kind::Labels, 100, {}}, 0, notes,
              options);
}

static void readArray(const std::optional<ArrayFile> &array) {
  if (!array)
    return;
  array->checkSize();
  std::vector<std::byte> values;
  array->appendValues(array->type.isByte(), values);
}

static void readTable(const Path &path) {
  Texts notes;
  DataSchema schema;
  schema.featureNames = {"a", "b"};
  schema.decisions.detectsRowNames = true;
  if (std::filesystem::file_size(path) % 3 == 0)
    loadUnlabelled(path, {"x", {2}, {}, {}}, schema, notes);
  else
    load(path, {2},
         {std::filesystem::file_size(path) % 3 == 1 ? "y" : "3", {}, 1});
}

static void readPairs(const Path &path) {
  Texts notes;
  InputSpec input{"x", {8}, {}, {}};
  input.tokens = {8, /*splitsCharacters=*/true};
  loadDataset(path, input, {TargetSpec::Kind::Values, 0, {4}, TokenSpec{6}}, 0,
              notes);
}

static Texts makeTables(const Path &) {
  Texts seeds;
  for (std::string text :
       {"a,b,y\n1.5,-2e3,cat\n\"1,000\",4,\"d\"\"og\"\n",
        "\xef\xbb\xbfTitle\r\n\r\n;a;b;y\r\n0;1,5;1.000;0\r\n1;2;3;1\r\n",
        "id a b y\nr1 1 1 2 3\nr2 2 3 4 -1\n", "# a b y\n1 2 \xe9\n3 TRUE f\n"})
    for (std::string padding : {"", "\n", "\n\n"})
      if ((text + padding).size() % 3 != 2 || !text.contains(';'))
        seeds.push_back(text + padding);
  return seeds;
}

static void readImage(const Path &path) {
  Shape shape = {3, 5, 4};
  std::vector<std::byte> pixels(elementCount(shape) * sizeof(uint16_t));
  fitImage(decodeImage(readTextFile(path), "image"), shape, true, pixels);
}

static void readTensors(const Path &path) {
  SafetensorsReader reader(path);
  for (const auto &[name, tensor] : reader.tensors())
    reader.readFloats(tensor);
}

static Session &fakeSession() {
  static FakeModel model;
  static Manifest manifest = Manifest::parse(model.manifest());
  static Session session(manifest, Settings::resolve(manifest, {}),
                         model.factory()({}));
  return session;
}

void test::addDataTargets(Targets &targets) {
  targets["idx"] = {
      "a", [](const Path &path) { readArray(readIdxHeader(path)); },
      [](const Path &) -> Texts {
        return {idx({2, 2}, "abcd"), gzip(idx({1, 1}, "abcd", 0x0d))};
      }};
  targets["npy"] = {
      "a",
      [](const Path &path) { readArray(readNpyHeader(makeFileOpener(path))); },
      [](const Path &) -> Texts {
        return {npy("<f2", {2, 1}, "abcd"), npy("|u1", {2, 2}, "abcd", true)};
      }};
  targets["npz"] = {
      "a.npz", [](const Path &path) { load(path, {2}, {}); },
      [](const Path &) -> Texts {
        std::string x = npy("|u1", {2, 2}, "abcd");
        std::string y = npy("|u1", {2}, "\1\2");
        return {
            npz({{"x", x}, {"y", y}}, true, false),
            npz({{"x_train", x}, {"y_train", y}, {"val_x", x}, {"val_y", y}})};
      }};
  targets["cifar"] = {
      "train.bin", [](const Path &path) { load(path, {3, 32, 32}, {}); },
      [](const Path &) -> Texts {
        return {std::string(6146, '\1'), std::string(6148, '\2')};
      }};
  targets["csv"] = {"a.csv", readTable, makeTables};
  targets["text"] = {"a.tsv", readPairs, [](const Path &) -> Texts {
                       return {"ab\tc d\r\n\n\xc3\xa9\te\t\n"};
                     }};
  targets["lmdb"] = {
      "data.mdb", [](const Path &path) { load(path, {1, 1, 2}, {"", {}, 1}); },
      [](const Path &) -> Texts {
        return {lmdb(Texts(2, floatDatum({1, 1, 2}, {1, 2}, 1))),
                lmdb(Texts(2, encodedDatum(png({1, 1}, {"a"}), 1))),
                lmdb(Texts(5, datum({1, 30, 40}, std::string(1200, 'a'), 1))),
                lmdb(Texts(2, datum({1, 50, 50}, std::string(2500, 'a'), 1)))};
      }};
  targets["datum"] = {
      "a", [](const Path &path) { Datum::parse(readTextFile(path), "record"); },
      [](const Path &) -> Texts {
        return {datum({1, 1, 2}, "ab", 1), floatDatum({1, 1, 2}, {1, 2}, 1),
                encodedDatum("a", 1)};
      }};
  targets["mean"] = {
      "a", [](const Path &path) { readMeanImage(path); },
      [](const Path &) -> Texts { return {meanFile({1, 1, 2}, {1, 2})}; }};
  targets["exif"] = {
      "a", [](const Path &path) { readExifOrientation(readTextFile(path)); },
      [](const Path &) -> Texts {
        return {exifOrientation(6), exifOrientation(3, true)};
      }};
  targets["image"] = {"a", readImage, [](const Path &) -> Texts {
                        return {jpeg({2, 3, 1}, "abcdef", exifOrientation(6)),
                                jpeg({1, 2, 3}, "abcdef"),
                                jpeg({1, 1, 4}, "abcd"),
                                makeBmp(1, {"abc", "def"}),
                                makeWebp({1, 2, 3}, "abcdef"),
                                makeTiff({1, 2, 1}, {1, 2}, {16}),
                                makeTiff({1, 1, 3}, {1, 2, 3}, {8, true, true}),
                                makeTiff({1, 1, 4}, {1, 2, 3, 4}),
                                png({2, 1, PngHeader::GreyAlpha}, {"abcd"},
                                    pngChunk("eXIf", exifOrientation(7)))};
                      }};
  targets["safetensors"] = {
      "a", readTensors, [](const Path &) -> Texts {
        return {safetensors(
            R"({"__metadata__":{"k":"v"},"w":{"dtype":"F16","shape":[2],"data_offsets":[0,4]}})",
            "abcd")};
      }};
  targets["checkpoint"] = {
      "a", [](const Path &path) { loadCheckpoint(fakeSession(), path); },
      [](const Path &path) -> Texts {
        saveCheckpoint(fakeSession(), {3, 0.5, "{}\n"}, path);
        return {readTextFile(path)};
      }};
}
