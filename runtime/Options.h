//===- Options.h - The flags of a training run ------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_OPTIONS_H
#define STAN_RUNTIME_OPTIONS_H

#include "runtime/Recipe.h"
#include "runtime/data/DataOptions.h"

#include <map>
#include <optional>
#include <string>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
} // namespace CLI

namespace stan {

/// What the user asked for. Nothing here is compiled in.
struct TrainOptions {
  std::string data;
  std::string out;
  /// A file of weights to start from, or empty.
  std::string init;
  /// A Caffe mean file that replaces the model's mean, or empty.
  std::string mean;
  /// A built trainer's `--normalize`; `stan` compiles its own in.
  std::string normalization;
  std::string label;
  std::optional<DecimalMark> decimal;
  /// The safetensors file that `stan` made of `init`, if that is another
  /// format.
  std::string convertedInit;
  /// A safetensors file of the model's own weights, which `init` overrides.
  std::string modelWeights;
  /// The file that the model names for `modelWeights`, if any.
  std::string modelWeightsSource;
  /// The most bytes of samples to hold, on the host or on the device.
  size_t dataMemory = SIZE_MAX;
  /// The most bytes of entries to hold on the device.
  std::optional<size_t> memoMemory;
  /// The most bytes of `--memoize exact`'s tables to keep in the cache.
  size_t memoCache = 10'000'000'000;
  bool resume = false;
  bool explains = false;
  /// 0 means one per core.
  int threads = 0;
  /// How many runs to make, with consecutive seeds; 0 for a single run's
  /// folder.
  size_t seeds = 0;
  /// The most trials to run at once, if not what suits the device.
  std::optional<size_t> pack;
  /// If absent, the interval follows from what a checkpoint costs.
  std::optional<double> checkpointSeconds;
  /// In seconds; 0 waits for ever.
  double rankTimeout = 120;
  /// The flags that override the model's recipe; only those that were given.
  Recipe overrides;
  /// From `--set`.
  std::map<std::string, double> layerSettings;

  /// With `resume`, this reads the decisions of the run in `out`.
  DataOptions dataOptions() const;
};

void addDecimalOption(CLI::App &app, std::optional<DecimalMark> &decimal);

/// Parsing `app` then fills `options`, and refuses values out of range.
void addTrainOptions(CLI::App &app, TrainOptions &options);

struct PredictOptions {
  std::string run;
  std::string input;
  /// An .npy or .csv file, or empty.
  std::string out;
  std::optional<DecimalMark> decimal;
  int threads = 0;
  size_t beam = 1;
  /// Whether to reject inputs on another scale than the training data.
  bool checksScale = true;
};

/// All but `run`, which each command names in its own way.
void addPredictOptions(CLI::App &app, PredictOptions &options);

} // namespace stan

#endif // STAN_RUNTIME_OPTIONS_H
