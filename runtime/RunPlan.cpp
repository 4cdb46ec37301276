//===- RunPlan.cpp - A run, checked and ready to start --------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/RunPlan.h"

#include "runtime/Checkpoint.h"
#include "runtime/NewestWeights.h"
#include "runtime/RunConfig.h"
#include "runtime/RunFolder.h"
#include "runtime/Text.h"

#include <cmath>
#include <numbers>
#include <utility>

using namespace stan;

static void planModelWeights(RunPlan &plan, Weights &weights) {
  LoadedWeights loaded = loadWeights(plan.manifest, plan.options.modelWeights,
                                     plan.manifest.name + "'s weights");
  weights = std::move(loaded.weights);
  if (!loaded.missing.empty())
    plan.notes.push_back(
        formatText("the model's weights lack {}; its initialisers set those",
                   formatNames(loaded.missing)));
}

static void planInitialWeights(RunPlan &plan, Weights &weights) {
  const std::string &path = plan.options.init;
  const std::string &converted = plan.options.convertedInit;
  const NewestWeights newest(converted.empty() ? path : converted,
                             !plan.storedConfig ||
                                 wasInitFromCheckpoint(*plan.storedConfig));
  plan.isInitFromCheckpoint = newest.isFromCheckpoint();
  if (const std::optional<std::string> &note = newest.getNote())
    plan.notes.push_back(*note);
  LoadedWeights loaded = loadWeights(plan.manifest, newest.getPath(), path);
  for (auto &[name, values] : loaded.weights)
    weights[name] = std::move(values);
  if (!loaded.missing.empty())
    plan.notes.push_back(formatText(
        "'{}' does not set {}; the model's {} do", path,
        formatNames(loaded.missing),
        plan.options.modelWeights.empty() ? "initialisers" : "own weights"));
  if (!loaded.unused.empty())
    plan.notes.push_back(formatText("the model has no use for {} in '{}'",
                                    formatNames(loaded.unused), path));
}

static InputSpec getInput(const Manifest &manifest,
                          const TrainOptions &options) {
  InputSpec input = manifest.input;
  if (!options.normalization.empty())
    applyNormalizationPreset(options.normalization, input);
  if (!options.mean.empty())
    input.meanFile = options.mean;
  return input;
}

namespace {
/// The stored run that gives this one its initial weights.
struct ParentRun {
  Path directory;
  StoredSampling sampling;
};
} // namespace

static std::optional<ParentRun> findParentRun(const TrainOptions &options) {
  const Path weights =
      options.init.empty() ? options.modelWeightsSource : options.init;
  std::error_code ignored;
  const Path directory =
      std::filesystem::weakly_canonical(weights, ignored).parent_path();
  if (weights.empty())
    return std::nullopt;
  try {
    return ParentRun{directory,
                     StoredSampling::read(RunFolder(directory).config())};
  } catch (const Error &) {
    // Any config.json is another program's.
    return std::nullopt;
  }
}

/// Records the seed, and says whether `parent` has trained on what is held out.
static void recordHeldOutSplit(RunPlan &plan,
                               const std::optional<ParentRun> &parent) {
  const Dataset &data = plan.data;
  plan.settings.inEffect["split_seed"] = static_cast<double>(data.splitSeed);
  if (!parent)
    return;
  const std::optional<HeldOutSplit> &heldOut = parent->sampling.heldOut;
  if ((heldOut ? heldOut->sampleCount : parent->sampling.trainCount) !=
      data.trainCount + data.validationCount)
    return;
  if (heldOut && heldOut->seed == data.splitSeed)
    plan.notes.push_back(formatText("they are the samples that '{}' held out",
                                    parent->directory.string()));
  else
    plan.dataWarnings.push_back(formatText(
        "if '{}' had the same data, its weights were trained on samples that "
        "are now held out, and validation is too optimistic; {}",
        parent->directory.string(),
        heldOut ? formatText("it had --split-seed {}", heldOut->seed)
                : "give the data a validation split of new samples"));
}

/// The weights of `parent` expect a table's columns on the scale that it gave
/// them, so that replaces the statistics of the new rows.
static void inheritColumnScaling(RunPlan &plan, const ParentRun &parent) {
  const Dataset &data = plan.data;
  const RunFolder files(parent.directory);
  if (!data.decisions.standardizes || data.featureNames.empty() ||
      !data.decisions.featureOffsets.empty() || !isPresent(files.schema()) ||
      !isPresent(files.preprocessing()))
    return;
  const DataSchema schema = DataSchema::load(files.schema());
  if (schema.featureNames != data.featureNames ||
      schema.storedShape != data.storedShape)
    return;
  plan.normalization =
      Normalization::load(data.storedShape, files.preprocessing());
  plan.notes.push_back(formatText("the columns are scaled as in '{}'",
                                  parent.directory.string()));
}

