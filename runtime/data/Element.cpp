//===- Element.cpp - Numbers as files store them --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Element.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

using namespace stan;

namespace {
struct Half {
  uint16_t bits;

  explicit operator double() const {
    int exponent = (bits >> 10) & 0x1f;
    int fraction = bits & 0x3ff;
    double size = exponent == 0 ? std::ldexp(fraction, -24)
                                : std::ldexp(fraction + 0x400, exponent - 25);
    if (exponent == 0x1f)
      size = fraction == 0 ? std::numeric_limits<double>::infinity()
                           : std::numeric_limits<double>::quiet_NaN();
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

struct BrainHalf {
  uint16_t bits;

  explicit operator double() const {
    return std::bit_cast<float>(uint32_t{bits} << 16);
  }
};

using ElementDecoder = void (*)(const std::byte *, bool, std::span<double>);
} // namespace

template <class T>
static void decodeAs(const std::byte *from, bool swap, std::span<double> to) {
  for (double &value : to) {
    std::array<std::byte, sizeof(T)> bytes{};
    std::memcpy(bytes.data(), from, sizeof(T));
    if (swap)
      std::ranges::reverse(bytes);
    value = static_cast<double>(std::bit_cast<T>(bytes));
    from += sizeof(T);
  }
}

/// The decoder of the one of `Types` that has this size, or null.
template <class... Types>
static ElementDecoder decoderBySize(size_t bytes) {
  ElementDecoder decoder = nullptr;
  ((decoder = sizeof(Types) == bytes ? decodeAs<Types> : decoder), ...);
  return decoder;
}

static ElementDecoder findDecoder(const ElementType &type) {
  using enum ElementType::Kind;
  switch (type.kind) {
  case Unsigned:
    return decoderBySize<uint8_t, uint16_t, uint32_t, uint64_t>(type.bytes);
  case Signed:
    return decoderBySize<int8_t, int16_t, int32_t, int64_t>(type.bytes);
  case Bool:
    return decoderBySize<uint8_t>(type.bytes);
  case Float:
    return decoderBySize<Half, float, double, long double>(type.bytes);
  case BrainFloat:
    break;
  }
  return decoderBySize<BrainHalf>(type.bytes);
}

bool ElementType::isSupported() const { return findDecoder(*this) != nullptr; }

std::vector<double>
ElementType::decode(std::span<const std::byte> stored) const {
  std::vector<double> values(stored.size() / bytes);
  bool swap = isBigEndian != (std::endian::native == std::endian::big);
  findDecoder (*this)(stored.data(), swap, values);
  return values;
}
