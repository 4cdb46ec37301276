//===- LayerTest.cpp - Each layer against values worked by hand -----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Interpreter/Example.h"

using namespace mlir::stan;
using namespace mlir::stan::test;

/// A convolution of one filter, without a bias.
static Numbers convolve(const std::string &attributes, const Tensor &x,
                        const Numbers &weight) {
  return Example("%y = stan.conv %x {filters = 1, bias = false, " + attributes +
                     "}",
                 x)
      .with("y.weight", weight)
      .compute();
}

TEST(Layers, InputIsNormalised) {
  Example example("%y = stan.flatten %x", Tensor({2, 1}, {10, 20}));
  example.store.variables["input_shift"] = Tensor({2, 1}, {2, 4});
  example.store.variables["input_scale"] = Tensor({2, 1}, {0.5, 0.25});
  EXPECT_EQ(example.compute(), (Numbers{4, 4}));
}

TEST(Layers, ConvCorrelatesAndAddsItsBias) {
  EXPECT_EQ(Example("%y = stan.conv %x {filters = 2, kernel = 2}", oneToNine())
                .with("y.weight", {1, 2, 3, 4, 1, 0, 0, -1})
                .with("y.bias", {100, 0.5})
                .compute(),
            (Numbers{137, 147, 167, 177, -3.5, -3.5, -3.5, -3.5}));
}

TEST(Layers, ConvPads) {
  auto padded = [](const std::string &padding) {
    return convolve("kernel = [1, 2], padding = " + padding, strip({1, 2, 3}),
                    {10, 1});
  };
  EXPECT_EQ(padded(R"("valid")"), (Numbers{12, 23}));
  EXPECT_EQ(padded(R"("same")"), (Numbers{12, 23, 30}));
  EXPECT_EQ(padded(R"("full")"), (Numbers{1, 12, 23, 30}));
  EXPECT_EQ(padded("1"), (Numbers{0, 0, 0, 0, 1, 12, 23, 30, 0, 0, 0, 0}));
  EXPECT_EQ(padded("[1, 0]"), (Numbers{0, 0, 12, 23, 0, 0}));
  EXPECT_EQ(padded("[0, 2, 1, 0]"), (Numbers{0, 1, 12, 23, 0, 0, 0, 0}));
}

TEST(Layers, ConvStridesAndDilates) {
  const Tensor x = strip({1, 2, 3, 4, 5, 6});
  EXPECT_EQ(convolve("kernel = [1, 2], stride = 3", x, {10, 1}),
            (Numbers{12, 45}));
  EXPECT_EQ(convolve("kernel = [1, 2], dilation = 3", x, {10, 1}),
            (Numbers{14, 25, 36}));
  EXPECT_EQ(convolve(R"(kernel = [1, 3], stride = 2, padding = "same")", x,
                     {100, 10, 1}),
            (Numbers{123, 345, 560}));
}

TEST(Layers, ConvKeepsGroupsApart) {
  EXPECT_EQ(Example("%y = stan.conv %x {filters = 4, kernel = 1, groups = 2, "
                    "bias = false}",
                    Tensor({4, 1, 1}, {1, 2, 3, 4}))
                .with("y.weight", {10, 1, 1, 10, 10, 1, 1, 10})
                .compute(),
            (Numbers{12, 21, 34, 43}));
}

TEST(Layers, DenseFlattensAndTakesOperands) {
  EXPECT_EQ(Example(R"(%w = stan.parameter {shape = [2, 4]}
                       %b = stan.parameter {shape = [2]}
                       %y = stan.dense %x, %w, %b {units = 2})",
                    Tensor({2, 1, 2}, {1, 2, 3, 4}))
                .with("w", {1000, 100, 10, 1, 0, -1, 0, 0})
                .with("b", {0.5, 7})
                .compute(),
            (Numbers{1234.5, 5}));
}