static void planData(RunPlan &plan, bool isSelecting) {
  const TrainOptions &options = plan.options;
  const std::optional<ParentRun> parent = findParentRun(options);
  DataOptions dataOptions = options.dataOptions();
  dataOptions.reservesTestSplit = isSelecting;
  std::optional<uint64_t> splitSeed = plan.settings.splitSeed;
  if (plan.storedConfig) {
    const StoredSampling stored = StoredSampling::read(*plan.storedConfig);
    dataOptions.reservesTestSplit = stored.reservesTestSplit;
    plan.storedDropLast = stored.dropLast;
    if (stored.heldOut && !splitSeed)
      splitSeed = stored.heldOut->seed;
  }
  if (parent && !splitSeed)
    dataOptions.inheritedSplit = parent->sampling.heldOut;

  InputSpec input = getInput(plan.manifest, options);
  plan.data = loadDataset(options.data, input, plan.manifest.target,
                          splitSeed.value_or(0), plan.notes, dataOptions);
  if (plan.data.isValidationHeldOut)
    recordHeldOutSplit(plan, parent);
  if (isSelecting && plan.data.isValidationTestSplit)
    plan.dataWarnings.emplace_back(
        "this search began by selecting on the test split, and goes on so; its "
        "best score is too optimistic, which that of a new search is not");
  plan.data.inputsAreRaw |= !options.mean.empty();
  plan.normalization = Normalization::make(input, plan.data);
  if (parent)
    inheritColumnScaling(plan, *parent);
  if (!plan.data.inputsAreRaw && (input.mean || input.meanFile || input.scale))
    plan.notes.emplace_back(
        "the inputs are scaled already, so they are taken as "
        "they are, without the model's mean and scale");
}

static void checkSameCooldown(const RunPlan &plan, uint64_t formerSteps) {
  if (plan.settings.memoCooldown > 0 && formerSteps != plan.totalSteps)
    fail("cannot resume '{}' with another length, as that would move its "
         "--memo-cooldown; keep --epochs, or start a new run from its weights "
         "with --init",
         plan.options.out);
}

static void checkSameOrder(const RunPlan &plan, uint64_t formerSteps,
                           uint64_t step) {
  Timetable former(plan.manifest, plan.settings, plan.data.trainCount,
                   formerSteps);
  if (plan.settings.megaBatch && !plan.timetable().beginsLike(former, step))
    fail("cannot resume '{}' with a length of {} steps: it has begun a period "
         "whose passes over each mega-batch were counted for a length of {}; "
         "keep that length, or start a new run from its weights with --init",
         plan.options.out, plan.totalSteps, formerSteps);
}

static void planResume(RunPlan &plan, const RunFolder &folder) {
  if (!folder.holdsRun()) {
    plan.notes.push_back(formatText("'{}' holds no run to resume; starting one",
                                    plan.options.out));
    return;
  }
  if (std::optional<uint64_t> chosen = readChosenMegaBatch(folder.config());
      chosen && plan.settings.megaBatch.value_or(*chosen) == *chosen)
    plan.chooseMegaBatch(*chosen);
  uint64_t formerSteps = checkSameRun(plan, folder.config());
  if (!folder.hasCheckpoint()) {
    plan.notes.push_back(
        formatText("the run in '{}' has no checkpoint; starting it again",
                   plan.options.out));
    return;
  }
  checkSameCooldown(plan, formerSteps);
  uint64_t step = readCheckpointStep(folder.checkpoint());
  if (step > plan.totalSteps)
    fail("cannot resume '{}': it has taken {} steps, but is now to end at {}; "
         "raise --epochs or --steps",
         plan.options.out, step, plan.totalSteps);
  checkSameOrder(plan, formerSteps, step);
  plan.continuesRun = true;
  plan.notes.push_back(
      formatText("resuming at step {} of {}", step, plan.totalSteps));
  if (formerSteps != plan.totalSteps &&
      plan.settings.schedule.dependsOnLength())
    plan.notes.push_back(
        formatText("from here on, the schedule spans {} steps and not {}",
                   plan.totalSteps, formerSteps));
}

void RunPlan::chooseMegaBatch(uint64_t steps) {
  settings.megaBatch = steps;
  settings.inEffect["mega_batch"] = static_cast<double>(steps);
  isMegaBatchChosen = true;
}

static std::optional<std::string> explainLackOfReuse(const RunPlan &plan) {
  const Settings &settings = plan.settings;
  if (settings.memoReuse == 0)
    return "a period has no reusing epochs; see --memo-reuse";
  uint64_t epochs = plan.calendar.epochOf(plan.totalSteps - 1) + 1;
  uint64_t firstReusing = settings.memoWarmup + settings.memoMeasure + 1;
  if (epochs < firstReusing)
    return formatText("the run ends before epoch {}; see --memo-warmup",
                      firstReusing);
  if (epochs - settings.memoCooldown < firstReusing)
    return formatText("the run cools down by epoch {}; see --memo-cooldown",
                      firstReusing);
  if (plan.manifest.guardsSamples() &&
      plan.timetable()
              .passAt(plan.calendar.firstStepOf(firstReusing - 1))
              .samples == plan.countEpochSamples())
    return "less than a batch would sit out; see --memo-hard and "
           "--memo-threshold";
  if (plan.manifest.guard != "corr")
    return std::nullopt;

  uint64_t count = settings.memoMeasure;
  if (!settings.megaBatch)
    count *= 1 + (epochs - firstReusing) /
                     (settings.memoMeasure + settings.memoReuse);
  if (count < Settings::LeastValuesOfCorr)
    return formatText("corr needs {} values, and gets {}; see --memo-measure",
                      Settings::LeastValuesOfCorr, count);
  // Only a cosine wave has this autocorrelation, and no series has more.
  double most = std::cos(2 * std::numbers::pi / static_cast<double>(count + 1));
  if (settings.memoThreshold > 0 && settings.memoThreshold > most - 1e-9)
    return formatText("corr gets {} values, whose autocorrelation stays below "
                      "{}; see --memo-measure and --memo-threshold",
                      count, settings.memoThreshold);
  return std::nullopt;
}

