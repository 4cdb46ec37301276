//===- SessionTest.cpp - Tests of sessions and their weights --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

#include "runtime/Random.h"
#include "runtime/Session.h"

#include <cmath>
#include <map>

using namespace stan;
using namespace stan::test;
using Floats = std::vector<float>;

namespace {
class Sessions : public Scratch {
protected:
  /// Loads a file whose one tensor is the bias.
  LoadedWeights loadBias(const std::string &type, const std::string &shape,
                         const std::string &bytes) const {
    put("init",
        safetensors(R"({"fc.bias": {"dtype": ")" + type + R"(", "shape": )" +
                        shape + R"(, "data_offsets": [0, )" +
                        std::to_string(bytes.size()) + "]}}",
                    bytes));
    return loadWeights(manifest, root / "init");
  }

  FakeModel model;
  Manifest manifest = Manifest::parse(model.manifest());
};
} // namespace

static Dataset batchOf(const Floats &inputs, const std::vector<int> &labels) {
  Dataset data;
  data.inputs = valuesOf<std::byte>(bytesOf(inputs));
  data.targets = valuesOf<std::byte>(bytesOf(labels));
  data.trainCount = labels.size();
  return data;
}

TEST_F(Sessions, FeedStepAndPredict) {
  model.deviceBytes = 1000;
  Session session(manifest, Settings::resolve(manifest, {}),
                  model.factory()({}));
  session.setNormalization({Floats(Features, 0), Floats(Features, 1)});
  Floats weight(Classes * Features);
  weight[2 * Features + 5] = 3;
  session.setWeights({{"fc.weight", weight}});

  Floats inputs(2 * Features);
  inputs[5] = 1;
  session.setData(batchOf(inputs, {0, 1}));
  std::vector<int32_t> ids = {1, 1, 1, 1, 0};
  Floats expected(ids.size() * Classes, 0.5);
  expected.back() = 3.5;
  EXPECT_EQ(session.predict(ids), expected);

  // The device has room for one batch only.
  for (uint64_t step = 0; step < 5; ++step) {
    session.setData(batchOf(inputs, {0, 1}));
    session.train({std::vector{0, 1}, {}}, {step, 0, 5},
                  [](size_t) { return true; });
  }
  double loss = session.trainingSums().loss;
  EXPECT_GT(loss, 0);
  EXPECT_LT(session.predict(ids).back(), 3.5);
  EXPECT_EQ(session.trainingSums().loss, loss);
}

TEST_F(Sessions, DrawsDependOnlyOnSeedAndName) {
  Weights weights = drawWeights(manifest, 1);
  EXPECT_EQ(weights.at("fc.bias"), Floats(3, 0.5));
  EXPECT_NE(drawWeights(manifest, 2), weights);
  std::swap(manifest.variables[0], manifest.variables[1]);
  EXPECT_EQ(drawWeights(manifest, 1), weights);
  manifest.variables[1].name = "other";
  EXPECT_NE(drawWeights(manifest, 1).at("other"), weights.at("fc.weight"));
}

TEST_F(Sessions, AZeroRowLeavesTheOtherDraws) {
  Variable &variable = manifest.variables[0];
  variable.shape = {3, 2};
  Floats expected = drawWeights(manifest, 1).at(variable.name);
  ASSERT_NE(expected[2], 0);
  expected[2] = expected[3] = 0;
  variable.initZeroRow = 1;
  EXPECT_EQ(drawWeights(manifest, 1).at(variable.name), expected);
}

TEST_F(Sessions, InitialisersHaveTheirMoments) {
  constexpr size_t Count = 100'000;
  Variable &variable = manifest.variables[0];
  variable.shape = {Count};
  variable.initScale = 2;
  auto moment = [&](Variable::Init init, int power) {
    variable.init = init;
    Weights weights = drawWeights(manifest, 0);
    double sum = 0;
    for (float value : weights.at(variable.name))
      sum += std::pow(value, power);
    return sum / Count;
  };
  // Each bound is about four standard errors.
  EXPECT_NEAR(moment(Variable::Init::Uniform, 1), 0, 0.015);
  EXPECT_NEAR(moment(Variable::Init::Uniform, 2), 4.0 / 3, 0.015);
  EXPECT_NEAR(moment(Variable::Init::Normal, 1), 0, 0.025);
  EXPECT_NEAR(moment(Variable::Init::Normal, 2), 4, 0.07);
  EXPECT_NEAR(moment(Variable::Init::Normal, 4), 48, 2);
  variable.initMean = 3;
  EXPECT_NEAR(moment(Variable::Init::Uniform, 1), 3, 0.015);
  variable.initDensity = 0.25;
  EXPECT_NEAR(moment(Variable::Init::Constant, 2), 25.0 / 4, 0.14);
}

TEST(RandomStream, EveryOrderIsEquallyLikely) {
  std::map<std::vector<int32_t>, int> counts;
  for (uint64_t epoch = 0; epoch < 6000; ++epoch) {
    std::vector<int32_t> ids = {0, 1, 2};
    RandomStream(0, "shuffle", epoch).shuffle(ids);
    ++counts[ids];
  }
  EXPECT_EQ(counts.size(), 6U);
  for (const auto &[order, count] : counts)
    EXPECT_NEAR(count, 1000, 120);
}

TEST_F(Sessions, WeightsLoadFromEveryFloatType) {
  Floats expected = {1, -2.5, 0};
  for (const auto &[type, bytes] :
       {std::pair("F64", raw<double>({1, -2.5, 0})),
        std::pair("F32", raw(expected)),
        std::pair("F16", raw<uint16_t>({0x3c00, 0xc100, 0})),
        std::pair("BF16", raw<uint16_t>({0x3f80, 0xc020, 0}))}) {
    LoadedWeights loaded = loadBias(type, "[3]", bytes);
    EXPECT_EQ(loaded.weights.at("fc.bias"), expected) << type;
    EXPECT_EQ(loaded.missing, std::vector<std::string>{"fc.weight"});
  }
}

TEST_F(Sessions, BadWeightsAreRefusedByCause) {
  std::string three = raw<float>({1, 2, 3});
  EXPECT_TRUE(isRefused([&] { loadBias("F32", "[1, 3]", three); },
                        "shape [1, 3], but the model needs [3]"));
  EXPECT_TRUE(isRefused([&] { loadBias("I32", "[3]", three); }, "type I32"));
  EXPECT_TRUE(isRefused([&] { loadBias("F64", "[3]", three); }, "12 bytes"));
  EXPECT_TRUE(
      isRefused([&] { loadBias("F32", "[3]", raw<float>({1, NAN, 3})); },
                "must be finite"));
  for (const auto &[content, cause] : {
           std::pair(std::string("PK\3\4 a zip file"),
                     "not a safetensors file"),
           std::pair(std::string(), "not a safetensors file"),
           std::pair(safetensors("{]", ""), "malformed"),
           std::pair(safetensors(std::string(9999, '['), ""), "too deeply"),
           std::pair(safetensors(R"({"a": {"data_offsets": [0, 9]}})",
                                 three.substr(4)),
                     "'a' lies outside it"),
           std::pair(safetensors("{}", ""), "none of the model's parameters"),
       }) {
    put("init", content);
    EXPECT_TRUE(
        isRefused([&] { loadWeights(manifest, root / "init"); }, cause));
  }
}
