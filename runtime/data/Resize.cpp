//===- Resize.cpp - Antialiased bilinear resizing -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The filter, its edges and the crop are those of torchvision's Resize and
// CenterCrop on a Pillow image, so that a model sees here what it saw there, to
// within one level.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Image.h"

#include <algorithm>
#include <cmath>
#include <limits>

using namespace stan;

static constexpr int FractionBits = 22;

namespace {
/// The run of source pixels that makes one result, in fixed point.
struct Taps {
  size_t first = 0;
  std::vector<int32_t> weights;

  template <class Value>
  Value apply(const Image &image, size_t firstIndex, size_t stride) const {
    int64_t sum = 1 << (FractionBits - 1);
    for (size_t tap = 0; tap < weights.size(); ++tap)
      sum += int64_t{weights[tap]} *
             image.getValue<Value>(firstIndex + tap * stride);
    return static_cast<Value>(std::min<int64_t>(
        sum >> FractionBits, std::numeric_limits<Value>::max()));
  }
};
} // namespace

/// For the middle `kept` pixels of an axis that goes from `size` to `resized`.
static std::vector<Taps> planAxis(size_t size, size_t resized, size_t kept) {
  double step = static_cast<double>(size) / static_cast<double>(resized);
  double radius = std::max(step, 1.0);
  // Halves go to the even side, as in Python.
  double start = std::nearbyint(static_cast<double>(resized - kept) / 2);
  std::vector<Taps> axis(kept);
  std::vector<double> weights;
  for (size_t i = 0; i < kept; ++i) {
    double centre = (start + static_cast<double>(i) + 0.5) * step;
    auto first =
        static_cast<size_t>(std::round(std::max(centre - radius, 0.0)));
    size_t end =
        std::min(static_cast<size_t>(std::round(centre + radius)), size);
    weights.clear();
    double total = 0;
    for (size_t source = first; source < end; ++source) {
      double distance = (static_cast<double>(source) - centre + 0.5) / radius;
      total += weights.emplace_back(std::max(1 - std::abs(distance), 0.0));
    }
    axis[i].first = first;
    for (double weight : weights)
      axis[i].weights.push_back(static_cast<int32_t>(
          std::lround(weight / total * (1 << FractionBits))));
  }
  return axis;
}

template <class Value>
static Image resizeAndCropAs(const Image &image, size_t height, size_t width) {
  std::vector<Taps> rows =
      planAxis(image.height,
               std::max(height, width * image.height / image.width), height);
  std::vector<Taps> columns = planAxis(
      image.width, std::max(width, height * image.width / image.height), width);
  size_t channels = image.channels;
  size_t rowSize = width * channels;
  size_t top = rows.front().first;
  size_t bottom = rows.back().first + rows.back().weights.size();

  Image narrowed =
      Image::makeBlank(bottom - top, width, channels, image.bitDepth);
  size_t index = 0;
  for (size_t row = top; row < bottom; ++row)
    for (const Taps &taps : columns)
      for (size_t channel = 0; channel < channels; ++channel)
        narrowed.setValue(
            index++,
            taps.apply<Value>(
                image, (row * image.width + taps.first) * channels + channel,
                channels));

  Image result = Image::makeBlank(height, width, channels, image.bitDepth);
  index = 0;
  for (const Taps &taps : rows)
    for (size_t at = 0; at < rowSize; ++at)
      result.setValue(
          index++, taps.apply<Value>(
                       narrowed, (taps.first - top) * rowSize + at, rowSize));
  return result;
}

Image stan::resizeAndCrop(const Image &image, size_t height, size_t width) {
  return image.bitDepth == 16 ? resizeAndCropAs<uint16_t>(image, height, width)
                              : resizeAndCropAs<uint8_t>(image, height, width);
}
