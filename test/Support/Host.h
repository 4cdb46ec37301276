//===- Host.h - What the runtime does around a step -------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The feeds follow the tables in docs/architecture.md.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_TEST_SUPPORT_HOST_H
#define STAN_TEST_SUPPORT_HOST_H

#include "test/Support/Net.h"

namespace mlir::stan::test {

/// Large enough that each term of an update shows in the result, and with an
/// epsilon that keeps Adam from magnifying a gradient that is mere rounding.
struct Hyperparameters {
  double lr = 0.02;
  double momentum = 0.75;
  double weightDecay = 0.0078125;
  double l1Decay = 0.00390625;
  double clipNorm = 0.25;
  double beta1 = 0.75;
  double beta2 = 0.875;
  double epsilon = 0.125;
  double memoThreshold = 0.0625;
  double meprop = 3;
  double labelSmoothing = 0.125;
  double averageDecay = 0.75;
};

enum class Epoch { Dense, Measuring, Reusing };

/// Random parameters and data for a net whose shapes are inferred, all exact in
/// fp32. No two elements of a parameter start equal, even if it asks for that.
/// The inputs are bytes if the net gives a `mean` or a `scale` for them.
Store drawStore(const Net &net, int64_t samples, uint64_t seed);

bool takesBytes(const Net &net);
int64_t getBatchSize(const Net &net);

/// `count` samples from `first` on, which may leave the batch short.
void feedBatch(Store &store, int64_t batchSize, int64_t first, int64_t count);
/// `measured` counts the earlier measuring epochs.
void feedEpoch(Store &store, Epoch kind, uint32_t epochKey, uint32_t periodKey,
               int64_t measured = 0);
/// What a run saves: each parameter's average, if it has one.
NamedTensors getSavedWeights(const Net &net, const Store &store);

/// `step` counts from 1.
void feedHyperparameters(Store &store, const Hyperparameters &values,
                         int64_t step);

} // namespace mlir::stan::test

#endif // STAN_TEST_SUPPORT_HOST_H
