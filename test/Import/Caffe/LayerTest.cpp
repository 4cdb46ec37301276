//===- LayerTest.cpp - Caffe's layers, worked by hand ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Import/Caffe/Example.h"

#include <numeric>

using namespace mlir::stan;
using namespace mlir::stan::test;

static Tensor apply(const std::string &type, const std::string &settings,
                    const Sizes &shape, const Numbers &x) {
  return Example(input(shape) + layer(type, "x", "y", settings), x).predict();
}

static testing::AssertionResult gives(const std::string &type,
                                      const std::string &settings,
                                      const Sizes &shape, const Numbers &x,
                                      const Numbers &y) {
  return areClose(apply(type, settings, shape, x).getValues(), y);
}

static int64_t getSide(const std::string &type, const std::string &settings,
                       int64_t side) {
  return apply(type, settings, {1, 1, side, side}, Numbers(side * side))
      .getSize(3);
}

/// Adds zeros to `x`, so that `probe.bias` gets the gradient of the input.
static std::string probe() {
  return layer("Bias", "x", "probe", "bias_param { num_axes: -1 }");
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

TEST(CaffePooling, RoundsUpWhereConvolutionRoundsDown) {
  const std::string window = "kernel_size: 3 stride: 2 pad: 1";
  EXPECT_EQ(getSide("Pooling", "pooling_param {" + window + "}", 112), 57);
  EXPECT_EQ(getSide("Pooling",
                    "pooling_param { round_mode: FLOOR " + window + "}", 112),
            56);
  EXPECT_EQ(getSide("Convolution",
                    "convolution_param { num_output: 1 " + window + "}", 112),
            56);
}

TEST(CaffePooling, DropsAWindowThatStartsInThePadding) {
  EXPECT_EQ(getSide("Pooling",
                    "pooling_param { kernel_size: 3 stride: 3 pad: 1 }", 5),
            2);
}

TEST(CaffePooling, StrideIsOneUnlessGiven) {
  EXPECT_EQ(getSide("Pooling", "pooling_param { kernel_size: 2 }", 6), 5);
}

TEST(CaffePooling, AverageCountsPaddingButNotOverhang) {
  EXPECT_TRUE(
      gives("Pooling",
            "pooling_param { pool: AVE kernel_h: 1 kernel_w: 2 stride: 2 }",
            {1, 1, 1, 5}, {1, 2, 3, 4, 5}, {1.5, 3.5, 5}));
  // (0 + 3 + 6) / 3, (6 + 9 + 12) / 3, (12 + 0) / 2
  EXPECT_TRUE(gives("Pooling",
                    "pooling_param { pool: AVE kernel_h: 1 kernel_w: 3 "
                    "stride: 2 pad_w: 1 }",
                    {1, 1, 1, 4}, {3, 6, 9, 12}, {3, 9, 6}));
}

TEST(CaffePooling, AWindowMayCoverTheWholeInput) {
  for (const std::string window :
       {"global_pooling: true", "kernel_size: 3 stride: 2"})
    EXPECT_TRUE(gives("Pooling", "pooling_param { pool: AVE " + window + "}",
                      {1, 1, 2, 2}, {1, 2, 3, 6}, {3}));
}

TEST(CaffePooling, PaddingNeverWins) {
  EXPECT_TRUE(gives("Pooling",
                    "pooling_param { kernel_size: 2 stride: 2 pad: 1 }",
                    {1, 1, 2, 2}, {-1, -2, -3, -4}, {-1, -2, -3, -4}));
}

TEST(CaffePooling, FirstMaximumTakesTheGradient) {
  Example example(input({1, 1, 2, 2}) + probe() +
                      layer("Pooling", "probe", "y",
                            "pooling_param { kernel_size: 2 } loss_weight: 1"),
                  {1, 7, 7, 7});
  EXPECT_EQ(example.getGradient("probe.bias"), (Numbers{0, 1, 0, 0}));
}

TEST(CaffeDropout, InPlaceAfterPoolingHasTheGradientsOfOutOfPlace) {
  auto getGradient = [](const std::string &top) {
    Numbers rising(32);
    std::iota(rising.begin(), rising.end(), 1);
    return Example(input({1, 1, 2, 16}) + probe() +
                       layer("Pooling", "probe", "pool",
                             "pooling_param { kernel_size: 2 stride: 2 }") +
                       layer("Dropout", "pool", top, "name: 'drop'") +
                       layer("Power", top, "y", "loss_weight: 1"),
                   rising)
        .getGradient("probe.bias");
  };
  const Numbers inPlace = getGradient("pool");
  EXPECT_EQ(inPlace, getGradient("dropped"));
  // Each window's last element is its maximum, and is doubled if it is kept.
  const auto kept = llvm::count(inPlace, 2);
  EXPECT_TRUE(kept > 0 && kept < 8) << kept;
  for (size_t i = 0; i < inPlace.size(); ++i)
    EXPECT_TRUE(inPlace[i] == 0 || (inPlace[i] == 2 && i > 16 && i % 2 == 1));
}

TEST(CaffeLrn, AcrossChannels) {
  // Both channels see 1 + (1 + 4) / 5.
  const double factor = std::pow(2, -0.75);
  EXPECT_TRUE(gives("LRN", "", {1, 2, 1, 1}, {1, 2}, {factor, 2 * factor}));
  // 2 + 3/3 * (1 + 4), 2 + (1 + 4 + 9), 2 + (4 + 9)
  EXPECT_TRUE(gives("LRN", "lrn_param { local_size: 3 alpha: 3 beta: 1 k: 2 }",
                    {1, 3, 1, 1}, {1, 2, 3}, {1.0 / 7, 2.0 / 16, 3.0 / 15}));
}

TEST(CaffeLrn, WindowMayBeWiderThanTheChannels) {
  // Every window holds all 30 channels: 2 / (1 + 61/61 * 30 * 4)^0.5.
  EXPECT_TRUE(gives("LRN", "lrn_param { local_size: 61 alpha: 61 beta: 0.5 }",
                    {1, 30, 1, 1}, Numbers(30, 2), Numbers(30, 2.0 / 11)));
}

TEST(CaffeLrn, WithinAChannelIgnoresK) {
  // 1 + 9/9 * (1 + 4), 1 + (1 + 4 + 9), 1 + (4 + 9)
  EXPECT_TRUE(gives("LRN",
                    "lrn_param { local_size: 3 alpha: 9 beta: 1 k: 100 "
                    "norm_region: WITHIN_CHANNEL }",
                    {1, 1, 1, 3}, {1, 2, 3}, {1.0 / 6, 2.0 / 15, 3.0 / 14}));
}

TEST(CaffeConvolution, TakesEachSpellingOfItsSizes) {
  // Taps two apart, over 0 1 2 3 4 0: 10 * 0 + 2 + 100, 10 * 2 + 4 + 100.
  for (const std::string sizes :
       {"kernel_h: 1 kernel_w: 2 stride_h: 1 stride_w: 2 pad_w: 1",
        "kernel_size: [1, 2] stride: 2 pad: 0 pad: 1"})
    EXPECT_TRUE(gives("Convolution",
                      "convolution_param { num_output: 1 dilation: 2 " + sizes +
                          " bias_filler { value: 100 } } "
                          "blobs { shape { dim: [1, 1, 1, 2] } data: [10, 1] }",
                      {1, 1, 1, 4}, {1, 2, 3, 4}, {102, 124}));
}

TEST(CaffeDeconvolution, BilinearFillerInterpolates) {
  // Along each side the kernel is 1/2, 1, 1/2.
  EXPECT_TRUE(
      gives("Deconvolution",
            "convolution_param { num_output: 1 kernel_size: 3 stride: 2 "
            "pad: 1 bias_term: false "
            "weight_filler { type: 'bilinear' } }",
            {1, 1, 2, 2}, {0, 2, 4, 6}, {0, 1, 2, 2, 3, 4, 4, 5, 6}));
}

//===----------------------------------------------------------------------===//
// Other layers with blobs
//===----------------------------------------------------------------------===//

TEST(CaffeInnerProduct, MayKeepItsWeightTransposed) {
  const std::string blob =
      " blobs { shape { dim: [2, 2] } data: [1, 2, 3, 4] }";
  EXPECT_TRUE(gives("InnerProduct",
                    "inner_product_param { num_output: 2 }" + blob, {1, 2},
                    {10, 1}, {12, 34}));
  EXPECT_TRUE(
      gives("InnerProduct",
            "inner_product_param { num_output: 2 transpose: true }" + blob,
            {1, 2}, {10, 1}, {13, 24}));
}

static std::string statistics(const std::string &count) {
  return " blobs { shape { dim: 1 } data: 1999.96 }"
         " blobs { shape { dim: 1 } data: 2999.94 }"
         " blobs { shape { dim: 1 } data: " +
         count + " }";
}

TEST(CaffeBatchNorm, DividesItsStatisticsByTheThirdBlob) {
  // The mean is 2 and the variance 3.
  EXPECT_TRUE(gives("BatchNorm",
                    "batch_norm_param { eps: 1 }" + statistics("999.98"),
                    {2, 1}, {4, 8}, {1, 3}));
  EXPECT_TRUE(gives("BatchNorm", statistics("0"), {2, 1}, {0, 1},
                    {0, 1 / std::sqrt(1e-5)}));
}

TEST(CaffeBatchNorm, UseGlobalStatsOverridesThePhase) {
  // The batch has mean 6 and variance 8, so its first sample becomes -4/3; by
  // the stored statistics it becomes 0.
  auto make = [](const std::string &setting) {
    return Example(input({3, 1}) +
                       layer("BatchNorm", "x", "normal",
                             "batch_norm_param { eps: 1 " + setting + " }" +
                                 statistics("999.98")) +
                       layer("Power", "normal", "y",
                             "power_param { power: 2 } loss_weight: 1"),
                   {2, 8, 8});
  };
  const Numbers byBatch = {16.0 / 9, 4.0 / 9, 4.0 / 9};
  const Numbers byStored = {0, 9, 9};
  EXPECT_DOUBLE_EQ(make("").getLoss(), 24.0 / 9);
  EXPECT_TRUE(areClose(make("").predict().getValues(), byStored));
  EXPECT_DOUBLE_EQ(make("use_global_stats: true").getLoss(), 18);
  EXPECT_TRUE(
      areClose(make("use_global_stats: false").predict().getValues(), byBatch));
}

TEST(CaffeBatchNorm, AveragesOnlyTheBatchesThatItHasSeen) {
  Example example(input({2, 1}) + layer("BatchNorm", "x", "y"), {1, 3});
  auto get = [&](const std::string &name) {
    return example.store.parameters.at("y.running_" + name).getValues()[0];
  };
  EXPECT_EQ(example.store.parameters.size(), 3U);
  example.getLoss();
  EXPECT_NEAR(get("mean"), 2, 1e-12);
  EXPECT_NEAR(get("var"), 2, 1e-12);
  // These have mean 7 and unbiased variance 8.
  example.with("x", {5, 9}).getLoss();
  EXPECT_NEAR(get("count"), 1.999, 1e-12);
  EXPECT_NEAR(get("mean"), (0.999 * 2 + 7) / 1.999, 1e-12);
  EXPECT_NEAR(get("var"), (0.999 * 2 + 8) / 1.999, 1e-12);
}

TEST(CaffeScale, StartsAtOneWithoutABias) {
  Example plain(input({1, 2, 1, 2}) + layer("Scale", "x", "y"), {1, 2, 3, 4});
  EXPECT_EQ(plain.store.parameters.size(), 1U);
  EXPECT_TRUE(areClose(plain.predict().getValues(), {1, 2, 3, 4}));
  EXPECT_TRUE(gives("Scale",
                    "scale_param { bias_term: true }"
                    " blobs { shape { dim: 2 } data: [2, 3] }"
                    " blobs { shape { dim: 2 } data: [10, 20] }",
                    {1, 2, 1, 2}, {1, 2, 3, 4}, {12, 14, 29, 32}));
}

TEST(CaffeScale, TakesAFactorFromASecondBottom) {
  Example gated(
      input({2, 1, 1, 2}) +
          layer("Reduction", "x", "sum", "reduction_param { axis: 2 }") +
          layer("Scale", "x sum", "y", "scale_param { axis: 0 }"),
      {1, 2, 3, 4});
  EXPECT_TRUE(areClose(gated.predict().getValues(), {3, 6, 21, 28}));
}

//===----------------------------------------------------------------------===//
// Layers without blobs
//===----------------------------------------------------------------------===//

TEST(CaffeElementwise, FollowsEachFormula) {
  const struct {
    std::string type, settings;
    Numbers y;
  } cases[] = {
      {"ReLU", "", {0, 2}},
      {"ReLU", "relu_param { negative_slope: 0.1 }", {-0.1, 2}},
      {"PReLU", "", {-0.25, 2}},
      {"PReLU",
       "prelu_param { channel_shared: true filler { value: 3 } }",
       {-3, 2}},
      {"ELU", "elu_param { alpha: 2 }", {2 * std::expm1(-1), 2}},
      {"AbsVal", "", {1, 2}},
      {"TanH", "", {std::tanh(-1), std::tanh(2)}},
      {"Sigmoid", "", {1 / (1 + std::exp(1)), 1 / (1 + std::exp(-2))}},
      {"Swish",
       "swish_param { beta: 2 }",
       {-1 / (1 + std::exp(2)), 2 / (1 + std::exp(-4))}},
      {"BNLL", "", {std::log1p(std::exp(-1)), std::log1p(std::exp(2))}},
      {"Clip", "clip_param { min: -0.5 max: 1 }", {-0.5, 1}},
      {"Power", "power_param { power: 2 scale: 3 shift: 1 }", {4, 49}},
      {"Exp", "exp_param { base: 2 scale: 2 shift: 1 }", {0.5, 32}},
      {"Log", "log_param { base: 2 scale: 2 shift: 4 }", {1, 3}},
      {"Softmax", "", {1 / (1 + std::exp(3)), 1 / (1 + std::exp(-3))}},
      {"Reduction",
       "reduction_param { operation: SUMSQ axis: 1 coeff: 2 }",
       {10}},
      {"Reduction", "reduction_param { operation: MEAN axis: -1 }", {0.5}}};
  for (const auto &[type, settings, y] : cases) {
    const std::string net =
        input({1, 2}) + layer(type, "x", "z", settings) +
        layer("Reshape", "z", "y", "reshape_param { shape { dim: [0, -1] } }");
    EXPECT_TRUE(areClose(Example(net, {-1, 2}).predict().getValues(), y))
        << net;
  }
}

TEST(CaffeEltwise, JoinsTheSlicesOfARow) {
  auto join = [](const std::string &type, const std::string &settings) {
    return Example(input({1, 6}) +
                       layer("Slice", "x", "a", "top: 'b' top: 'c'") +
                       layer(type, "c a b", "y", settings),
                   {1, 6, 3, 4, 5, 2})
        .predict()
        .getValues()
        .vec();
  };
  EXPECT_EQ(join("Eltwise", ""), (Numbers{9, 12}));
  EXPECT_EQ(join("Eltwise", "eltwise_param { coeff: [10, -1, 0] }"),
            (Numbers{49, 14}));
  EXPECT_EQ(join("Eltwise", "eltwise_param { operation: PROD }"),
            (Numbers{15, 48}));
  EXPECT_EQ(join("Eltwise", "eltwise_param { operation: MAX }"),
            (Numbers{5, 6}));
  EXPECT_EQ(join("Concat", ""), (Numbers{5, 2, 1, 6, 3, 4}));
}

TEST(CaffeShapes, FlattenAndReshapeTakeARangeOfAxes) {
  auto getSizes = [](const std::string &type, const std::string &settings) {
    return apply(type, settings, {2, 3, 4, 5}, Numbers(120)).getShape().vec();
  };
  EXPECT_EQ(getSizes("Flatten", ""), (Sizes{2, 60}));
  EXPECT_EQ(getSizes("Flatten", "flatten_param { end_axis: -2 }"),
            (Sizes{2, 12, 5}));
  EXPECT_EQ(getSizes("Reshape", "reshape_param { shape { dim: [-1, 0, 20] } }"),
            (Sizes{2, 3, 20}));
  EXPECT_EQ(
      getSizes("Reshape",
               "reshape_param { axis: 2 num_axes: 1 shape { dim: [2, -1] } }"),
      (Sizes{2, 3, 2, 2, 5}));
}

//===----------------------------------------------------------------------===//
// Losses
//===----------------------------------------------------------------------===//

/// Two samples of two values, and whatever `t` is used as.
static Example judge(const std::string &losses, const Numbers &x) {
  return {layer("Input", "", "x",
                "top: 't' input_param { shape { dim: [2, 2] } }") +
              layer("Power", "x", "y") + losses,
          x};
}

TEST(CaffeLoss, EuclideanIsTheSumOverTwiceTheBatch) {
  EXPECT_DOUBLE_EQ(judge(layer("EuclideanLoss", "y t", "loss"), {1, 2, 3, 4})
                       .with("targets", {0, 0, 0, 1})
                       .getLoss(),
                   (1.0 + 4 + 9 + 9) / 4);
}

TEST(CaffeLoss, WeightedLossesAdd) {
  const std::string losses =
      layer("EuclideanLoss", "y t", "a", "loss_weight: 2") +
      layer("EuclideanLoss", "y t", "b", "loss_weight: 0") +
      layer("AbsVal", "y", "c", "loss_weight: 0.5") +
      layer("Reduction", "y", "d",
            "reduction_param { operation: MEAN } loss_weight: 4");
  EXPECT_DOUBLE_EQ(
      judge(losses, {1, 2, 3, 4}).with("targets", {0, 0, 0, 1}).getLoss(),
      2 * 5.75 + 0.5 * 10 + 4 * 2.5);
}

TEST(CaffeLoss, NormalizationSetsTheDivisor) {
  // Each term is log 2: there are two for a softmax, and four for a sigmoid.
  auto getTerms = [](const std::string &type, const std::string &setting) {
    return judge(layer(type, "y t", "loss", "loss_param {" + setting + "}"),
                 {0, 0, 0, 0})
               .getLoss() /
           std::log(2);
  };
  EXPECT_DOUBLE_EQ(getTerms("SoftmaxWithLoss", ""), 1);
  EXPECT_DOUBLE_EQ(getTerms("SoftmaxWithLoss", "normalization: NONE"), 2);
  EXPECT_DOUBLE_EQ(getTerms("SigmoidCrossEntropyLoss", ""), 2);
  EXPECT_DOUBLE_EQ(getTerms("SigmoidCrossEntropyLoss", "normalize: true"), 1);
  EXPECT_DOUBLE_EQ(getTerms("SigmoidCrossEntropyLoss", "normalization: NONE"),
                   4);
}

TEST(CaffeLoss, TheHeaviestGivesThePrediction) {
  const std::string losses =
      layer("SoftmaxWithLoss", "y t", "main") +
      layer("Power", "y", "side", "power_param { scale: -1 }") +
      layer("SoftmaxWithLoss", "side t", "aux", "loss_weight: 0.3") +
      layer("Accuracy", "side t", "accuracy") +
      "layer { type: 'Silence' bottom: 'accuracy' }";
  EXPECT_TRUE(areClose(judge(losses, {1, 2, 3, 4}).predict().getValues(),
                       {1, 2, 3, 4}));
}
