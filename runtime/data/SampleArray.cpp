//===- SampleArray.cpp - Samples of one type and shape --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/SampleArray.h"

#include "runtime/Text.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

using namespace stan;
using Table = std::vector<std::byte>;

namespace {
template <class T>
class MemoryArray : public SampleArray {
public:
  MemoryArray(const Path &source, std::vector<T> elements, Shape shape)
      : elements(std::move(elements)) {
    using enum ElementType::Kind;
    path = source.string();
    type = {std::is_integral_v<T> ? Signed : Float, sizeof(T),
            std::endian::native == std::endian::big};
    sampleShape = std::move(shape);
    count = this->elements.size() / sampleElements();
  }

  void read(const ChunkConsumer &consume) const override {
    constexpr size_t ChunkElements = size_t{1} << 15;
    for (size_t at = 0; at < elements.size(); at += ChunkElements)
      consume(std::as_bytes(std::span(elements).subspan(
          at, std::min(ChunkElements, elements.size() - at))));
  }

private:
  std::vector<T> elements;
};
} // namespace

ArrayRef stan::makeLabelArray(const Path &path, std::vector<int32_t> labels) {
  return std::make_shared<MemoryArray<int32_t>>(path, std::move(labels),
                                                Shape());
}

ArrayRef stan::makeFloatArray(const Path &path, std::vector<float> values,
                              size_t valuesPerSample) {
  return std::make_shared<MemoryArray<float>>(path, std::move(values),
                                              Shape{valuesPerSample});
}

ArrayRef stan::makeDoubleArray(const Path &path, std::vector<double> values,
                               size_t valuesPerSample) {
  return std::make_shared<MemoryArray<double>>(path, std::move(values),
                                               Shape{valuesPerSample});
}

void SampleArray::checkSize() const {
  if (count == 0 || sampleElements() == 0)
    fail("'{}' is empty: it holds {} samples of shape {}", path, count,
         formatShape(sampleShape));
}

static ChunkConsumer appendTo(Table &table) {
  return [&table](std::span<const std::byte> chunk) {
    table.insert(table.end(), chunk.begin(), chunk.end());
  };
}

/// Reorders `stored`, the elements of `array` in Fortran's order, to C's.
static void makeRowMajor(const SampleArray &array,
                         std::span<std::byte> stored) {
  Shape shape = array.sampleShape;
  shape.insert(shape.begin(), array.count);
  Shape strides(shape.size());
  size_t width = stored.size() / elementCount(shape);
  std::exclusive_scan(shape.begin(), shape.end(), strides.begin(), width,
                      std::multiplies<>());
  Table source(stored.begin(), stored.end());
  std::byte *next = stored.data();
  forEachOffset(shape, strides, [&](size_t offset) {
    next = std::copy_n(&source[offset], width, next);
  });
}

/// Calls `convert` with each element and its position, and hands on the `T`s.
template <class T, class Converter>
static void readConverted(const SampleArray &array,
                          const ChunkConsumer &consume,
                          const Converter &convert) {
  size_t position = 0;
  std::vector<T> converted;
  array.read([&](std::span<const std::byte> chunk) {
    converted.clear();
    for (double value : array.type.decode(chunk))
      converted.push_back(convert(value, position++));
    consume(bytesOf(converted));
  });
}

void SampleArray::readValues(bool asBytes, const ChunkConsumer &consume) const {
  if (asBytes)
    read(consume);
  else
    readConverted<float>(*this, consume, [&](double value, size_t position) {
      if (!fitsFloat(value))
        fail("sample {} of '{}' holds {}, but values must be finite in fp32",
             isFortranOrder ? position % count : position / sampleElements(),
             path, std::isnan(value) ? "NaN" : formatText("{}", value));
      return static_cast<float>(value);
    });
}

void SampleArray::appendValues(bool asBytes, Table &table) const {
  size_t start = table.size();
  readValues(asBytes, appendTo(table));
  if (isFortranOrder)
    makeRowMajor(*this, std::span(table).subspan(start));
}

void SampleArray::appendLabels(size_t classes, Table &table) const {
  auto toLabel = [&](double label, size_t sample) {
    if (label != std::floor(label))
      fail("sample {} of '{}' has the label {}, which is not a whole number",
           sample, path, std::isnan(label) ? "NaN" : formatText("{}", label));
    if (label < 0 || label >= static_cast<double>(classes))
      fail("sample {} of '{}' has the label {}, but the model has {} classes, "
           "0 to {}",
           sample, path, label, classes, classes - 1);
    return static_cast<int32_t>(label);
  };
  readConverted<int32_t>(*this, appendTo(table), toLabel);
}
