//===- Agenda.cpp - The trials of a search, and their schedule ------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Agenda.h"
#include "runtime/RecipeJson.h"

using namespace stan;
using namespace stan::search;
using nlohmann::json;

std::string Agenda::serialize() const {
  json root = {{"resource_steps", resourceSteps},
               {"finalists", finalists},
               {"manifests", manifests}};
  for (const Bracket &bracket : brackets) {
    json &rungs = root["brackets"].emplace_back();
    for (const Rung &rung : bracket)
      rungs.push_back({rung.trials, rung.resource});
  }
  for (const TrialSpec &trial : trials)
    root["trials"].push_back({toJson(trial.drawn), toJson(trial.overrides),
                              trial.layerSettings, trial.model, trial.program,
                              trial.flags});
  for (const Axis &axis : axes)
    root["axes"].push_back(json::array({axis.name, axis.isLogarithmic}));
  return root.dump();
}

Agenda Agenda::parse(std::string_view text) {
  json root = json::parse(text);
  Agenda agenda;
  agenda.resourceSteps = root.at("resource_steps");
  agenda.finalists = root.at("finalists");
  root.at("manifests").get_to(agenda.manifests);
  for (const json &rungs : root.at("brackets")) {
    Bracket &bracket = agenda.brackets.emplace_back();
    for (const json &rung : rungs)
      bracket.push_back({rung.at(0), rung.at(1)});
  }
  for (const json &trial : root.at("trials"))
    agenda.trials.push_back({parseRecipe(trial.at(0)), parseRecipe(trial.at(1)),
                             trial.at(2), trial.at(3), trial.at(4),
                             trial.at(5)});
  for (const json &axis : root["axes"])
    agenda.axes.push_back({axis.at(0), axis.at(1)});
  return agenda;
}
