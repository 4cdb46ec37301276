//===- NanSearch.cpp - Finds the layer that produced a NaN ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Training is deterministic, so a bisection from the last checkpoint finds the
// first step that is not finite. A second bisection repeats that step with the
// layers after some index bypassed: their parameters are 0, and each op with
// singularities gets operands of 1. Those layers pass NaN and infinity on as
// NaN, and produce none. So fused kernels need no checks of their own.
//
//===----------------------------------------------------------------------===//

#include "runtime/NanSearch.h"

#include "runtime/Signals.h"
#include "runtime/Text.h"

#include <algorithm>
#include <cmath>
#include <set>

using namespace stan;
using Role = Variable::Role;

static bool areFinite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float x) { return std::isfinite(x); });
}

/// The least number from `first` to `last` for which `fails` holds. It holds
/// for `last`, and for all numbers after the result.
static uint64_t findFirstFailure(uint64_t first, uint64_t last,
                                 const std::function<bool(uint64_t)> &fails) {
  while (first < last) {
    if (SignalGuard::isStopRequested())
      fail("interrupted");
    const uint64_t middle = first + (last - first) / 2;
    if (fails(middle))
      last = middle;
    else
      first = middle + 1;
  }
  return first;
}

static std::string describeLayer(const ProbeSpec &probe) {
  return probe.layer.empty()
             ? formatText("an unnamed {}", probe.op)
             : formatText("layer '{}' ({})", probe.layer, probe.op);
}

namespace {
class NanSearch {
public:
  NanSearch(const RunPlan &plan, Session &session, Stepper &stepper,
            const RunFolder &directory)
      : plan(plan), probes(plan.manifest.probes), session(session),
        stepper(stepper), directory(directory),
        snapshot(directory.checkpoint().concat(".replay")) {}
  NanSearch(const NanSearch &) = delete;
  NanSearch &operator=(const NanSearch &) = delete;
  ~NanSearch() {
    std::error_code ignored;
    std::filesystem::remove(snapshot, ignored);
  }

  std::string run();

private:
  bool isLossFinite() const {
    return std::isfinite(session.trainingSums().loss);
  }
  std::set<std::string> findNonFiniteWeights() const;
  bool isStateFinite() const {
    return isLossFinite() && findNonFiniteWeights().empty();
  }

  void rewindToCheckpoint();
  void trainUntil(uint64_t endStep);
  /// Leaves the state before that step in `snapshot`.
  uint64_t findFailingStep();

  /// These two leave the first `activeCount` of `probes` as they are.
  void setBypass(std::string_view variable, size_t activeCount);
  void bypassLayers(size_t activeCount);

  std::string searchForward(const std::function<bool(uint64_t)> &fails,
                            std::string_view when);
  std::string searchTraining();

  const RunPlan &plan;
  const std::vector<ProbeSpec> &probes;
  Session &session;
  Stepper &stepper;
  const RunFolder &directory;
  Path snapshot;
};
} // namespace

std::set<std::string> NanSearch::findNonFiniteWeights() const {
  std::set<std::string> names;
  for (const auto &[name, values] : session.weights())
    if (!areFinite(values))
      names.insert(name);
  return names;
}

void NanSearch::rewindToCheckpoint() {
  if (directory.hasCheckpoint()) {
    stepper.state = loadCheckpoint(session, directory.checkpoint());
    return;
  }
  stepper.state = {};
  for (const Variable &variable : plan.manifest.variables)
    if (variable.role == Role::Optimizer || variable.role == Role::Metric)
      session.write(variable, std::vector<float>(elementCount(variable.shape)));
  session.setWeights(drawWeights(plan.manifest, plan.settings.seed));
  session.setWeights(*plan.initialWeights);
}

void NanSearch::trainUntil(uint64_t endStep) {
  auto isRunning = [](uint64_t) { return !SignalGuard::isStopRequested(); };
  try {
    while (stepper.state.step < endStep && isRunning(0))
      stepper.advance(endStep, isRunning);
  } catch (const Divergence &) {
    // The caller reads the loss itself.
    return;
  }
}

