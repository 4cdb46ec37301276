//===- FakeModel.cpp - A hand-written stand-in for generated code ---------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FakeModel.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <deque>
#include <iomanip>
#include <map>
#include <sstream>
#include <utility>

using namespace stan;
using namespace stan::test;

namespace {
/// Classes are innermost, and padded.
using Matrix = std::array<std::array<float, Classes + 1>, Features>;
using Scores = std::array<float, Classes>;

struct State {
  Matrix weight, velocity, weightCopy;
  Scores bias;
  std::array<float, Features> shift, scale;
  std::array<float, Batch> loss, correct, skipped;
  std::array<Scores, Batch> output;
};

class FakeLink : public SpillLink {
public:
  explicit FakeLink(FakeModel &model) : model(model) {}

  size_t pinnableBytes() const override { return model.pinnableBytes; }
  std::byte *pin(size_t bytes) override {
    return blocks.emplace_back(bytes).data();
  }
  void start(const RowCopy &copy) override {
    pending.push_back(copy);
    if (model.copiesAtOnce)
      await();
  }
  void await() override {
    for (const RowCopy &copy : std::exchange(pending, {})) {
      bool fetches = copy.direction == RowCopy::Direction::ToDevice;
      (fetches ? model.rowsFetched : model.rowsWrittenBack) += copy.rows.size();
      for (size_t i = 0; i < copy.rows.size(); ++i) {
        std::byte *onHost = copy.table + copy.rows[i] * copy.rowBytes;
        std::byte *onDevice = copy.onDevice + i * copy.rowBytes;
        std::memcpy(fetches ? onDevice : onHost, fetches ? onHost : onDevice,
                    copy.rowBytes);
      }
    }
  }

private:
  FakeModel &model;
  std::deque<std::vector<std::byte>> blocks;
  std::vector<RowCopy> pending;
};

class FakeDevice : public Device {
public:
  explicit FakeDevice(FakeModel &model)
      : model(model), free(model.deviceBytes), link(model) {}

  std::string description() const override { return "fake"; }
  size_t freeBytes() const override { return free; }
  Peaks peaks(bool /*isBf16*/) override { return {1e12, 1e11}; }
  std::byte *allocate(size_t bytes) override {
    free -= bytes;
    return blocks.emplace_back(bytes).data();
  }
  void upload(std::byte *to, std::span<const std::byte> from) override {
    std::ranges::copy(from, to);
  }
  void download(std::span<std::byte> to, const std::byte *from) override {
    std::copy_n(from, to.size(), to.begin());
  }
  std::byte *stage(std::byte * /*to*/, size_t bytes) override {
    return blocks.emplace_back(bytes).data();
  }
  /// Like a GPU, it may finish a copy at any time until it is awaited.
  void send(std::byte *to, std::span<const std::byte> staged) override {
    std::fill_n(to, staged.size(), std::byte{0});
    unsent.emplace_back(to, staged);
  }
  void awaitSent() override {
    for (const auto &[to, staged] : std::exchange(unsent, {}))
      upload(to, staged);
  }
  SpillLink *spillLink() override {
    return model.pinnableBytes > 0 ? &link : nullptr;
  }
  void warmUp(Step step, const Memory & /*memory*/, size_t maxSteps) override {
    warmSteps[step] = maxSteps;
  }

  size_t run(Step step, const Memory &memory, size_t count,
             std::span<const std::byte> feeds,
             const Progress &progress) override {
    auto &state = *reinterpret_cast<State *>(memory.state);
    if (step == Step::Prepare) {
      state.weightCopy = state.weight;
      return count;
    }
    if (feeds.size() != count * sizeof(FeedRecord) ||
        (warmSteps.contains(step) && count > warmSteps[step]))
      throw Error("the host broke the device's contract");
    model.trainingRuns += step == Step::Train ? 1 : 0;
    for (size_t done = 0; done < count;) {
      FeedRecord feed{};
      std::memcpy(&feed, &feeds[done * sizeof(feed)], sizeof(feed));
      if (step == Step::Train && model.beforeStep)
        model.beforeStep(model.trained.size());
      (step == Step::Train ? model.trained : model.evaluated).push_back(feed);
      takeStep(step, memory, feed, state);
      if (!progress(++done))
        return done;
    }
    return count;
  }

  std::vector<double>
  timeLaunches(const Memory & /*memory*/,
               std::span<const std::byte> /*feed*/) override {
    return {30e-6, 10e-6};
  }

private:
  void takeStep(Step step, const Memory &memory, const FeedRecord &feed,
                State &state) const;

