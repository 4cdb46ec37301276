//===- FeatureOffsets.cpp - Centre features before rounding ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/FeatureOffsets.h"

#include <algorithm>
#include <bit>
#include <utility>

using namespace stan;

/// A feature needs an offset if it has fewer than 2^12 fp32 values in its
/// range.
static constexpr double MaxMagnitudeToRangeRatio = 0x1p12;

namespace {
/// The sample and the element that a position in an array's file belongs to.
struct ElementIndex {
  ElementIndex(const SampleArray &array, size_t elements, size_t position)
      : sample(array.isFortranOrder ? position % array.count
                                    : position / elements),
        element(array.isFortranOrder ? position / array.count
                                     : position % elements) {}

  size_t sample;
  size_t element;
};

struct FeatureRange {
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
  double mean = 0;
  double count = 0;
  bool isRoundedInFloat = false;
};

class CentredArray : public SampleArray {
public:
  CentredArray(ArrayRef array, std::vector<double> offsets)
      : SampleArray(*array), source(std::move(array)),
        offsets(std::move(offsets)) {
    type = {ElementType::Kind::Float, sizeof(double),
            std::endian::native == std::endian::big};
  }

  void read(const ChunkConsumer &consume) const override {
    size_t position = 0;
    source->read([&](std::span<const std::byte> chunk) {
      std::vector<double> values = source->type.decode(chunk);
      for (double &value : values)
        value -=
            offsets[ElementIndex(*this, offsets.size(), position++).element];
      consume(bytesOf(values));
    });
  }

private:
  ArrayRef source;
  std::vector<double> offsets;
};
} // namespace

std::vector<double>
stan::findFeatureOffsets(const SampleArray &array,
                         std::span<const int32_t> excludedRows) {
  bool fitsInFloat = array.type.bytes <= (array.type.isInteger() ? 2U : 4U);
  if (fitsInFloat || array.sampleShape.size() > 1)
    return {};
  std::vector<bool> isExcluded(array.count);
  for (int32_t row : excludedRows)
    isExcluded[static_cast<size_t>(row)] = true;

  std::vector<FeatureRange> ranges(array.sampleElements());
  size_t position = 0;
  array.read([&](std::span<const std::byte> chunk) {
    for (double value : array.type.decode(chunk)) {
      ElementIndex index(array, ranges.size(), position++);
      if (isExcluded[index.sample] || !fitsFloat(value))
        continue;
      FeatureRange &range = ranges[index.element];
      range.min = std::min(range.min, value);
      range.max = std::max(range.max, value);
      range.mean += (value - range.mean) / ++range.count;
      range.isRoundedInFloat |= value != static_cast<float>(value);
    }
  });

  std::vector<double> offsets;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const FeatureRange &range = ranges[i];
    if (range.isRoundedInFloat && range.max > range.min &&
        std::abs(range.mean) >
            MaxMagnitudeToRangeRatio * (range.max - range.min)) {
      offsets.resize(ranges.size());
      offsets[i] = range.mean;
    }
  }
  return offsets;
}

ArrayRef stan::subtractFeatureOffsets(ArrayRef array,
                                      std::vector<double> offsets) {
  if (offsets.size() != array->sampleElements())
    return array;
  return std::make_shared<CentredArray>(std::move(array), std::move(offsets));
}
