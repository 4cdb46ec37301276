//===- Vocabulary.h - Words and their tokens --------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_DATA_VOCABULARY_H
#define STAN_RUNTIME_DATA_VOCABULARY_H

#include "runtime/Manifest.h"

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace stan {

/// Every vocabulary starts with these.
enum Token : uint8_t { Padding, Start, End, Unknown, FirstWord };

using Words = std::vector<std::string_view>;

/// `text` is valid UTF-8. A character is one code point, and may be a space.
Words splitText(std::string_view text, const TokenSpec &tokens);

class Vocabulary {
public:
  /// The words of the tokens from `FirstWord` on.
  explicit Vocabulary(std::vector<std::string> words);

  /// The most frequent words, as many as `tokens` has room for, and how many
  /// others there were.
  static std::pair<std::vector<std::string>, size_t>
  choose(std::span<const Words> texts, const TokenSpec &tokens);

  size_t tokenOf(std::string_view word) const;
  /// A token that stands for no word is spelt like "<unknown>" or "<7>".
  std::string spell(size_t token) const;
  /// Up to the first end or padding.
  std::string spell(std::span<const float> sequence,
                    const TokenSpec &tokens) const;

private:
  std::vector<std::string> words;
  std::unordered_map<std::string, size_t> numbers;
};

} // namespace stan

#endif // STAN_RUNTIME_DATA_VOCABULARY_H
