//===- Findings.cpp - What one validation pass shows ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/report/Findings.h"

#include "runtime/Inference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

using namespace stan;
using namespace stan::report;

static void rank(const Mistake &mistake, std::vector<Mistake> &worst) {
  worst.insert(std::ranges::upper_bound(worst, mistake.severity, std::greater(),
                                        &Mistake::severity),
               mistake);
  if (worst.size() > Findings::MostMistakes)
    worst.pop_back();
}

static void addLabelled(int32_t id, Classification predicted, size_t truth,
                        Findings &findings) {
  ++findings.confusion[{truth, predicted.label}];
  if (predicted.label != truth)
    rank({id, predicted.probability, static_cast<double>(truth),
          static_cast<double>(predicted.label)},
         findings.mistakes);
}

/// The sample's mistake, if any, is its surest wrong output.
static void addBinary(int32_t id, std::span<const double> probabilities,
                      std::span<const float> targets, Findings &findings) {
  std::array<std::array<size_t, 2>, 2> counts{};
  Mistake worst{id};
  for (size_t i = 0; i < targets.size(); ++i) {
    const size_t truth = targets[i] > 0.5 ? 1 : 0;
    const size_t predicted = probabilities[i] > 0.5 ? 1 : 0;
    ++counts[truth][predicted];
    const double confidence = std::max(probabilities[i], 1 - probabilities[i]);
    if (predicted != truth && confidence > worst.severity)
      worst = {id, confidence, static_cast<double>(truth),
               static_cast<double>(predicted),
               findings.isMultiLabel ? std::optional(i) : std::nullopt};
  }
  for (size_t truth : {0, 1})
    for (size_t predicted : {0, 1})
      if (counts[truth][predicted] > 0)
        findings.confusion[{truth, predicted}] += counts[truth][predicted];
  if (worst.severity > 0)
    rank(worst, findings.mistakes);
}

static Mistake compare(int32_t id, std::span<const float> outputs,
                       std::span<const float> targets) {
  Mistake mistake{id, 0, targets[0], outputs[0]};
  for (size_t i = 0; i < outputs.size(); ++i) {
    double error = static_cast<double>(outputs[i]) - targets[i];
    mistake.severity += error * error / static_cast<double>(outputs.size());
    if (std::abs(error) > std::abs(mistake.predicted - mistake.truth)) {
      mistake.truth = targets[i];
      mistake.predicted = outputs[i];
    }
  }
  return mistake;
}

/// A stride with a factor in common with `width` would skip whole outputs.
static size_t chooseStride(size_t samples, size_t width) {
  size_t stride = samples * width / Findings::MostPoints + 1;
  while (std::gcd(stride, width) != 1)
    ++stride;
  return stride;
}

Findings Findings::gather(Session &session, const Dataset &data,
                          std::span<const int32_t> ids) {
  const TargetSpec &target = session.manifest().target;
  size_t width = elementCount(outputShapeOf(session.manifest()));
  bool hasLabels =
      target.kind == TargetSpec::Kind::Labels && width == target.classes;
  bool hasValues = target.kind == TargetSpec::Kind::Values && !target.tokens &&
                   width == elementCount(target.shape);
  Findings findings;
  if (!hasLabels && !hasValues) {
    findings.sums = session.evaluate(ids);
    return findings;
  }

  findings.isMultiLabel = target.binary && width > 1 && !data.areTargetsOneHot;
  size_t stride = chooseStride(ids.size(), width);
  size_t nextPoint = 0;
  std::vector<float> values(width);
  auto add = [&](int32_t id, std::span<const float> outputs,
                 const std::byte *row) {
    if (!std::ranges::all_of(outputs, [](float x) { return std::isfinite(x); }))
      return;
    if (hasLabels) {
      int32_t label = 0;
      std::memcpy(&label, row, sizeof(label));
      return addLabelled(id, classify(target, outputs), label, findings);
    }
    std::memcpy(values.data(), row, target.rowBytes());
    if (target.binary && data.areTargetsOneHot)
      return addLabelled(id, classify(target, outputs),
                         std::ranges::max_element(values) - values.begin(),
                         findings);
    if (target.binary)
      return addBinary(id, toProbabilities(target, outputs), values, findings);
    rank(compare(id, outputs, values), findings.mistakes);
    for (; nextPoint < width; nextPoint += stride)
      findings.points.push_back({values[nextPoint], outputs[nextPoint]});
    nextPoint -= width;
  };
  findings.sums = session.evaluate(
      ids, [&](std::span<const int32_t> batch, std::span<const float> outputs) {
        std::vector<std::byte> targets =
            session.readTargets(batch.front(), batch.size());
        for (size_t i = 0; i < batch.size(); ++i)
          add(batch[i], outputs.subspan(i * width, width),
              &targets[i * target.rowBytes()]);
      });
  return findings;
}
