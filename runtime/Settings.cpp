//===- Settings.cpp - Flags, recipe and defaults, resolved ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Settings.h"

#include "runtime/Text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

using namespace stan;

/// Keys whose code is compiled in only on request, and what that code does.
static constexpr auto OptionalFeatures =
    std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"average_decay", "weight averaging"},
         {"clip_norm", "clipping"},
         {"label_smoothing", "label smoothing, which needs a cross-entropy"},
         {"l1_decay", "L1 decay"},
         {"meprop", "meProp"}});

static void checkRecipe(const Recipe &recipe) {
  for (const auto &[name, value] : recipe) {
    const RecipeKey *key = findRecipeKey(name);
    if (!key)
      fail("the model's recipe has the unknown entry '{}'{}", name,
           suggestName(name, listRecipeKeyNames()));
    if (!key->accepts(value))
      fail("'{}' in the model's recipe must be {}, but is '{}'", name,
           key->requirement(), formatValue(value));
  }
  if (recipe.contains("epochs") && recipe.contains("steps"))
    fail("the model's recipe has both 'epochs' and 'steps'; keep one");
}

/// The flags, and what they leave standing of the model's recipe.
static Recipe overlay(Recipe flags, Recipe recipe) {
  if (flags.contains("epochs") || flags.contains("steps"))
    for (const char *name : {"epochs", "steps"})
      recipe.erase(name);
  // One schedule's gamma would be absurd in another.
  if (flags.contains("schedule") && recipe.contains("schedule") &&
      flags["schedule"] != recipe["schedule"])
    for (const char *name :
         {"lr_gamma", "lr_power", "lr_step", "lr_milestones"})
      recipe.erase(name);
  flags.merge(recipe);
  return flags;
}

namespace {
/// Hands out values, and records those that were asked for.
struct Resolver {
  Recipe given;
  Recipe &inEffect;

  const RecipeValue &take(const char *name, const RecipeValue &fallback) {
    auto found = given.find(name);
    return inEffect[name] = found == given.end() ? fallback : found->second;
  }
  double number(const char *name, double fallback) {
    return std::get<double>(take(name, fallback));
  }
  uint64_t count(const char *name, double fallback) {
    return static_cast<uint64_t>(number(name, fallback));
  }
};
} // namespace

static void resolveOptimizer(const Manifest &manifest, Resolver &values,
                             Settings &settings) {
  const auto *defaults = std::ranges::find(Optimizers, manifest.optimizer,
                                           &OptimizerDefaults::name);
  if (defaults == Optimizers.end())
    fail("the manifest has the unknown optimizer '{}'", manifest.optimizer);
  auto resolve = [&](const char *name, std::optional<double> fallback) {
    return fallback ? values.number(name, *fallback) : 0;
  };
  settings.lr = resolve("lr", defaults->lr);
  settings.weightDecay = resolve("weight_decay", defaults->weightDecay);
  settings.momentum = resolve("momentum", defaults->momentum);
  settings.beta1 = resolve("beta1", defaults->beta1);
  settings.beta2 = resolve("beta2", defaults->beta2);
  settings.epsilon = resolve("epsilon", defaults->epsilon);
  if (manifest.readsFeed("l1_decay"))
    settings.l1Decay = resolve("l1_decay", 0);
  if (manifest.readsFeed("clip_norm"))
    settings.clipNorm = resolve("clip_norm", 1);
  if (manifest.readsFeed("label_smoothing"))
    settings.labelSmoothing = resolve("label_smoothing", 0);
  if (manifest.readsFeed("average_rate"))
    settings.averageDecay = resolve("average_decay", 0);
  if (manifest.readsFeed("meprop"))
    settings.meprop = values.count("meprop", 1);
}

static void resolveSampleGuard(Resolver &values, Settings &settings) {
  settings.memoWarmup = values.count("memo_warmup", 4);
  settings.memoReuse = values.count("memo_reuse", 3);
  settings.memoHard = values.number("memo_hard", 0.25);
  settings.memoThreshold = values.number("memo_threshold", 0.5);
  if (settings.memoThreshold < 0 || settings.memoThreshold > 1)
    fail<UsageError>("--memo-threshold is the chance that an easy sample sits "
                     "out, and must be from 0 to 1, but is {}",
                     settings.memoThreshold);

  if (settings.memoHard == 0 && settings.memoThreshold == 1)
    fail<UsageError>("with --memo-hard 0 and --memo-threshold 1, every sample "
                     "would sit out");

  // A drawn sample's gain is the share that is kept, over its own chance.
  constexpr double LargestSafeGain = 5;
  double chance = 1 - settings.memoThreshold;
  double kept = settings.keptShare();
  if (chance > 0 && kept > LargestSafeGain * chance)
    settings.warnings.push_back(formatText(
        "so few easy samples are drawn that each counts {:.0f} times, which "
        "may ruin training; lower --memo-threshold, or make it 1 to draw none",
        kept / chance));

  double cooldown = values.number("memo_cooldown", 0.125);
  if (cooldown > 0 && settings.epochs == 0)
    fail<UsageError>("--memoize samples counts its dense end in epochs; give "
                     "the length in those, or --memo-cooldown 0");
  if (cooldown < 1)
    cooldown = std::ceil(cooldown * static_cast<double>(settings.epochs));
  settings.memoCooldown =
      std::min(static_cast<uint64_t>(cooldown), settings.epochs);
}

