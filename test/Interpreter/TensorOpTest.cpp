//===- TensorOpTest.cpp - General tensor ops, worked by hand --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Interpreter/Example.h"

#include <numbers>

using namespace mlir::stan;
using namespace mlir::stan::test;

static Tensor oneToSix() { return {{2, 3}, {1, 2, 3, 4, 5, 6}}; }

TEST(TensorOps, Activations) {
  const Tensor x = row({-4, -1, 0, 2, 6});
  EXPECT_TRUE(gives("abs %x", x, {4, 1, 0, 2, 6}));
  EXPECT_TRUE(gives("leaky_relu %x", x, {-0.04, -0.01, 0, 2, 6}));
  EXPECT_TRUE(gives("clip %x {min = -2, max = 3}", x, {-2, -1, 0, 2, 3}));
  EXPECT_TRUE(gives("clip %x {max = 1}", x, {-4, -1, 0, 1, 1}));
  EXPECT_TRUE(gives("hard_sigmoid %x", x, {0, 1.0 / 3, 0.5, 5.0 / 6, 1}));
  EXPECT_TRUE(gives("hard_swish %x", x, {0, -1.0 / 3, 0, 5.0 / 3, 6}));
  EXPECT_TRUE(
      gives("elu %x {alpha = 3}", row({-std::numbers::ln2, 2}), {-1.5, 2}));
  EXPECT_TRUE(gives("softplus %x", row({0, 1000}), {std::numbers::ln2, 1000}));
  EXPECT_TRUE(gives("erf %x", row({-1}), {-0.8427007929497149}));
  EXPECT_TRUE(gives("gelu %x", row({1}), {0.8413447460685429}));
  EXPECT_TRUE(
      gives("gelu %x {approximate = true}", row({1}), {0.8411919906082768}));
}

TEST(TensorOps, Pairs) {
  auto withTwo = [](const std::string &op) {
    return Example("%two = stan.constant {value = 2}\n%y = stan." + op +
                       " %x, %two",
                   row({-3, 4}))
        .compute();
  };
  EXPECT_EQ(withTwo("pow"), (Numbers{9, 16}));
  EXPECT_EQ(withTwo("min"), (Numbers{-3, 2}));
  EXPECT_EQ(withTwo("max"), (Numbers{2, 4}));
  EXPECT_EQ(withTwo("prelu"), (Numbers{-6, 4}));
}

TEST(TensorOps, WhereChoosesBySign) {
  EXPECT_EQ(Example("%nine = stan.constant {value = 9}\n"
                    "%y = stan.where %x, %x, %nine",
                    row({-3, 0, 4}))
                .compute(),
            (Numbers{9, 9, 4}));
}

TEST(TensorOps, Reductions) {
  EXPECT_TRUE(gives("reduce_sum %x {axes = [1]}", oneToSix(), {5, 7, 9}));
  EXPECT_TRUE(gives("reduce_mean %x {axes = [-1]}", oneToSix(), {2, 5}));
  EXPECT_TRUE(gives("reduce_max %x {axes = [1, 2], keep_dims = true}",
                    oneToSix(), {6}));
  EXPECT_TRUE(gives("reduce_min %x {axes = [2]}", oneToSix(), {1, 4}));
  const Tensor logs({1, 2}, {0, std::log(3)});
  EXPECT_TRUE(gives("reduce_log_sum_exp %x {axes = [2]}", logs, {std::log(4)}));
  EXPECT_TRUE(gives("softmax %x {axis = -1}", logs, {0.25, 0.75}));
  EXPECT_TRUE(gives("log_softmax %x {axis = 2}", logs,
                    {std::log(0.25), std::log(0.75)}));
}

