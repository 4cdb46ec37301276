//===- SequenceTest.cpp - Sequence layers, and beam search ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "Gradients.h"
#include "stan/Dialect/Stan/Sequences.h"
#include "test/Support/RandomNet.h"

#include <fmt/format.h>

using namespace mlir::stan;
using namespace mlir::stan::test;

static constexpr int64_t Slots = 6, Length = 4, Classes = 5;

/// `decoder` goes from `%words`, `%memory` and the state `%h`, `%c` to `%y`.
static Net makeTranslator(llvm::StringRef decoder) {
  return Net(fmt::format(R"(stan.model "net" {{
      %source = stan.input {{shape = [3], tokens = 6}}
      %target = stan.targets {{shape = [{}], tokens = {}}}
      %sources = stan.lengths %source
      %targets = stan.lengths %target
      %vectors = stan.embedding %source {{units = 2}}
      %memory = stan.lstm %vectors, %sources {{units = 4, reverse = true}}
      %h = stan.last_hidden %memory
      %c = stan.last_cell %memory
      %shown = stan.previous %target
      %words = stan.embedding %shown {{units = 4}}
      {}
      %logits = stan.linear %y {{units = {}, weight = {{uniform = 2}}}}
      stan.output %logits }})",
                         Length, Classes, decoder.str(), Classes))
      .after(fmt::format("stan-infer-shapes{{batch-size={}}}", Slots));
}

/// The last must take all its steps again for each token.
static constexpr const char *Decoders[] = {
    R"(%d = stan.lstm %words, %targets, %h, %c {units = 4}
       %a = stan.attention %d, %memory, %memory, %sources {heads = 2}
       %y = stan.concat %d, %a {axis = 2})",
    R"(%d = stan.gru %words, %h {units = 4}
       %e = stan.gru %d, %targets {units = 3}
       %gain = stan.parameter {shape = [3], uniform = 2}
       %n = stan.layer_norm %e
       %m = stan.mul %n, %gain
       %drop = stan.dropout %m {rate = 0.25}
       %y = stan.concat %drop, %d {axis = 2})",
    R"(%s = stan.attention %words, %words, %words, %targets {causal = true}
       %a = stan.attention %s, %memory, %vectors {scale = 2}
       %y = stan.concat %s, %a {axis = 2})"};

/// Each with the text that tells it from the others.
static std::vector<std::pair<std::string, Net>> listTranslators() {
  std::vector<std::pair<std::string, Net>> nets;
  for (const char *decoder : Decoders)
    nets.emplace_back(decoder, makeTranslator(decoder));
  for (uint64_t seed = 0; seed < countSeeds() / 6; ++seed) {
    const std::string text = writeRandomTranslator(seed);
    nets.emplace_back(text, Net(text).after(fmt::format(
                                "stan-infer-shapes{{batch-size={}}}", Slots)));
  }
  return nets;
}

TEST(Sequences, PassesKeepWhatTheLayersCompute) {
  for (const auto &[text, net] : listTranslators()) {
    SCOPED_TRACE(text);
    Store start = drawStore(net, Slots, 0);
    feedBatch(start, Slots, 0, Slots - 1);
    feedEpoch(start, Epoch::Dense, 1, 1);
    feedHyperparameters(start, {}, 1);
    auto exercise = [&](const Net &version) {
      Store store = start;
      version.run(Mode::Train, store);
      version.run(Mode::Evaluate, store);
      store.variables.erase("attention");
      return store;
    };
    const Net expanded = net.after("stan-expand-layers");
    EXPECT_TRUE(
        areClose(exercise(expanded).variables, exercise(net).variables));

    const Net trained =
        expanded.after("stan-differentiate,stan-apply-optimizer");
    const Net fused = trained.after(
        "stan-set-target{device=cuda},stan-choose-algorithms,stan-fuse");
    EXPECT_TRUE(
        areClose(exercise(fused).parameters, exercise(trained).parameters));
  }
}

TEST(Sequences, GradientsAreThoseOfTheLayers) {
  for (const auto &[text, net] : listTranslators()) {
    SCOPED_TRACE(text);
    EXPECT_GT(checkGradients(net, drawBatch(net, 1)), 0);
  }
}

