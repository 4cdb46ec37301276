//===- Image.h - Decode pictures and fit them to a model --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_IMAGE_H
#define STAN_RUNTIME_DATA_IMAGE_H

#include "runtime/Shape.h"

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stan {

struct Image {
  size_t height = 0;
  size_t width = 0;
  /// Grey, grey and alpha, RGB, or RGB and alpha.
  size_t channels = 0;
  /// [height, width, channels] of `bitDepth` bits, in the host's byte order.
  std::vector<uint8_t> pixels;
  /// From 1 to 8, as in EXIF.
  int orientation = 1;
  /// 8 or 16.
  size_t bitDepth = 8;

  /// Sizes `pixels`, unless a file of `fileBytes` cannot hold so many.
  void allocate(size_t fileBytes, size_t maxPixelsPerByte,
                const std::string &name);

  size_t getPixelBytes() const { return channels * bitDepth / 8; }

  /// An image whose values are all 0.
  static Image makeBlank(size_t height, size_t width, size_t channels,
                         size_t bitDepth);

  /// `Value` is the unsigned integer of `bitDepth` bits.
  template <class Value>
  Value getValue(size_t index) const {
    Value value = 0;
    std::memcpy(&value, &pixels[index * sizeof(Value)], sizeof(Value));
    return value;
  }
  template <class Value>
  void setValue(size_t index, Value value) {
    std::memcpy(&pixels[index * sizeof(Value)], &value, sizeof(Value));
  }
};

/// The sizes of a rank-3 shape, whichever axis holds the channels.
struct ImageLayout {
  explicit ImageLayout(const Shape &shape);

  /// In the same order of axes, with another height and width.
  Shape getResizedShape(size_t newHeight, size_t newWidth) const;

  bool hasChannelsLast;
  size_t channels;
  size_t height;
  size_t width;
};

/// `shape` as [channels, height, width], or as it is if it has several channels
/// last. Empty if no image has it.
Shape asImageShape(const Shape &shape);

/// Gives the image upright. `name` is for messages.
Image decodeImage(std::string_view content, const std::string &name);

// These leave the pixels in the order in which they are stored.
Image decodeBmp(std::string_view content, const std::string &name);
Image decodeJpeg(std::string_view content, const std::string &name);
Image decodePng(std::string_view content, const std::string &name);
Image decodeTiff(std::string_view content, const std::string &name);
Image decodeWebp(std::string_view content, const std::string &name);

/// Reads a TIFF structure. Gives 1 if the tag is absent or unreadable, as
/// viewers do.
int readExifOrientation(std::string_view tiff);

/// Scales the image until it just covers the size, and keeps the middle.
Image resizeAndCrop(const Image &image, size_t height, size_t width);

/// Maps the full range of the image's bit depth to that of `bitDepth`.
Image convertBitDepth(Image image, size_t bitDepth);

/// Writes the image to `to` at its own bit depth, as the rank-3 `shape`.
void fitImage(Image image, const Shape &shape, bool isBgr,
              std::span<std::byte> to);

} // namespace stan

#endif // STAN_RUNTIME_DATA_IMAGE_H
