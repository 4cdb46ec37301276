//===- ExactTest.cpp - Steps that start from a table ----------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "test/Interpreter/Checks.h"
#include "test/Support/RandomNet.h"

#include <fmt/format.h>

using namespace mlir::stan;
using namespace mlir::stan::test;

static void fillTable(const Net &net, Store &store, int64_t samples) {
  const int64_t batchSize = getBatchSize(net);
  for (const double mirrors : {0, 1}) {
    store.feeds["mirrors"] = mirrors;
    for (int64_t at = 0; at < samples; at += batchSize) {
      feedBatch(store, batchSize, at, std::min(batchSize, samples - at));
      net.run(Mode::Fill, store);
    }
  }
}

/// Each sample is in other slots than it was filled in, and has other company.
static void trainTwoEpochs(const Net &net, Store &store) {
  const int64_t batchSize = getBatchSize(net);
  for (const uint32_t epoch : {1, 2}) {
    feedBatch(store, batchSize, epoch, batchSize);
    feedEpoch(store, Epoch::Dense, epoch, epoch);
    feedHyperparameters(store, {}, epoch);
    net.run(Mode::Train, store);
  }
  net.run(Mode::Evaluate, store);
}

static std::vector<std::string> listLayerNames(const Net &net) {
  std::vector<std::string> names;
  for (mlir::Operation &op : *net.getModel().getBody())
    if (!getLayerName(&op).empty())
      names.push_back(getLayerName(&op).str());
  return names;
}

/// Each random net is frozen up to some layer in the middle.
TEST(Exact, GivesWhatTheWholeNetGives) {
  const char *training =
      "stan-expand-layers,stan-differentiate,stan-apply-optimizer";
  const uint64_t seeds = 2 * countSeeds();
  uint64_t checked = 0;
  uint64_t withSeveralValues = 0;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    const Net written(writeRandomNet(seed));
    const std::vector<std::string> names = listLayerNames(written);
    const std::string &last = names[names.size() * (1 + seed % 3) / 5];
    SCOPED_TRACE(fmt::format("up to {}:\n{}", last, writeRandomNet(seed)));
    const Net frozen =
        written.after("stan-freeze{names=.." + last + "},stan-infer-shapes");
    std::optional<Net> exact;
    try {
      exact = frozen.after("stan-memoize-exact").after(training);
    } catch (const std::runtime_error &error) {
      const llvm::StringRef message = error.what();
      ASSERT_TRUE(message.contains("nothing to store") ||
                  message.contains("nothing to train"))
          << error.what();
      continue;
    }

    const Net whole = frozen.after(training);
    const int64_t samples = getBatchSize(whole) + 2;
    Store expected = drawStore(whole, samples, seed);
    Store actual = expected;
    trainTwoEpochs(whole, expected);
    // Without the statistics of its batches, a net may overflow.
    if (!areClose(expected.variables, expected.variables))
      continue;
    fillTable(*exact, actual, samples);
    withSeveralValues += actual.tables.size() > expected.tables.size() + 1;
    // The steps must not need the samples themselves.
    for (TableOp table : exact->getModel().getOps<TableOp>())
      if (table.getRole() == "inputs")
        actual.tables.erase(getLayerName(table).str());
    trainTwoEpochs(*exact, actual);
    EXPECT_TRUE(areClose(actual.parameters, expected.parameters));
    EXPECT_TRUE(areClose(actual.variables, expected.variables));
    ++checked;
  }
  EXPECT_GT(checked, seeds / 3);
  EXPECT_GT(withSeveralValues, 0U);
}
