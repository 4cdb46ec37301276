//===- Inference.cpp - Runs a trained model on new samples ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Inference.h"

#include "runtime/RunFolder.h"
#include "runtime/Text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace stan;
using Role = Variable::Role;

Preprocessing Preprocessing::load(const Manifest &model, const Path &folder) {
  RunFolder files(folder);
  if (std::error_code ignored; !exists(files.preprocessing(), ignored))
    fail("'{}' is not the folder of a run: it has no {}", folder.string(),
         files.preprocessing().filename().string());
  return {DataSchema::load(files.schema()),
          Normalization::load(model.input.shape, files.preprocessing())};
}

Weights stan::loadAllWeights(const Manifest &model, const NewestWeights &file) {
  LoadedWeights loaded = loadWeights(model, file.getPath(), file.getName());
  if (!loaded.missing.empty())
    fail("'{}' is from another model than '{}': it lacks {}", file.getName(),
         model.name, formatNames(loaded.missing));
  if (!loaded.unused.empty())
    fail("'{}' is from another model than '{}': it also has {}", file.getName(),
         model.name, formatNames(loaded.unused));
  return std::move(loaded.weights);
}

Shape stan::outputShapeOf(const Manifest &model) {
  auto output =
      std::ranges::find(model.variables, Role::Output, &Variable::role);
  if (output == model.variables.end())
    fail("'{}' has no output to predict", model.name);
  return {output->shape.begin() + 1, output->shape.end()};
}

Dataset stan::makeTable(const Manifest &model, const SampleView &samples,
                        std::span<const std::byte> targets, size_t rows) {
  Dataset table;
  table.storedShape = samples.shape;
  table.inputsAreBytes = samples.areBytes;
  table.trainCount = rows;
  table.inputs.assign(samples.bytes.begin(), samples.bytes.end());
  table.inputs.resize(rows * samples.rowBytes());
  table.targets.assign(targets.begin(), targets.end());
  table.targets.resize(rows * model.target.rowBytes());
  return table;
}

std::vector<float> stan::infer(Session &session, const SampleView &samples) {
  const Manifest &model = session.manifest();
  std::vector<float> outputs;
  outputs.reserve(samples.count() * elementCount(outputShapeOf(model)));
  std::vector<int32_t> ids;
  for (size_t at = 0; at < samples.count(); at += model.batchSize) {
    ids.resize(std::min(model.batchSize, samples.count() - at));
    std::iota(ids.begin(), ids.end(), 0);
    SampleView batch = samples;
    batch.bytes = samples.bytes.subspan(at * samples.rowBytes(),
                                        ids.size() * samples.rowBytes());
    Dataset table = makeTable(model, batch, {}, model.batchSize);
    session.setData(table);
    std::vector<float> more = session.predict(ids);
    outputs.insert(outputs.end(), more.begin(), more.end());
  }
  return outputs;
}

std::vector<double> stan::toProbabilities(const TargetSpec &target,
                                          std::span<const float> outputs) {
  std::vector<double> values(outputs.begin(), outputs.end());
  if (target.binary == TargetSpec::BinaryOutputs::Logits)
    for (double &value : values)
      value = 1 / (1 + std::exp(-value));
  if (target.binary)
    return values;
  auto [least, most] = std::ranges::minmax(values);
  auto sum = [&] { return std::accumulate(values.begin(), values.end(), 0.0); };
  // A softmax that was rounded to bf16 is this far from adding up to 1.
  constexpr double Tolerance = 0x1p-8;
  if (!target.hasClassLogits && least >= 0 && std::abs(sum() - 1) <= Tolerance)
    return values;
  for (double &value : values)
    value = std::exp(value - most);
  double total = sum();
  for (double &value : values)
    value /= total;
  return values;
}

Classification stan::classify(const TargetSpec &target,
                              std::span<const float> outputs) {
  const std::vector<double> probabilities = toProbabilities(target, outputs);
  if (const double first = probabilities.front();
      target.binary && outputs.size() == 1)
    return first > 0.5 ? Classification{1, first}
                       : Classification{0, 1 - first};
  const auto label =
      static_cast<size_t>(std::ranges::max_element(outputs) - outputs.begin());
  return {label, probabilities[label]};
}

std::string stan::nameOfClass(const DataSchema &schema, size_t label) {
  return label < schema.classNames.size() ? schema.classNames[label]
                                          : std::to_string(label);
}
