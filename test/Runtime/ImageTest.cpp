//===- ImageTest.cpp - Images, and folders of them ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Loading.h"

#include "runtime/data/Image.h"
#include "runtime/data/Normalization.h"
#include "runtime/data/Unlabelled.h"

using namespace stan;
using namespace stan::test;
using enum PngHeader::Colour;
using Bytes = std::vector<uint8_t>;

static Bytes fit(const std::string &content, const Shape &shape) {
  Bytes pixels(elementCount(shape));
  fitImage(convertBitDepth(decodeImage(content, "image"), 8), shape, false,
           writableBytesOf(pixels));
  return pixels;
}

static std::string flatJpeg(const Bytes &colour) {
  std::string pixels;
  for (int pixel = 0; pixel < 64; ++pixel)
    pixels += raw(colour);
  return jpeg({8, 8, colour.size()}, pixels);
}

static std::string flatPng(char value, uint32_t size = 1) {
  return png({size, size}, Names(size, std::string(size, value)));
}

TEST(Images, EveryKindOfPng) {
  Shape rgb = {3, 1, 1};
  EXPECT_EQ(fit(flatPng(9), rgb), (Bytes{9, 9, 9}));
  EXPECT_EQ(fit(png({1, 1, Grey, 1}, {"\x80"}), rgb), Bytes(3, 255));
  EXPECT_EQ(fit(png({1, 1, Grey, 16}, {"\x40\x40"}), rgb), Bytes(3, 64));
  EXPECT_EQ(fit(png({1, 1, GreyAlpha}, {"\7\1"}), rgb), Bytes(3, 7));
  std::string palette =
      pngChunk("PLTE", "\1\2\3\4\5\6") + pngChunk("tRNS", "\7\10");
  EXPECT_EQ(fit(png({1, 1, Palette}, {"\1"}, palette), rgb), (Bytes{4, 5, 6}));
  EXPECT_EQ(fit(png({1, 1, Palette}, {"\1"}, palette), {4, 1, 1}),
            (Bytes{4, 5, 6, 8}));
  EXPECT_EQ(fit(png({2, 1, Rgba}, {"\1\2\3\4\5\6\7\10"}), {3, 1, 2}),
            (Bytes{1, 5, 2, 6, 3, 7}));
  // 0.299 * 200 + 0.587 * 100 + 0.114 * 50
  EXPECT_EQ(fit(png({1, 1, Rgb}, {raw(Bytes{200, 100, 50})}), {1, 1, 1}),
            Bytes{124});
}

TEST(Images, EveryKindOfJpeg) {
  EXPECT_EQ(fit(flatJpeg({90}), {3, 1, 1}), Bytes(3, 90));
  EXPECT_EQ(fit(flatJpeg({200, 100, 50}), {3, 1, 1}), (Bytes{200, 100, 50}));
  // Full magenta, half yellow, and a fifth of black.
  EXPECT_EQ(fit(flatJpeg({255, 0, 128, 204}), {3, 1, 1}), (Bytes{204, 0, 102}));
}

TEST(Images, BmpWebpAndTiff) {
  const Shape shape = {3, 2, 1};
  const Bytes expected = {1, 4, 2, 5, 3, 6};
  const std::string bmp = makeBmp(1, {"\6\5\4", "\3\2\1"});
  const std::string webp = makeWebp({2, 1, 3}, "\1\2\3\4\5\6");
  const std::string tiff = makeTiff({2, 1, 3}, {1, 2, 3, 4, 5, 6});
  for (const std::string &content : {bmp, webp, tiff}) {
    EXPECT_EQ(fit(content, shape), expected);
    EXPECT_TRUE(isRefused(
        [&] {
          fit(content.substr(0, std::min<size_t>(content.size() - 4, 56)),
              shape);
        },
        "damaged"));
  }
  EXPECT_EQ(
      fit(makeTiff({2, 1, 4}, {254, 253, 252, 0, 251, 250, 249, 0}), shape),
      expected);
  EXPECT_TRUE(
      isRefused([&] { fit(makeTiff({1, 1, 1}, {1}, {.pageCount = 2}), shape); },
                "several pages"));
}

TEST(Images, TiffKeeps16BitsInEveryLayout) {
  const Shape shape = {17, 18, 3};
  std::vector<uint16_t> values(elementCount(shape));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<uint16_t>(71 * i);
  for (bool isTiled : {false, true})
    for (bool isPlanar : {false, true})
      EXPECT_EQ(
          raw(decodeImage(makeTiff(shape, values, {16, isTiled, isPlanar}),
                          "image")
                  .pixels),
          raw(values));
}

