//===- Space.cpp - The settings to search, and their ranges ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Space.h"

#include "runtime/Random.h"
#include "runtime/Text.h"
#include "runtime/data/Encoding.h"

#include "llvm/ADT/STLExtras.h"

#include <toml++/toml.h>

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

using namespace stan;
using Range = Dimension::Range;

/// It also limits how deep tables can be nested.
static constexpr size_t MostSpaceBytes = 16384;

/// In the order of `Range`, and then the one key that is not a range.
static const std::vector<std::string> &getDimensionKeys() {
  static const std::vector<std::string> Keys = {"log", "linear", "int",
                                                "choice", "sets"};
  return Keys;
}

RecipeValue Dimension::draw(uint64_t seed, size_t trial) const {
  const double share =
      (RandomStream(seed, "search:" + name, trial).uniform() + 1) / 2;
  if (range == Range::Choice)
    return values[static_cast<size_t>(share *
                                      static_cast<double>(values.size()))];

  const double low = std::get<double>(values[0]);
  const double high = std::get<double>(values[1]);
  const double end = isWhole ? high + 1 : high;
  const double value =
      range == Range::Log
          ? std::exp(std::lerp(std::log(low), std::log(end), share))
          : std::lerp(low, end, share);
  if (isWhole)
    return std::clamp(std::floor(value), low, high);
  // Four digits of what varies are enough, and can be typed as a flag.
  const double size = std::max(std::abs(low), std::abs(high));
  const int digits = high == low ? 17
                                 : 4 + static_cast<int>(std::log10(
                                           std::max(1.0, size / (high - low))));
  return std::clamp(
      parseNumber(formatText("{:.{}g}", value, digits)).value_or(value), low,
      high);
}

namespace {
class SpaceReader {
public:
  SpaceReader(const Path &path, const Knobs &knobs)
      : path(path.string()), knobs(knobs) {}

  void readTable(const toml::table &table, const std::string &prefix);

  std::vector<Dimension> dimensions;

private:
  std::string placeOf(const toml::node &node) const {
    return formatText("{}:{}", path, node.source().begin.line);
  }
  void readDimension(const toml::table &table, const std::string &name);
  void addKnobs(Dimension &dimension, const std::string &pattern);

  std::string path;
  const Knobs &knobs;
  /// Where each knob was named.
  std::map<std::string, std::string> places;
};
} // namespace

template <class... Args>
[[noreturn]] static void refuse(const Dimension &dimension,
                                fmt::format_string<const Args &...> format,
                                const Args &...args) {
  fail("{}: '{}' {}", dimension.place, dimension.name,
       formatText(format, args...));
}