TEST(TensorOps, Moves) {
  const Tensor x = oneToSix();
  EXPECT_TRUE(gives("reshape %x {shape = [0, -1, 2]}", x, {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(gives("transpose %x {order = [0, 2, 1]}", x, {1, 4, 2, 5, 3, 6}));
  EXPECT_TRUE(gives("concat %x, %x {axis = 2}", x,
                    {1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6}));
  const Tensor five = row({1, 2, 3, 4, 5});
  EXPECT_TRUE(gives("slice %x {start = 1, stop = -1}", five, {2, 3, 4}));
  EXPECT_TRUE(gives("slice %x {step = -2}", five, {5, 3, 1}));
  EXPECT_TRUE(
      gives("slice %x {start = 99, stop = 1, step = -1}", five, {5, 4, 3}));
  const std::string pad = "pad %x {before = [2], after = [1], ";
  const Tensor three = row({1, 2, 3});
  EXPECT_TRUE(gives(pad + "value = 9}", three, {9, 9, 1, 2, 3, 9}));
  EXPECT_TRUE(gives(pad + R"(mode = "reflect"})", three, {3, 2, 1, 2, 3, 2}));
  EXPECT_TRUE(gives(pad + R"(mode = "edge"})", three, {1, 1, 1, 2, 3, 3}));
}

TEST(TensorOps, Matmul) {
  auto multiply = [](const std::string &operands, const std::string &shape,
                     const Numbers &w) {
    return Example("%w = stan.parameter {shape = [" + shape +
                       "]}\n%y = stan.matmul " + operands,
                   oneToSix())
        .with("w", w)
        .compute();
  };
  EXPECT_EQ(multiply("%x, %w", "3, 2", {1, 0, 0, 1, 1, 1}),
            (Numbers{4, 5, 10, 11}));
  EXPECT_EQ(multiply("%x, %w", "3", {1, 0, -1}), (Numbers{-2, -2}));
  EXPECT_EQ(multiply("%w, %x", "2", {10, 1}), (Numbers{14, 25, 36}));
}

TEST(TensorOps, Signals) {
  const Tensor x({1, 3}, {1, 2, 3});
  auto apply = [&](const std::string &layer) {
    return Example("%y = stan." + layer +
                       ", filters = 1, kernel = 2, bias = false}",
                   x)
        .with("y.weight", {1, 10})
        .compute();
  };
  EXPECT_EQ(apply("conv %x {padding = [1, 0]"), (Numbers{10, 21, 32}));
  EXPECT_EQ(apply("conv_transpose %x {stride = 1"), (Numbers{1, 12, 23, 30}));
  EXPECT_EQ(
      apply("conv_transpose %x {stride = 3, padding = 1, output_padding = 2"),
      (Numbers{10, 0, 2, 20, 0, 3, 30, 0}));
  EXPECT_TRUE(
      gives("max_pool %x {kernel = 2, stride = 1, dilation = 2, padding = 1}",
            x, {2, 3, 2}));
  EXPECT_TRUE(gives("avg_pool %x {kernel = 2, dilation = 2}", x, {2}));
}

TEST(TensorOps, LayerNorm) {
  Example example("%y = stan.layer_norm %x {epsilon = 3}",
                  Tensor({2, 2}, {1, 3, 10, 8}));
  example.with("y.weight", {2, 4}).with("y.bias", {0, 1});
  EXPECT_TRUE(areClose(example.compute(), {-1, 3, 1, -1}));
}

TEST(TensorOps, BatchNorm) {
  Example example("%y = stan.batch_norm %x {epsilon = 3, momentum = 0.25}",
                  Tensor({1, 2}, {1, 3}));
  example.with("y.weight", {4}).with("y.bias", {1});
  example.with("y.running_mean", {6}).with("y.running_var", {22});
  EXPECT_TRUE(areClose(example.compute(), {-3, -1.4}));
  EXPECT_TRUE(areClose(example.compute("y", Mode::Train), {-1, 3}));
  EXPECT_EQ(example.store.parameters["y.running_mean"][0], 5);
  EXPECT_EQ(example.store.parameters["y.running_var"][0], 17);
}

TEST(TensorOps, BinaryAccuracyCountsEachOutput) {
  for (const std::string activation : {"flatten", "sigmoid"}) {
    Example example("%y = stan." + activation + R"( %x
                     %targets = stan.targets {shape = [4]}
                     %loss = stan.sigmoid_cross_entropy %x, %targets)",
                    row({0.2, 0.1, -0.1, -3}));
    example.with("targets", {1, 0, 0, 0}).compute();
    EXPECT_EQ(example.store.variables.at("correct").getValues()[0], 0.75);
    EXPECT_EQ(example.store.variables.at("top_correct").getValues()[0], 1);
  }
}

TEST(TensorOps, SigmoidCrossEntropy) {
  Example example(R"(%y = stan.flatten %x
                     %targets = stan.targets {shape = [2]}
                     %loss = stan.sigmoid_cross_entropy %y, %targets)",
                  row({std::log(3), -1000}));
  example.with("targets", {0, 1});
  EXPECT_TRUE(areClose(example.compute("loss"), {(std::log(4) + 1000) / 2}));
}
