//===- Inference.h - Runs a trained model on new samples --------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_INFERENCE_H
#define STAN_RUNTIME_INFERENCE_H

#include "runtime/NewestWeights.h"
#include "runtime/Session.h"

namespace stan {

/// What a run did to its inputs.
struct Preprocessing {
  DataSchema schema;
  Normalization normalization;

  static Preprocessing load(const Manifest &model, const Path &folder);
};

/// As `loadWeights`, but the file must have the model's parameters and no more.
Weights loadAllWeights(const Manifest &model, const NewestWeights &file);

/// Of one sample.
Shape outputShapeOf(const Manifest &model);

/// Row-major samples in the caller's memory, of `uint8_t` or of `float`.
struct SampleView {
  std::span<const std::byte> bytes;
  bool areBytes;
  Shape shape;

  size_t rowBytes() const {
    return elementCount(shape) * (areBytes ? 1 : sizeof(float));
  }
  size_t count() const { return bytes.size() / rowBytes(); }
};

/// A data set of `rows` training samples, with zeros for what is not given. A
/// GPU prepares again for each size of table, so callers keep to one.
Dataset makeTable(const Manifest &model, const SampleView &samples,
                  std::span<const std::byte> targets, size_t rows);

/// One row-major output after another. It replaces the session's data.
std::vector<float> infer(Session &session, const SampleView &samples);

/// From a classifier's outputs for one sample: their softmax, unless they are
/// a distribution and may not be logits. For binary outputs, each one's
/// probability of 1.
std::vector<double> toProbabilities(const TargetSpec &target,
                                    std::span<const float> outputs);

struct Classification {
  size_t label = 0;
  double probability = 0;
};

/// The class with the largest output. A single binary output has the classes 0
/// and 1.
Classification classify(const TargetSpec &target,
                        std::span<const float> outputs);

/// The label's name, or else its number.
std::string nameOfClass(const DataSchema &schema, size_t label);

} // namespace stan

#endif // STAN_RUNTIME_INFERENCE_H