namespace {
struct Hypothesis {
  std::vector<double> tokens;
  double score = 0;
};
} // namespace

/// The log-probabilities of the token after `tokens`, by the layers alone.
static std::vector<double> scoreNext(const Net &net, Store store,
                                     int64_t sample,
                                     llvm::ArrayRef<double> tokens) {
  const llvm::MutableArrayRef<double> row =
      store.tables.at("targets").getRow(sample);
  llvm::fill(row, Classes - 1);
  llvm::copy(tokens, row.begin());
  feedBatch(store, Slots, sample, 1);
  net.run(Mode::Evaluate, store);
  std::vector<double> scores = store.variables.at("output").getRow(0).slice(
      tokens.size() * Classes, Classes);
  double total = 0;
  for (const double score : scores)
    total += std::exp(score);
  for (double &score : scores)
    score -= std::log(total);
  return scores;
}

static Hypothesis searchPlainly(const Net &net, const Store &store,
                                int64_t sample, size_t width) {
  std::vector<Hypothesis> beam(1);
  for (int64_t position = 0; position < Length; ++position) {
    std::vector<Hypothesis> longer;
    for (const Hypothesis &old : beam) {
      auto add = [&](double token, double gain) {
        longer.push_back({old.tokens, old.score + gain});
        longer.back().tokens.push_back(token);
      };
      if (llvm::is_contained(old.tokens, EndToken)) {
        add(0, 0);
        continue;
      }
      const std::vector<double> scores =
          scoreNext(net, store, sample, old.tokens);
      for (int64_t token = EndToken; token < Classes; ++token)
        add(static_cast<double>(token), scores[token]);
    }
    llvm::sort(longer, [](auto &a, auto &b) { return a.score > b.score; });
    longer.resize(std::min(longer.size(), width));
    beam = longer;
  }
  return beam.front();
}

/// Gives each sample `width` slots, and returns the best of each.
static std::vector<Hypothesis> searchBySteps(const Net &net, Store store,
                                             int64_t width) {
  auto bySlot = [](auto value) {
    return Tensor::generate(
        Slots, [&](auto n) { return static_cast<double>(value(n[0])); });
  };
  store.feeds["sample_rows"] = store.variables["beam.group"] =
      bySlot([&](int64_t n) { return n / width; });
  store.variables["beam.rank"] = bySlot([&](int64_t n) { return n % width; });
  net.run(Mode::Encode, store);
  for (int64_t position = 0; position < Length; ++position) {
    net.run(Mode::Decode, store);
    for (int64_t rank = 0; rank < width; ++rank)
      net.run(Mode::Pick, store);
  }
  std::vector<Hypothesis> best;
  for (int64_t n = 0; n + width <= Slots; n += width) {
    const int64_t parent = std::llround(store.variables["beam.parent"][n]);
    best.push_back({store.variables["beam.history"].getRow(parent),
                    store.variables["beam.score"][n]});
    best.back().tokens.back() = store.variables["beam.token"][n];
  }
  return best;
}

TEST(Sequences, TheStepsSearchABeam) {
  int improvements = 0;
  for (const char *decoder : Decoders) {
    const Net net = makeTranslator(decoder);
    const Net steps = net.after(
        "stan-expand-layers,stan-differentiate,stan-apply-optimizer,"
        "stan-set-target{device=cpu},stan-choose-algorithms,stan-fuse");
    const Store store = drawStore(net, Slots, 1);
    const std::vector<Hypothesis> greedy = searchBySteps(steps, store, 1);
    for (const int64_t width : {1, 2, 5}) {
      SCOPED_TRACE(fmt::format("width {}: {}", width, decoder));
      int64_t sample = 0;
      for (const Hypothesis &found : searchBySteps(steps, store, width)) {
        const Hypothesis expected = searchPlainly(net, store, sample, width);
        EXPECT_EQ(found.tokens, expected.tokens);
        EXPECT_TRUE(areClose(found.score, expected.score));
        improvements += found.score > greedy[sample++].score + 1e-6;
      }
    }
  }
  EXPECT_GT(improvements, 0);
}
