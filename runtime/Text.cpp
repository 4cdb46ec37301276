//===- Text.cpp - Pieces of messages --------------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

using namespace stan;

std::string stan::formatArguments(fmt::string_view format,
                                  fmt::format_args args) {
  return fmt::vformat(format, args);
}

std::string stan::formatBytes(size_t bytes) {
  if (bytes < 1000)
    return formatText("{} bytes", bytes);
  constexpr std::array Units = {"kB", "MB", "GB", "TB", "PB", "EB"};
  double amount = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  while (amount >= 1000) {
    amount /= 1000;
    ++unit;
  }
  return formatText("{:.1f} {}", amount, Units[unit]);
}

std::string stan::formatShape(std::span<const size_t> shape) {
  std::string sizes;
  for (size_t size : shape)
    sizes += formatText("{}{}", sizes.empty() ? "" : ", ", size);
  return "[" + sizes + "]";
}

std::string stan::escapeControls(std::string_view text, std::string_view kept) {
  std::string escaped;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if ((code < ' ' || code == 0x7f) &&
        kept.find(letter) == std::string_view::npos)
      escaped += formatText("\\x{:02x}", code);
    else
      escaped += letter;
  }
  return escaped;
}

std::string stan::formatNames(std::span<const std::string> names) {
  constexpr size_t MaxShown = 10;
  size_t shown = std::min(names.size(), MaxShown);
  std::string list;
  for (size_t i = 0; i < shown; ++i) {
    if (i > 0)
      list += i + 1 == names.size() ? " and " : ", ";
    list += formatText("'{}'", escapeControls(names[i]));
  }
  if (shown < names.size())
    list += formatText(" and {} more", names.size() - shown);
  return list;
}

static size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j],
                               std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string stan::suggestName(std::string_view typed,
                              std::span<const std::string> known) {
  size_t bound = std::max<size_t>(2, typed.size() / 3) + 1;
  std::string suggestion;
  for (const std::string &name : known) {
    if (size_t distance = editDistance(typed, name); distance < bound) {
      bound = distance;
      suggestion = formatText("; did you mean '{}'?", name);
    }
  }
  return suggestion;
}

std::optional<double> stan::parseNumber(std::string_view text) {
  double number = 0;
  auto [stop, error] =
      std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size())
    return std::nullopt;
  return number;
}

std::optional<size_t> stan::parseBytes(std::string_view text) {
  const size_t digits = text.find_first_not_of("0123456789.");
  const std::optional<double> amount = parseNumber(text.substr(0, digits));
  std::string unit;
  for (const unsigned char letter : text.substr(std::min(digits, text.size())))
    if (letter != ' ')
      unit += static_cast<char>(std::tolower(letter));
  if (unit.ends_with('b'))
    unit.pop_back();

  double factor = 1;
  if (!unit.empty()) {
    const size_t power = std::string_view("kmgtpe").find(unit.front());
    const bool isBinary = unit.substr(1) == "i";
    if (power == std::string_view::npos || (unit.size() > 1 && !isBinary))
      return std::nullopt;
    factor = std::pow(isBinary ? 1024 : 1000, power + 1);
  }
  if (!amount || *amount * factor >= 0x1p63)
    return std::nullopt;
  return std::llround(*amount * factor);
}
