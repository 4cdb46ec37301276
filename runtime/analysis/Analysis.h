//===- Analysis.h - Whether memoization would pay ---------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_ANALYSIS_ANALYSIS_H
#define STAN_RUNTIME_ANALYSIS_ANALYSIS_H

#include "runtime/Manifest.h"
#include "runtime/analysis/Statistics.h"

namespace stan::analysis {

/// The terms of the thesis's formula 5.1, in seconds a step.
struct Prediction {
  /// tf + tb.
  double dense = 0;
  /// te: what a measuring step takes beyond a dense one.
  double recording = 0;
  /// ti: what a reusing step takes less than a dense one. It may be negative.
  double saved = 0;

  /// With one reusing epoch a period. Without a warm-up, the run's length
  /// cancels out.
  double speedUp() const { return dense / (dense - (saved - recording) / 2); }
};

/// A trainer with the guard `last` on some layers, timed against the dense one.
struct Probe {
  std::vector<std::string> layers;
  size_t entryRowBytes = 0;
  /// From the best round of each kind of step.
  Prediction likely;
  /// From this trainer's median rounds, against the best dense or measuring
  /// one.
  Prediction cautious;

  static constexpr double LeastClearSpeedUp = 1.05;
  bool isClearGain() const { return cautious.speedUp() >= LeastClearSpeedUp; }
};

struct LayerAnalysis {
  std::string name;
  size_t neurons = 0;
  size_t followed = 0;
  /// What the compiler says of its product.
  std::string lowering;
  LayerStatistics statistics;
  /// Of each guard's entries, for the whole training set.
  std::array<size_t, GuardNames.size()> entryBytes = {};
  /// Measured: how much shorter its reuse makes a reusing step.
  double skippedSeconds = 0;
  /// If it alone were guarded. The guards' costs are apportioned by bytes.
  Prediction prediction;
};

struct Recommendation {
  /// For `stan train`.
  std::vector<std::string> flags;
  std::string reason;

  /// The flags, quoted for a shell.
  std::string commandLine() const;
};

struct Analysis {
  /// `manifests` are of one model with each guard on the same layers.
  /// `guarded` is what the first of them observed.
  Analysis(std::span<const Manifest> manifests, Observation guarded,
           Observation dense);

  /// The layers that seem to pay, if a trial of just those may be a clear gain
  /// and has not been made. Otherwise none.
  std::vector<std::string> findLayersWorthTrial() const;
  void addTrial(const Manifest &manifest, const Observation &observed);

  Recommendation recommend() const;
  /// Over all neurons of all layers.
  double shareAboveHalf() const;

  /// docs/analyze.md describes both.
  std::string toJson() const;
  std::string toHtml() const;

  Manifest model;
  Observation guarded, dense;
  std::vector<LayerAnalysis> layers;
  /// The first guards all of `layers`.
  std::vector<Probe> trials;
  /// As `--memo-lowering` gave it.
  std::string lowering = "auto";
};

} // namespace stan::analysis

#endif // STAN_RUNTIME_ANALYSIS_ANALYSIS_H
