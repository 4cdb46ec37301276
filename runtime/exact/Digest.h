//===- Digest.h - 128-bit hashes of content ---------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_EXACT_DIGEST_H
#define STAN_RUNTIME_EXACT_DIGEST_H

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace stan::exact {

/// XXH3. It tells contents apart that nobody has forged to collide.
using Digest = std::array<uint64_t, 2>;

Digest digestOf(std::span<const std::byte> bytes);

/// 32 hexadecimal digits.
std::string formatDigest(const Digest &digest);

class Digester {
public:
  Digester();
  ~Digester();

  /// Where one call ends and the next begins makes no difference.
  void append(std::span<const std::byte> bytes);

  /// Here it does.
  void addField(std::span<const std::byte> bytes);

  Digest result() const;

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace stan::exact

#endif // STAN_RUNTIME_EXACT_DIGEST_H
