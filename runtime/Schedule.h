//===- Schedule.h - The learning rate at each step --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_SCHEDULE_H
#define STAN_RUNTIME_SCHEDULE_H

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace stan {

/// Caffe's rate policies, with linear and cosine decay, PyTorch's one cycle and
/// a linear warm-up. Durations of 1 or more count steps; those below 1 are
/// shares of the run.
struct Schedule {
  enum class Kind {
    Constant,
    Step,
    MultiStep,
    Exp,
    Inv,
    Poly,
    Linear,
    Cosine,
    Sigmoid,
    OneCycle
  };

  Kind kind = Kind::Constant;
  /// For `Exp`, 0 stands for the value that ends the run at 1% of the rate.
  double gamma = 0;
  double power = 0;
  double period = 0;
  std::vector<double> milestones;
  double warmup = 0;

  static std::optional<Kind> parseKind(std::string_view name);

  /// What the base rate is multiplied by at `step`, which counts from 0.
  double factor(uint64_t step, uint64_t totalSteps) const;

  /// Whether `factor` depends on `totalSteps`.
  bool dependsOnLength() const;
};

} // namespace stan

#endif // STAN_RUNTIME_SCHEDULE_H
