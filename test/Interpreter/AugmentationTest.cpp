//===- AugmentationTest.cpp - What augmentation does to an image ----------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"

#include <fmt/format.h>

#include <map>
#include <set>

using namespace mlir::stan;
using namespace mlir::stan::test;
using Image = std::vector<double>;
using Tally = std::map<Image, int64_t>;

namespace {
/// A net whose every sample is one image, with the pixels 1, 2, 3 and so on.
class Augmenter {
public:
  static constexpr int64_t Samples = 1200;

  explicit Augmenter(llvm::StringRef attributes, llvm::StringRef passes = "")
      : net(Net(fmt::format(R"(stan.model "m" {{
                  stan.recipe {{batch_size = {}}}
                  %x = stan.input {{{}}}
                  %flat = stan.flatten %x
                  %fc = stan.dense %flat {{units = 2, memo = true}}
                  stan.output %fc
                }})",
                            Samples, attributes.str()))
                .after(passes)
                .after("stan-infer-shapes")),
        store(drawStore(net, Samples, 0)) {
    Tensor &table = store.tables.at("x");
    for (int64_t n = 0; n < Samples; ++n)
      for (auto [position, pixel] : llvm::enumerate(table.getRow(n)))
        pixel = static_cast<double>(position + 1);
    feedBatch(store, Samples, 0, Samples);
    feedEpoch(store, Epoch::Dense, 1, 1);
  }

  std::vector<Image> run(Mode mode = Mode::Train) {
    InputOp input = *net.getModel().getOps<InputOp>().begin();
    const Tensor batch = net.run(mode, store).at(input.getResult());
    std::vector<Image> images(Samples);
    for (int64_t n = 0; n < Samples; ++n)
      images[n] = batch.getRow(n).vec();
    return images;
  }

  Net net;
  Store store;
};
} // namespace

/// Within four standard deviations of equal shares.
static void expectEvenly(const std::vector<Image> &images,
                         const std::set<Image> &expected) {
  Tally tally;
  for (const Image &image : images)
    ++tally[image];
  const auto kinds = llvm::make_first_range(tally);
  EXPECT_EQ(std::set<Image>(kinds.begin(), kinds.end()), expected);
  const double share = 1 / static_cast<double>(expected.size());
  const double mean = static_cast<double>(images.size()) * share;
  for (const auto &[image, count] : tally)
    EXPECT_NEAR(count, mean, 4 * std::sqrt(mean * (1 - share)));
}

TEST(Augmentation, EveryCropOccursWithBothFlips) {
  Augmenter crops("shape = [1, 1, 2], crop = [2, 4], flip = true");
  std::set<Image> expected;
  for (const double left : {1, 2, 3, 5, 6, 7})
    expected.insert({{left, left + 1}, {left + 1, left}});
  expectEvenly(crops.run(), expected);
}

TEST(Augmentation, EveryShiftOccursAndBringsInNormalizedZeros) {
  Augmenter shifts("shape = [1, 2, 2], crop_padding = 1, mean = 1, scale = 2");
  // The pixels become 0, 2, 4 and 6, and a zero becomes -2.
  expectEvenly(shifts.run(), {{-2, -2, -2, 0},
                              {-2, -2, 0, 2},
                              {-2, -2, 2, -2},
                              {-2, 0, -2, 4},
                              {0, 2, 4, 6},
                              {2, -2, 6, -2},
                              {-2, 4, -2, -2},
                              {4, 6, -2, -2},
                              {6, -2, -2, -2}});
  shifts.store.feeds["x.crop_padding"] = 0;
  expectEvenly(shifts.run(), {{0, 2, 4, 6}});
}

TEST(Augmentation, ACutoutIsCentredAnywhereAndComesLast) {
  Augmenter cutouts("shape = [1, 2, 3], cutout = 2, mean = -1, scale = 1");
  expectEvenly(cutouts.run(), {{0, 3, 4, 5, 6, 7},
                               {0, 0, 4, 5, 6, 7},
                               {2, 0, 0, 5, 6, 7},
                               {0, 3, 4, 0, 6, 7},
                               {0, 0, 4, 0, 0, 7},
                               {2, 0, 0, 5, 0, 0}});
}

TEST(Augmentation, AMeanImageIsSubtractedBeforeTheCrop) {
  Augmenter crops("shape = [1, 1, 2], crop = [1, 3]");
  crops.store.variables["input_shift"] = Tensor({1, 1, 3}, {10, 20, 30});
  expectEvenly(crops.run(), {{-9, -18}, {-18, -27}});
}

TEST(Augmentation, EvaluationOnlyTakesTheCentre) {
  Augmenter all("shape = [1, 1, 2], crop = [3, 5], crop_padding = 1, "
                "flip = true, cutout = 2");
  expectEvenly(all.run(Mode::Evaluate), {{7, 8}});
}

TEST(Augmentation, DrawsFollowTheSampleAndNotItsPlace) {
  Augmenter shifts("shape = [1, 2, 2], crop_padding = 1");
  std::vector<Image> images = shifts.run();
  std::ranges::reverse(shifts.store.feeds.at("sample_rows").getValues());
  EXPECT_EQ(shifts.run(), images);
  std::ranges::reverse(shifts.store.feeds.at("sample_ids").getValues());
  std::ranges::reverse(images);
  EXPECT_EQ(shifts.run(), images);
}

TEST(Augmentation, DrawsLastAnEpochOrAGuardsPeriod) {
  for (const bool isGuarded : {false, true}) {
    Augmenter shifts("shape = [1, 2, 2], crop_padding = 1",
                     isGuarded ? "stan-memoize" : "");
    feedHyperparameters(shifts.store, {}, 1);
    const std::vector<Image> first = shifts.run();
    feedEpoch(shifts.store, Epoch::Dense, 2, 1);
    EXPECT_EQ(shifts.run() == first, isGuarded);
    feedEpoch(shifts.store, Epoch::Dense, 1, 2);
    EXPECT_EQ(shifts.run() == first, !isGuarded);
  }
}
