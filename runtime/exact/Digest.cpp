//===- Digest.cpp - 128-bit hashes of content -----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/exact/Digest.h"

#include "runtime/Text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

using namespace stan;
using exact::Digest;
using exact::Digester;

Digest exact::digestOf(std::span<const std::byte> bytes) {
  XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string exact::formatDigest(const Digest &digest) {
  return formatText("{:016x}{:016x}", digest[0], digest[1]);
}

struct Digester::State : XXH3_state_t {};

Digester::Digester() : state(std::make_unique<State>()) {
  XXH3_128bits_reset(state.get());
}

Digester::~Digester() = default;

void Digester::append(std::span<const std::byte> bytes) {
  XXH3_128bits_update(state.get(), bytes.data(), bytes.size());
}

void Digester::addField(std::span<const std::byte> bytes) {
  const uint64_t size = bytes.size();
  append(std::as_bytes(std::span(&size, 1)));
  append(bytes);
}

Digest Digester::result() const {
  XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return {hash.high64, hash.low64};
}