std::vector<std::string> RunPlan::listWarnings() const {
  std::vector<std::string> warnings = dataWarnings;
  warnings.insert(warnings.end(), settings.warnings.begin(),
                  settings.warnings.end());
  if (manifest.isGuarded())
    if (const auto cause = explainLackOfReuse(*this))
      warnings.push_back("nothing is reused, as " + *cause);
  return warnings;
}

static RunPlan planSettings(Manifest manifest, TrainOptions options) {
  if (manifest.target.classes == 1)
    fail("'{}' has one output, which cross-entropy cannot train; use --loss "
         "binary-cross-entropy or mse, or give it an output for each class",
         manifest.name);
  RunPlan plan;
  plan.manifest = std::move(manifest);
  plan.options = std::move(options);
  plan.settings = Settings::resolve(plan.manifest, plan.options);
  return plan;
}

static void planLength(RunPlan &plan) {
  if (!plan.settings.dropLast)
    plan.settings.dropLast = plan.storedDropLast;
  plan.calendar = Calendar(plan.manifest, plan.settings, plan.data.trainCount);
  plan.totalSteps = plan.settings.totalSteps(plan.calendar);
}

static void planTraining(RunPlan &plan, bool isSelecting) {
  Weights weights;
  if (!plan.options.modelWeights.empty())
    planModelWeights(plan, weights);
  if (!plan.options.init.empty())
    planInitialWeights(plan, weights);
  plan.initialWeights = std::make_shared<Weights>(std::move(weights));

  planData(plan, isSelecting);
  planLength(plan);
  if (const size_t droppedCount =
          plan.data.trainCount - plan.countEpochSamples();
      droppedCount > 0 && !plan.settings.dropLast)
    plan.notes.push_back(
        formatText("each epoch drops its last batch, of {} for a batch size of "
                   "{}, which is "
                   "too small for batch statistics; --no-drop-last trains it",
                   droppedCount, plan.manifest.batchSize));
}

RunPlan RunPlan::make(Manifest manifest, TrainOptions options) {
  RunPlan plan = planSettings(std::move(manifest), std::move(options));
  if (plan.options.pack)
    fail<UsageError>("--pack needs --seeds, or stan tune");
  RunFolder folder(plan.options.out);
  if (folder.holdsSearch())
    fail("'{}' holds the trials of stan tune or --seeds; choose another --out",
         plan.options.out);
  folder.checkUsable(plan.options.resume);
  folder.checkFilesReplaceable(plan.options.explains,
                               /*writesTestMetrics=*/false);
  if (folder.isSpent())
    plan.notes.push_back(formatText(
        "replacing the run in '{}', which diverged before its first checkpoint",
        plan.options.out));
  if (plan.options.resume && folder.holdsRun())
    plan.storedConfig = folder.config();
  planTraining(plan, /*isSelecting=*/false);
  if (plan.options.resume)
    planResume(plan, folder);
  return plan;
}

RunPlan RunPlan::makeWithoutFolder(Manifest manifest, TrainOptions options,
                                   bool isSelecting,
                                   std::optional<Path> storedConfig) {
  RunPlan plan = planSettings(std::move(manifest), std::move(options));
  plan.storedConfig = std::move(storedConfig);
  planTraining(plan, isSelecting);
  return plan;
}

RunPlan RunPlan::vary(Manifest otherModel, TrainOptions otherOptions) const {
  RunPlan plan = planSettings(std::move(otherModel), std::move(otherOptions));
  plan.data = data;
  plan.normalization = normalization;
  plan.initialWeights = initialWeights;
  plan.isInitFromCheckpoint = isInitFromCheckpoint;
  plan.storedConfig = storedConfig;
  plan.storedDropLast = storedDropLast;
  plan.dataWarnings = dataWarnings;
  if (data.isValidationHeldOut)
    plan.settings.inEffect["split_seed"] = static_cast<double>(data.splitSeed);
  planLength(plan);
  return plan;
}

void RunPlan::checkStoredShape() const {
  const Shape &stored = data.storedShape;
  if (const Shape &shape = manifest.input.shape; stored != shape)
    fail("the images are {}, but this trainer was built for {}; give the "
         "model's input 'crop = [{}, {}]', and build it again",
         formatShape(stored), formatShape(shape), stored[1], stored[2]);
}
