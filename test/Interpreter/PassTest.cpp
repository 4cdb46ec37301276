//===- PassTest.cpp - Passes leave a step's results unchanged -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Interpreter/Checks.h"
#include "test/Support/RandomNet.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

using namespace mlir::stan;
using namespace mlir::stan::test;

/// A measuring step, a short step that reuses, and an evaluation.
static Store exercise(const Net &net, Store store, int64_t batchSize) {
  feedBatch(store, batchSize, 1, batchSize);
  feedEpoch(store, Epoch::Measuring, 1, 1);
  feedHyperparameters(store, {}, 1);
  net.run(Mode::Train, store);

  // Entries differ from fresh results only if something has changed.
  for (auto &[name, parameter] : store.parameters)
    for (double &value : parameter.getValues())
      value *= 0.875;
  feedBatch(store, batchSize, 0, std::max<int64_t>(batchSize - 1, 1));
  feedEpoch(store, Epoch::Reusing, 0x87654321, 1);
  feedHyperparameters(store, {}, 2);
  net.run(Mode::Train, store);
  net.run(Mode::Evaluate, store);
  return store;
}

/// Takes each random net through `before`, and then through each of `passes` in
/// turn.
static void checkPasses(const std::string &before,
                        llvm::ArrayRef<std::string> passes,
                        uint64_t seeds = countSeeds()) {
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, writeRandomNet(seed)));
    const char *guards[] = {"last", "lite", "counter", "corr", "random"};
    const Net net =
        Net(writeRandomNet(seed))
            .after(seed % 3 == 0 ? ""
                                 : fmt::format("stan-memoize{{guard={}}}",
                                               guards[seed % 5]))
            .after("stan-infer-shapes")
            .after(before);
    const int64_t batchSize = getBatchSize(net);
    const Store start = drawStore(net, batchSize + 1, seed);
    const Store expected = exercise(net, start, batchSize);
    for (const std::string &pipeline : passes) {
      SCOPED_TRACE(pipeline);
      const Store actual = exercise(net.after(pipeline), start, batchSize);
      EXPECT_TRUE(areClose(actual.parameters, expected.parameters));
      EXPECT_TRUE(areClose(actual.variables, expected.variables));
      EXPECT_TRUE(areClose(actual.tables, expected.tables));
      EXPECT_TRUE(areClose(actual.objective, expected.objective));
    }
  }
}

static constexpr const char *Training =
    "stan-expand-layers,stan-differentiate,stan-apply-optimizer";

TEST(Passes, ExpandLayers) { checkPasses("", {"stan-expand-layers"}); }

/// Choosing alone, and fusing after each choice, since that decides what fuses.
TEST(Passes, ChooseAlgorithmsAndFuse) {
  const std::pair<const char *, const char *> choices[] = {
      {"device=cpu", "algorithm=auto"},
      {"device=cpu", "algorithm=direct memo-lowering=select"},
      {"device=cuda", "algorithm=auto"},
      {"device=cuda", "algorithm=winograd2 memo-lowering=tile"},
      {"device=cuda", "algorithm=direct"},
      {"device=cuda", "algorithm=tiled memo-lowering=select"},
      {"device=cuda", "algorithm=resident memo-lowering=warp"},
      {"device=cuda libraries=true", "algorithm=library"}};
  std::vector<std::string> pipelines;
  for (const auto &[target, options] : choices) {
    const std::string choose = fmt::format(
        "stan-set-target{{{}}},stan-choose-algorithms{{{}}}", target, options);
    pipelines.push_back(choose);
    pipelines.push_back(choose + ",stan-fuse");
  }
  checkPasses(Training, pipelines, countSeeds() / 2);
}

/// The ops of the training step that are called `name`.
static int64_t countOps(const Net &net, llvm::StringRef name) {
  StepOp train = *net.getModel().getOps<StepOp>().begin();
  int64_t count = 0;
  train.walk([&](mlir::Operation *op) {
    count += op->getName().stripDialect() == name ? 1 : 0;
  });
  return count;
}

static Net wrap(const std::string &sample, const std::string &layers) {
  return Net(fmt::format(
                 "stan.model \"net\" {{\n%x = stan.input {{shape = [{}]}}\n"
                 "{}\nstan.output %y }}",
                 sample, layers))
      .after("stan-infer-shapes{batch-size=4 loss=mse}");
}

TEST(Passes, ReshapeOnlyTheInputOfANetOfSignals) {
  const Net net = wrap("3, 20", R"(
      %c = stan.conv %x {filters = 4, kernel = 3}
      %r = stan.gelu %c
      %p = stan.max_pool %r {kernel = 2}
      %j = stan.concat %p, %p
      %u = stan.conv_transpose %j {filters = 2, kernel = 2}
      %f = stan.flatten %u
      %t = stan.tanh %f
      %d = stan.dropout %t
      %y = stan.dense %d {units = 3})");
  EXPECT_EQ(countOps(net.after(Training), "reshape"), 1);
}

