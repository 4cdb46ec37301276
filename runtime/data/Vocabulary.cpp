//===- Vocabulary.cpp - Words and their tokens ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Vocabulary.h"

#include "runtime/Text.h"

#include <algorithm>
#include <map>

using namespace stan;

Words stan::splitText(std::string_view text, const TokenSpec &tokens) {
  auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  Words words;
  while (!text.empty()) {
    const size_t size =
        tokens.splitsCharacters
            ? std::find_if_not(text.begin() + 1, text.end(), continues) -
                  text.begin()
            : std::min(text.find(' '), text.size());
    if (size > 0)
      words.push_back(text.substr(0, size));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return words;
}

Vocabulary::Vocabulary(std::vector<std::string> words)
    : words(std::move(words)) {
  for (size_t i = 0; i < this->words.size(); ++i)
    numbers.emplace(this->words[i], FirstWord + i);
}

std::pair<std::vector<std::string>, size_t>
Vocabulary::choose(std::span<const Words> texts, const TokenSpec &tokens) {
  std::map<std::string_view, size_t> counts;
  for (const Words &text : texts)
    for (std::string_view word : text)
      ++counts[word];
  std::vector<std::pair<std::string_view, size_t>> ranked(counts.begin(),
                                                          counts.end());
  std::ranges::sort(ranked, [](const auto &a, const auto &b) {
    return std::pair(b.second, a.first) < std::pair(a.second, b.first);
  });
  std::vector<std::string> kept(
      std::min(ranked.size(), tokens.count - FirstWord));
  for (size_t i = 0; i < kept.size(); ++i)
    kept[i] = ranked[i].first;
  return {kept, ranked.size() - kept.size()};
}

size_t Vocabulary::tokenOf(std::string_view word) const {
  auto found = numbers.find(std::string(word));
  return found == numbers.end() ? size_t{Unknown} : found->second;
}

std::string Vocabulary::spell(size_t token) const {
  if (words.empty())
    return std::to_string(token);
  constexpr const char *Reserved[] = {"<padding>", "<start>", "<end>",
                                      "<unknown>"};
  if (token < FirstWord)
    return Reserved[token];
  return token - FirstWord < words.size() ? words[token - FirstWord]
                                          : formatText("<{}>", token);
}

std::string Vocabulary::spell(std::span<const float> sequence,
                              const TokenSpec &tokens) const {
  std::string text;
  for (float number : sequence) {
    const auto token = static_cast<size_t>(number);
    const bool isText = !words.empty();
    if ((token == Padding && (isText || tokens.isPadded)) ||
        (token == End && (isText || tokens.hasEndToken)))
      break;
    if (!text.empty() && (words.empty() || !tokens.splitsCharacters))
      text += ' ';
    text += spell(token);
  }
  return text;
}