static void resolveMemoization(const Manifest &manifest, Resolver &values,
                               Settings &settings) {
  settings.memoMeasure = values.count("memo_measure", 1);
  if (!manifest.allowsMegaBatches() && values.given.contains("mega_batch"))
    fail<UsageError>("--memoize {} takes no --mega-batch", manifest.guard);
  if (manifest.guardsSamples())
    return resolveSampleGuard(values, settings);
  settings.memoWarmup = values.count("memo_warmup", 0);
  settings.memoReuse = values.count("memo_reuse", 1);
  bool comparesEntries = manifest.guard != "corr" && manifest.guard != "random";
  settings.memoThreshold =
      values.number("memo_threshold", comparesEntries ? 0 : 0.5);
  if (manifest.guard == "random" &&
      (settings.memoThreshold < 0 || settings.memoThreshold > 1))
    fail<UsageError>("--memo-threshold is the chance that 'random' reuses an "
                     "entry, and must be from 0 to 1, but is {}",
                     settings.memoThreshold);
  if (!values.given.contains("mega_batch"))
    return;
  settings.megaBatch = values.count("mega_batch", 0);
  if (!settings.suitsMegaBatches(manifest))
    fail<UsageError>("corr needs {0} values before it reuses any, but with "
                     "--mega-batch it gets only {1}, as its statistics restart "
                     "each period; add --memo-measure {0}",
                     Settings::LeastValuesOfCorr, settings.memoMeasure);
}

static Schedule resolveSchedule(Resolver &values) {
  using enum Schedule::Kind;
  Schedule schedule;
  schedule.kind = Schedule::parseKind(std::get<std::string>(
                                          values.take("schedule", "constant")))
                      .value_or(Constant);
  schedule.warmup = values.number("lr_warmup", 0);
  if (schedule.kind == Step) {
    schedule.gamma = values.number("lr_gamma", 0.1);
    schedule.period = values.number("lr_step", 0.4);
  } else if (schedule.kind == MultiStep) {
    schedule.gamma = values.number("lr_gamma", 0.1);
    const RecipeValue &milestones =
        values.take("lr_milestones", std::vector{0.5, 0.75});
    if (const auto *only = std::get_if<double>(&milestones))
      schedule.milestones = {*only};
    else
      schedule.milestones = std::get<std::vector<double>>(milestones);
    values.inEffect["lr_milestones"] = schedule.milestones;
  } else if (schedule.kind == Exp && values.given.contains("lr_gamma")) {
    schedule.gamma = values.number("lr_gamma", 0);
  } else if (schedule.kind == Inv) {
    schedule.gamma = values.number("lr_gamma", 1e-4);
    schedule.power = values.number("lr_power", 0.75);
  } else if (schedule.kind == Sigmoid) {
    schedule.gamma = values.number("lr_gamma", 0.01);
    schedule.period = values.number("lr_step", 0.4);
  } else if (schedule.kind == OneCycle) {
    schedule.gamma = values.number("lr_gamma", 0.04);
    schedule.period = values.number("lr_step", 0.3);
  } else if (schedule.kind == Poly) {
    schedule.power = values.number("lr_power", 1);
  }
  return schedule;
}

[[noreturn]] static void refuseWithoutGuard(std::string_view flag) {
  fail<UsageError>("{} has no effect without a guard; add --memoize last",
                   flag);
}

[[noreturn]] static void refuseIdleMemoFlag(const Manifest &manifest,
                                            const RecipeKey &key) {
  if (key.name == "memo_hard" || key.name == "memo_cooldown")
    fail<UsageError>("{} needs --memoize samples", key.flag());
  if (manifest.isGuarded())
    fail<UsageError>("{} has no effect on --memoize {}", key.flag(),
                     manifest.guard);
  refuseWithoutGuard(key.flag());
}

