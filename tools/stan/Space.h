//===- Space.h - The settings to search, and their ranges -------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_SPACE_H
#define STAN_TOOLS_STAN_SPACE_H

#include "runtime/File.h"
#include "runtime/Recipe.h"

#include <map>

namespace stan {

/// A setting that a space may name.
struct Knob {
  enum class Home { Recipe, Layer, Size, Compiler };

  Home home;
  RecipeKey::Kind kind = RecipeKey::Kind::Size;
  /// If there are any, its value is one of these.
  std::vector<std::string> words = {};
};

using Knobs = std::map<std::string, Knob>;

/// One line of a space.
struct Dimension {
  enum class Range { Log, Linear, Int, Choice };

  std::string name;
  /// Such as "space.toml:3".
  std::string place;
  Range range = Range::Choice;
  /// The two ends, or the choices.
  std::vector<RecipeValue> values = {};
  bool isWhole = false;
  /// The knobs that all get its value.
  std::vector<std::string> knobs = {};

  /// It depends on nothing else, such as the other lines.
  RecipeValue draw(uint64_t seed, size_t trial) const;
};

/// Reads a TOML file, as docs/tuning.md describes it.
std::vector<Dimension> readSpace(const Path &path, const Knobs &knobs);

} // namespace stan

#endif // STAN_TOOLS_STAN_SPACE_H
