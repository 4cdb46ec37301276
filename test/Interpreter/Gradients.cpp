//===- Gradients.cpp - Gradients against finite differences ---------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Gradients.h"

#include "test/Support/Dice.h"

#include <gtest/gtest.h>

#include <set>

using namespace mlir::stan;
using namespace mlir::stan::test;

static double getObjective(const Net &net, Store store, const std::string &name,
                           const Tensor &direction, double distance) {
  for (auto [value, change] :
       llvm::zip(store.parameters[name].getValues(), direction.getValues()))
    value += distance * change;
  net.run(Mode::Train, store);
  return store.objective;
}

double mlir::stan::test::checkGradients(const Net &net, const Store &store) {
  Store trained = store;
  net.after("stan-expand-layers,stan-differentiate").run(Mode::Train, trained);
  Dice dice(1);
  double flattest = INFINITY;
  std::set<std::string> frozen;
  const Net expanded = net.after("stan-expand-layers");
  for (ParameterOp parameter : expanded.getModel().getOps<ParameterOp>())
    if (parameter.getFrozen())
      frozen.insert(getLayerName(parameter).str());
  for (const auto &[name, parameter] : store.parameters) {
    if (frozen.contains(name)) {
      EXPECT_FALSE(trained.gradients.contains(name)) << name;
      continue;
    }
    const Tensor direction = Tensor::generate(
        parameter.getShape(), [&](auto) { return dice.uniform(); });
    double slope = 0;
    for (auto [gradient, change] :
         llvm::zip(trained.gradients[name].getValues(), direction.getValues()))
      slope += gradient * change;
    flattest = std::min(flattest, std::abs(slope));

    // A long step may cross a kink, and a short one drowns in rounding.
    const double tolerance = 1e-6 * std::abs(slope) + 1e-9;
    double measured = 0;
    for (const double h : {1e-5, 1e-6, 1e-7, 1e-8}) {
      measured = (getObjective(net, store, name, direction, h) -
                  getObjective(net, store, name, direction, -h)) /
                 (2 * h);
      if (std::abs(measured - slope) <= tolerance)
        break;
    }
    EXPECT_NEAR(slope, measured, tolerance) << name;
  }
  return flattest;
}

Store mlir::stan::test::drawBatch(const Net &net, uint64_t seed) {
  const int64_t batchSize = getBatchSize(net);
  Store store = drawStore(net, batchSize, seed);
  feedBatch(store, batchSize, 0, std::max<int64_t>(batchSize - 1, 1));
  feedEpoch(store, Epoch::Dense, 1, 2);
  feedHyperparameters(store, {}, 1);
  return store;
}
