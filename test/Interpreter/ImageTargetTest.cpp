//===- ImageTargetTest.cpp - Image targets, and channels last -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "stan/Dialect/Stan/Augmentation.h"

#include <format>

using namespace mlir::stan;
using namespace mlir::stan::test;

static constexpr int64_t SampleCount = 16;

/// `layers` lead from `%x` to `%y`, and the loss is its squared error.
static Net buildImageNet(std::string_view input, std::string_view layers,
                         int defaults = ModelOp::LatestDefaults) {
  return Net(std::format(R"(stan.model "m" attributes {{defaults = {}}} {{
      %x = stan.input {{{}}}
      {}
      stan.output %y }})",
                         defaults, input, layers))
      .after(std::format("stan-infer-shapes{{batch-size={} loss=mse}}",
                         SampleCount));
}

/// The objective of the layers, which their expansion must have too. The
/// stored targets are the result of `layers` on the stored inputs.
static double computeError(std::string_view storedShape, std::string_view input,
                           std::string_view layers, Mode mode = Mode::Train,
                           int defaults = ModelOp::LatestDefaults) {
  const Net plain =
      buildImageNet(std::format("shape = {}", storedShape), layers);
  Store store = drawStore(plain, SampleCount, 0);
  for (auto &[name, parameter] : store.parameters)
    llvm::fill(parameter.getValues(), 1);
  feedBatch(store, SampleCount, 0, SampleCount);
  feedEpoch(store, Epoch::Dense, 1, 1);
  plain.run(Mode::Evaluate, store);
  store.tables.at("targets") = store.variables.at("output");
  store.variables.erase("output");
  store.variables.erase("loss");

  const Net net = buildImageNet(input, layers, defaults);
  Store expanded = store;
  net.run(mode, store);
  net.after("stan-expand-layers").run(mode, expanded);
  EXPECT_TRUE(areClose(expanded.variables, store.variables));
  return *llvm::max_element(store.variables.at("loss").getValues());
}

static constexpr const char *Negation = "%y = stan.neg %x";
static constexpr const char *Upscaling =
    "%y = stan.conv_transpose %x {filters = 2, kernel = 2, stride = 2, bias = "
    "false}";
static constexpr const char *Flattening = "%y = stan.flatten %x";

TEST(ImageTargets, MoveWithTheInput) {
  const char *moves =
      ", crop = [8, 9], crop_padding = 2, flip = true, test_flip = true";
  for (const Mode mode : {Mode::Train, Mode::Evaluate}) {
    for (const char *layers :
         {Negation, Upscaling, "%y = stan.reduce_sum %x {axes = [1]}"})
      EXPECT_EQ(computeError("[2, 8, 9]",
                             std::string("shape = [2, 5, 6]") + moves, layers,
                             mode),
                0)
          << layers;
    for (const char *layers : {Negation, "%y = stan.reduce_sum %x {axes = [3]}",
                               "%y = stan.transpose %x {order = [0, 3, 1, 2]}"})
      EXPECT_EQ(computeError("[8, 9, 3]",
                             std::string("shape = [5, 6, 3]") + moves, layers,
                             mode),
                0)
          << layers;
    EXPECT_EQ(
        computeError("[2, 8, 9]",
                     std::string("shape = [2, 5, 6], augment_targets = true") +
                         moves,
                     Flattening, mode),
        0);
  }
  EXPECT_EQ(computeError("[1, 6, 6]", "shape = [1, 6, 6], flip = true",
                         "%y = stan.max_pool %x {kernel = 2}"),
            0);
}

TEST(ImageTargets, AreNotListsOfCoordinates) {
  const Net net = buildImageNet("shape = [1, 6, 6], flip = true",
                                "%y = stan.reshape %x {shape = [0, 1, 18, 2]}");
  EXPECT_FALSE(findAlignedLayout(*net.getModel().getOps<InputOp>().begin(),
                                 *net.getModel().getOps<TargetsOp>().begin()));
}

TEST(ImageTargets, HaveNoCutout) {
  EXPECT_GT(computeError("[1, 6, 6]",
                         "shape = [1, 6, 6], flip = true, cutout = 2",
                         Negation),
            0);
}

TEST(ImageTargets, StayIfDeclaredOrUnderTheFirstDefaults) {
  EXPECT_GT(
      computeError("[1, 6, 6]",
                   "shape = [1, 6, 6], flip = true, augment_targets = false",
                   Negation),
      0);
  EXPECT_GT(computeError("[1, 6, 6]", "shape = [1, 6, 6], flip = true",
                         Negation, Mode::Train, 1),
            0);
}

TEST(ImageTargets, AreRefusedIfAmbiguousOrUnshiftable) {
  auto getError = [](const char *input, const char *layers) -> std::string {
    try {
      buildImageNet(input, layers);
    } catch (const std::runtime_error &error) {
      return error.what();
    }
    return "";
  };
  EXPECT_TRUE(getError("shape = [1, 6, 6], flip = true", Flattening)
                  .contains("give --augment-targets"));
  EXPECT_TRUE(getError("shape = [1, 6, 6], crop_padding = 1",
                       "%y = stan.max_pool %x {kernel = 2}")
                  .contains("3x3 pixels cannot shift"));
  EXPECT_EQ(getError("shape = [1, 6, 6], flip = true",
                     "%y = stan.dense %x {units = 4}"),
            "");
}

/// The same draws give the same images in either layout.
TEST(ChannelsLast, IsAugmentedAsChannelsFirstIs) {
  const char *settings =
      "crop = [7, 8], crop_padding = 1, flip = true, cutout = 2, "
      "test_flip = true, mean = [1, 2, 3], augment_targets = false";
  const Net first =
      buildImageNet(std::format("shape = [3, 5, 6], {}", settings), Negation);
  const Net last = buildImageNet(
      std::format("shape = [5, 6, 3], {}", settings),
      "%t = stan.transpose %x {order = [0, 3, 1, 2]}  %y = stan.neg %t");
  Store expected = drawStore(first, SampleCount, 0);
  feedBatch(expected, SampleCount, 0, SampleCount);
  feedEpoch(expected, Epoch::Dense, 1, 1);
  Store start = drawStore(last, SampleCount, 0);
  start.feeds = expected.feeds;
  start.tables.at("targets") = expected.tables.at("targets");
  start.tables.at("x") = Tensor::generate({SampleCount, 7, 8, 3}, [&](auto i) {
    return expected.tables.at("x")[{i[0], i[3], i[1], i[2]}];
  });
  auto runBothModes = [](const Net &net, Store store) {
    net.run(Mode::Train, store);
    net.run(Mode::Evaluate, store);
    return store.variables.at("loss").getValues().vec();
  };
  EXPECT_TRUE(
      areClose(runBothModes(last, start), runBothModes(first, expected)));
  EXPECT_TRUE(areClose(runBothModes(last.after("stan-expand-layers"), start),
                       runBothModes(first, expected)));
}
