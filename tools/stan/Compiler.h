//===- Compiler.h - From a model file to source code ------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// No MLIR shows here, so that the rest of the tool compiles quickly.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TOOLS_STAN_COMPILER_H
#define STAN_TOOLS_STAN_COMPILER_H

#include "runtime/Options.h"
#include "stan/CodeGen/GpuFeatureLevel.h"
#include "stan/CodeGen/Units.h"

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace stan {

/// What the generated code depends on. Empty or 0 leaves it to the model.
struct CompileOptions {
  std::string model;
  /// What a library calls it; empty for a trainer that is only a program.
  std::string name;
  /// Of a sample, for a Caffe net.
  std::vector<int64_t> inputShape;
  /// Whether to train an ONNX file whose exporter folded trainable parameters.
  bool allowsFolded = false;
  /// The run, if there is one. Its data gives the sizes that a model leaves
  /// open, and its `--init` is converted.
  const TrainOptions *run = nullptr;
  std::string device = "auto";
  std::string precision;
  int64_t batchSize = 0;
  std::string loss;
  std::string optimizer;
  bool clipsGradients = false;
  /// The run's `--set` names and `l1_decay`, which may need code of their own.
  std::vector<std::string> settings;
  int64_t meprop = 0;
  std::vector<std::string> mepropLayers;
  std::vector<std::string> frozen;
  /// Whether to ignore the recipe's meProp.
  bool dropsMeprop = false;
  /// By names such as `fc1.units`.
  std::map<std::string, int64_t> sizes;
  /// Those of them that must also serve narrower trials.
  std::vector<std::string> paddedSizes;
  /// How many trials will run side by side.
  int64_t trials = 1;
  /// Whether to keep notes and warnings back, as another program has shown
  /// them.
  bool isQuiet = false;
  /// The outputs of a new last layer, or "auto" for the data's classes.
  std::string head;
  /// The name of a mean and scale that replace the model's.
  std::string normalization;
  /// -1 leaves these five to the model.
  int64_t cropPadding = -1;
  int64_t flip = -1;
  int64_t cutout = -1;
  int64_t testFlip = -1;
  int64_t augmentTargets = -1;
  /// The revision of the defaults that a stored run began with.
  std::optional<int64_t> defaults;

  std::string memoize = "off";
  std::vector<std::string> memoLayers;
  /// Whether no `memoLayers` means every convolution and hidden dense layer.
  bool memoizesAllHidden = false;
  std::string memoLowering = "auto";
  std::string algorithm = "auto";
  bool libraries = true;
  bool autotunes = false;
  /// How many share each step; 0 for a program without exchanges.
  int64_t ranks = 0;
  /// Whether each rank of a job is to train trials of its own.
  bool spreadsTrials = false;
  std::string parallel;
  int64_t streams = 1;
  /// In GB/s and microseconds.
  double linkBandwidth = 0;
  double linkLatency = 0;
  /// The microseconds of trials, by name.
  std::map<std::string, double> timings;
  /// Whether to compile the trials that `timings` lacks, and not the model.
  bool listsTrials = false;

  /// Has the program read those of the run's settings that are not in every
  /// one.
  void include(const TrainOptions &training);
  void checkUsage() const;
  bool isInexact() const {
    return memoize != "off" && memoize != "auto" && memoize != "exact";
  }
  bool guardsLayers() const { return isInexact() && memoize != "samples"; }
};

/// The choices of `--memoize`.
std::vector<std::string> memoizeNames();

struct GpuLimits {
  /// Such as 90.
  int architecture;
  int multiprocessors;
  int sharedBytes;
  /// Empty if these are the limits of a typical GPU, and not of a real one.
  std::string name = {};

  /// As nvcc spells it. The suffix admits Hopper's own instructions.
  std::string code() const {
    return std::to_string(architecture) + (architecture == 90 ? "a" : "");
  }
};

struct Program {
  bool isCuda;
  /// Whether its arithmetic is too coarse to need correctly rounded functions.
  bool isBF16;
  std::string kernels;
  mlir::stan::Outline outline;
  std::string manifest;
  std::vector<std::string> libraries;
  mlir::stan::GpuFeatureLevel featureLevel;
  std::string name;
  /// As safetensors, or empty: the model's own weights, and those of an
  /// `--init` in another format.
  std::string weights;
  std::string initWeights;
  /// What `CompileOptions::sizes` may name, and whether it can be padded.
  std::map<std::string, bool> sizes;
  bool needsMpi = false;
  /// What `--parallel auto` compared, or empty.
  std::string schemeChoice = {};
  /// The safetensors file that the model names for `weights`, if any.
  std::string weightsSource = {};

  /// Where a project's assembler puts `weights`.
  std::string weightsSymbol() const { return "stan_weights_" + name; }

  /// A whole source file, with the manifest.
  std::string source() const;

  /// The same in at most `limit` files, whose trainer must be given the
  /// manifest and the weights.
  std::vector<std::string> units(size_t limit) const;
};

/// A failure that has already been explained on stderr.
struct Diagnosed : std::exception {
  explicit Diagnosed(int status = 1) : status(status) {}
  int status;
};

/// `options.device` is "cuda" or "cpu". Without `gpu`, a CUDA program suits any
/// GPU from sm_80 on.
Program compile(const CompileOptions &options,
                const std::optional<GpuLimits> &gpu);

/// A C++ name in lower case that is as near as can be to `text`.
std::string toIdentifier(const std::string &text);

} // namespace stan

#endif // STAN_TOOLS_STAN_COMPILER_H