TEST(Images, AreTurnedUpright) {
  Names upright = {"abcdef", "cbafed", "fedcba", "defabc",
                   "adbecf", "daebfc", "fcebda", "cfbead"};
  for (char code = 1; code <= 8; ++code) {
    std::string tag = pngChunk("eXIf", exifOrientation(code, code % 2 == 0));
    Image image = decodeImage(png({3, 2}, {"abc", "def"}, tag), "image");
    EXPECT_EQ(raw(image.pixels), upright[code - 1]);
    EXPECT_EQ(image.width, code <= 4 ? 3U : 2U);
  }
  std::string photo = jpeg({2, 3, 1}, "aaaaaa", exifOrientation(6));
  EXPECT_EQ(decodeImage(photo, "image").height, 3U);
  EXPECT_EQ(readExifOrientation(exifOrientation(9)), 1);
  EXPECT_EQ(readExifOrientation(exifOrientation(6).substr(0, 19)), 1);
}

// The expected pixels are Pillow's, from resize(..., BILINEAR) and a crop.
TEST(Images, AreResizedAsPillowDoes) {
  Image image{5, 9, 1, {}};
  for (int i = 0; i < 45; ++i)
    image.pixels.push_back(static_cast<uint8_t>(i * 37));
  EXPECT_EQ(resizeAndCrop(image, 2, 2).pixels, (Bytes{107, 127, 110, 128}));
  EXPECT_EQ(resizeAndCrop({2, 3, 1, {0, 37, 74, 77, 114, 151}}, 4, 4).pixels,
            (Bytes{9, 28, 46, 65, 28, 47, 65, 84, 67, 86, 104, 123, 86, 105,
                   123, 142}));
}

TEST(Images, BadOnesAreRefusedByCause) {
  auto refuses = [](const std::string &content, const std::string &cause) {
    return isRefused([&] { decodeImage(content, "image"); }, cause);
  };
  EXPECT_TRUE(refuses("", "is empty"));
  EXPECT_TRUE(refuses("GIF89a", "is in GIF format, but"));
  EXPECT_TRUE(refuses(flatPng(1).substr(0, 45), "it is truncated"));
  EXPECT_TRUE(refuses(png({900'000, 900'000}, {"a"}), "claims 900000x900000"));
  EXPECT_TRUE(refuses(png({9000, 9000}, {"a"}), "cannot hold 9000x9000"));
  std::string photo = flatJpeg({200, 100, 50});
  EXPECT_TRUE(refuses(photo.substr(0, photo.size() - 6), "Premature end"));
  photo.replace(photo.find("\xff\xc0") + 5, 4, "\x20\x01\x20\x01");
  EXPECT_TRUE(refuses(photo, "cannot hold 8193x8193"));
}

namespace {
class ImageFolders : public Loading {
protected:
  ImageFolders() {
    input.shape = {1, 1, 1};
    put("train/cat/2.PNG", flatPng('c', 3));
    put("train/cat/10.jpg", flatPng('b'));
    put("train/cat/0/nested", flatJpeg({'d'}));
    put("train/Zebra/1.png", flatPng('a'));
    put("test/cat/1.png", flatPng('e', 2));
  }
};
} // namespace

TEST_F(ImageFolders, AreReadInTorchvisionsOrder) {
  put("train/cat/Thumbs.db", "stray");
  put("train/cat/._2.PNG", "hidden");
  put("train/.ipynb_checkpoints/1.png", flatPng('x'));
  put("labels.csv", "1,2\n");
  for (int threads : {1, 3}) {
    options.threads = threads;
    Dataset data = load();
    EXPECT_EQ(raw(data.inputs), "abcde");
    EXPECT_EQ(labelsOf(data), (Labels{0, 1, 1, 1, 1}));
    EXPECT_EQ(data.classNames, (Names{"Zebra", "cat"}));
    EXPECT_EQ(data.validationCount, 1U);
    EXPECT_TRUE(noted("not using 'labels.csv' and 'train/cat/Thumbs.db'"));
  }
  EXPECT_TRUE(load("train").isValidationHeldOut);
}

TEST_F(ImageFolders, HaveBlueFirstIfTheModelAsks) {
  put("colours/a/1.png", png({1, 1, PngHeader::Rgb}, {"rgb"}));
  put("colours/b/1.png", png({1, 1, PngHeader::Rgb}, {"rgb"}));
  input.shape = {3, 1, 1};
  EXPECT_EQ(raw(load("colours").inputs), "rgbrgb");
  input.isBgr = true;
  EXPECT_EQ(raw(load("colours").inputs), "bgrbgr");
  EXPECT_TRUE(noted("BGR"));
}

TEST_F(ImageFolders, NoImageIsSkipped) {
  put("train/Zebra/2.bmp", makeBmp(1, {"fff"}));
  put("train/Zebra/3", makeWebp({1, 1, 3}, "ggg"));
  put("train/Zebra/4.TIF", makeTiff({1, 1, 1}, {'h'}));
  put("train/Zebra/notes.txt", "BMI of each of the zebras");
  EXPECT_EQ(raw(load().inputs), "afghbcde");
  put("train/cat/animation", "GIF89a");
  EXPECT_TRUE(refuses("animation' is in GIF format"));
  put("train/Zebra/5.ppm", "P6 1 1 255 abc");
  EXPECT_TRUE(refuses("5.ppm' is not JPEG, PNG, BMP, WebP or TIFF"));

  options.storedDecisions = DataDecisions();
  EXPECT_EQ(raw(load().inputs), "abcde");
}

