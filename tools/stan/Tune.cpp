//===- Tune.cpp - Draws the trials of a search, and compiles for them -----===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tune.h"

#include "Space.h"
#include "Toolchain.h"
#include "runtime/Settings.h"
#include "runtime/Text.h"

#include <algorithm>
#include <bit>
#include <set>

using namespace stan;
using Home = Knob::Home;

static constexpr size_t MostPrograms = 32;

static std::vector<search::Bracket> planBrackets(const TuneRequest &request) {
  const uint64_t resource = request.maxResource;
  if (request.method == "hyperband") {
    if (request.trials > 0)
      fail<UsageError>("--trials needs --method random or halving; Hyperband's "
                       "follow from --max-resource and --eta");
    return search::planHyperband(resource, request.eta);
  }
  size_t trials = request.trials;
  if (request.method == "halving") {
    if (trials == 0)
      trials = std::min<uint64_t>(search::floorToPower(resource, request.eta),
                                  search::MostTrials);
    return {search::planHalving(trials, resource, request.eta)};
  }
  if (trials == 0)
    trials =
        search::countResource(search::planHyperband(resource, request.eta)) /
        resource;
  return {{{trials, resource}}};
}

static Knobs listKnobs(const Program &program) {
  using Kind = RecipeKey::Kind;
  Knobs knobs = {
      {"batch_size", {.home = Home::Compiler}},
      {"memoize", {.home = Home::Compiler, .words = memoizeNames()}},
      {"optimizer", {.home = Home::Compiler, .words = optimizerNames()}}};
  for (const RecipeKey &key : recipeKeys())
    knobs.emplace(key.name, Knob{Home::Recipe, key.kind});
  for (const char *fixed : {"epochs", "steps", "split_seed", "lr_milestones"})
    knobs.erase(fixed);

  const Manifest model = Manifest::parse(program.manifest);
  for (const FeedField &feed : model.feeds) {
    const bool isPixels = feed.name.starts_with(model.input.name + ".");
    if (feed.value)
      knobs.emplace(feed.name, Knob{Home::Layer,
                                    isPixels ? Kind::Count
                                             : kindOfLayerSetting(feed.name)});
  }
  // Only a parameter that is trained has some state, which is named after it.
  for (const Variable &variable : model.variables)
    if (variable.role == Variable::Role::Optimizer)
      for (const char *penalty : {".l1", ".l2"})
        knobs.emplace(variable.name.substr(0, variable.name.rfind('.')) +
                          penalty,
                      Knob{Home::Layer, Kind::NonNegative});
  for (const auto &[name, canBePadded] : program.sizes)
    knobs.emplace(name, Knob{.home = Home::Size});
  return knobs;
}

namespace {
/// What may differ between the programs of one search.
struct Variant {
  std::string memoize;
  std::string optimizer;
  int64_t batchSize;
  std::map<std::string, int64_t> sizes;
  bool dropsMeprop = false;
  std::vector<std::string> paddedSizes = {};

  auto operator<=>(const Variant &) const = default;
};

class SearchCompiler {
public:
  SearchCompiler(const TuneRequest &request, const CompileOptions &options,
                 const std::optional<GpuLimits> &gpu);

  CompiledSearch run();

private:
  void refuseDoubleSettings() const;
  void drawTrials();
  void addDenseTwins();
  CompileOptions specialize(const Variant &variant) const;
  /// Trials whose variants have the same result can share a program.
  Variant findClass(Variant variant) const;
  std::vector<Variant> assignPrograms();
  void compileVariants(const std::vector<Variant> &variants);
  Recipe findEffects(const search::TrialSpec &trial, Manifest model) const;
  void dropIdleSettings();
  std::vector<std::string> listFlags(const Recipe &drawn) const;

  const TuneRequest &request;
  const std::optional<GpuLimits> &gpu;
  CompileOptions common;
  /// The flags, and the largest value of each setting that was drawn.
  TrainOptions widest;
  CompiledSearch result;
  search::Agenda &agenda = result.agenda;
  Knobs knobs;
  std::vector<Dimension> space;
  /// By trial.
  std::vector<Variant> wanted;
};
} // namespace

SearchCompiler::SearchCompiler(const TuneRequest &request,
                               const CompileOptions &options,
                               const std::optional<GpuLimits> &gpu)
    : request(request), gpu(gpu), common(options), widest(*options.run) {
  agenda.brackets = planBrackets(request);
  agenda.resourceSteps = request.resourceSteps;
  agenda.finalists = request.finalists;
  if (const size_t trials = search::countTrials(agenda.brackets);
      request.finalists > trials)
    fail<UsageError>("--retrain {} is more than the {} trials",
                     request.finalists, trials);

  CompileOptions plain = options;
  plain.mepropLayers.clear();
  result.original = compile(plain, gpu);
  knobs = listKnobs(result.original);
  space = readSpace(request.space, knobs);
  refuseDoubleSettings();
}

