//===- Arguments.cpp - Checks what a library's caller passes --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/library/Arguments.h"

#include "runtime/Text.h"
#include "runtime/data/Element.h"
#include "runtime/data/TokenRows.h"

#include <algorithm>

using namespace stan;

static RecipeValue parseSetting(const RecipeKey &key, std::string_view name,
                                const std::string &text) {
  if (std::optional<RecipeValue> value = parseRecipeValue(key, text))
    return *value;
  fail("the setting '{}' must be {}, but is '{}'", name, key.requirement(),
       text);
}

static void addSetting(const Manifest &model, const std::string &name,
                       const std::string &text, TrainOptions &flags) {
  if (name == "seed" || name == "threads")
    fail("'{0}' is not a setting; use TrainerOptions::{0}", name);
  if (name == "epochs" || name == "no-shuffle" || name == "split-seed" ||
      name == "drop-last" || name == "no-drop-last")
    fail("'{}' has no meaning when the caller feeds the batches; 'steps' gives "
         "a schedule its length",
         name);

  std::vector<std::string> known;
  for (const RecipeKey &key : recipeKeys()) {
    if (known.emplace_back(key.flag().substr(2)) == name) {
      flags.overrides[std::string(key.name)] = parseSetting(key, name, text);
      return;
    }
  }
  for (const FeedField &field : model.feeds) {
    if (field.value && known.emplace_back(field.name) == name) {
      flags.layerSettings[name] = std::get<double>(
          parseSetting({name, RecipeKey::Kind::Real, ""}, name, text));
      return;
    }
  }
  std::string hint = suggestName(name, known);
  fail("'{}' has no setting '{}'{}", model.name, name,
       hint.empty() ? "; what is compiled in is chosen by 'stan build'" : hint);
}

Settings stan::resolveSettings(const Manifest &model,
                               const TrainerOptions &options) {
  TrainOptions flags;
  flags.overrides["seed"] = parseSetting(*findRecipeKey("seed"), "seed",
                                         std::to_string(options.seed));
  for (const auto &[name, text] : options.settings)
    addSetting(model, name, text, flags);
  Settings settings = Settings::resolve(model, flags);
  // A library has nowhere to print a warning.
  if (!settings.warnings.empty())
    fail("{}", settings.warnings.front());
  return settings;
}

static void checkFinite(std::span<const float> values, size_t perSample,
                        std::string_view what) {
  auto bad = std::ranges::find_if_not(values, fitsFloat);
  if (bad != values.end())
    fail("the {} of sample {} holds {}; every value must be finite", what,
         static_cast<size_t>(bad - values.begin()) / perSample, *bad);
}

CheckedInputs::CheckedInputs(const Manifest &model,
                             const Trainer::Inputs &inputs)
    : bytes(std::visit([](auto values) { return std::as_bytes(values); },
                       inputs)),
      areBytes(std::holds_alternative<std::span<const uint8_t>>(inputs)) {
  size_t values = bytes.size() / (areBytes ? 1 : sizeof(float));
  size_t perSample = elementCount(model.input.shape);
  if (values % perSample != 0)
    fail("the inputs have {} values, but a sample of '{}' has shape {}, so "
         "they must have a multiple of {}",
         values, model.name, formatShape(model.input.shape), perSample);
  count = values / perSample;
  if (!areBytes)
    checkFinite(std::get<std::span<const float>>(inputs), perSample, "input");
  if (model.input.tokens && count > 0)
    measureTokens({bytes, nullptr, count}, count, areBytes, *model.input.tokens,
                  "the inputs");
}

static std::span<const int32_t> checkLabels(const Manifest &model,
                                            const Trainer::Targets &targets,
                                            size_t count, size_t classCount) {
  const auto *labels = std::get_if<std::span<const int32_t>>(&targets);
  if (!labels)
    fail("'{}' needs an int32_t label for each sample", model.name);
  if (labels->size() != count)
    fail("there are {} labels for {} samples", labels->size(), count);
  for (size_t i = 0; i < count; ++i)
    if (int32_t label = (*labels)[i];
        label < 0 || static_cast<size_t>(label) >= classCount)
      fail("sample {} has the label {}, but '{}' has classes 0 to {}", i, label,
           model.name, classCount - 1);
  return *labels;
}

static std::span<const std::byte> checkValues(const Manifest &model,
                                              const Trainer::Targets &targets,
                                              size_t count) {
  const auto *values = std::get_if<std::span<const float>>(&targets);
  size_t perSample = elementCount(model.target.shape);
  if (!values)
    fail("'{}' needs float targets of shape {} for each sample", model.name,
         formatShape(model.target.shape));
  if (values->size() != count * perSample)
    fail("the targets have {} values, but {} samples of shape {} need {}",
         values->size(), count, formatShape(model.target.shape),
         count * perSample);
  checkFinite(*values, perSample, "target");
  for (size_t i = 0; model.target.binary && i < values->size(); ++i)
    if (const float value = (*values)[i]; value < 0 || value > 1)
      fail("the target of sample {} holds {}, but binary cross-entropy needs "
           "values from 0 to 1",
           i / perSample, value);
  if (model.target.tokens && count > 0)
    measureTokens({std::as_bytes(*values), nullptr, count}, count, false,
                  *model.target.tokens, "the targets");
  return std::as_bytes(*values);
}

std::vector<std::byte> stan::checkTargets(const Manifest &model,
                                          const Trainer::Targets &targets,
                                          size_t count) {
  auto copyBytes = [](std::span<const std::byte> bytes) {
    return std::vector(bytes.begin(), bytes.end());
  };
  const TargetSpec &target = model.target;
  if (target.kind == TargetSpec::Kind::Labels)
    return copyBytes(
        bytesOf(checkLabels(model, targets, count, target.classes)));
  if (target.binary && elementCount(target.shape) == 1 &&
      std::holds_alternative<std::span<const int32_t>>(targets)) {
    const std::span<const int32_t> labels =
        checkLabels(model, targets, count, 2);
    return copyBytes(bytesOf(std::vector<float>(labels.begin(), labels.end())));
  }
  if (target.kind == TargetSpec::Kind::Values)
    return copyBytes(checkValues(model, targets, count));
  if (!std::holds_alternative<std::monostate>(targets))
    fail("the loss of '{}' reads no targets; feed only inputs", model.name);
  return {};
}
