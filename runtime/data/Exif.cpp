//===- Exif.cpp - Which way up a photograph is ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A byte order, 42, and the offset of a directory: a count, then entries of a
// tag, a type, a count and a value.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Image.h"

using namespace stan;

static constexpr size_t EntryBytes = 12;
static constexpr size_t OrientationTag = 0x0112;
static constexpr size_t LongType = 4;

int stan::readExifOrientation(std::string_view tiff) {
  bool isBigEndian = tiff.starts_with("MM");
  if (!isBigEndian && !tiff.starts_with("II"))
    return 1;
  // Whatever lies outside the structure reads as zero.
  auto read = [&](size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= tiff.size(); ++i)
      value =
          value << 8 | static_cast<uint8_t>(
                           tiff[offset + (isBigEndian ? i : bytes - 1 - i)]);
    return value;
  };
  size_t directory = read(4, 4);
  for (size_t i = 0, entries = read(directory, 2); i < entries; ++i) {
    size_t entry = directory + 2 + i * EntryBytes;
    if (read(entry, 2) != OrientationTag)
      continue;
    size_t value = read(entry + 8, read(entry + 2, 2) == LongType ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}
