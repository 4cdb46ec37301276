//===- Trial.h - A short run, and how it should end -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_ENDTOEND_TRIAL_H
#define STAN_TEST_ENDTOEND_TRIAL_H

#include "runtime/SampleSelection.h"
#include "test/EndToEnd/Files.h"
#include "test/Support/Host.h"

namespace mlir::stan::test {

using Command = std::vector<std::string>;

struct Outcome {
  /// What training added to each parameter.
  NamedTensors changes;
  Metrics metrics;
};

/// How far a trainer may be from the interpreter.
struct Bounds {
  /// The length of a parameter's error, over the length of its change. A wrong
  /// gradient is judged against the gradient, and not hidden by the weight.
  double change;
  /// For a loss, relative; for a share of skipped work, absolute.
  double metric;
  /// Validation samples whose guess may differ.
  int guesses;
  /// The significant bits that `Trial::isSteady` leaves a value.
  int bits;
};

inline constexpr Bounds Fp32Bounds = {1e-4, 1e-4, 0, 21};
/// A gradient that is missing, doubled, negated or transposed is off by 1 or
/// more. Rounding to 8 bits gives about 0.01, and more where it tips a ReLU or
/// a maximum the other way.
inline constexpr Bounds Bf16Bounds = {0.1, 0.02, 1, 8};

struct Deviation {
  /// As a share of its bound.
  double size = 0;
  std::string description;
};

/// Three epochs of three steps, the last of them short. With a guard, they are
/// a dense, a measuring and a reusing epoch.
class Trial {
public:
  /// `net` has its updates, and `seed` picks the data and the first weights.
  Trial(const Net &net, const std::string &guard, uint64_t seed);

  /// Writes the data and the first weights to `folder`, and returns the flags
  /// that make a trainer repeat the trial there.
  Command stage(const Path &folder) const;
  Outcome readOutcome(const Path &folder) const;

  /// The largest difference from the interpreter's outcome.
  Deviation compare(const Outcome &outcome, const Bounds &bounds) const;

  /// Whether the interpreter itself stays well within the bounds when values
  /// are rounded. If not, as when a ReLU's input is almost 0,
  /// then a trainer that differs need not be wrong.
  bool isSteady(const Bounds &bounds) const;

private:
  double countSteps() const;
  ::stan::SampleSelection selectSamples(const Store &store,
                                        int64_t epoch) const;
  Outcome interpret(Store store,
                    interpreter::Observer observer = nullptr) const;
  Command getOptimizerFlags() const;

  const Net &net;
  /// Empty if there is none.
  std::string guard;
  Hyperparameters settings;
  std::vector<Epoch> epochs;
  int64_t batchSize;
  int64_t trainCount;
  int64_t validationCount;
  Store start;
  Outcome expected;
};

} // namespace mlir::stan::test

#endif // STAN_TEST_ENDTOEND_TRIAL_H
