//===- main.cpp - Trains a model inside a program -------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include <stan/models/spiral.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numbers>
#include <random>

static constexpr int Arms = 3;
static constexpr int Steps = 1000;

namespace {
struct Points {
  /// x and y of each.
  std::vector<float> coordinates;
  std::vector<int32_t> arms;
};
} // namespace

static Points drawPoints(size_t count, std::mt19937 &random) {
  std::uniform_real_distribution<float> anyRadius(0.1F, 1);
  Points points;
  for (size_t i = 0; i < count; ++i) {
    auto arm = static_cast<int32_t>(random() % Arms);
    float radius = anyRadius(random);
    float angle = 2 * std::numbers::pi_v<float> *
                  (radius + static_cast<float>(arm) / Arms);
    points.coordinates.push_back(radius * std::cos(angle));
    points.coordinates.push_back(radius * std::sin(angle));
    points.arms.push_back(arm);
  }
  return points;
}

static void train(const char *folder, std::mt19937 &random) {
  stan::Trainer trainer(
      stan::models::spiral(),
      {.seed = 1,
       .settings = {{"lr", "0.01"}, {"steps", std::to_string(Steps)}}});
  for (int step = 1; step <= Steps; ++step) {
    Points batch = drawPoints(trainer.batchSize(), random);
    trainer.feed(batch.coordinates, batch.arms);
    double loss = trainer.step();
    if (step == 1 || step % 250 == 0)
      std::cout << "step " << step << ": loss " << loss << '\n';
  }
  trainer.save(folder);
}

static void test(const char *folder, std::mt19937 &random) {
  stan::Trainer trainer(stan::models::spiral());
  trainer.loadWeights(folder);
  Points points = drawPoints(1000, random);
  std::vector<float> scores = trainer.predict(points.coordinates);

  int right = 0;
  for (size_t i = 0; i < points.arms.size(); ++i) {
    auto row = std::span(scores).subspan(i * Arms, Arms);
    right += std::ranges::max_element(row) - row.begin() == points.arms[i];
  }
  std::cout << right << " of " << points.arms.size()
            << " new points are right\n";
}

int main(int argc, char **argv) {
  if (argc != 2) {
    std::cerr << "usage: embed FOLDER\n";
    return 2;
  }
  try {
    std::mt19937 random(std::mt19937::default_seed);
    train(argv[1], random);
    test(argv[1], random);
  } catch (const std::exception &error) {
    std::cerr << "embed: " << error.what() << '\n';
    return 1;
  }
}
