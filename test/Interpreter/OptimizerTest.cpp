//===- OptimizerTest.cpp - Each update against PyTorch's formula ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Interpreter/Checks.h"

#include <fmt/format.h>

using namespace mlir::stan;
using namespace mlir::stan::test;
using Numbers = std::vector<double>;

static constexpr Hyperparameters Given = {.lr = 0.125,
                                          .momentum = 0.5,
                                          .weightDecay = 0.25,
                                          .l1Decay = 0.5,
                                          .clipNorm = 1,
                                          .beta1 = 0.5,
                                          .beta2 = 0.75,
                                          .epsilon = 0.5};

/// The weight after each step, from 2, under the loss w^2.
static Numbers descend(const std::string &optimizer, int64_t steps,
                       const std::string &settings = "",
                       double rateFactor = 1) {
  const Net net =
      Net(fmt::format(R"(stan.model "square" {{
            %x = stan.input {{shape = [1]}}
            %w = stan.parameter {{shape = [1]{}}}
            %y = stan.mul %x, %w
            %targets = stan.targets {{shape = [1]}}
            %loss = stan.squared_error %y, %targets
            stan.output %y, %loss
          }})",
                      settings))
          .after("stan-infer-shapes{batch-size=1},stan-expand-layers,"
                 "stan-differentiate,stan-apply-optimizer{optimizer=" +
                 optimizer + "}");
  Store store = drawStore(net, 1, 0);
  store.parameters["w"] = Tensor::filled(1, 2);
  store.tables["x"] = Tensor::filled({1, 1}, 1);
  store.tables["targets"] = Tensor::filled({1, 1}, 0);
  feedBatch(store, 1, 0, 1);
  Numbers weights;
  Hyperparameters now = Given;
  for (int64_t step = 1; step <= steps; ++step, now.lr *= rateFactor) {
    feedHyperparameters(store, now, step);
    net.run(Mode::Train, store);
    weights.push_back(store.parameters["w"].getValues()[0]);
  }
  return weights;
}

/// The algorithm in the documentation of torch.optim.Adam and AdamW.
static Numbers descendAsPyTorch(bool isDecoupled, int steps) {
  Numbers weights;
  double w = 2;
  double m = 0;
  double v = 0;
  for (int t = 1; t <= steps; ++t) {
    double g = 2 * w;
    if (isDecoupled)
      w -= Given.lr * Given.weightDecay * w;
    else
      g += Given.weightDecay * w;
    m = Given.beta1 * m + (1 - Given.beta1) * g;
    v = Given.beta2 * v + (1 - Given.beta2) * g * g;
    const double mHat = m / (1 - std::pow(Given.beta1, t));
    const double vHat = v / (1 - std::pow(Given.beta2, t));
    w -= Given.lr * mHat / (std::sqrt(vHat) + Given.epsilon);
    weights.push_back(w);
  }
  return weights;
}

// With its decay, the gradient is 2.25 w, which is 4.5 at first.
TEST(Optimizers, Sgd) {
  const double first = 2 - 4.5 / 8;
  EXPECT_TRUE(areClose(descend("sgd", 2),
                       {first, first - (4.5 / 2 + 2.25 * first) / 8}));
}

TEST(Optimizers, Nesterov) {
  const double first = 2 - (4.5 + 4.5 / 2) / 8;
  const double g = 2.25 * first;
  EXPECT_TRUE(areClose(descend("nesterov", 2),
                       {first, first - (g + (4.5 / 2 + g) / 2) / 8}));
}

TEST(Optimizers, Adam) {
  EXPECT_TRUE(areClose(descend("adam", 1), {2 - 4.5 / 5 / 8}));
  EXPECT_TRUE(areClose(descend("adam", 5), descendAsPyTorch(false, 5)));
}

TEST(Optimizers, AdamW) {
  EXPECT_TRUE(areClose(descend("adamw", 1), {2 - (0.5 + 4 / 4.5) / 8}));
  EXPECT_TRUE(areClose(descend("adamw", 5), descendAsPyTorch(true, 5)));
}

TEST(Optimizers, AParameterScalesItsRateAndDecay) {
  EXPECT_TRUE(areClose(descend("sgd", 1, ", lr_scale = 2, decay_scale = 4"),
                       {2 - (4.0 + 2) / 4}));
}

TEST(Optimizers, AdaGrad) {
  const double first = 2 - 4.5 / 5 / 8;
  const double g = 2.25 * first;
  EXPECT_TRUE(areClose(descend("adagrad", 2),
                       {first, first - g / (std::hypot(4.5, g) + 0.5) / 8}));
}

TEST(Optimizers, RmsProp) {
  const double step = 4.5 / (2.25 + 0.5);
  const double first = 2 - step / 8;
  const double g = 2.25 * first;
  const double next = g / (std::sqrt(0.75 * 2.25 * 2.25 + g * g / 4) + 0.5);
  EXPECT_TRUE(
      areClose(descend("rmsprop", 2), {first, first - (step / 2 + next) / 8}));
}

TEST(Optimizers, AdaDelta) {
  const double square = 4.5 * 4.5 / 4;
  const double step = 4.5 * std::sqrt(0.5 / (square + 0.5));
  const double first = 2 - step / 8;
  const double g = 2.25 * first;
  const double next = g * std::sqrt((step * step / 4 + 0.5) /
                                    (0.75 * square + g * g / 4 + 0.5));
  EXPECT_TRUE(areClose(descend("adadelta", 2), {first, first - next / 8}));
}

// Caffe's L1 decay adds 0.5, so the gradient is 5 at first. The rate halves
// after a step, which leaves the velocity as it was.
TEST(Optimizers, CaffeKeepsTheRateInTheVelocity) {
  auto rated = [](double w) { return (2.25 * w + 0.5) / 16; };
  const double plain = 2 - 5.0 / 8;
  EXPECT_TRUE(areClose(descend("caffe-sgd", 2, "", 0.5),
                       {plain, plain - (5.0 / 16 + rated(plain))}));
  const double ahead = 2 - 1.5 * 5 / 8;
  EXPECT_TRUE(
      areClose(descend("caffe-nesterov", 2, "", 0.5),
               {ahead, ahead - (1.5 * (5.0 / 16 + rated(ahead)) - 5.0 / 16)}));
}

TEST(Optimizers, CaffesAdaptiveSolvers) {
  EXPECT_TRUE(areClose(descend("caffe-adagrad", 1), {2 - 5 / 5.5 / 8}));
  EXPECT_TRUE(areClose(descend("caffe-adadelta", 1),
                       {2 - 5 * std::sqrt(0.5 / 6.75) / 8}));
  // The corrections, sqrt(1 - 0.75) and 1 - 0.5, cancel.
  EXPECT_TRUE(areClose(descend("caffe-adam", 1), {2 - 2.5 / 3 / 8}));
  const double first = 2 - 5.0 / 3 / 8;
  const double g = 2.25 * first + 0.5;
  EXPECT_TRUE(areClose(
      descend("caffe-rmsprop", 2),
      {first, first - g / (std::sqrt(0.75 * 6.25 + g * g / 4) + 0.5) / 8}));
}

TEST(Optimizers, ClipBeforeTheyDecay) {
  EXPECT_TRUE(areClose(descend("caffe-sgd clip=true", 1), {2 - (1 + 1.0) / 8}));
  EXPECT_TRUE(
      areClose(descend("sgd clip=true", 1), {2 - (4 / (4 + 1e-6) + 0.5) / 8}));
}
