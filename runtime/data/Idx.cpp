//===- Idx.cpp - The IDX format of MNIST ----------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Two zero bytes, a type, a rank, then big-endian sizes and elements.
//
//===----------------------------------------------------------------------===//

#include "runtime/data/ArrayFile.h"

#include <array>

using namespace stan;

static constexpr size_t MaxRank = 8;

static std::optional<ElementType> parseType(uint8_t code) {
  using enum ElementType::Kind;
  switch (code) {
  case 0x08:
    return ElementType{Unsigned, 1, true};
  case 0x09:
    return ElementType{Signed, 1, true};
  case 0x0b:
    return ElementType{Signed, 2, true};
  case 0x0c:
    return ElementType{Signed, 4, true};
  case 0x0d:
    return ElementType{Float, 4, true};
  case 0x0e:
    return ElementType{Float, 8, true};
  default:
    return std::nullopt;
  }
}

std::optional<ArrayFile> stan::readIdxHeader(const Path &path) {
  FileStream stream(path);
  std::array<uint8_t, 4> magic{};
  if (!stream.tryRead(writableBytesOf(magic)))
    return std::nullopt;
  std::optional<ElementType> type = parseType(magic[2]);
  size_t rank = magic[3];
  if (magic[0] != 0 || magic[1] != 0 || !type || rank == 0 || rank > MaxRank)
    return std::nullopt;

  constexpr ElementType SizeType{ElementType::Kind::Unsigned, 4, true};
  std::vector<std::byte> sizes(rank * SizeType.bytes);
  stream.read(sizes);
  Shape shape;
  for (double size : SizeType.decode(sizes))
    shape.push_back(static_cast<size_t>(size));

  ArrayFile array;
  array.path = path.string();
  array.open = makeFileOpener(path);
  array.type = *type;
  array.headerBytes = magic.size() + sizes.size();
  array.setShape(shape);
  return array;
}
