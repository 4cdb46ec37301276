//===- Findings.h - What one validation pass shows --------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_REPORT_FINDINGS_H
#define STAN_RUNTIME_REPORT_FINDINGS_H

#include "runtime/Session.h"
#include "runtime/report/Chart.h"

#include <map>
#include <utility>

namespace stan::report {

struct Mistake {
  /// The row in the data set.
  int32_t id = 0;
  /// The probability of the wrong class, or the mean squared error.
  double severity = 0;
  /// Two labels, or the pair of values that are furthest apart.
  double truth = 0;
  double predicted = 0;
  /// Which of several binary outputs the labels are of.
  std::optional<size_t> outputIndex = std::nullopt;
};

/// It keeps a bounded amount, however many samples and outputs there are.
struct Findings {
  static constexpr size_t MostMistakes = 24;
  static constexpr size_t MostPoints = 2000;

  /// Of the pass, as from `Session::evaluate`.
  MetricSums sums;
  /// Whether `confusion` counts each of a sample's binary outputs.
  bool isMultiLabel = false;
  /// The number of samples for each true and predicted label that occur.
  std::map<std::pair<size_t, size_t>, size_t> confusion;
  /// For regression, evenly spread outputs against their targets.
  std::vector<Point> points;
  /// The worst first.
  std::vector<Mistake> mistakes;

  static Findings gather(Session &session, const Dataset &data,
                         std::span<const int32_t> ids);
};

} // namespace stan::report

#endif // STAN_RUNTIME_REPORT_FINDINGS_H