TEST(Layers, MaxPool) {
  EXPECT_TRUE(gives("max_pool %x {kernel = 2}", oneToNine(), {5}));
  EXPECT_TRUE(
      gives("max_pool %x {kernel = 2, stride = 1}", oneToNine(), {5, 6, 8, 9}));
  EXPECT_TRUE(gives("max_pool %x {kernel = 2, ceil = true}", oneToNine(),
                    {5, 6, 8, 9}));
  // Padding never wins, and no window starts past the input.
  EXPECT_TRUE(gives("max_pool %x {kernel = [1, 2], padding = [0, 1], "
                    "ceil = true}",
                    strip({-3, -2, -1}), {-3, -1}));
}

TEST(Layers, MaxPoolRoundsAsCaffeOrAsOnnx) {
  auto countOutputs = [](const std::string &ceil) {
    return Example("%y = stan.max_pool %x {kernel = 3, stride = 2, "
                   "padding = 1, ceil = " +
                       ceil + "}",
                   Tensor::filled({1, 112, 112}, 0))
        .compute()
        .size();
  };
  EXPECT_EQ(countOutputs("true"), 57U * 57);
  EXPECT_EQ(countOutputs("false"), 56U * 56);
}

TEST(Layers, TheFirstMaximumTakesTheGradient) {
  Example example(R"(%p = stan.parameter {shape = [1, 2, 2]}
                     %sum = stan.add %x, %p
                     %y = stan.max_pool %sum {kernel = 2})",
                  Tensor({1, 2, 2}, {1, 3, 3, 3}));
  example.with("p", {0, 0, 0, 0})
      .net.after("stan-expand-layers,stan-differentiate")
      .run(Mode::Train, example.store);
  EXPECT_TRUE(areClose(example.store.gradients["p"].getValues(), {0, 6, 0, 0}));
}

TEST(Layers, AvgPoolCountsPaddingButNotOverhang) {
  EXPECT_TRUE(gives("avg_pool %x {kernel = [1, 2], ceil = true}",
                    strip({1, 2, 3, 4, 5}), {1.5, 3.5, 5}));
  const std::string padded = "avg_pool %x {kernel = [1, 3], stride = 2, "
                             "padding = [0, 1], ceil = true";
  EXPECT_TRUE(gives(padded + "}", strip({1, 2, 3, 4}), {1, 3, 2}));
  EXPECT_TRUE(gives(padded + ", count_padding = false}", strip({1, 2, 3, 4}),
                    {1.5, 3, 4}));
}

TEST(Layers, LrnAcrossChannels) {
  const Tensor x({3, 1, 1}, {1, 2, 3});
  EXPECT_TRUE(gives("lrn %x {size = 3, alpha = 3, beta = 0.5, k = 2}", x,
                    {1 / std::sqrt(7), 2.0 / 4, 3 / std::sqrt(15)}));
  // An even window reaches further up than down.
  EXPECT_TRUE(gives("lrn %x {size = 2, alpha = 2, beta = 1}", x,
                    {1.0 / 6, 2.0 / 14, 3.0 / 10}));
  const double scale = std::pow(1 + 1e-4 * 14 / 5, -0.75);
  EXPECT_TRUE(gives("lrn %x", x, {scale, 2 * scale, 3 * scale}));
  EXPECT_TRUE(gives("lrn %x {size = 61, alpha = 61, beta = 1}",
                    Tensor::filled({30, 1, 1}, 1), Numbers(30, 1.0 / 31)));
}

TEST(Layers, LrnWithinAChannel) {
  EXPECT_TRUE(
      gives("lrn %x {size = 3, alpha = 9, beta = 1, within_channel = true}",
            Tensor({2, 1, 3}, {1, 2, 3, 0, 0, 1}),
            {1.0 / 6, 2.0 / 15, 3.0 / 14, 0, 0, 1.0 / 2}));
}

TEST(Layers, ASettingOverridesTheLayersOwn) {
  Example example("%y = stan.lrn %x {size = 1}", strip({2}));
  example.store.feeds["y.alpha"] = 2;
  example.store.feeds["y.beta"] = 0.5;
  EXPECT_TRUE(areClose(example.compute(), {2.0 / 3}));
}

