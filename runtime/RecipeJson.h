//===- RecipeJson.h - Settings as JSON --------------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_RECIPEJSON_H
#define STAN_RUNTIME_RECIPEJSON_H

#include "runtime/Recipe.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace stan {

/// A whole number has no decimal point.
inline nlohmann::json toJson(double number) {
  if (number == std::floor(number) && std::abs(number) < 0x1p53)
    return static_cast<int64_t>(number);
  return number;
}

inline nlohmann::json toJson(const RecipeValue &value) {
  if (const auto *number = std::get_if<double>(&value))
    return toJson(*number);
  if (const auto *text = std::get_if<std::string>(&value))
    return *text;
  nlohmann::json list = nlohmann::json::array();
  for (double number : std::get<std::vector<double>>(value))
    list.push_back(toJson(number));
  return list;
}

inline nlohmann::json toJson(const Recipe &recipe) {
  nlohmann::json object = nlohmann::json::object();
  for (const auto &[name, value] : recipe)
    object[name] = toJson(value);
  return object;
}

inline RecipeValue parseValue(const nlohmann::json &value) {
  if (value.is_string())
    return value.get<std::string>();
  if (value.is_array())
    return value.get<std::vector<double>>();
  if (value.is_boolean())
    return value.get<bool>() ? 1.0 : 0.0;
  return value.get<double>();
}

inline Recipe parseRecipe(const nlohmann::json &object) {
  Recipe recipe;
  for (const auto &entry : object.items())
    recipe[entry.key()] = parseValue(entry.value());
  return recipe;
}

} // namespace stan

#endif // STAN_RUNTIME_RECIPEJSON_H
