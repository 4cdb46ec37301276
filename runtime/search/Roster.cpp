//===- Roster.cpp - Each trial's run, from one reading of the data --------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Roster.h"
#include "runtime/Text.h"

#include <utility>

using namespace stan;
using namespace stan::search;

Roster::Roster(Agenda given, TrainOptions options,
               std::optional<Path> storedConfig)
    : trials(std::move(given)), common(std::move(options)) {
  for (const std::string &text : trials.manifests)
    manifests.push_back(Manifest::parse(text));
  for (size_t trial = 0; trial < trials.trials.size(); ++trial)
    Settings::resolve(modelOf(trial).manifest, optionsOf(trial));

  first = RunPlan::makeWithoutFolder(modelOf(0).manifest, optionsOf(0),
                                     /*isSelecting=*/!trials.keepsAll,
                                     std::move(storedConfig));
  first.checkStoredShape();
  for (const Manifest &model : manifests)
    checkSizes(model);

  std::vector<std::byte> inputs = std::exchange(first.data.inputs, {});
  data = first.data;
  data.inputs = std::move(inputs);
  first.data.releaseSamples();
}

void Roster::checkSizes(const Manifest &model) const {
  const TargetSpec &target = first.manifest.target;
  if (model.target.classes != target.classes ||
      model.target.shape != target.shape)
    fail("the size of the model's output cannot be searched, as the data sets "
         "it");
  for (const Variable &variable : model.variables)
    if (auto given = first.initialWeights->find(variable.name);
        variable.holdsWeights() && given != first.initialWeights->end() &&
        given->second.size() != elementCount(variable.shape))
      fail("'{}' starts from given weights, so its size cannot be searched",
           variable.name);
}

TrainOptions Roster::optionsOf(size_t trial) const {
  TrainOptions options = common;
  options.overrides = trials.trials[trial].overrides;
  options.layerSettings = trials.trials[trial].layerSettings;
  if (!programOf(trial).isGuarded())
    options.memoMemory.reset();
  return options;
}

PaddedModel Roster::modelOf(size_t trial) const {
  const TrialSpec &spec = trials.trials[trial];
  if (spec.model == spec.program)
    return {manifests[spec.model], {}};
  return PaddedModel::make(manifests[spec.model], manifests[spec.program]);
}

RunPlan Roster::planOf(size_t trial) const {
  return first.vary(modelOf(trial).manifest, optionsOf(trial));
}

uint64_t Roster::toStep(const RunPlan &plan, uint64_t resource) const {
  return trials.resourceSteps > 0 ? resource * trials.resourceSteps
                                  : plan.calendar.firstStepOf(resource);
}

double Roster::toResource(const RunPlan &plan, uint64_t step) const {
  return trials.resourceSteps > 0
             ? static_cast<double>(step) /
                   static_cast<double>(trials.resourceSteps)
             : plan.calendar.countEpochs(step);
}
