//===- Image.cpp - Decode pictures and fit them to a model ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Image.h"

#include "runtime/Text.h"
#include "runtime/data/ImageFormat.h"

#include <algorithm>
#include <limits>
#include <utility>

using namespace stan;

static constexpr size_t MaxChannels = 4;
static constexpr size_t MaxPixels = 200'000'000;

void Image::allocate(size_t fileBytes, size_t maxPixelsPerByte,
                     const std::string &name) {
  size_t count = saturatingProduct(height, width);
  if (count == 0)
    fail("'{}' is empty: it has {}x{} pixels", name, width, height);
  if (count > MaxPixels)
    fail("'{}' claims {}x{} pixels, but the limit is {} million", name, width,
         height, MaxPixels / 1'000'000);
  if (count > saturatingProduct(fileBytes, maxPixelsPerByte))
    fail("'{}' is truncated, or its header is wrong: {} cannot hold {}x{} "
         "pixels",
         name, formatBytes(fileBytes), width, height);
  pixels.resize(count * getPixelBytes());
}

Image Image::makeBlank(size_t height, size_t width, size_t channels,
                       size_t bitDepth) {
  Image image{height, width, channels, {}, 1, bitDepth};
  image.pixels.resize(height * width * image.getPixelBytes());
  return image;
}

ImageLayout::ImageLayout(const Shape &shape)
    : hasChannelsLast(isChannelsLast(shape)),
      channels(shape[hasChannelsLast ? 2 : 0]),
      height(shape[hasChannelsLast ? 0 : 1]),
      width(shape[hasChannelsLast ? 1 : 2]) {}

Shape ImageLayout::getResizedShape(size_t newHeight, size_t newWidth) const {
  return hasChannelsLast ? Shape{newHeight, newWidth, channels}
                         : Shape{channels, newHeight, newWidth};
}

Shape stan::asImageShape(const Shape &shape) {
  if (elementCount(shape) == 0)
    return {};
  if (shape.size() == 2 || (isChannelsLast(shape) && shape[2] == 1))
    return {1, shape[0], shape[1]};
  return shape.size() == 3 && ImageLayout(shape).channels <= MaxChannels
             ? shape
             : Shape();
}

static Image turnUpright(Image stored) {
  int code = stored.orientation;
  if (code == 1)
    return stored;
  bool transposes = code >= 5;
  // Of the stored rows and columns.
  bool reversesRows = code == 3 || code == 4 || code == 6 || code == 7;
  bool reversesColumns = code == 2 || code == 3 || code == 7 || code == 8;
  Image image = Image::makeBlank(stored.height, stored.width, stored.channels,
                                 stored.bitDepth);
  size_t pixelBytes = image.getPixelBytes();
  if (transposes)
    std::swap(image.height, image.width);
  for (size_t row = 0; row < stored.height; ++row) {
    for (size_t column = 0; column < stored.width; ++column) {
      size_t y = reversesRows ? stored.height - 1 - row : row;
      size_t x = reversesColumns ? stored.width - 1 - column : column;
      if (transposes)
        std::swap(x, y);
      std::copy_n(&stored.pixels[(row * stored.width + column) * pixelBytes],
                  pixelBytes,
                  &image.pixels[(y * image.width + x) * pixelBytes]);
    }
  }
  return image;
}

Image stan::decodeImage(std::string_view content, const std::string &name) {
  if (content.empty())
    fail("'{}' is empty", name);
  const ImageFormat *format = findImageFormat(content);
  if (!format)
    fail("'{}' is not {}; convert it or remove it", name, ReadableImageFormats);
  if (!format->decode)
    fail("'{}' is in {} format, but images must be {}; convert it or remove it",
         name, format->name, ReadableImageFormats);
  return turnUpright(format->decode(content, name));
}

Image stan::convertBitDepth(Image image, size_t bitDepth) {
  if (image.bitDepth == bitDepth)
    return image;
  constexpr unsigned Ratio = UINT16_MAX / UINT8_MAX;
  Image result =
      Image::makeBlank(image.height, image.width, image.channels, bitDepth);
  for (size_t i = 0; i < image.height * image.width * image.channels; ++i) {
    if (bitDepth == 16)
      result.setValue(i, static_cast<uint16_t>(image.pixels[i] * Ratio));
    else
      result.pixels[i] = static_cast<uint8_t>(
          (image.getValue<uint16_t>(i) + Ratio / 2) / Ratio);
  }
  return result;
}

template <class Value>
static Image convertChannels(const Image &image, size_t channels) {
  bool hasColour = image.channels >= 3;
  bool hasAlpha = image.channels % 2 == 0;
  Image result =
      Image::makeBlank(image.height, image.width, channels, image.bitDepth);
  for (size_t pixel = 0; pixel < image.height * image.width; ++pixel) {
    auto get = [&](size_t channel) -> uint64_t {
      return image.getValue<Value>(pixel * image.channels + channel);
    };
    auto set = [&](size_t channel, uint64_t value) {
      result.setValue(pixel * channels + channel, static_cast<Value>(value));
    };
    // Luma is that of ITU-R 601, rounded as Pillow does.
    if (channels < 3 && hasColour)
      set(0, (get(0) * 19595 + get(1) * 38470 + get(2) * 7471 + 0x8000) >> 16);
    else
      for (size_t channel = 0; channel < (channels < 3 ? 1 : 3); ++channel)
        set(channel, get(hasColour ? channel : 0));
    if (channels % 2 == 0)
      set(channels - 1, hasAlpha ? get(image.channels - 1)
                                 : std::numeric_limits<Value>::max());
  }
  return result;
}

template <class Value>
static void fitImageAs(Image image, const ImageLayout &layout, bool isBgr,
                       std::span<std::byte> to) {
  size_t channels = layout.channels;
  if (image.channels != channels)
    image = convertChannels<Value>(image, channels);
  if (image.height != layout.height || image.width != layout.width)
    image = resizeAndCrop(image, layout.height, layout.width);
  size_t pixelCount = layout.height * layout.width;
  size_t channelStride = layout.hasChannelsLast ? 1 : pixelCount;
  size_t pixelStride = layout.hasChannelsLast ? channels : 1;
  for (size_t channel = 0; channel < channels; ++channel) {
    size_t source =
        isBgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
    for (size_t pixel = 0; pixel < pixelCount; ++pixel)
      std::memcpy(
          &to[(channel * channelStride + pixel * pixelStride) * sizeof(Value)],
          &image.pixels[(pixel * channels + source) * sizeof(Value)],
          sizeof(Value));
  }
}

void stan::fitImage(Image image, const Shape &shape, bool isBgr,
                    std::span<std::byte> to) {
  auto *fit = image.bitDepth == 16 ? fitImageAs<uint16_t> : fitImageAs<uint8_t>;
  fit(std::move(image), ImageLayout(shape), isBgr, to);
}
