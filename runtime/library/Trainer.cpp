//===- Trainer.cpp - A compiled model as a library ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "stan/Trainer.h"

#include "runtime/Checkpoint.h"
#include "runtime/Inference.h"
#include "runtime/NewestWeights.h"
#include "runtime/OutputFiles.h"
#include "runtime/RunFolder.h"
#include "runtime/Text.h"
#include "runtime/library/Arguments.h"

#include <cmath>
#include <numeric>

using namespace stan;
using Role = Variable::Role;

/// What a model that has been given no run does to its inputs. Absent if that
/// must be measured on a data set or read from a file.
static std::optional<Preprocessing>
findOwnPreprocessing(const InputSpec &input) {
  auto isMeasured = [](const std::optional<RecipeValue> &value) {
    return value && std::holds_alternative<std::string>(*value);
  };
  if (isMeasured(input.mean) || isMeasured(input.scale) || input.meanFile)
    return std::nullopt;
  Dataset none;
  none.storedShape = input.shape;
  none.inputsAreBytes = none.inputsAreRaw = true;
  return Preprocessing{static_cast<const DataSchema &>(none),
                       Normalization::make(input, none)};
}

static Preprocessing makeIdentity(const InputSpec &input) {
  Dataset none;
  none.storedShape = input.shape;
  return {static_cast<const DataSchema &>(none),
          Normalization::make(input, none)};
}

static Manifest parseUnsharded(std::string_view text) {
  Manifest model = Manifest::parse(text);
  if (model.sharding.own)
    fail("'{}' was built with --ranks, and so trains only as a program",
         model.name);
  return model;
}

class Trainer::Impl {
public:
  Impl(const CompiledModel &compiled, const TrainerOptions &options)
      : model(parseUnsharded(compiled.manifest)),
        settings(resolveSettings(model, options)),
        session(model, settings, compiled.makeDevice({options.threads})),
        identity(makeIdentity(model.input)),
        preprocessing(findOwnPreprocessing(model.input).value_or(identity)) {
    if (compiled.weights.empty())
      return;
    MemoryFile file(bytesOf(compiled.weights));
    session.setWeights(
        stan::loadWeights(model, file.path(), model.name + "'s weights")
            .weights);
  }

  void checkCanStep() const;
  void checkAccepts(bool areBytes) const;
  /// Readies the device for inputs of one type.
  void normalize(bool areBytes);
  void adopt(Preprocessing loaded);

  Manifest model;
  Settings settings;
  Session session;
  Preprocessing identity;
  Preprocessing preprocessing;
  /// What the device holds.
  const Normalization *inUse = nullptr;

  Dataset batch;
  std::vector<int32_t> batchIds;
  uint64_t step = 0;
};

void Trainer::Impl::checkCanStep() const {
  if (batchIds.empty())
    fail("there is no batch to step on; call feed() first");
  if (model.isGuarded())
    fail("'{}' was built with --memoize {}, which needs the whole data set; "
         "rebuild it without, or use its trainer program",
         model.name, model.guard);
  if (!settings.schedule.dependsOnLength())
    return;
  if (settings.steps == 0)
    fail("the learning rate's schedule depends on the length of the run; give "
         "the setting 'steps', or set 'schedule' to 'constant'");
  if (step >= settings.steps)
    fail("the schedule has ended, after {} steps; raise the setting 'steps'",
         settings.steps);
}

void Trainer::Impl::checkAccepts(bool areBytes) const {
  if (areBytes && !preprocessing.schema.inputsAreRaw)
    fail("'{}' has no mean and scale for bytes; pass floats that are already "
         "normalised, or load a run that was trained on bytes",
         model.name);
}

void Trainer::Impl::normalize(bool areBytes) {
  checkAccepts(areBytes);
  bool areRaw = areBytes || !preprocessing.schema.inputsAreBytes;
  const Normalization *wanted =
      &(areRaw ? preprocessing : identity).normalization;
  if (wanted != inUse)
    session.setNormalization(*wanted);
  inUse = wanted;
}

void Trainer::Impl::adopt(Preprocessing loaded) {
  preprocessing = std::move(loaded);
  inUse = nullptr;
}

Trainer::Trainer(const CompiledModel &model, const TrainerOptions &options)
    : impl(std::make_unique<Impl>(model, options)) {}
Trainer::Trainer(Trainer &&) noexcept = default;
Trainer &Trainer::operator=(Trainer &&) noexcept = default;
Trainer::~Trainer() = default;

size_t Trainer::batchSize() const { return impl->model.batchSize; }
Shape Trainer::inputShape() const { return impl->model.input.shape; }
Shape Trainer::outputShape() const { return outputShapeOf(impl->model); }
uint64_t Trainer::stepsTaken() const { return impl->step; }

