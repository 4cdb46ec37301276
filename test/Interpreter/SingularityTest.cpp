//===- SingularityTest.cpp - Roots at 0, and saturated logarithms ---------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"

#include <format>

using namespace mlir::stan;
using namespace mlir::stan::test;

/// Checks the sum of `%y`, and its gradient for the parameter `%w`.
static void expectSumAndGradient(std::string_view layers,
                                 const std::vector<double> &w, double sum,
                                 const std::vector<double> &gradient) {
  SCOPED_TRACE(layers);
  const Net net =
      Net(std::format(R"(stan.model "m" {{
      %x = stan.input {{shape = [1]}}
      %w = stan.parameter {{shape = [1, {}]}}
      {}
      %all = stan.mul %y, %x
      %loss = stan.reduce_sum %all {{axes = [1]}}
      stan.output %all, %loss }})",
                      w.size(), layers))
          .after("stan-stabilize-logs,stan-infer-shapes{batch-size=1}");
  Store store = drawStore(net, 1, 0);
  store.tables.at("x") = Tensor::filled({1, 1}, 1);
  store.parameters.at("w") = Tensor({1, std::ssize(w)}, w);
  feedBatch(store, 1, 0, 1);
  net.after("stan-expand-layers,stan-differentiate").run(Mode::Train, store);
  EXPECT_TRUE(areClose(store.variables.at("loss").getValues(), sum));
  EXPECT_TRUE(areClose(store.gradients.at("w").getValues(), gradient));
}

TEST(Singularities, ANormHasTheSubgradientZeroAtZero) {
  const char *squares = R"(%s = stan.mul %w, %w
      %t = stan.reduce_sum %s {axes = [1], keep_dims = true} )";
  for (const char *root :
       {"%y = stan.sqrt %t",
        "%half = stan.constant {value = 0.5}  %y = stan.pow %t, %half"}) {
    expectSumAndGradient(std::string(squares) + root, {0, 0}, 0, {0, 0});
    expectSumAndGradient(std::string(squares) + root, {3, 4}, 5, {0.6, 0.8});
  }
}

TEST(Singularities, TheLogOfASaturatedActivationIsFinite) {
  const double ln2 = std::log(2);
  expectSumAndGradient(R"(%p = stan.sigmoid %w  %f = stan.flatten %p
                          %y = stan.log %f)",
                       {-2000, 0, 2000}, -2000 - ln2, {1, 0.5, 0});
  expectSumAndGradient(R"(%p = stan.sigmoid %w  %one = stan.constant {value = 1}
                          %q = stan.sub %one, %p  %y = stan.log %q)",
                       {-2000, 0, 2000}, -2000 - ln2, {0, -0.5, -1});
  expectSumAndGradient("%p = stan.softmax %w  %y = stan.log %p", {2000, 0},
                       -2000, {-1, 1});
  expectSumAndGradient(R"(%e = stan.exp %w  %one = stan.constant {value = 1}
                          %s = stan.add %one, %e  %y = stan.log %s)",
                       {2000, 0}, 2000 + ln2, {1, 0.5});
  expectSumAndGradient(R"(%e = stan.exp %w
      %s = stan.reduce_sum %e {axes = [1], keep_dims = true}  %y = stan.log %s)",
                       {2000, 0}, 2000, {1, 0});
  expectSumAndGradient(R"(%e = stan.exp %w  %n = stan.neg %w  %f = stan.exp %n
                          %s = stan.add %e, %f  %y = stan.log %s)",
                       {-2000, 0, 2000}, 4000 + ln2, {-1, 0, 1});
}
