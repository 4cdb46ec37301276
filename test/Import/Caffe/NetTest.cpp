//===- NetTest.cpp - A net's syntax, states and mistakes ------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Import/Caffe/Example.h"

using namespace mlir::stan;
using namespace mlir::stan::test;

static std::string dense(llvm::StringRef bottom, llvm::StringRef top,
                         const std::string &settings = "",
                         const std::string &fillers = "") {
  return layer("InnerProduct", bottom, top,
               settings + " inner_product_param { num_output: 2 " + fillers +
                   " }");
}

static std::string data(const std::string &transform,
                        const std::string &rule = "") {
  return layer("Data", "", "x",
               "top: 'label' data_param { batch_size: 2 } transform_param { " +
                   transform + " } " + rule);
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

TEST(CaffeSyntax, V1MeansWhatTheCurrentOneDoes) {
  const Import old(R"(
      layers { name: "d" type: DATA top: "x" top: "label"
               data_param { batch_size: 2 scale: 0.5 crop_size: 4 } }
      layers { name: "ip" type: INNER_PRODUCT bottom: "x" top: "ip"
               blobs_lr: 3 blobs_lr: 2 weight_decay: 0.5
               inner_product_param { num_output: 2 } }
      layers { name: "relu" type: RELU bottom: "ip" top: "ip" }
      layers { name: "loss" type: SOFTMAX_LOSS bottom: "ip" bottom: "label" })");
  const Import current(
      data("scale: 0.5 crop_size: 4") +
      dense("x", "ip",
            "param { lr_mult: 3 decay_mult: 0.5 } param { lr_mult: 2 }") +
      layer("ReLU", "ip", "ip", "name: 'relu'") +
      layer("SoftmaxWithLoss", "ip label", "loss"));
  EXPECT_TRUE(has(old.model, "stan.cross_entropy %relu, %label"));
  EXPECT_EQ(old.model, current.model);
}

TEST(CaffeSyntax, LayersKeepTheirPlaces) {
  EXPECT_TRUE(isRefused(
      input({1, 1, 4, 4}) + "\n\t\t" +
          layer("Convolution", "x", "conv",
                "convolution_param { num_output: 1 kernel_size: 5 }"),
      "3:3: 'conv' has a 5x5 kernel, but its padded input is only 4x4"));
}

TEST(CaffeSyntax, ErrorsHaveALineAndAColumn) {
  EXPECT_TRUE(
      isRefused("name: 'a'\nlayer { top: 3 }", "2:14: this is not valid"));
  EXPECT_TRUE(
      isRefused("name: 'a'\nlayer { top: 'x'", "2:17: this is not valid"));
  std::string deep;
  for (int i = 0; i < 100'000; ++i)
    deep += "a {";
  EXPECT_TRUE(isRefused(deep, "too deep"));
}

TEST(CaffeSyntax, AnyTextIsAName) {
  const Example example(input({1, 2}) + dense("x", R"(a"; */ <b>$(x))"),
                        {1, 2});
  EXPECT_TRUE(example.store.parameters.contains(R"(a"; */ <b>$(x).weight)"));
  EXPECT_TRUE(isRefused(input({1, 2}) + dense("x", R"(\377)"), "UTF-8"));
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

TEST(CaffeInput, EveryDeclarationGivesTheShape) {
  for (const std::string &declaration :
       {input({7, 3, 4, 5}),
        std::string("input: 'x' input_dim: [7, 3, 4] input_dim: 5 "),
        layer("Input", "", "x", "input_param { shape { dim: [7, 3, 4, 5] } }"),
        layer("DummyData", "", "x",
              "dummy_data_param { shape { dim: [7, 3, 4, 5] } }"),
        layer("DummyData", "", "x",
              "dummy_data_param { num: 7 channels: 3 height: 4 width: 5 }"),
        layer("MemoryData", "", "x",
              "memory_data_param { batch_size: 7 channels: 3 height: 4 width: "
              "5 }"),
        layer("ImageData", "", "x",
              "image_data_param { new_height: 4 new_width: 5 }")})
    EXPECT_TRUE(
        has(Import(declaration + dense("x", "y")).model, "shape = [3, 4, 5]}"));
}

TEST(CaffeInput, ADataLayerTakesItsShapeFromOutside) {
  const std::string net = data("") + dense("x", "y");
  auto fromData = [] { return Sizes{1, 8, 9}; };
  EXPECT_TRUE(isRefused(net, "1:1: 'x' does not give the shape of a sample"));
  EXPECT_TRUE(has(Import(net, {{}, fromData}).model, "shape = [1, 8, 9]"));
  EXPECT_TRUE(has(Import(net, {{2, 3}, fromData}).model, "shape = [2, 3]"));

  const std::string cropped =
      data("crop_size: 5 mirror: true") + dense("x", "y");
  EXPECT_TRUE(has(Import(cropped).model, "shape = [3, 5, 5]"));
  EXPECT_TRUE(has(Import(cropped, {{}, fromData}).model,
                  "crop = true, flip = true, scale = 1.0, shape = [1, 5, 5]"));
}

TEST(CaffeInput, ImagesAreBgrAndAreResizedBeforeTheCrop) {
  const Import images(layer("ImageData", "", "x",
                            "image_data_param { new_height: 9 new_width: 20 }"
                            "transform_param { crop_size: 4 }") +
                      dense("x", "y"));
  EXPECT_TRUE(has(images.model, "{bgr = true, crop = [9, 20],"));
  EXPECT_TRUE(has(images.model, "shape = [3, 4, 4]"));
}

TEST(CaffeInput, MeanIsSubtractedBeforeScaling) {
  Example example(
      layer("MemoryData", "", "x",
            "memory_data_param { batch_size: 1 channels: 2 height: 1 width: 1 }"
            "transform_param { mean_value: [100, 10] scale: 0.5 }") +
          layer("Power", "x", "y"),
      {104, 30});
  EXPECT_TRUE(areClose(example.predict().getValues(), {2, 10}));
}

TEST(CaffeInput, AnAbsentMeanFileIsMeasured) {
  const std::string net =
      data("crop_size: 2 mean_file: 'm/mean'") + dense("x", "y");
  const Import absent(net);
  EXPECT_TRUE(has(absent.model, R"(mean = "image")"));
  EXPECT_TRUE(has(absent.messages, "measured on the training set"));
  writeFile("with/m/mean", "");
  EXPECT_TRUE(has(Import(net, {}, "with/nets/net").model, R"(/with/m/mean"})"));
}

//===----------------------------------------------------------------------===//
// States
//===----------------------------------------------------------------------===//

TEST(CaffeState, RulesAreOredAndTheirConditionsAnded) {
  auto isKept = [](const std::string &rules) {
    return Example("state { level: 2 stage: 'a' stage: 'b' }" + input({1, 1}) +
                       layer("Power", "x", "y") +
                       layer("AbsVal", "y", "z", "loss_weight: 1 " + rules),
                   {-1})
               .predict()
               .getValues()[0] == 1;
  };
  EXPECT_TRUE(isKept("include { phase: TRAIN stage: 'a' stage: 'b' }"));
  EXPECT_TRUE(isKept("include { phase: TEST } include { min_level: 2 }"));
  EXPECT_TRUE(isKept("exclude { phase: TRAIN stage: 'c' }"));
  EXPECT_FALSE(isKept("include { phase: TRAIN stage: 'a' stage: 'c' }"));
  EXPECT_FALSE(isKept("include { max_level: 1 } include { not_stage: 'b' }"));
  EXPECT_FALSE(isKept("exclude { stage: 'c' } exclude { stage: 'a' }"));
}

TEST(CaffeState, PhaseIsChosenBeforeNamesAreResolved) {
  const Import import(
      data("crop_size: 2 scale: 2", "include { phase: TRAIN }") +
      data("crop_size: 2 scale: 3", "include { phase: TEST }") +
      dense("x", "y") +
      layer("ArgMax", "y", "best", "include { phase: TEST }"));
  EXPECT_TRUE(has(import.model, "scale = 2."));
  EXPECT_TRUE(
      has(import.messages,
          "validation takes the crop size, mean and scale of training"));
}

TEST(CaffeState, BatchNormMayBeWrittenOnceForEachPhase) {
  auto write = [](const std::string &inTraining, const std::string &inTests) {
    return input({2, 2}) +
           layer("BatchNorm", "x", "y",
                 "include { phase: TRAIN } batch_norm_param { "
                 "use_global_stats: " +
                     inTraining + " }") +
           layer(
               "BatchNorm", "x", "y",
               "include { phase: TEST } batch_norm_param { use_global_stats: " +
                   inTests + " }");
  };
  const Import usual(write("false", "true"));
  EXPECT_TRUE(has(usual.model, "stan.batch_norm"));
  EXPECT_FALSE(has(usual.model, "use_"));
  EXPECT_TRUE(isRefused(write("true", "false"), "differs between the phases"));
}

TEST(CaffeState, OnlyDropoutMayBeLeftOutOfTests) {
  auto write = [](llvm::StringRef type) {
    return input({1, 2}) + dense("x", "y") +
           layer(type, "y", "y", "name: 'extra' include { phase: TRAIN }") +
           dense("y", "z");
  };
  EXPECT_TRUE(has(Import(write("Dropout")).model, "stan.dropout"));
  EXPECT_TRUE(isRefused(write("ReLU"), "in only one phase: 'extra'"));
}

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

TEST(CaffeFiller, GivesEachDistribution) {
  // The weight is 2x6x2x2: fan-in 24, fan-out 8.
  const struct {
    std::string filler, kind;
    double scale, mean = 0, density = 1;
  } cases[] = {
      {"", "constant", 0},
      {"value: 0.2", "constant", 0.2},
      {"type: 'uniform'", "uniform", 0.5, 0.5},
      {"type: 'uniform' min: -3 max: 1", "uniform", 2, -1},
      {"type: 'gaussian'", "normal", 1},
      {"type: 'gaussian' mean: 2 std: 0.01 sparse: 1", "normal", 0.01, 2, 0.5},
      {"type: 'xavier' std: 7", "uniform", std::sqrt(3.0 / 24)},
      {"type: 'xavier' variance_norm: FAN_OUT", "uniform", std::sqrt(3.0 / 8)},
      {"type: 'msra'", "normal", std::sqrt(2.0 / 24)},
      {"type: 'msra' variance_norm: AVERAGE", "normal", std::sqrt(2.0 / 16)}};
  for (const auto &[filler, kind, scale, mean, density] : cases) {
    SCOPED_TRACE(filler);
    const Net net =
        Example(input({1, 6, 2, 2}) +
                    layer("Convolution", "x", "y",
                          "convolution_param { num_output: 2 kernel_size: 2 "
                          "bias_term: false weight_filler {" +
                              filler + "} }"),
                Numbers(24))
            .net.after("stan-expand-layers");
    ParameterOp weight = *net.getModel().getOps<ParameterOp>().begin();
    EXPECT_EQ(getInitializer(weight).kind, kind);
    EXPECT_TRUE(areClose(
        {getInitializer(weight).scale, weight.getMean(), weight.getDensity()},
        {scale, mean, density}));
  }
}

TEST(CaffeParameters, AreSharedByName) {
  const std::string shared = "param { name: 'w' }";
  Example twice(
      input({1, 2}) + dense("x", "a", shared, "bias_term: false") +
          dense("a", "b", shared + " loss_weight: 1", "bias_term: false"),
      {1, 0});
  twice.with("a.weight", {1, 2, 3, 4});
  EXPECT_EQ(twice.store.parameters.size(), 1U);
  EXPECT_TRUE(areClose(twice.predict().getValues(), {7, 15}));
  // From b, each row is a = (1, 3). From a, the first column is (1 + 3, 2 + 4).
  EXPECT_EQ(twice.getGradient("a.weight"), (Numbers{5, 3, 7, 3}));
}

//===----------------------------------------------------------------------===//
// Refusals
//===----------------------------------------------------------------------===//

TEST(CaffeRefusal, OneMessageListsAllThatIsUnsupported) {
  const Import import(R"(input: "x" input_shape { dim: [1, 1, 4, 4] }
engine: "MKL"
layer { name: "a" type: "MVN" bottom: "x" top: "a" mvn_param { eps: 1 } }
layer { name: "b" type: "Pooling" bottom: "a" top: "b"
  pooling_param { pool: STOCHASTIC kernal_size: 2 } }
layer { name: "c" type: "MVN" bottom: "b" top: "c" }
layer { name: "d" type: "InnerProduct" bottom: "c" top: "d"
  propagate_down: false
  inner_product_param { axis: 2 weight_filler { type: "positive_unitball" } } })");
  EXPECT_EQ(llvm::StringRef(import.messages).split("' ").second,
            R"(uses what STAN does not support:
  field engine of NetParameter: 'net' (net.prototxt:2:1)
  layer type MVN: 'a' (net.prototxt:3:19), 'c' (net.prototxt:6:19)
  field kernal_size of PoolingParameter (did you mean 'kernel_size'?): 'b' (net.prototxt:5:36)
  Pooling with pool: STOCHASTIC: 'b' (net.prototxt:5:19)
  InnerProduct with an axis other than 1: 'd' (net.prototxt:9:25)
  filler positive_unitball: 'd' (net.prototxt:9:33)
  propagate_down: false: 'd' (net.prototxt:8:3)
)");
}

TEST(CaffeRefusal, MistakesAreNamed) {
  auto pool = [](const std::string &settings) {
    return layer("Pooling", "x", "y", "pooling_param {" + settings + "}");
  };
  const std::pair<std::string, std::string> cases[] = {
      {"", "computes nothing"},
      {dense("y", "y"), "reads 'y', which no earlier layer"},
      {dense("x x", "y"), "has 2 of 'bottom', but needs at most 1"},
      {dense("x", "y", "param {} param {} param {}"), "has 3 of 'param'"},
      {dense("x", "y") + dense("y", "y"), "the name 'y' is taken"},
      {dense("x", "y", "include {} exclude {}"), "not both"},
      {dense("x", "y", "", "weight_filler { value: nan }"), "to be a number"},
      {dense("x", "a", "param { name: 'w' }") +
           dense("a", "b", "param { name: 'w' }"),
       "needs 2x2, but the shared 'w' is 2x16"},
      {dense("x", "a", "param { name: 'w' lr_mult: 1 }") +
           dense("x", "b", "param { name: 'w' lr_mult: 2 }"),
       "other multipliers"},
      {layer("Input", "", "z") + layer("Eltwise", "x z", "y"),
       "a model has only one"},
      {layer("InnerProduct", "x", "y",
             "inner_product_param { num_output: 4000000000 }"),
       "2^24"},
      {pool(""), "needs a 'kernel_size'"},
      {pool("kernel_h: 2"), "'kernel_h' and 'kernel_w'"},
      {pool("kernel_size: 2 stride: 0"), "'stride'"},
      {pool("kernel_size: 1 stride: 2"), "lies outside its input"},
      {layer("LRN", "x", "y", "lrn_param { local_size: 4 }"), "odd"},
      {layer("Softmax", "x", "y", "softmax_param { axis: -4 }"),
       "an axis after the batch"},
      {layer("Reshape", "x", "y", "reshape_param { shape { dim: [4, -1] } }"),
       "the batch must keep its size"},
      {layer("Slice", "x", "a", "top: 'b'"), "cannot cut 1 into 2"},
      {"layers { layer { name: 'old' } }", "V0 syntax"}};
  for (const auto &[layers, message] : cases)
    EXPECT_TRUE(isRefused(input({2, 1, 4, 4}) + layers, message)) << layers;
}

TEST(CaffeDeploy, ListsHiddenLayersWithoutFillers) {
  const Import deploy(input({1, 2}) + dense("x", "a") +
                      dense("a", "b", "", "weight_filler { value: 0 }") +
                      dense("b", "c") + dense("c", "last"));
  EXPECT_EQ(deploy.uninitializedLayers, (std::vector<std::string>{"a", "c"}));
}

TEST(CaffeDeploy, NotesADroppedHead) {
  const Import deploy(input({1, 2}) + dense("x", "trunk") +
                      dense("trunk", "first") + dense("trunk", "second"));
  EXPECT_TRUE(has(deploy.messages, "dropping 'first',"));
  EXPECT_TRUE(has(deploy.model, "stan.output %second"));
}