/// TOML makes a table of each part of a dotted name.
void SpaceReader::readTable(const toml::table &table,
                            const std::string &prefix) {
  for (const auto &[key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    const toml::table *inner = node.as_table();
    if (!inner || inner->empty())
      fail("{}: '{}' needs a range, such as {{ log = [1e-3, 1] }}; a setting "
           "that is not searched is a flag",
           placeOf(node), name);
    auto isList = [](const auto &entry) { return entry.second.is_array(); };
    if (inner->is_inline() ? !inner->cbegin()->second.is_table()
                           : llvm::all_of(*inner, isList))
      readDimension(*inner, name);
    else
      readTable(*inner, name + ".");
  }
}

static std::vector<RecipeValue> readValues(const Dimension &dimension,
                                           const toml::node &node,
                                           std::string_view key) {
  const toml::array *list = node.as_array();
  if (!list || list->empty())
    refuse(dimension, "needs a list of values after '{} ='", key);
  std::vector<RecipeValue> values;
  for (const toml::node &element : *list) {
    if (const auto *text = element.as_string())
      values.emplace_back(text->get());
    else if (const auto *truth = element.as_boolean())
      values.emplace_back(truth->get() ? 1.0 : 0.0);
    else if (const std::optional<double> number = element.value<double>())
      values.emplace_back(*number);
    else
      refuse(
          dimension,
          "has a value in '{}' that is neither a word nor a number below 2^53",
          key);
  }
  return values;
}

static void checkEnds(const Dimension &dimension) {
  const auto *low = std::get_if<double>(&dimension.values.front());
  const auto *high = std::get_if<double>(&dimension.values.back());
  if (dimension.values.size() != 2 || !low || !high)
    refuse(dimension,
           "needs two numbers, the ends of its range, or else a choice");
  if (*low > *high)
    refuse(dimension, "needs the lower end first, but has {} before {}", *low,
           *high);
  if (dimension.range == Range::Log && *low <= 0)
    refuse(dimension, "has a log range from {}, which must be above 0", *low);
  if (dimension.isWhole &&
      (*low != std::floor(*low) || *high != std::floor(*high)))
    refuse(dimension, "needs whole numbers, but has {} to {}", *low, *high);
}

static void checkValue(const Dimension &dimension, const Knob &knob,
                       const RecipeValue &value) {
  const std::string text = formatValue(value);
  if (!knob.words.empty()) {
    if (std::ranges::count(knob.words, text) == 0)
      refuse(dimension, "must be one of {}, but has '{}'{}",
             formatNames(knob.words), text, suggestName(text, knob.words));
    return;
  }
  const RecipeKey key{dimension.name, knob.kind, ""};
  if (!key.accepts(value))
    refuse(dimension, "must be {}, but has '{}'", key.requirement(), text);
}

/// A duration is a share of the run below 1, and a number of steps from there
/// on.
static bool takesWholeNumbers(const Dimension &dimension, const Knob &knob) {
  using enum RecipeKey::Kind;
  if (knob.kind != Duration && knob.kind != PositiveDuration)
    return RecipeKey{dimension.name, knob.kind}.isInteger();
  return dimension.values.back() >= RecipeValue(1.0);
}

void SpaceReader::readDimension(const toml::table &table,
                                const std::string &name) {
  Dimension dimension{name, placeOf(table)};
  const std::vector<std::string> &keys = getDimensionKeys();
  std::vector<RecipeValue> patterns = {name};
  for (const auto &[key, node] : table) {
    const auto found = std::ranges::find(keys, key.str());
    if (found == keys.end()) {
      const std::string hint = suggestName(key.str(), keys);
      refuse(dimension, "has no kind of range '{}'{}", key.str(),
             hint.empty() ? "; there are log, linear, int and choice" : hint);
    }
    if (*found == "sets") {
      patterns = readValues(dimension, node, *found);
      continue;
    }
    if (!dimension.values.empty())
      refuse(dimension, "has two kinds of range; keep one");
    dimension.range = static_cast<Range>(found - keys.begin());
    dimension.values = readValues(dimension, node, *found);
  }
  if (dimension.values.empty())
    refuse(dimension, "needs a range: log, linear, int or choice");

  for (const RecipeValue &pattern : patterns)
    addKnobs(dimension, formatValue(pattern));
  dimension.isWhole = dimension.range == Range::Int;
  for (const std::string &knob : dimension.knobs) {
    for (const RecipeValue &value : dimension.values)
      checkValue(dimension, knobs.at(knob), value);
    dimension.isWhole |= takesWholeNumbers(dimension, knobs.at(knob));
  }
  if (dimension.range != Range::Choice)
    checkEnds(dimension);
  dimensions.push_back(std::move(dimension));
}

/// A layer's L1 or L2 is that of its weight, so `fc1.l2` is short for
/// `fc1.weight.l2`.
static std::string shorten(std::string name) {
  constexpr std::string_view Role = ".weight";
  if (name.ends_with(".weight.l1") || name.ends_with(".weight.l2"))
    name.erase(name.rfind(Role), Role.size());
  return name;
}

void SpaceReader::addKnobs(Dimension &dimension, const std::string &pattern) {
  auto matches = [&](const std::string &name) {
    // So `conv*.l2` leaves the biases out.
    if (name.contains(".bias.l") && !pattern.contains("bias"))
      return false;
    return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  const size_t before = dimension.knobs.size();
  std::vector<std::string> known;
  for (const auto &[name, knob] : knobs) {
    known.insert(known.end(), {name, shorten(name)});
    if (!matches(name) && !matches(known.back()))
      continue;
    if (const auto [first, isNew] = places.emplace(name, dimension.place);
        !isNew)
      fail("{}: '{}' is also searched at {}", dimension.place, name,
           first->second);
    dimension.knobs.push_back(name);
  }
  if (dimension.knobs.size() > before)
    return;
  std::string hint = suggestName(pattern, known);
  if (hint.empty())
    hint = "; there are a recipe's entries, such as 'lr', and a layer's own "
           "settings, such as 'LAYER.rate' or 'LAYER.l2'";
  if (pattern == "epochs" || pattern == "steps")
    hint = "; --max-resource is the length of a trial";
  fail("{}: the model has no setting '{}' to search{}", dimension.place,
       pattern, hint);
}

std::vector<Dimension> stan::readSpace(const Path &path, const Knobs &knobs) {
  const std::string text = readAsUtf8(path);
  if (text.size() > MostSpaceBytes)
    fail("'{}' has {} bytes, but a space has at most {}", path.string(),
         text.size(), MostSpaceBytes);
  SpaceReader reader(path, knobs);
  try {
    reader.readTable(toml::parse(text), "");
  } catch (const toml::parse_error &error) {
    const toml::source_position &position = error.source().begin;
    fail("{}:{}:{}: {}", path.string(), position.line, position.column,
         error.description());
  }
  if (reader.dimensions.empty())
    fail("'{}' names nothing to search; add a line such as lr = {{ log = "
         "[1e-3, 1] }}",
         path.string());
  return std::move(reader.dimensions);
}
