//===- ArrayFile.cpp - An array of samples in a file ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/ArrayFile.h"

#include "runtime/Text.h"

#include <algorithm>
#include <array>

using namespace stan;

/// A multiple of every element's size.
static constexpr size_t ChunkBytes = size_t{1} << 17;

void ArrayFile::setShape(const Shape &shape) {
  if (shape.empty())
    fail("'{}' holds a single number, not an array of samples", path);
  count = shape.front();
  sampleShape.assign(shape.begin() + 1, shape.end());
}

void ArrayFile::checkSize() const {
  SampleArray::checkSize();
  size_t claimed =
      saturatingProduct(saturatingProduct(count, sampleElements()), type.bytes);
  std::unique_ptr<InputStream> stream = open();
  size_t stored = stream->storedBytes();
  if (claimed > (stream->isCompressed()
                     ? saturatingProduct(stored, MaxDeflateRatio)
                     : stored - headerBytes))
    fail("'{}' is truncated, or its header is wrong: {} samples of shape {} "
         "need {}{}, but the file has {}{}",
         path, count, formatShape(sampleShape),
         claimed == SIZE_MAX ? "over " : "", formatBytes(claimed),
         formatBytes(stream->isCompressed() ? stored : stored - headerBytes),
         stream->isCompressed() ? " of compressed data" : " after its header");
}

void ArrayFile::read(const ChunkConsumer &consume) const {
  std::unique_ptr<InputStream> stream = open();
  stream->skip(headerBytes);
  size_t sampleBytes = sampleElements() * type.bytes;
  std::vector<std::byte> chunk;
  if (leadingBytes + trailingBytes > 0) {
    chunk.resize(leadingBytes + sampleBytes + trailingBytes);
    for (size_t sample = 0; sample < count; ++sample) {
      stream->read(chunk);
      consume(std::span(chunk).subspan(leadingBytes, sampleBytes));
    }
  } else {
    for (size_t left = count * sampleBytes; left > 0; left -= chunk.size()) {
      chunk.resize(std::min(left, ChunkBytes));
      stream->read(chunk);
      consume(chunk);
    }
  }
  // Reaching the end is also what makes zlib verify its checksum.
  if (std::array<std::byte, 1> extra{}; stream->tryRead(extra))
    fail("'{}' goes on after the {} samples that its header announces", path,
         count);
}