  FakeModel &model;
  size_t free;
  FakeLink link;
  std::deque<std::vector<std::byte>> blocks;
  std::vector<std::pair<std::byte *, std::span<const std::byte>>> unsent;
  std::map<Step, size_t> warmSteps;
};
} // namespace

static std::array<float, Features> gather(const Memory &memory, size_t row,
                                          const State &state) {
  std::array<float, Features> sample{};
  for (size_t i = 0; i < Features; ++i) {
    size_t at = row * Features + i;
    float value = memory.inputsAreBytes
                      ? static_cast<float>(memory.inputs[at])
                      : reinterpret_cast<const float *>(memory.inputs)[at];
    sample[i] = (value - state.shift[i]) * state.scale[i];
  }
  return sample;
}

static Scores predict(const std::array<float, Features> &sample,
                      const State &state) {
  Scores scores = state.bias;
  for (size_t i = 0; i < Features; ++i)
    for (size_t k = 0; k < Classes; ++k)
      scores[k] += sample[i] * state.weightCopy[i][k];
  return scores;
}

static float &findEntry(const Memory &memory, size_t row) {
  if (row >= memory.entryRows)
    throw Error("the host named a row that the entry matrices lack");
  return *reinterpret_cast<float *>(memory.entries +
                                    row * memory.entryRowBytes);
}

/// Returns whether `score` was reused.
static bool applyGuard(const FeedRecord &feed, bool keepsMean, float &entry,
                       float &score) {
  if (feed.memoMeasuring != 0)
    entry = keepsMean && feed.memoCount > 0
                ? entry + (score - entry) / (feed.memoCount + 1)
                : score;
  const bool reuses = feed.memoReusing != 0 && entry < feed.memoThreshold;
  if (reuses)
    score = entry;
  return reuses;
}

static void update(const Matrix &gradient, const FeedRecord &feed,
                   State &state) {
  for (size_t i = 0; i < Features; ++i) {
    for (size_t k = 0; k < Classes; ++k) {
      float &velocity = state.velocity[i][k];
      velocity = feed.momentum * velocity + gradient[i][k];
      state.weight[i][k] -= feed.lr * velocity;
    }
  }
  state.weightCopy = state.weight;
}

static size_t findLabel(const FakeModel &model, const Memory &memory,
                        size_t row) {
  return model.hasLabels
             ? reinterpret_cast<const uint32_t *>(memory.targets)[row]
             : 0;
}

void FakeDevice::takeStep(Step step, const Memory &memory,
                          const FeedRecord &feed, State &state) const {
  bool keepsMean = model.guard == "counter" || model.guard == "corr";
  bool guardsScores =
      model.guard != "off" && model.guard != "samples" && step == Step::Train;
  bool recordsLoss = model.guard == "samples" && feed.memoMeasuring != 0;
  Matrix gradient{};
  for (size_t slot = 0; slot < Batch && feed.weights[slot] > 0; ++slot) {
    auto row = static_cast<size_t>(feed.rows[slot]);
    std::array<float, Features> sample = gather(memory, row, state);
    Scores &scores = state.output[slot] = predict(sample, state);

    if (guardsScores) {
      float &entry = findEntry(memory, feed.entryRows[slot]);
      state.skipped[slot] +=
          applyGuard(feed, keepsMean, entry, scores[0]) ? 1 : 0;
    }

    size_t label = findLabel(model, memory, row);
    float total = 0;
    for (float score : scores)
      total += std::exp(score);
    float loss = std::log(total) - scores[label];
    state.loss[slot] += loss;
    if (recordsLoss)
      findEntry(memory, feed.entryRows[slot]) = loss;
    state.correct[slot] +=
        static_cast<float>(scores[label] == std::ranges::max(scores));
    for (size_t i = 0; i < Features; ++i)
      for (size_t k = 0; k < Classes; ++k)
        gradient[i][k] +=
            (std::exp(scores[k]) / total - (k == label ? 1.0F : 0.0F)) *
            sample[i] * feed.lossWeights[slot];
  }
  if (step == Step::Train)
    update(gradient, feed, state);
}