void SearchCompiler::refuseDoubleSettings() const {
  const TrainOptions &flags = *common.run;
  for (const Dimension &dimension : space)
    for (const std::string &name : dimension.knobs)
      if (flags.overrides.contains(name) ||
          flags.layerSettings.contains(name) || common.sizes.contains(name) ||
          (name == "memoize" && common.memoize != "off") ||
          (name == "optimizer" && !common.optimizer.empty()) ||
          (name == "batch_size" && common.batchSize != 0))
        fail<UsageError>(
            "{}: '{}' is searched, but a flag sets it too; drop one of the two",
            dimension.place, name);
}

static void assign(const std::string &name, Home home, const RecipeValue &value,
                   search::TrialSpec &trial, Variant &variant) {
  if (home == Home::Recipe)
    trial.overrides[name] = value;
  else if (home == Home::Layer)
    trial.layerSettings[name] = std::get<double>(value);
  else if (home == Home::Size)
    variant.sizes[name] = static_cast<int64_t>(std::get<double>(value));
  else if (name == "batch_size")
    variant.batchSize = static_cast<int64_t>(std::get<double>(value));
  else
    (name == "memoize" ? variant.memoize : variant.optimizer) =
        std::get<std::string>(value);
}

void SearchCompiler::drawTrials() {
  const TrainOptions &flags = *common.run;
  TrainOptions seeded;
  if (const auto flag = flags.overrides.find("seed");
      flag != flags.overrides.end())
    seeded.overrides.insert(*flag);
  const uint64_t seed =
      Settings::resolve(Manifest::parse(result.original.manifest), seeded).seed;

  for (size_t number = 0; number < search::countTrials(agenda.brackets);
       ++number) {
    search::TrialSpec trial{{}, flags.overrides, flags.layerSettings};
    trial.overrides[request.resourceSteps > 0 ? "steps" : "epochs"] =
        static_cast<double>(request.maxResource *
                            std::max<uint64_t>(request.resourceSteps, 1));
    Variant variant{common.memoize, common.optimizer, common.batchSize,
                    common.sizes};
    for (const Dimension &dimension : space) {
      const RecipeValue &value = trial.drawn[dimension.name] =
          dimension.draw(seed, number);
      for (const std::string &name : dimension.knobs)
        assign(name, knobs.at(name).home, value, trial, variant);
    }
    for (const auto &[name, value] : trial.overrides)
      widest.overrides[name] =
          std::max(widest.overrides.emplace(name, value).first->second, value);
    widest.layerSettings = trial.layerSettings;
    agenda.trials.push_back(std::move(trial));
    wanted.push_back(std::move(variant));
  }
  for (const Dimension &dimension : space)
    agenda.axes.push_back(
        {dimension.name, dimension.range == Dimension::Range::Log});
  common.run = &widest;
  common.include(widest);
  common.isQuiet = true;
}

void SearchCompiler::addDenseTwins() {
  const bool hasMeprop =
      common.meprop > 0 ||
      Manifest::parse(result.original.manifest).readsFeed("meprop");
  for (size_t number = 0, count = wanted.size(); number < count; ++number) {
    search::TrialSpec twin = agenda.trials[number];
    Variant dense = wanted[number];
    dense.dropsMeprop = hasMeprop;
    if (specialize(dense).isInexact())
      dense.memoize = "off";
    if (twin.drawn.contains("memoize"))
      twin.drawn["memoize"] = dense.memoize;
    agenda.trials.push_back(std::move(twin));
    wanted.push_back(std::move(dense));
  }
}

CompileOptions SearchCompiler::specialize(const Variant &variant) const {
  CompileOptions options = common;
  options.memoize = variant.memoize;
  options.optimizer = variant.optimizer;
  options.batchSize = variant.batchSize;
  options.sizes = variant.sizes;
  options.paddedSizes = variant.paddedSizes;
  options.dropsMeprop = variant.dropsMeprop;
  if (variant.dropsMeprop) {
    options.meprop = 0;
    options.mepropLayers.clear();
  }
  return options;
}

Variant SearchCompiler::findClass(Variant variant) const {
  // A guard's entries would count the padding, and hold it in checkpoints.
  if (variant.memoize != "samples" && specialize(variant).isInexact())
    return variant;
  for (const Dimension &dimension : space) {
    for (const std::string &name : dimension.knobs) {
      if (dimension.range == Dimension::Range::Choice ||
          knobs.at(name).home != Home::Size || !result.original.sizes.at(name))
        continue;
      variant.sizes[name] = static_cast<int64_t>(
          std::bit_ceil(static_cast<uint64_t>(variant.sizes[name])));
      variant.paddedSizes.push_back(name);
    }
  }
  return variant;
}