static void refuseIdleFlags(const Manifest &manifest, const Recipe &flags,
                            Settings &settings) {
  for (const RecipeKey &key : recipeKeys()) {
    if (!flags.contains(key.name) || settings.inEffect.contains(key.name))
      continue;
    if (key.name.starts_with("memo_") || key.name == "mega_batch")
      refuseIdleMemoFlag(manifest, key);
    if (key.name.starts_with("lr_"))
      fail<UsageError>("{} has no effect on the {} schedule; see --schedule",
                       key.flag(), formatValue(settings.inEffect["schedule"]));
    if (key.name == "l1_decay" && flags.at("l1_decay") == RecipeValue(0.0))
      continue;
    for (auto [name, feature] : OptionalFeatures)
      if (key.name == name)
        fail<UsageError>("{} has no effect, as the trainer was built without "
                         "{}; put '{}' in the model's recipe, and build it "
                         "again",
                         key.flag(), feature, name);
    if (key.name != "momentum" || !settings.inEffect.contains("beta1"))
      fail<UsageError>("{} has no effect on the {} optimizer; see --optimizer",
                       key.flag(), manifest.optimizer);
    settings.warnings.push_back(
        formatText("--momentum has no effect on {}, whose momentum is --beta1",
                   manifest.optimizer));
  }
}

RecipeKey::Kind stan::kindOfLayerSetting(std::string_view name) {
  using enum RecipeKey::Kind;
  if (name.ends_with(".rate"))
    return BelowOne;
  return name.ends_with(".l1") || name.ends_with(".l2") ? NonNegative : Real;
}

static void checkPixels(std::string_view name, double value,
                        const InputSpec &input) {
  size_t side = std::ranges::max(std::span(input.shape).last(2));
  if (value < 0 || value > static_cast<double>(side) ||
      value != std::floor(value))
    fail<UsageError>("--set: '{}' must be a whole number from 0 to {}, but is "
                     "{}",
                     name, side, value);
}

static std::map<std::string, double>
resolveLayerSettings(const Manifest &manifest, const TrainOptions &options) {
  std::map<std::string, double> values;
  std::vector<std::string> names;
  for (const FeedField &field : manifest.feeds) {
    if (field.value) {
      values[field.name] = *field.value;
      names.push_back(field.name);
    }
  }
  for (const auto &[name, value] : options.layerSettings) {
    if (!values.contains(name)) {
      std::string hint = suggestName(name, names);
      if (name.ends_with(".l1") || name.ends_with(".l2"))
        hint = "; a penalty is named after a parameter that is trained, as in "
               "fc1.weight.l2, and a built trainer has only those of its model";
      else if (hint.empty())
        hint = "; it has " + (names.empty() ? "none" : formatNames(names));
      fail<UsageError>("--set: the model has no setting '{}'{}", name, hint);
    }
    RecipeKey key{name, kindOfLayerSetting(name), ""};
    if (!key.accepts(value))
      fail<UsageError>("--set: '{}' must be {}, but is {}", name,
                       key.requirement(), value);
    if (name == manifest.input.name + ".crop_padding" ||
        name == manifest.input.name + ".cutout")
      checkPixels(name, value, manifest.input);
    values[name] = value;
  }
  return values;
}

size_t Settings::countEpochSamples(const Manifest &model,
                                   size_t sampleCount) const {
  // The statistics of a few samples are noise, which the update amplifies and
  // the running statistics carry into validation.
  constexpr size_t MinBatchDivisor = 4;
  const size_t remainder = sampleCount % model.batchSize;
  const bool isDropped =
      dropLast.value_or(model.hasBatchStatistics &&
                        remainder * MinBatchDivisor < model.batchSize);
  return isDropped && remainder < sampleCount ? sampleCount - remainder
                                              : sampleCount;
}

Settings Settings::resolve(const Manifest &manifest,
                           const TrainOptions &options) {
  checkRecipe(manifest.recipe);
  Settings settings;
  Resolver values{overlay(options.overrides, manifest.recipe),
                  settings.inEffect};
  settings.seed = values.count("seed", 0);
  if (values.given.contains("split_seed"))
    settings.splitSeed = values.count("split_seed", 0);
  if (values.given.contains("drop_last"))
    settings.dropLast = values.count("drop_last", 0) != 0;
  settings.shuffle = values.count("no_shuffle", 0) == 0;
  if (values.given.contains("steps"))
    settings.steps = values.count("steps", 0);
  else
    settings.epochs = values.count("epochs", 10);
  resolveOptimizer(manifest, values, settings);
  settings.schedule = resolveSchedule(values);
  if (manifest.isGuarded())
    resolveMemoization(manifest, values, settings);
  else if (options.memoMemory)
    refuseWithoutGuard("--memo-memory");
  refuseIdleFlags(manifest, options.overrides, settings);
  settings.layerSettings = resolveLayerSettings(manifest, options);
  return settings;
}