TEST_F(ImageFolders, Keep16Bits) {
  using namespace std::string_literals;
  put("deep/train/a/1.png", png({1, 1, Grey, 16}, {"\0\11"s}));
  put("deep/train/b/1.tif", makeTiff({2, 2, 1}, {108, 110, 108, 110}, {16}));
  put("deep/val/a/1.png", png({1, 1, Rgb, 16}, {"\0a\0a\0a"s}));
  Dataset data = load("deep");
  EXPECT_EQ(valuesOf<float>(data.inputs), (Floats{9, 109, 97}));
  EXPECT_EQ(Normalization::make(input, data).scale, Floats{1.0F / 50});
  EXPECT_EQ(valuesOf<float>(
                loadUnlabelled(root / "deep/train", input, data, notes).inputs),
            (Floats{9, 109}));

  put("train/Zebra/1.png", png({1, 1, Grey, 16}, {"a\x7f"}));
  EXPECT_EQ(valuesOf<float>(load().inputs),
            (Floats{0x617f, 0x6262, 0x6363, 0x6464, 0x6565}));
  options.storedDecisions = DataDecisions();
  EXPECT_EQ(raw(load().inputs), "abcde");
}

TEST_F(ImageFolders, FitAChannelsLastInput) {
  const Names rows = {"abcdef", "ghijkl", "mnopqr", "stuvwx", "ABCDEF"};
  const std::string expected = "abcdefghijklmnopqrstuvwxABCDEF";
  put("colours/a/1.png", png({2, 5, Rgb}, rows));
  put("colours/b/1.png", png({2, 5, Rgb}, rows));
  input.shape = {5, 2, 3};
  input.mean = "channel";
  Dataset data = load("colours");
  EXPECT_EQ(raw(data.inputs), expected + expected);
  EXPECT_EQ(raw(loadUnlabelled(root / "colours/a", input, data, notes).inputs),
            expected);
  Floats shift = Normalization::make(input, data).shift;
  EXPECT_EQ(Floats(shift.end() - 3, shift.end()),
            (Floats{99.3F, 100.3F, 101.3F}));

  input.crop = true;
  for (size_t channels : {1, 3}) {
    input.shape = {5, 1, channels};
    EXPECT_EQ(load("colours").storedShape, (Shape{5, 2, channels}));
  }
}

TEST_F(ImageFolders, TellTheirOwnShape) {
  put("own/a/1.png", flatPng('a', 2));
  put("own/b/1.png", flatPng('b', 2));
  EXPECT_EQ(findSampleShape(root / "own"), (Shape{1, 2, 2}));
  put("own/b/2.jpg", flatJpeg({1, 2, 3}));
  EXPECT_EQ(findSampleShape(root / "own"), (Shape{3, 0, 0}));
}

TEST_F(ImageFolders, AClassMayBeCalledTrain) {
  put("vehicles/train/1.png", flatPng('a'));
  put("vehicles/car/1.png", flatPng('b'));
  EXPECT_EQ(load("vehicles").classNames, (Names{"car", "train"}));
}

TEST_F(ImageFolders, MistakesAreNamed) {
  target.classes = 1;
  EXPECT_TRUE(refuses("2 classes ('Zebra' and 'cat'), but the model has 1"));
  target.classes = 2;
  input.shape = {7};
  EXPECT_TRUE(refuses("not [channels, height, width]"));
  input.shape = {1};
  put("train/cat/3.jpeg", "<html>");
  put("train/cat/4.jpeg", "");
  EXPECT_TRUE(refuses("train/cat/3.jpeg' is not JPEG"));
  for (const char *name : {"3.jpeg", "4.jpeg"})
    std::filesystem::remove(root / "train/cat" / name);
  put("test/cats/1.png", flatPng('a'));
  EXPECT_TRUE(refuses("the class 'cats', but the training images do not"));
  std::filesystem::create_directory_symlink(".", root / "train/cat/loop");
  EXPECT_TRUE(refuses("does a link lead back"));
}

TEST_F(ImageFolders, KeepAMarginForAModelThatCrops) {
  input.shape = {3, 7, 7};
  input.crop = true;
  EXPECT_EQ(load().storedShape, (Shape{3, 8, 8}));
  put("same/a/1.png", flatPng('a', 10));
  put("same/b/1.png", flatPng('b', 10));
  EXPECT_EQ(load("same").storedShape, (Shape{3, 10, 10}));
}