static std::string listVariables() {
  std::ostringstream json;
  auto add = [&](const char *name, const char *role, size_t offset,
                 const std::string &rest) {
    json << (json.tellp() == 0 ? "" : ",") << R"({"name": ")" << name
         << R"(", "role": ")" << role << R"(", "offset": )" << offset << ", "
         << rest << "}";
  };
  std::string matrix = R"("shape": [3, 2, 2, 3], "strides": [1, 24, 12, 4])";
  std::string sample = R"("shape": [2, 2, 3], "strides": [6, 3, 1])";
  std::string slots = R"("shape": [4], "strides": [1])";
  add("fc.weight", "parameter", offsetof(State, weight),
      matrix + R"(, "source_shape": [3, 12],
                  "init": {"kind": "uniform", "scale": 0.25})");
  add("fc.bias", "parameter", offsetof(State, bias),
      R"("shape": [3], "strides": [1], "source_shape": [3],
         "init": {"kind": "constant", "scale": 0.5})");
  add("fc.weight", "optimizer", offsetof(State, velocity), matrix);
  add("shift", "input_shift", offsetof(State, shift), sample);
  add("scale", "input_scale", offsetof(State, scale), sample);
  add("loss", "metric", offsetof(State, loss), slots);
  add("correct", "metric", offsetof(State, correct), slots);
  add("skipped", "metric", offsetof(State, skipped), slots);
  add("fc", "output", offsetof(State, output),
      R"("shape": [4, 3], "strides": [3, 1])");
  return json.str();
}

static std::string listFeeds(const std::string &optionalFeed) {
  std::ostringstream json;
  auto add = [&](const std::string &name, size_t offset) {
    json << R"(, {"name": ")" << name << R"(", "offset": )" << offset << "}";
  };
  json << R"({"name": "sample_ids", "offset": 0})";
  add("sample_weights", offsetof(FeedRecord, weights));
  add("loss_weights", offsetof(FeedRecord, lossWeights));
  add("sample_rows", offsetof(FeedRecord, rows));
  add("entry_rows", offsetof(FeedRecord, entryRows));
  add("memo_count", offsetof(FeedRecord, memoCount));
  if (!optionalFeed.empty())
    add(optionalFeed, offsetof(FeedRecord, optional));
  size_t offset = offsetof(FeedRecord, lr);
  for (const char *name :
       {"lr", "momentum", "weight_decay", "beta1", "beta2", "epsilon",
        "beta1_complement", "beta2_complement", "beta1_correction",
        "beta2_correction", "epoch_key", "period_key", "memo_threshold",
        "memo_measuring", "memo_reusing"}) {
    add(name, offset);
    offset += sizeof(float);
  }
  json << R"(, {"name": "drop1.rate", "value": 0.5, "offset": )" << offset
       << "}";
  return json.str();
}

static std::string describeLayers(const std::string &name) {
  std::ostringstream json;
  json << R"("launches": [{"stages": ["image", "fc"], "layers": ["image", )"
       << std::quoted(name) << R"(]}, {"stages": ["fc.grad"], "layers": []}],
          "layers": [{"parameters": 39, "state_bytes": 588, "arena_bytes": 48,
                      "name": )"
       << std::quoted(name) << "}]";
  return json.str();
}

std::string FakeModel::manifest() const {
  constexpr const char *LossMatrix = R"(, "entries": [{"name": "samples.loss",
      "offset": 0, "bits": 32, "shape": [1, 1], "strides": [1, 1]}])";
  std::ostringstream json;
  json << R"({"version": 1, "name": "linear", "device": "cpu",
              "precision": "fp32", "batch_size": 4, "arena_bytes": 0,
              "input": {"name": "image", "shape": [2, 2, 3]}, "target": )"
       << (hasLabels ? R"({"kind": "labels", "classes": 3})"
                     : R"({"kind": "none"})")
       << R"(, "fingerprint": ")" << fingerprint << R"(", "optimizer": ")"
       << optimizer << R"(", "guard": ")" << guard << R"(", "recipe": {)"
       << recipe << R"(}, "state_bytes": )" << sizeof(State)
       << R"(, "feed_bytes": )" << sizeof(FeedRecord)
       << R"(, "entry_row_bytes": )" << (guard == "off" ? 0 : entryRowBytes)
       << (guard == "samples" ? LossMatrix : "") << R"(, "variables": [)"
       << listVariables() << R"(], "feeds": [)" << listFeeds(optionalFeed)
       << "], " << describeLayers(layerName) << "}";
  return json.str();
}

DeviceFactory FakeModel::factory() {
  return [this](const DeviceOptions &options) {
    threads = options.threads;
    return std::make_unique<FakeDevice>(*this);
  };
}
