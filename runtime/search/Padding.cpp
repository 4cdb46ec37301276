//===- Padding.cpp - A narrow model in the memory of a wider one ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/search/Padding.h"
#include "runtime/Text.h"

#include <algorithm>

using namespace stan;
using namespace stan::search;

static const Variable *findVariable(const Manifest &manifest,
                                    std::string_view name,
                                    Variable::Role role) {
  auto found =
      std::ranges::find_if(manifest.variables, [&](const Variable &variable) {
        return variable.name == name && variable.role == role;
      });
  return found == manifest.variables.end() ? nullptr : &*found;
}

/// Moves `narrow` to the corner of `wide` that has the lowest indices.
static bool placeWithin(Variable &narrow, const Variable &wide) {
  // A convolution's taps may be grouped otherwise in a program with more
  // filters.
  if (!wide.shape.empty() && !narrow.shape.empty() &&
      elementCount(std::span(narrow.shape).subspan(1)) ==
          elementCount(std::span(wide.shape).subspan(1))) {
    narrow.shape.resize(wide.shape.size());
    std::ranges::copy(std::span(wide.shape).subspan(1),
                      narrow.shape.begin() + 1);
  }
  narrow.offset = wide.offset;
  narrow.strides = wide.strides;
  return std::ranges::equal(narrow.shape, wide.shape, std::less_equal<>());
}

PaddedModel PaddedModel::make(Manifest model, const Manifest &program) {
  PaddedModel padded;
  constexpr std::string_view Suffix = ".mask";
  for (const Variable &variable : program.variables) {
    if (variable.role != Variable::Role::Parameter ||
        !variable.name.ends_with(Suffix) ||
        findVariable(model, variable.name, variable.role))
      continue;
    const std::string layer =
        variable.name.substr(0, variable.name.size() - Suffix.size());
    if (const Variable *weight =
            findVariable(model, layer + ".weight", variable.role))
      padded.masks.emplace_back(variable).shape = {weight->sourceShape.front()};
  }

  for (Variable &variable : model.variables)
    if (const Variable *wide =
            findVariable(program, variable.name, variable.role);
        !wide || !placeWithin(variable, *wide))
      fail("'{}' does not fit the padded program of its trial; list the sizes "
           "as a choice",
           variable.name);
  model.stateBytes = program.stateBytes;
  model.arenaBytes = program.arenaBytes;
  model.feedBytes = program.feedBytes;
  model.entryRowBytes = program.entryRowBytes;
  model.entries = program.entries;
  model.fill = program.fill;
  model.feeds = program.feeds;
  model.launches = program.launches;
  padded.manifest = std::move(model);
  return padded;
}

void PaddedModel::initialize(Session &session, const RunPlan &plan) const {
  session.setWeights(*plan.initialWeights);
  session.setNormalization(plan.normalization);
  for (const Variable &mask : masks)
    session.write(mask, std::vector<float>(elementCount(mask.shape), 1));
}