/// Each replay starts from the last finite state, so all of them together are
/// no longer than the run since its checkpoint.
uint64_t NanSearch::findFailingStep() {
  const uint64_t lastStep = stepper.state.step;
  rewindToCheckpoint();
  stepper.save(snapshot, Durability::Unsynced);
  return findFirstFailure(stepper.state.step + 1, lastStep, [&](uint64_t step) {
    trainUntil(step);
    const bool isFinite = isStateFinite();
    if (isFinite)
      stepper.save(snapshot, Durability::Unsynced);
    else
      stepper.state = loadCheckpoint(session, snapshot);
    return !isFinite;
  });
}

void NanSearch::setBypass(std::string_view variable, size_t activeCount) {
  const auto count = static_cast<float>(probes.size() - activeCount);
  for (const Variable &candidate : plan.manifest.variables)
    if (candidate.role == Role::Probe && candidate.name == variable)
      session.write(candidate, {&count, 1});
}

void NanSearch::bypassLayers(size_t activeCount) {
  setBypass("bypassed_layers", activeCount);
  std::set<std::string_view> names;
  for (const ProbeSpec &probe : std::span(probes).subspan(activeCount))
    names.insert(probe.parameters.begin(), probe.parameters.end());
  for (const Variable &variable : plan.manifest.variables)
    if (variable.holdsWeights() && names.contains(variable.name))
      session.write(variable, std::vector<float>(elementCount(variable.shape)));
}

std::string NanSearch::searchForward(const std::function<bool(uint64_t)> &fails,
                                     std::string_view when) {
  const uint64_t activeCount = findFirstFailure(0, probes.size(), fails);
  if (activeCount == 0)
    return formatText("NaN or infinity arises before {}, or in the loss, in {}",
                      describeLayer(probes.front()), when);
  return formatText("{} is the first to produce NaN or infinity, in {}",
                    describeLayer(probes[activeCount - 1]), when);
}

std::string NanSearch::searchTraining() {
  const uint64_t step = findFailingStep();
  auto repeatStep = [&](size_t activeLayers, size_t activeGradients) {
    stepper.state = loadCheckpoint(session, snapshot);
    bypassLayers(activeLayers);
    setBypass("bypassed_gradients", activeGradients);
    trainUntil(step);
  };
  const size_t all = probes.size();
  repeatStep(all, all);
  if (!isLossFinite())
    return searchForward(
        [&](uint64_t activeCount) {
          repeatStep(activeCount, all);
          return !isLossFinite();
        },
        formatText("the forward pass of step {}", step));

  const std::set<std::string> nonFinite = findNonFiniteWeights();
  if (nonFinite.empty())
    return "";
  const uint64_t activeCount = findFirstFailure(0, all, [&](uint64_t count) {
    repeatStep(all, count);
    return !findNonFiniteWeights().empty();
  });
  if (activeCount > 0)
    return formatText("{} is the first to produce NaN or infinity, in the "
                      "backward pass of step {}",
                      describeLayer(probes[activeCount - 1]), step);
  for (size_t index = all; index-- > 0;)
    for (const std::string &name : probes[index].parameters)
      if (nonFinite.contains(name))
        return formatText("{} is the first to produce NaN or infinity, in the "
                          "gradient or update of '{}' in step {}",
                          describeLayer(probes[index]), name, step);
  return "";
}

std::string NanSearch::run() {
  if (!isStateFinite())
    return searchTraining();
  const Weights weights = session.weights();
  return searchForward(
      [&](uint64_t activeCount) {
        session.setWeights(weights);
        bypassLayers(activeCount);
        return !std::isfinite(session.evaluate(stepper.validationIds).loss);
      },
      "evaluation");
}

std::string stan::findNanSource(const RunPlan &plan, Session &session,
                                Stepper &stepper, const RunFolder &directory) {
  if (plan.manifest.probes.empty())
    return "";
  try {
    return NanSearch(plan, session, stepper, directory).run();
  } catch (const Error &) {
    // The divergence itself is still to be reported.
    return "";
  }
}
