//===- DetachTest.cpp - stan.detach and padding_idx -----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "Gradients.h"

#include <format>

using namespace mlir::stan;
using namespace mlir::stan::test;

static Net buildTwoBranches(std::string_view hiddenSettings,
                            std::string_view op) {
  return Net(std::format(R"(stan.model "m" {{
      %x = stan.input {{shape = [6]}}
      %hidden = stan.dense %x {{units = 3 {}}}
      %cut = stan.{}
      %head = stan.dense %cut {{units = 5}}
      %skip = stan.dense %x {{units = 5}}
      %y = stan.add %head, %skip
      stan.output %y }})",
                         hiddenSettings, op))
      .after("stan-infer-shapes{batch-size=4}");
}

TEST(Detach, TrainsAsIfTheDetachedLayerWereFrozen) {
  const Net detached = buildTwoBranches("", "detach %hidden");
  const Net frozen = buildTwoBranches(
      ", weight = {frozen = true}, bias = {frozen = true}", "flatten %hidden");
  const Store start = drawBatch(detached, 1);
  auto train = [&](const Net &net) {
    Store store = start;
    net.after("stan-expand-layers,stan-differentiate,stan-apply-optimizer")
        .run(Mode::Train, store);
    return store.parameters;
  };
  const NamedTensors actual = train(detached);
  EXPECT_TRUE(areClose(actual, train(frozen)));
  EXPECT_EQ(actual.at("hidden.weight").getValues(),
            start.parameters.at("hidden.weight").getValues());
  EXPECT_NE(actual.at("head.weight").getValues(),
            start.parameters.at("head.weight").getValues());
}

TEST(Detach, LetsExactMemoizationStoreTheDetachedLayer) {
  const Net net = Net(R"(stan.model "m" {
      %x = stan.input {shape = [64]}
      %hidden = stan.dense %x {units = 8}
      %cut = stan.detach %hidden
      %head = stan.dense %cut {units = 2}
      stan.output %head })")
                      .after("stan-infer-shapes,stan-memoize-exact");
  EXPECT_TRUE(
      (*net.getModel().getOps<DetachOp>().begin())->hasAttr(StoredAttrName));
}

/// With 4 tokens and 3 units.
static Tensor computeEmbeddingGradient(std::string_view settings) {
  const Net net = Net(std::format(R"(stan.model "m" {{
      %x = stan.input {{shape = [12], tokens = 4}}
      %table = stan.embedding %x {{units = 3 {}}}
      %steps = stan.linear %table {{units = 2}}
      %y = stan.dense %steps {{units = 2}}
      stan.output %y }})",
                                  settings))
                      .after("stan-infer-shapes{batch-size=6}");
  Store store = drawBatch(net, 1);
  net.after("stan-expand-layers,stan-differentiate").run(Mode::Train, store);
  return store.gradients.at("table.weight");
}

TEST(Detach, PaddingIdxRemovesTheGradientOfOneRow) {
  for (const auto &[index, row] : {std::pair(0, 0), {2, 2}, {-1, 3}}) {
    Tensor expected = computeEmbeddingGradient("");
    ASSERT_NE(expected.getRow(row).front(), 0);
    llvm::fill(expected.getRow(row), 0);
    EXPECT_TRUE(areClose(
        computeEmbeddingGradient(std::format(", padding_idx = {}", index))
            .getValues(),
        expected.getValues()));
  }
  EXPECT_THROW(computeEmbeddingGradient(", padding_idx = 4"),
               std::runtime_error);
}
