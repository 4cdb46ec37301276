//===- Predictions.h - A model's outputs, as text and files -----*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_PREDICTIONS_H
#define STAN_RUNTIME_PREDICTIONS_H

#include "runtime/Inference.h"

namespace stan {

struct Predictions {
  /// One row-major output after another.
  std::vector<float> outputs;
  /// Of one sample's output.
  Shape shape;
  TargetSpec target;
  /// The file of each sample, if they are images; or its text.
  std::vector<std::string> files;
  DataSchema schema;
  bool hasTextInputs = false;
  /// Of each output, if they are tokens.
  std::vector<std::string> texts = {};

  void spell(const TokenSpec &tokens);
  size_t count() const { return outputs.size() / elementCount(shape); }
  /// Whether each sample is in exactly one class.
  bool hasClasses() const {
    return target.binary
               ? elementCount(shape) == 1
               : target.kind == TargetSpec::Kind::Labels && shape.size() == 1;
  }
  /// Whether each of several outputs says if the sample is in its class.
  bool isMultiLabel() const {
    return target.binary && shape.size() == 1 && shape[0] > 1;
  }

  /// The sample's file or number, then its class and that class's probability,
  /// or its classes and each output's probability, or else its outputs, with
  /// tabs between.
  std::string formatLine(size_t sample) const;
  void saveNpy(const Path &path) const;
  void saveCsv(const Path &path) const;
};

} // namespace stan

#endif // STAN_RUNTIME_PREDICTIONS_H
