//===- SolverTest.cpp - How a solver is read ------------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// test/Tools/caffe-solvers.test checks the updates themselves.
//
//===----------------------------------------------------------------------===//

#include "test/Import/Caffe/Example.h"

using namespace mlir::stan;
using namespace mlir::stan::test;

static std::string net(const std::string &type = "Scale") {
  return input({4, 1}) + layer(type, "x", "y");
}

static std::string solver(const std::string &fields) {
  return "base_lr: 0.01\n" + fields + "\nnet_param {" + net() + "}";
}

TEST(CaffeSolver, BecomesTheRecipe) {
  const Import import(
      solver("lr_policy: 'multistep' gamma: 0.1 stepvalue: [5, 8] "
             "max_iter: 10 random_seed: 7 solver_type: RMSPROP "
             "display: 1 snapshot: 2 solver_mode: GPU test_iter: 3"));
  EXPECT_EQ(import.messages, "");
  EXPECT_TRUE(has(
      import.model,
      R"({batch_size = 4 : i64, beta2 = 0.98999999999999999 : f64, )"
      R"(epsilon = 1.000000e-08 : f64, lr = 1.000000e-02 : f64, )"
      R"(lr_gamma = 1.000000e-01 : f64, lr_milestones = [5, 8], )"
      R"(optimizer = "caffe-rmsprop", schedule = "multistep", seed = 7 : i64, )"
      R"(steps = 10 : i64, weight_decay = 0.000000e+00 : f64})"));
}

TEST(CaffeSolver, FindsItsNetFromAnyFolderAboveIt) {
  writeFile("root/examples/a/net", "name: 'far'" + net());
  for (const std::string field : {"net", "train_net"}) {
    const std::string text =
        "base_lr: 1 lr_policy: 'fixed'\n" + field + ": 'examples/a/net'";
    EXPECT_TRUE(has(Import(text, {}, "root/examples/a/solver").model,
                    R"(stan.model "far")"));
    EXPECT_TRUE(isRefused(text, "2:1: cannot find 'examples/a/net'"));
  }
}

TEST(CaffeSolver, ChoosesTheStagesOfItsNet) {
  const std::string text =
      "base_lr: 1 lr_policy: 'fixed' train_state { stage: 'a' } test_state { "
      "stage: 'a' } net_param {" +
      net() + layer("TanH", "y", "y", "name: 'staged' include { stage: 'a' }") +
      "}";
  EXPECT_TRUE(has(Import(text).model, "stan.tanh"));
}

TEST(CaffeSolver, ItsTestNetMustComputeTheSame) {
  writeFile("same", net());
  writeFile("other", net("Bias"));
  EXPECT_EQ(Import(solver("lr_policy: 'fixed' test_net: 'same'")).messages, "");
  EXPECT_TRUE(isRefused(solver("lr_policy: 'fixed' test_net: 'other'"),
                        "differs between the phases: 'y' (other:2:1)"));
}

TEST(CaffeSolver, IterSizeEnlargesTheBatchAndSaysSo) {
  const std::string fields =
      "base_lr: 1 lr_policy: 'fixed' iter_size: 3 net_param {";
  const Import plain(fields + net() + "}");
  EXPECT_TRUE(has(plain.model, "batch_size = 12"));
  EXPECT_TRUE(
      has(plain.messages,
          "one batch of 12 in place of 3 of 4, which gives the same update"));
  EXPECT_TRUE(has(Import(fields + net("BatchNorm") + "}").messages,
                  "more samples than in Caffe"));
}

TEST(CaffeSolver, MistakesAreNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "needs a 'base_lr' and an 'lr_policy'"},
      {"lr_policy: 'stpe'", "2:1: there is no rate policy 'stpe'"},
      {"lr_policy: 'step'", "positive 'stepsize'"},
      {"lr_policy: 'exp'", "positive 'gamma'"},
      {"lr_policy: 'multistep' stepvalue: [2, 2]",
       "greater than the one before"},
      {"type: 'adam'", "did you mean 'Adam'?"},
      {"type: 'AdaGrad' momentum: 0.9", "2:17: AdaGrad takes no momentum"},
      {"type: 'SGD' solver_type: SGD", "not both"},
      {"momentum: 1.5 lr_policy: 'fixed'",
       "2:1: the recipe's 'momentum' must be"},
      {"regularization_type: 'L3'", R"("L1" or "L2")"},
      {"iter_size: 0", "must be positive"},
      {"net: 'another'", "exactly one of"},
      {"train_state { phase: TEST }", "training in the TEST phase"},
      {"rampup_interval: 5", "field rampup_interval of SolverParameter"}};
  for (const auto &[fields, message] : cases)
    EXPECT_TRUE(isRefused(solver(fields), message)) << fields;
}