TEST(Passes, ReadTheWeightOfAMatmulAsItIsStored) {
  const Net net = wrap("5, 6", R"(
      %a = stan.parameter {shape = [6, 7]}
      %b = stan.parameter {shape = [8, 7]}
      %h = stan.matmul %x, %a
      %r = stan.relu %h
      %t = stan.transpose %b {order = [1, 0]}
      %y = stan.matmul %r, %t)")
                      .after("stan-expand-layers");
  EXPECT_EQ(countOps(net, "product"), 2);
  EXPECT_EQ(countOps(net, "transpose"), 0);
  EXPECT_EQ(countOps(net, "reshape"), 2);
}

TEST(Passes, FreezeRemovesGradients) {
  const Net net = wrap("6", R"(
      %body.0 = stan.dense %x {units = 3}
      %body.1 = stan.batch_norm %body.0
      %w = stan.parameter {shape = [3, 3]}
      %mix = stan.matmul %body.1, %w
      %y = stan.dense %mix {units = 2})");
  auto countGradients = [&](const std::string &names) {
    return countOps(net.after("stan-freeze{names=" + names +
                              "},stan-expand-layers,stan-differentiate"),
                    "gradient");
  };
  EXPECT_EQ(countGradients("body"), 3);
  EXPECT_EQ(countGradients("body.1.bias"), 6);
  EXPECT_EQ(countGradients("mix"), 6);
  EXPECT_THROW(countGradients("bod"), std::runtime_error);
}

TEST(Passes, RefuseToMixSamples) {
  for (const char *layers :
       {"%y = stan.softmax %x {axis = 0}",
        "%y = stan.slice %x {axis = 0, step = -1}",
        "%y = stan.layer_norm %x {axis = 0}",
        "%y = stan.transpose %x {order = [1, 0]}",
        "%t = stan.transpose %x {order = [1, 0]}\n%y = stan.matmul %x, %t",
        R"(%t = stan.reshape %x {shape = [2, 8]}
           %y = stan.reshape %t {shape = [4, 4]})",
        "%m = stan.reduce_mean %x {axes = [0]}\n%y = stan.sub %x, %m"}) {
    try {
      wrap("4", layers);
      ADD_FAILURE() << layers;
    } catch (const std::runtime_error &error) {
      EXPECT_TRUE(llvm::StringRef(error.what()).contains("would mix"))
          << error.what();
    }
  }
}

/// A new layer or attribute fails here until the generator uses it.
TEST(RandomNets, HaveEveryLayerAndAttribute) {
  const std::set<std::string> setByPasses = {
      "average_of", "guard",      "steady",  "stored_shape",
      "thinned",    "whole_rows", "zero_row"};
  std::set<std::string> missing;
  for (const mlir::RegisteredOperationName op :
       getContext().getRegisteredOperationsByDialect("stan")) {
    if (!op.hasInterface<ShapeRule>())
      continue;
    missing.insert(op.getStringRef().str());
    for (const mlir::StringAttr attribute : op.getAttributeNames())
      if (!setByPasses.contains(attribute.str()))
        missing.insert(op.getStringRef().str() + " " + attribute.str());
  }
  ASSERT_TRUE(missing.contains("stan.conv dilation"));

  constexpr uint64_t Seeds = 1050, Translators = 50;
  for (uint64_t seed = 0; seed < Seeds; ++seed) {
    const Net net(seed < Translators ? writeRandomTranslator(seed)
                                     : writeRandomNet(seed));
    for (mlir::Operation &op : *net.getModel().getBody()) {
      const std::string name = op.getName().getStringRef().str();
      missing.erase(name);
      for (const mlir::NamedAttribute attribute : op.getAttrs())
        missing.erase(name + " " + attribute.getName().str());
    }
  }
  EXPECT_EQ(missing, std::set<std::string>());
}

TEST(EndToEndNets, HaveEveryLayer) {
  std::string texts;
  for (const auto &entry : std::filesystem::directory_iterator(STAN_NETS))
    texts += (*llvm::MemoryBuffer::getFile(entry.path().string()))->getBuffer();
  for (const mlir::RegisteredOperationName op :
       getContext().getRegisteredOperationsByDialect("stan")) {
    const std::string use = "= " + op.getStringRef().str();
    EXPECT_TRUE(!op.hasInterface<ShapeRule>() ||
                llvm::Regex(use + "[ \n]").match(texts))
        << "no net has " << use;
  }
}
