//===- FinalActivationTest.cpp - The logits of a built-in loss ------------===//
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

/// `layers` lead from `%z`, which is batch x 2 x 3, to `%y`.
static double computeLoss(std::string_view layers, std::string_view loss,
                          int defaults = ModelOp::LatestDefaults) {
  const Net net =
      Net(std::format(R"(stan.model "m" attributes {{defaults = {}}} {{
      %x = stan.input {{shape = [4]}}
      %fc = stan.dense %x {{units = 6}}
      %z = stan.reshape %fc {{shape = [0, 2, 3]}}
      {}
      stan.output %y }})",
                      defaults, layers))
          .after(
              std::format("stan-infer-shapes{{batch-size=5 loss={}}}", loss));
  Store store = drawBatch(net, 1);
  net.run(Mode::Train, store);
  return store.objective;
}

static constexpr const char *SoftmaxThenFlatten =
    R"(%r = stan.reshape %z {shape = [0, 6, 1, 1]}
       %p = stan.softmax %r  %y = stan.flatten %p)";

TEST(FinalActivation, ASoftmaxIsSeenThroughViews) {
  const double expected = computeLoss("%y = stan.flatten %z", "cross-entropy");
  for (const char *layers : {SoftmaxThenFlatten,
                             R"(%r = stan.reshape %z {shape = [0, 1, 6]}
           %p = stan.softmax %r {axis = -1}
           %t = stan.transpose %p {order = [0, 2, 1]}
           %y = stan.reduce_mean %t {axes = [2]})",
                             R"(%r = stan.flatten %z  %p = stan.softmax %r
           %s = stan.slice %p  %y = stan.reshape %s {shape = [0, 6, 1]})"})
    EXPECT_TRUE(areClose(computeLoss(layers, "cross-entropy"), expected))
        << layers;
  EXPECT_FALSE(
      areClose(computeLoss(SoftmaxThenFlatten, "cross-entropy", 1), expected));
}

TEST(FinalActivation, ASoftmaxAlongAnotherAxisIsKept) {
  EXPECT_TRUE(areClose(
      computeLoss("%p = stan.softmax %z {axis = 2}  %y = stan.flatten %p",
                  "cross-entropy"),
      computeLoss(R"(%p = stan.softmax %z {axis = 2}  %f = stan.flatten %p
                     %y = stan.abs %f)",
                  "cross-entropy")));
}

TEST(FinalActivation, ASigmoidIsSeenThroughATranspose) {
  EXPECT_TRUE(areClose(computeLoss(R"(%p = stan.sigmoid %z
                     %t = stan.transpose %p {order = [0, 2, 1]}
                     %y = stan.flatten %t)",
                                   "binary-cross-entropy"),
                       computeLoss(R"(%t = stan.transpose %z {order = [0, 2, 1]}
                     %y = stan.flatten %t)",
                                   "binary-cross-entropy")));
}

TEST(FinalActivation, ASoftmaxOverTokensIsSeen) {
  auto computeTokenLoss = [](std::string_view last) {
    const Net net = Net(std::format(R"(stan.model "m" {{
        %x = stan.input {{shape = [3], tokens = 4}}
        %targets = stan.targets {{shape = [3], tokens = 5}}
        %z = stan.embedding %x {{units = 5}}
        %y = stan.{}
        stan.output %y }})",
                                    last))
                        .after("stan-infer-shapes{batch-size=4}");
    Store store = drawBatch(net, 1);
    net.run(Mode::Train, store);
    return store.objective;
  };
  EXPECT_TRUE(areClose(computeTokenLoss("softmax %z {axis = -1}"),
                       computeTokenLoss("slice %z")));
}