TEST(Layers, DropoutMasksInTrainingOnly) {
  Example example("%y = stan.dropout %x {rate = 0.25}",
                  Tensor::filled(4000, 3));
  EXPECT_EQ(example.compute(), Numbers(4000, 3));
  feedEpoch(example.store, Epoch::Dense, 1, 0);
  const Numbers first = example.compute("y", Mode::Train);
  const auto dropped = llvm::count(first, 0);
  EXPECT_EQ(dropped + llvm::count(first, 4), 4000);
  // Four standard deviations.
  EXPECT_NEAR(dropped, 1000, 110);
  feedEpoch(example.store, Epoch::Dense, 1, 9);
  EXPECT_EQ(example.compute("y", Mode::Train), first);
  feedEpoch(example.store, Epoch::Dense, 2, 9);
  EXPECT_NE(example.compute("y", Mode::Train), first);
}

TEST(Layers, SoftmaxIsAlongChannelsAndDoesNotOverflow) {
  EXPECT_TRUE(gives("softmax %x", Tensor({2, 2}, {0, 1000, std::log(3), 1000}),
                    {0.25, 0.5, 0.75, 0.5}));
}

TEST(Layers, Losses) {
  auto loss = [](const std::string &op, const Tensor &x, double label) {
    return Example(
               "%y = stan.flatten %x\n%labels = stan.labels\n%loss = stan." +
                   op + " %y, %labels",
               x)
        .with("labels", {label})
        .compute("loss");
  };
  EXPECT_TRUE(
      areClose(loss("cross_entropy", row({0, std::log(3)}), 0), {std::log(4)}));
  EXPECT_TRUE(areClose(loss("cross_entropy", row({1000, 0}), 1), {1000}));
  EXPECT_TRUE(areClose(loss("squared_error", row({2, 4}), 1), {6.5}));
  EXPECT_EQ(Example(R"(%y = stan.flatten %x
                       %targets = stan.targets {shape = [2]}
                       %loss = stan.squared_error %y, %targets)",
                    row({2, 4}))
                .with("targets", {3, -1})
                .compute("loss"),
            Numbers{13});
}

TEST(Layers, Functions) {
  const double log3 = std::log(3);
  EXPECT_TRUE(gives("relu %x", row({-2, 3}), {0, 3}));
  EXPECT_TRUE(gives("sigmoid %x", row({0, log3, -1000}), {0.5, 0.75, 0}));
  EXPECT_TRUE(gives("tanh %x", row({0, log3}), {0, 0.8}));
  EXPECT_TRUE(gives("neg %x", row({-2, 3}), {2, -3}));
  EXPECT_TRUE(gives("exp %x", row({0, log3}), {1, 3}));
  EXPECT_TRUE(gives("log %x", row({1, 3}), {0, log3}));
  EXPECT_TRUE(gives("sqrt %x", row({4, 2.25}), {2, 1.5}));
}

TEST(Layers, ArithmeticBroadcasts) {
  auto combine = [](const std::string &op) {
    return Example("%p = stan.parameter {shape = [2, 1]}\n%y = stan." + op +
                       " %x, %p",
                   Tensor({1, 2}, {4, 8}))
        .with("p", {1, 2})
        .compute();
  };
  EXPECT_EQ(combine("add"), (Numbers{5, 9, 6, 10}));
  EXPECT_EQ(combine("sub"), (Numbers{3, 7, 2, 6}));
  EXPECT_EQ(combine("mul"), (Numbers{4, 8, 8, 16}));
  EXPECT_EQ(combine("div"), (Numbers{4, 8, 2, 4}));
  EXPECT_EQ(Example("%c = stan.constant {value = 0.5}\n%y = stan.mul %c, %x",
                    row({4, 8}))
                .compute(),
            (Numbers{2, 4}));
}

