//===- Random.cpp - Random numbers that are the same anywhere -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Random.h"

#include <cmath>
#include <utility>

using namespace stan;

RandomStream::RandomStream(uint64_t seed, std::string_view purpose,
                           uint64_t index)
    : state(seed) {
  for (char letter : purpose)
    state = next() ^ static_cast<uint8_t>(letter);
  state = next() ^ index;
  state = next();
}

uint64_t RandomStream::next() { return scramble(state += 0x9e3779b97f4a7c15); }

double RandomStream::uniform() {
  return static_cast<double>(next() >> 11) * 0x1p-52 - 1;
}

// Marsaglia's polar method.
double RandomStream::normal() {
  while (true) {
    double x = uniform();
    double y = uniform();
    double square = x * x + y * y;
    if (square > 0 && square < 1)
      return x * std::sqrt(-2 * std::log(square) / square);
  }
}

// Lemire's method: unbiased, and it almost never divides.
uint32_t RandomStream::below(uint32_t bound) {
  while (true) {
    uint64_t product = (next() >> 32) * bound;
    auto low = static_cast<uint32_t>(product);
    if (low >= bound || low >= -bound % bound)
      return static_cast<uint32_t>(product >> 32);
  }
}

void RandomStream::shuffle(std::span<int32_t> ids) {
  for (auto left = static_cast<uint32_t>(ids.size()); left > 1; --left)
    std::swap(ids[left - 1], ids[below(left)]);
}