std::vector<std::string> Trainer::classNames() const {
  return impl->preprocessing.schema.classNames;
}

void Trainer::feed(Inputs inputs, Targets targets) {
  const Manifest &model = impl->model;
  CheckedInputs checked(model, inputs);
  if (checked.count == 0 || checked.count > model.batchSize)
    fail("a batch of '{}' has 1 to {} samples, but this one has {}", model.name,
         model.batchSize, checked.count);
  impl->checkAccepts(checked.areBytes);
  impl->batch =
      makeTable(model, {checked.bytes, checked.areBytes, model.input.shape},
                checkTargets(model, targets, checked.count), model.batchSize);
  impl->batchIds.resize(checked.count);
  std::iota(impl->batchIds.begin(), impl->batchIds.end(), 0);
}

double Trainer::step() {
  impl->checkCanStep();
  Session &session = impl->session;
  impl->normalize(impl->batch.inputsAreBytes);
  session.setData(impl->batch);
  session.clearTrainingSums();
  // Masks follow from the epoch and the sample's id. Every batch has the same
  // ids, so each is an epoch.
  session.train(
      {impl->batchIds, {}},
      {impl->step, impl->step, std::max<uint64_t>(impl->settings.steps, 1)},
      [](size_t) { return true; });
  ++impl->step;
  double loss = session.trainingSums().loss;
  if (!std::isfinite(loss))
    fail("training diverged: the loss of step {} is {}; try a lower 'lr'",
         impl->step, loss);
  return loss / static_cast<double>(impl->batchIds.size());
}

std::vector<float> Trainer::predict(Inputs inputs) {
  CheckedInputs checked(impl->model, inputs);
  impl->normalize(checked.areBytes);
  return infer(impl->session,
               {checked.bytes, checked.areBytes, impl->model.input.shape});
}

std::vector<float> Trainer::predictProbabilities(Inputs inputs) {
  const TargetSpec &target = impl->model.target;
  if (target.kind != TargetSpec::Kind::Labels && !target.binary)
    fail("'{}' is no classifier, so its outputs have no probabilities; use "
         "predict()",
         impl->model.name);
  std::vector<float> outputs = predict(inputs);
  const size_t width = elementCount(outputShape());
  for (size_t first = 0; first < outputs.size(); first += width) {
    const std::span<float> row = std::span(outputs).subspan(first, width);
    std::ranges::transform(
        toProbabilities(target, row), row.begin(),
        [](double value) { return static_cast<float>(value); });
  }
  return outputs;
}

void Trainer::save(const Path &folder) {
  RunFolder files(folder);
  std::error_code error;
  if (isWrittenByStan(files.config()))
    fail("'{}' holds a run of 'stan train'; save to another folder",
         folder.string());
  for (const Path &path : {files.schema(), files.preprocessing(),
                           files.checkpoint(), files.weights()})
    checkReplaceable(path);
  Weights weights = impl->session.weights();
  for (const auto &[name, values] : weights)
    if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); }))
      fail(
          "training diverged, so nothing was saved: '{}' holds NaN or infinity",
          name);
  if (std::filesystem::create_directories(folder, error); error)
    fail("cannot make '{}': {}", folder.string(), error.message());

  impl->normalize(impl->preprocessing.schema.inputsAreBytes);
  impl->preprocessing.schema.save(files.schema());
  impl->preprocessing.normalization.save(impl->model.input.shape,
                                         files.preprocessing());
  saveCheckpoint(impl->session, {impl->step, 0, ""}, files.checkpoint());
  saveWeights(impl->model, weights, files.weights());
}

void Trainer::load(const Path &folder) {
  Preprocessing preprocessing = Preprocessing::load(impl->model, folder);
  CheckpointArrays saved(RunFolder(folder).checkpoint());
  std::vector<std::pair<const Variable *, std::span<const float>>> state;
  for (const Variable &variable : impl->model.variables) {
    if (variable.role == Role::Optimizer && !saved.has(variable))
      fail("'{}' was trained with another optimizer than {}; use loadWeights()",
           folder.string(), impl->model.optimizer);
    // These have a slot for each sample of a batch, whose size may differ.
    if (variable.role != Role::Metric && !variable.isTransient())
      state.emplace_back(&variable, saved.valuesOf(variable));
  }
  for (const auto &[variable, values] : state)
    impl->session.write(*variable, values);
  impl->adopt(std::move(preprocessing));
  impl->step = saved.step;
}

void Trainer::loadWeights(const Path &path) {
  std::error_code ignored;
  bool isFolder = std::filesystem::is_directory(path, ignored);
  Weights weights = loadAllWeights(
      impl->model, NewestWeights(isFolder ? RunFolder(path).weights() : path));
  if (isFolder)
    impl->adopt(Preprocessing::load(impl->model, path));
  impl->session.setWeights(weights);
}