TEST(Layers, TheLastGuardReusesDotsBelowTheThreshold) {
  Example example("%y = stan.dense %x {units = 4, memo = true}", row({1}));
  example.net = example.net.after("stan-memoize");
  example.store.feeds["memo_threshold"] = 1;
  auto train = [&](Epoch kind) {
    feedEpoch(example.store, kind, 0, 0);
    return example.compute("y", Mode::Train);
  };
  example.with("y.weight", {-2, 1, 3, 5}).with("y.bias", {10, 10, 10, 10});
  EXPECT_EQ(train(Epoch::Measuring), (Numbers{8, 11, 13, 15}));

  example.with("y.weight", {7, 7, 7, -7}).with("y.bias", {20, 20, 20, 20});
  EXPECT_EQ(train(Epoch::Dense), (Numbers{27, 27, 27, 13}));
  EXPECT_EQ(train(Epoch::Reusing), (Numbers{18, 27, 27, 13}));
  EXPECT_EQ(example.compute(), (Numbers{27, 27, 27, 13}));
  EXPECT_TRUE(
      areClose(example.store.tables["y.entries"].getValues(), {-2, 1, 3, 5}));
  EXPECT_EQ(example.store.variables["skipped"].getValues()[0], 0.25);
}

/// What four units give on a reusing epoch, in which their dots would all be 9,
/// after they have measured each of `history`.
static Numbers reuseAfter(const std::string &guard, double threshold,
                          const std::vector<Numbers> &history) {
  Example example("%y = stan.dense %x {units = 4, memo = true, bias = false}",
                  row({1}));
  example.net = example.net.after("stan-memoize{guard=" + guard + "}");
  example.store.feeds["memo_threshold"] = threshold;
  for (auto [epoch, dots] : llvm::enumerate(history)) {
    feedEpoch(example.store, Epoch::Measuring, 0, 0,
              static_cast<int64_t>(epoch));
    example.with("y.weight", dots).compute("y", Mode::Train);
  }
  feedEpoch(example.store, Epoch::Reusing, 0, 0, std::ssize(history));
  return example.with("y.weight", {9, 9, 9, 9}).compute("y", Mode::Train);
}

TEST(Layers, TheLiteGuardPutsZeroForWhatWasLow) {
  EXPECT_EQ(reuseAfter("lite", 1, {{5, 5, -5, -5}, {-2, 1, 0.5, 5}}),
            (Numbers{0, 9, 0, 9}));
}

TEST(Layers, TheCounterGuardSaturates) {
  EXPECT_EQ(reuseAfter("counter", 0, {{-1, 1, -1, 1}}), (Numbers{0, 9, 0, 9}));
  // The counters end at 2, 1, 2 and 1. Without limits, the last two would not.
  EXPECT_EQ(reuseAfter("counter", 0,
                       {{-1, 1, 1, -1},
                        {-1, 1, 1, -1},
                        {-1, 1, 1, -1},
                        {-1, 1, -1, 1},
                        {1, -1, -1, 1}}),
            (Numbers{0, 9, 0, 9}));
}

TEST(Layers, TheCorrGuardReusesWhatDriftsSteadily) {
  // The autocorrelations are 0.4, -0.8, 0 (as nothing varies) and 1 / 6.
  const std::vector<Numbers> history = {
      {1, 1, 3, 1}, {2, -1, 3, 1}, {3, 1, 3, 2}, {4, -1, 3, 4}, {5, 1, 3, 2}};
  EXPECT_EQ(reuseAfter("corr", 0.39, history), (Numbers{5, 9, 9, 9}));
  EXPECT_EQ(reuseAfter("corr", 0.41, history), (Numbers{9, 9, 9, 9}));
  EXPECT_EQ(reuseAfter("corr", -0.79, history), (Numbers{5, 9, 3, 2}));
  EXPECT_EQ(reuseAfter("corr", -2, {history[0], history[1]}),
            (Numbers{9, 9, 9, 9}));
}
