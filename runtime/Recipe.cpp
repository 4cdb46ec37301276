//===- Recipe.cpp - Settings that a flag or a model can give --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Recipe.h"

#include "runtime/Text.h"

#include <algorithm>

using namespace stan;
using Kind = RecipeKey::Kind;

static std::optional<RecipeValue> parseList(std::string_view text) {
  std::vector<double> list;
  for (size_t start = 0; start <= text.size();) {
    size_t end = std::min(text.find(',', start), text.size());
    std::optional<double> number = parseNumber(text.substr(start, end - start));
    if (!number)
      return std::nullopt;
    list.push_back(*number);
    start = end + 1;
  }
  return list;
}

std::optional<RecipeValue> stan::parseRecipeValue(const RecipeKey &key,
                                                  std::string_view text) {
  std::optional<RecipeValue> value;
  if (!key.getChoices().empty())
    value = std::string(text);
  else if (key.kind == Kind::RisingDurations)
    value = parseList(text);
  else if (std::optional<double> number = parseNumber(text))
    value = *number;
  if (value && key.accepts(*value))
    return value;
  return std::nullopt;
}

std::string stan::formatValue(const RecipeValue &value) {
  if (const auto *number = std::get_if<double>(&value))
    return formatText("{}", *number);
  if (const auto *text = std::get_if<std::string>(&value))
    return *text;
  std::string list;
  for (double number : std::get<std::vector<double>>(value))
    list += formatText("{}{}", list.empty() ? "" : ",", number);
  return list;
}