/// Returns the programs, and after them the models that are narrower than
/// theirs.
std::vector<Variant> SearchCompiler::assignPrograms() {
  std::map<Variant, size_t> classes;
  std::vector<Variant> variants;
  for (size_t number = 0; number < wanted.size(); ++number) {
    const Variant &own = wanted[number];
    const auto [entry, isNew] =
        classes.emplace(findClass(own), variants.size());
    if (isNew)
      variants.push_back(own);
    Variant &program = variants[agenda.trials[number].program = entry->second];
    if (program.sizes != own.sizes)
      program.paddedSizes = entry->first.paddedSizes;
    for (auto &[name, size] : program.sizes)
      size = std::max(size, own.sizes.at(name));
  }
  if (variants.size() > MostPrograms)
    fail("'{}' needs {} programs, but a search compiles at most {}; give its "
         "sizes, and any batch_size, as a choice of a few values; under a "
         "guard, each size needs its own",
         request.space, variants.size(), MostPrograms);
  result.programs.resize(variants.size());

  std::map<Variant, size_t> models;
  for (const Variant &program : variants)
    models.emplace(program, models.size());
  for (size_t number = 0; number < wanted.size(); ++number) {
    const auto [entry, isNew] = models.emplace(wanted[number], variants.size());
    if (isNew)
      variants.push_back(wanted[number]);
    agenda.trials[number].model = entry->second;
  }
  return variants;
}

void SearchCompiler::compileVariants(const std::vector<Variant> &variants) {
  agenda.manifests.resize(variants.size());
  auto compileOne = [&](size_t number) {
    CompileOptions options = specialize(variants[number]);
    const size_t members =
        std::ranges::count(agenda.trials, number, &search::TrialSpec::program);
    options.trials = static_cast<int64_t>(
        std::clamp<size_t>(members, 1, widest.pack.value_or(SIZE_MAX)));
    if (result.programs.size() > 1)
      options.name = formatText("program{}", number);
    Program program = compile(options, gpu);
    agenda.manifests[number] = program.manifest;
    if (number < result.programs.size())
      result.programs[number] = std::move(program);
  };
  // An error that all of them have is then shown once.
  compileOne(0);
  runJobs(variants.size() - 1, [&](size_t number) { compileOne(number + 1); });
}

Recipe SearchCompiler::findEffects(const search::TrialSpec &trial,
                                   Manifest model) const {
  // Unlike a flag, an entry of the recipe may be idle.
  for (const char *length : {"epochs", "steps"})
    model.recipe.erase(length);
  for (const auto &[name, value] : trial.overrides)
    model.recipe[name] = value;
  try {
    return Settings::resolve(model, {}).inEffect;
  } catch (const UsageError &error) {
    fail<UsageError>(
        "a trial draws {} from '{}', but {}; change the space or the flags",
        formatNames(listFlags(trial.drawn)), request.space, error.what());
  }
}

/// A setting may serve only some trials, as a threshold does those with a
/// guard. A flag that serves none is kept, for the trainer to refuse.
void SearchCompiler::dropIdleSettings() {
  std::vector<Manifest> programs;
  programs.reserve(result.programs.size());
  for (const Program &program : result.programs)
    programs.push_back(Manifest::parse(program.manifest));

  std::vector<Recipe> effects;
  std::set<std::string> used;
  for (const search::TrialSpec &trial : agenda.trials) {
    for (const auto &[name, value] :
         effects.emplace_back(findEffects(trial, programs[trial.program])))
      used.insert(name);
  }

  for (const Dimension &dimension : space)
    for (const std::string &name : dimension.knobs)
      if (knobs.at(name).home == Home::Recipe && !used.contains(name))
        fail("{}: '{}' has no effect on any trial, with this model, optimizer, "
             "schedule and --memoize",
             dimension.place, name);
  for (size_t number = 0; number < effects.size(); ++number) {
    search::TrialSpec &trial = agenda.trials[number];
    auto isIdle = [&](const auto &entry) {
      return used.contains(entry.first) &&
             !effects[number].contains(entry.first);
    };
    std::erase_if(trial.overrides, isIdle);
    std::erase_if(trial.drawn, isIdle);
  }
}

std::vector<std::string> SearchCompiler::listFlags(const Recipe &drawn) const {
  std::vector<std::string> flags;
  for (const Dimension &dimension : space) {
    const auto value = drawn.find(dimension.name);
    if (value == drawn.end())
      continue;
    const std::string text = formatValue(value->second);
    for (const std::string &name : dimension.knobs) {
      const Knob &knob = knobs.at(name);
      const RecipeKey key{name, knob.kind};
      if (knob.home == Home::Layer || knob.home == Home::Size)
        flags.push_back(formatText("--set={}={}", name, text));
      else if (!key.isBoolean())
        flags.push_back(formatText("{}={}", key.flag(), text));
      else if (value->second != RecipeValue(0.0))
        flags.push_back(key.flag());
      else if (key.kind == RecipeKey::Kind::Toggle)
        flags.push_back(key.getNegatedFlag());
    }
  }
  return flags;
}

CompiledSearch SearchCompiler::run() {
  drawTrials();
  specialize(std::ranges::max(wanted, {}, [&](const Variant &variant) {
    return specialize(variant).guardsLayers();
  })).checkUsage();
  if (request.finalists > 0)
    addDenseTwins();
  compileVariants(assignPrograms());
  dropIdleSettings();
  for (search::TrialSpec &trial : agenda.trials)
    trial.flags = listFlags(trial.drawn);
  return std::move(result);
}

CompiledSearch stan::compileSearch(const TuneRequest &request,
                                   const CompileOptions &options,
                                   const std::optional<GpuLimits> &gpu) {
  return SearchCompiler(request, options, gpu).run();
}
