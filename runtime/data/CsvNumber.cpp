//===- CsvNumber.cpp - Numbers as spreadsheets spell them -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/CsvNumber.h"

#include "runtime/Text.h"
#include "runtime/data/FileName.h"

#include <algorithm>
#include <array>

using namespace stan;

static bool accept(std::string_view &text, std::string_view token) {
  if (!text.starts_with(token))
    return false;
  text.remove_prefix(token.size());
  return true;
}

/// Moves the digits at the start of `text` to `to`, and returns how many.
static size_t moveDigits(std::string_view &text, std::string &to) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9')
    ++count;
  to += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

static bool moveWholePart(std::string_view &text, DecimalMark mark,
                          std::string &to) {
  bool startsWithZero = text.starts_with('0');
  size_t digits = moveDigits(text, to);
  if (text.empty() || startsWithZero || digits == 0 || digits > 3)
    return true;
  for (std::string_view gap : {mark == DecimalMark::Point ? "," : ".", " ", "'",
                               "\u2019", "\u00a0", "\u202f"}) {
    if (!text.starts_with(gap))
      continue;
    while (accept(text, gap))
      if (moveDigits(text, to) != 3)
        return false;
    // Nobody groups the digits before an exponent.
    return text.find_first_of("eE") == std::string_view::npos;
  }
  return true;
}

std::optional<double> stan::parseCell(std::string_view cell, DecimalMark mark) {
  std::string_view rest = cell;
  std::string plain;
  if (accept(rest, "-") || accept(rest, "\u2212"))
    plain = "-";
  else
    accept(rest, "+");
  if (!moveWholePart(rest, mark, plain))
    return std::nullopt;
  if (accept(rest, mark == DecimalMark::Point ? "." : ",")) {
    plain += '.';
    // "5." is a number, but "5," is one with a separator left on it.
    if (moveDigits(rest, plain) == 0 && mark == DecimalMark::Comma)
      return std::nullopt;
  }
  if (rest.empty() || rest.starts_with('e') || rest.starts_with('E'))
    return parseNumber(plain.append(rest));
  std::string word = toLowerCase(cell);
  if (word == "true" || word == "false")
    return word == "true" ? 1 : 0;
  return std::nullopt;
}

bool stan::isNumber(std::string_view cell) {
  return parseCell(cell, DecimalMark::Point) ||
         parseCell(cell, DecimalMark::Comma);
}

bool stan::isMissing(std::string_view cell) {
  constexpr std::array<std::string_view, 9> Words = {
      "", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "?"};
  return cell.size() <= 4 && std::ranges::count(Words, toLowerCase(cell)) > 0;
}
