//===- TargetPaddingTest.cpp - When target token 0 counts -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"

#include <format>

using namespace mlir::stan;
using namespace mlir::stan::test;

/// The steps that count in the loss of a tagger whose inputs are 1 0 3 0, and
/// whose targets are 0 2 0 0.
static std::vector<int> findCountedSteps(std::string_view targetSettings,
                                         std::string_view layers,
                                         bool isText = false,
                                         int defaults = 2) {
  const Net net =
      Net(std::format(R"(stan.model "m" attributes {{defaults = {}}} {{
      %x = stan.input {{shape = [4], tokens = 4}}
      %tags = stan.targets {{shape = [4], tokens = 3 {}}}
      {}
      %offsets = stan.parameter {{shape = [4, 3]}}
      %logits = stan.add %y, %offsets
      stan.output %logits }})",
                      defaults, targetSettings, layers))
          .after("stan-infer-shapes{batch-size=1}");
  Store store = drawStore(net, 1, 0);
  store.tables.at("x") = Tensor({1, 4}, {1, 0, 3, 0});
  store.tables.at("targets") = Tensor({1, 4}, {0, 2, 0, 0});
  feedBatch(store, 1, 0, 1);
  store.feeds["zero_is_padding"] = isText ? 1 : 0;
  Store expanded = store;
  net.run(Mode::Train, store);
  net.after("stan-expand-layers,stan-differentiate").run(Mode::Train, expanded);
  EXPECT_TRUE(areClose(expanded.variables, store.variables));
  std::vector<int> steps;
  for (const int step : llvm::seq(4))
    if (expanded.gradients.at("offsets").getRow(step).front() != 0)
      steps.push_back(step);
  return steps;
}

static constexpr const char *PlainTagger = "%y = stan.embedding %x {units = 3}";
static constexpr const char *TaggerWithLengths = R"(%n = stan.lengths %x
    %e = stan.embedding %x {units = 3}  %y = stan.gru %e, %n {units = 3})";

TEST(TargetPadding, ZeroIsATokenUnlessDeclared) {
  EXPECT_EQ(findCountedSteps("", PlainTagger), (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(findCountedSteps(", padded = false", TaggerWithLengths),
            (std::vector{0, 1, 2, 3}));
}

TEST(TargetPadding, TheModelOrTheDataDeclaresIt) {
  const std::vector expected{1};
  EXPECT_EQ(findCountedSteps(", padded = true", PlainTagger), expected);
  EXPECT_EQ(findCountedSteps("", PlainTagger, /*isText=*/true), expected);
  EXPECT_EQ(findCountedSteps("", TaggerWithLengths, /*isText=*/true), expected);
  EXPECT_EQ(findCountedSteps("", PlainTagger, false, /*defaults=*/1), expected);
  EXPECT_EQ(findCountedSteps("", R"(%n = stan.lengths %tags
      %e = stan.embedding %x {units = 3}  %y = stan.gru %e, %n {units = 3})"),
            expected);
}

TEST(TargetPadding, ATaggerFollowsItsInputsLength) {
  for (const char *layers :
       {TaggerWithLengths,
        "%y = stan.embedding %x {units = 3, padding_idx = 0}"})
    EXPECT_EQ(findCountedSteps("", layers), (std::vector{0, 1, 2})) << layers;
}
