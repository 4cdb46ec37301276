//===- Schedule.cpp - The learning rate at each step ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Schedule.h"

#include "runtime/abi/RecipeSchema.h"

#include <algorithm>
#include <cmath>
#include <numbers>

using namespace stan;

std::optional<Schedule::Kind> Schedule::parseKind(std::string_view name) {
  const auto *found = std::ranges::find(ScheduleNames, name);
  if (found == ScheduleNames.end())
    return std::nullopt;
  return static_cast<Kind>(found - ScheduleNames.begin());
}

static bool isShare(double duration) { return duration > 0 && duration < 1; }

static double inSteps(double duration, double total) {
  return isShare(duration) ? std::max(1.0, std::round(duration * total))
                           : duration;
}

static double followCosine(double from, double to, double share) {
  return to + (from - to) * (1 + std::cos(std::numbers::pi * share)) / 2;
}

/// As in PyTorch, the peak may lie between two steps.
static double cycleOnce(const Schedule &schedule, double step, double total) {
  constexpr double LastOverFirst = 1e-4;
  double peak = schedule.period * (isShare(schedule.period) ? total : 1) - 1;
  if (step == peak)
    return 1;
  if (step < peak)
    return followCosine(schedule.gamma, 1, step / peak);
  return followCosine(1, schedule.gamma * LastOverFirst,
                      (step - peak) / (total - 1 - peak));
}

static double decay(const Schedule &schedule, double step, double total) {
  using enum Schedule::Kind;
  switch (schedule.kind) {
  case Step:
    return std::pow(schedule.gamma,
                    std::floor(step / inSteps(schedule.period, total)));
  case MultiStep: {
    double product = 1;
    for (double milestone : schedule.milestones)
      product *= step >= inSteps(milestone, total) ? schedule.gamma : 1;
    return product;
  }
  case Exp:
    return schedule.gamma == 0 ? std::pow(0.01, step / total)
                               : std::pow(schedule.gamma, step);
  case Inv:
    return std::pow(1 + schedule.gamma * step, -schedule.power);
  case Poly:
    return std::pow(1 - step / total, schedule.power);
  case Linear:
    return 1 - step / total;
  case Cosine:
    return (1 + std::cos(std::numbers::pi * step / total)) / 2;
  case OneCycle:
    return cycleOnce(schedule, step, total);
  case Sigmoid:
    return 1 / (1 + std::exp(schedule.gamma *
                             (inSteps(schedule.period, total) - step)));
  case Constant:
    break;
  }
  return 1;
}

double Schedule::factor(uint64_t step, uint64_t totalSteps) const {
  auto now = static_cast<double>(step);
  auto total = static_cast<double>(totalSteps);
  double rise = inSteps(warmup, total);
  return (now < rise ? (now + 1) / rise : 1) * decay(*this, now, total);
}

bool Schedule::dependsOnLength() const {
  return kind == Kind::Poly || kind == Kind::Linear || kind == Kind::Cosine ||
         kind == Kind::OneCycle || (kind == Kind::Exp && gamma == 0) ||
         isShare(warmup) || isShare(period) ||
         std::ranges::any_of(milestones, isShare);
}
