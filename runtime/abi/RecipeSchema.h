//===- RecipeSchema.h - Recipe keys and their ranges ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The verifier of `stan.recipe`, the trainer's flags, the library's settings
// and a search space all validate against these tables.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_ABI_RECIPESCHEMA_H
#define STAN_RUNTIME_ABI_RECIPESCHEMA_H

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace stan {

using RecipeValue = std::variant<double, std::string, std::vector<double>>;

/// A setting without a default has no effect on the optimizer.
struct OptimizerDefaults {
  std::string_view name;
  double lr;
  std::optional<double> momentum = {}, beta1 = {}, beta2 = {}, epsilon = {};
  double weightDecay = 0;
};

inline constexpr auto Optimizers = std::to_array<OptimizerDefaults>({
    {.name = "sgd", .lr = 0.01, .momentum = 0},
    {.name = "nesterov", .lr = 0.01, .momentum = 0.9},
    {.name = "adam",
     .lr = 0.001,
     .beta1 = 0.9,
     .beta2 = 0.999,
     .epsilon = 1e-8},
    {.name = "adamw",
     .lr = 0.001,
     .beta1 = 0.9,
     .beta2 = 0.999,
     .epsilon = 1e-8,
     .weightDecay = 0.01},
    {.name = "adagrad", .lr = 0.01, .epsilon = 1e-10},
    {.name = "rmsprop",
     .lr = 0.01,
     .momentum = 0,
     .beta2 = 0.99,
     .epsilon = 1e-8},
    {.name = "adadelta", .lr = 1, .beta2 = 0.9, .epsilon = 1e-6},
    {.name = "caffe-sgd", .lr = 0.01, .momentum = 0},
    {.name = "caffe-nesterov", .lr = 0.01, .momentum = 0.9},
    {.name = "caffe-adam",
     .lr = 0.001,
     .beta1 = 0.9,
     .beta2 = 0.999,
     .epsilon = 1e-8},
    {.name = "caffe-adagrad", .lr = 0.01, .epsilon = 1e-8},
    {.name = "caffe-rmsprop", .lr = 0.01, .beta2 = 0.99, .epsilon = 1e-8},
    {.name = "caffe-adadelta", .lr = 1, .beta2 = 0.95, .epsilon = 1e-6},
});

/// In the order of `Schedule::Kind`.
inline constexpr auto ScheduleNames = std::to_array<std::string_view>(
    {"constant", "step", "multistep", "exp", "inv", "poly", "linear", "cosine",
     "sigmoid", "one-cycle"});

/// One setting and the values that it takes.
struct RecipeKey {
  enum class Kind {
    /// A flag with no value, which stands for 1.
    Switch,
    /// A `Switch` with a second flag, `--no-NAME`, which stands for 0.
    Toggle,
    Count,
    PositiveCount,
    /// The extent of a dimension.
    Size,
    Real,
    NonNegative,
    Positive,
    BelowOne,
    /// A whole number of steps, or a share of the run that is below 1.
    Duration,
    PositiveDuration,
    RisingDurations,
    ScheduleName,
    OptimizerName,
  };

  std::string_view name;
  Kind kind;
  std::string_view help = {};
  /// Of a `Duration`.
  std::string_view unit = "steps";

  bool isBoolean() const {
    return kind == Kind::Switch || kind == Kind::Toggle;
  }
  bool isInteger() const {
    return kind == Kind::Count || kind == Kind::PositiveCount ||
           kind == Kind::Size;
  }

  /// Such as "--weight-decay".
  std::string flag() const {
    std::string text = "--" + std::string(name);
    std::ranges::replace(text, '_', '-');
    return text;
  }
  /// Of a `Toggle`, such as "--no-drop-last".
  std::string getNegatedFlag() const { return "--no" + flag().substr(1); }

  /// Empty unless the value is a name.
  std::vector<std::string> getChoices() const;

  /// Completes "must be ...".
  std::string requirement() const;

  bool accepts(const RecipeValue &value) const;

private:
  bool acceptsNumber(double number) const;
};

/// The keys that the trainer reads. Each is also one of its flags.
inline constexpr auto RuntimeRecipeKeys = std::to_array<RecipeKey>({
    {"seed", RecipeKey::Kind::Count, "Seed of weights, order and masks (0)"},
    {"split_seed", RecipeKey::Kind::Count,
     "Seed of a validation split that is held out (0)"},
    {"no_shuffle", RecipeKey::Kind::Switch,
     "Keep the samples in the order of the files"},
    {"drop_last", RecipeKey::Kind::Toggle,
     "Drop each epoch's short last batch (with batch statistics, if it is "
     "under a quarter of the size)"},
    {"epochs", RecipeKey::Kind::PositiveCount,
     "Length of the run in epochs (10)"},
    {"steps", RecipeKey::Kind::PositiveCount, "Length of the run in steps"},
    {"lr", RecipeKey::Kind::NonNegative,
     "Learning rate (0.01; Adam 0.001; AdaDelta 1)"},
    {"momentum", RecipeKey::Kind::BelowOne, "Momentum (0; Nesterov 0.9)"},
    {"weight_decay", RecipeKey::Kind::NonNegative,
     "Weight decay (0; AdamW 0.01)"},
    {"l1_decay", RecipeKey::Kind::NonNegative,
     "L1 decay: the factor of sign(w) (0)"},
    {"clip_norm", RecipeKey::Kind::Positive,
     "Limit on the norm of all gradients (none)"},
    {"label_smoothing", RecipeKey::Kind::BelowOne,
     "Share of the cross-entropy's target that goes to all classes alike (0)"},
    {"average_decay", RecipeKey::Kind::BelowOne,
     "Validate and save a moving average of the weights, with this decay a "
     "step (none)"},
    {"meprop", RecipeKey::Kind::Size,
     "Largest output gradients of a layer and sample that flow back (all)"},
    {"beta1", RecipeKey::Kind::BelowOne, "Adam's decay of the mean (0.9)"},
    {"beta2", RecipeKey::Kind::BelowOne,
     "Decay of the mean square (by optimizer)"},
    {"epsilon", RecipeKey::Kind::Positive,
     "Added to the denominator (by optimizer)"},
    {"schedule", RecipeKey::Kind::ScheduleName,
     "constant (default), step, multistep, exp, inv, poly, linear, cosine, "
     "sigmoid or one-cycle"},
    {"lr_gamma", RecipeKey::Kind::Positive,
     "Factor of step, multistep, exp, inv, sigmoid and one-cycle"},
    {"lr_power", RecipeKey::Kind::NonNegative,
     "Exponent of inv (0.75) and poly (1)"},
    {"lr_step", RecipeKey::Kind::PositiveDuration,
     "Steps, or share of the run, between drops or to sigmoid's middle (0.4), "
     "or to one-cycle's peak (0.3)"},
    {"lr_milestones", RecipeKey::Kind::RisingDurations,
     "Steps, or shares of the run, of multistep's drops (0.5,0.75)"},
    {"lr_warmup", RecipeKey::Kind::Duration,
     "Steps, or share of the run, in which the rate rises from zero (0)"},
    {"memo_warmup", RecipeKey::Kind::Count,
     "Dense epochs before memoization starts (0; 4 for samples)"},
    {"memo_measure", RecipeKey::Kind::PositiveCount,
     "Epochs a period that record (1)"},
    {"memo_reuse", RecipeKey::Kind::Count,
     "Epochs a period that reuse (1; samples 3)"},
    {"memo_threshold", RecipeKey::Kind::Real,
     "Entries below this are reused (0); for corr, the least autocorrelation, "
     "and for random and samples, the chance of reuse (0.5)"},
    {"memo_hard", RecipeKey::Kind::BelowOne,
     "Share of the samples, with the largest losses, that never sit out "
     "(0.25)"},
    {"memo_cooldown", RecipeKey::Kind::Duration,
     "Last epochs, or share of all, in which no sample sits out (0.125)",
     "epochs"},
    {"mega_batch", RecipeKey::Kind::PositiveCount,
     "Batches that go through a whole period before the next ones (none, "
     "unless the entries do not fit)"},
});

/// The keys that only the compiler reads.
inline constexpr auto CompiledRecipeKeys =
    std::to_array<RecipeKey>({{"batch_size", RecipeKey::Kind::Size},
                              {"optimizer", RecipeKey::Kind::OptimizerName}});

inline std::span<const RecipeKey> recipeKeys() { return RuntimeRecipeKeys; }

/// Searches both tables. Null if there is no such key.
inline const RecipeKey *findRecipeKey(std::string_view name) {
  for (std::span<const RecipeKey> keys :
       {recipeKeys(), std::span<const RecipeKey>(CompiledRecipeKeys)})
    for (const RecipeKey &key : keys)
      if (key.name == name)
        return &key;
  return nullptr;
}

/// Of both tables.
inline std::vector<std::string> listRecipeKeyNames() {
  std::vector<std::string> names;
  names.reserve(RuntimeRecipeKeys.size() + CompiledRecipeKeys.size());
  for (const RecipeKey &key : RuntimeRecipeKeys)
    names.emplace_back(key.name);
  for (const RecipeKey &key : CompiledRecipeKeys)
    names.emplace_back(key.name);
  return names;
}

/// The choices of `--optimizer`.
inline std::vector<std::string> optimizerNames() {
  std::vector<std::string> names;
  names.reserve(Optimizers.size());
  for (const OptimizerDefaults &optimizer : Optimizers)
    names.emplace_back(optimizer.name);
  return names;
}

inline std::vector<std::string> RecipeKey::getChoices() const {
  if (kind == Kind::ScheduleName)
    return {ScheduleNames.begin(), ScheduleNames.end()};
  return kind == Kind::OptimizerName ? optimizerNames()
                                     : std::vector<std::string>();
}

inline std::string RecipeKey::requirement() const {
  switch (kind) {
  case Kind::Switch:
  case Kind::Toggle:
    return "true or false";
  case Kind::Count:
    return "a whole number from 0 to 2^53 - 1";
  case Kind::PositiveCount:
    return "a whole number from 1 to 2^53 - 1";
  case Kind::Size:
    return "a whole number from 1 to 2^24";
  case Kind::Real:
    return "a finite number";
  case Kind::NonNegative:
    return "a finite number, 0 or more";
  case Kind::Positive:
    return "a finite number above 0";
  case Kind::BelowOne:
    return "at least 0 and below 1";
  case Kind::Duration:
    return "a whole number of " + std::string(unit) +
           ", or a share of the run below 1";
  case Kind::PositiveDuration:
    return "a whole number of steps from 1, or a share of the run below 1";
  case Kind::RisingDurations:
    return "a rising list of whole numbers of steps, or of shares of the run "
           "below 1";
  case Kind::ScheduleName:
  case Kind::OptimizerName:
    break;
  }
  std::string text;
  for (const std::string &choice : getChoices())
    text.append(text.empty() ? "one of " : ", ").append(choice);
  return text;
}

// Every comparison is written so that NaN fails it.
inline bool RecipeKey::acceptsNumber(double number) const {
  // Up to here, a double or a reader of JSON holds every whole number.
  constexpr double MaxCount = 0x1p53 - 1;
  constexpr double MaxExtent = 0x1p24;
  const bool isCount =
      number >= 0 && number <= MaxCount && number == std::floor(number);
  const bool isShare = number >= 0 && number < 1;
  switch (kind) {
  case Kind::Switch:
  case Kind::Toggle:
    return number == 0 || number == 1;
  case Kind::Count:
    return isCount;
  case Kind::PositiveCount:
    return isCount && number > 0;
  case Kind::Size:
    return isCount && number > 0 && number <= MaxExtent;
  case Kind::Real:
    return std::abs(number) <= FLT_MAX;
  case Kind::NonNegative:
    return number >= 0 && number <= FLT_MAX;
  case Kind::Positive:
    return number >= FLT_MIN && number <= FLT_MAX;
  case Kind::BelowOne:
    return isShare;
  case Kind::Duration:
    return isCount || isShare;
  case Kind::PositiveDuration:
  case Kind::RisingDurations:
    return (isCount || isShare) && number > 0;
  case Kind::ScheduleName:
  case Kind::OptimizerName:
    break;
  }
  return false;
}

inline bool RecipeKey::accepts(const RecipeValue &value) const {
  if (const auto *number = std::get_if<double>(&value))
    return acceptsNumber(*number);
  if (const auto *text = std::get_if<std::string>(&value))
    return std::ranges::count(getChoices(), *text) != 0;

  const auto &list = std::get<std::vector<double>>(value);
  double lastShare = 0;
  double lastCount = 0;
  for (const double number : list) {
    double &last = number < 1 ? lastShare : lastCount;
    if (!acceptsNumber(number) || number <= last)
      return false;
    last = number;
  }
  return kind == Kind::RisingDurations && !list.empty();
}

} // namespace stan

#endif // STAN_RUNTIME_ABI_RECIPESCHEMA_H
