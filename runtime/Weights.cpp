//===- Weights.cpp - Parameters: drawn, loaded and saved ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Weights.h"

#include "runtime/Random.h"
#include "runtime/Safetensors.h"
#include "runtime/Text.h"

#include <algorithm>

using namespace stan;

static double draw(const Variable &variable, RandomStream &random) {
  if (variable.initDensity < 1 &&
      (random.uniform() + 1) / 2 >= variable.initDensity)
    return 0;
  double unit = 1;
  if (variable.init == Variable::Init::Uniform)
    unit = random.uniform();
  else if (variable.init == Variable::Init::Normal)
    unit = random.normal();
  return variable.initMean + variable.initScale * unit;
}

Weights stan::drawWeights(const Manifest &manifest, uint64_t seed) {
  Weights weights;
  for (const Variable &variable : manifest.variables) {
    if (variable.role != Variable::Role::Parameter)
      continue;
    RandomStream random(seed, "init:" + variable.name);
    std::vector<float> &values = weights[variable.name];
    values.resize(elementCount(variable.shape));
    for (float &value : values)
      value = static_cast<float>(draw(variable, random));
    if (variable.initZeroRow) {
      const size_t rowSize = values.size() / variable.shape.front();
      std::ranges::fill(
          std::span(values).subspan(*variable.initZeroRow * rowSize, rowSize),
          0.0F);
    }
  }
  return weights;
}

LoadedWeights stan::loadWeights(const Manifest &manifest, const Path &path,
                                std::string shownAs) {
  if (shownAs.empty())
    shownAs = path.string();
  SafetensorsReader reader(path, shownAs);
  LoadedWeights loaded;
  for (const Variable &variable : manifest.variables) {
    if (variable.role != Variable::Role::Parameter)
      continue;
    auto found = reader.tensors().find(variable.name);
    if (found == reader.tensors().end()) {
      loaded.missing.push_back(variable.name);
      continue;
    }
    const TensorEntry &tensor = found->second;
    if (tensor.shape != variable.sourceShape)
      fail("'{}' in '{}' has shape {}, but the model needs {}", tensor.name,
           shownAs, formatShape(tensor.shape),
           formatShape(variable.sourceShape));
    loaded.weights[variable.name] = reader.readFloats(tensor);
  }
  for (const auto &[name, tensor] : reader.tensors())
    if (!loaded.weights.contains(name))
      loaded.unused.push_back(name);
  if (loaded.weights.empty())
    fail("'{}' has none of the model's parameters: it holds {}, and the model "
         "needs {}",
         shownAs,
         loaded.unused.empty() ? "nothing" : formatNames(loaded.unused),
         formatNames(loaded.missing));
  return loaded;
}

std::string stan::makeWeightsHeader(std::span<const TensorEntry> tensors) {
  return makeSafetensorsHeader(
      tensors, {{"stan_format", "weights"}, {"stan_version", "1"}});
}

void stan::saveWeights(const Manifest &manifest, const Weights &weights,
                       const Path &path) {
  std::vector<TensorEntry> tensors;
  for (const Variable &variable : manifest.variables)
    if (variable.role == Variable::Role::Parameter)
      tensors.push_back({variable.name, "F32", variable.sourceShape,
                         bytesOf(weights.at(variable.name)).size()});
  AtomicFile file(path);
  file.append(bytesOf(makeWeightsHeader(tensors)));
  for (const TensorEntry &tensor : tensors)
    file.append(bytesOf(weights.at(tensor.name)));
  file.commit();
}
