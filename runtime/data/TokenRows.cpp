//===- TokenRows.cpp - Checks and measures rows of tokens -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/TokenRows.h"

#include "runtime/Text.h"

#include <cmath>
#include <cstring>

using namespace stan;

std::vector<uint32_t> stan::measureTokens(const Rows &rows, size_t count,
                                          bool areBytes,
                                          const TokenSpec &tokens,
                                          std::string_view what) {
  const size_t width = areBytes ? 1 : sizeof(float);
  const size_t length = rows.rowBytes() / width;
  std::vector<uint32_t> lengths(count);
  rows.forEachBlock(count, [&](size_t first, std::span<const std::byte> block) {
    for (size_t i = 0; i < block.size() / width; ++i) {
      auto token = static_cast<float>(std::to_integer<int>(block[i * width]));
      if (!areBytes)
        std::memcpy(&token, &block[i * width], width);
      const size_t sample = first + i / length;
      if (token != std::floor(token) || token < 0 ||
          token >= static_cast<float>(tokens.count))
        fail("sample {} of {} holds {}, but the model's tokens are the whole "
             "numbers from 0 to {}",
             sample, what, token, tokens.count - 1);
      if (token > 0)
        lengths[sample] = static_cast<uint32_t>(i % length + 1);
    }
  });
  return lengths;
}
