//===- Feeds.cpp - What the host tells each step --------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Feeds.h"

#include "runtime/Random.h"
#include "runtime/Text.h"

#include <algorithm>
#include <cmath>
#include <cstring>

using namespace stan;

template <class T>
static void store(std::byte *record, std::optional<size_t> offset, T value) {
  if (offset)
    std::memcpy(record + *offset, &value, sizeof(T));
}

template <class T>
static void storeRepeated(std::byte *to, size_t count, T value) {
  for (size_t i = 0; i < count; ++i)
    std::memcpy(to + i * sizeof(T), &value, sizeof(T));
}

/// The slots that a short batch leaves over repeat its last sample. With no
/// samples, all keep the row 0.
static void storeBatch(std::byte *record, std::optional<size_t> offset,
                       std::span<const int32_t> batch, size_t slots) {
  if (!offset || batch.empty())
    return;
  std::memcpy(record + *offset, batch.data(), batch.size_bytes());
  storeRepeated(record + *offset + batch.size_bytes(), slots - batch.size(),
                batch.back());
}

FeedBuilder::FeedBuilder(const Manifest &manifest, const Settings &settings)
    : settings(settings), batchSize(manifest.batchSize),
      constants(manifest.feedBytes) {
  std::map<std::string, const FeedField *> unknown;
  for (const FeedField &field : manifest.feeds)
    unknown[field.name] = &field;
  auto locate = [&](const std::string &name, size_t words = 1) -> Offset {
    auto entry = unknown.extract(name);
    if (entry.empty())
      return std::nullopt;
    size_t offset = entry.mapped()->offset;
    if (offset + words * sizeof(float) > constants.size())
      fail("the manifest puts the feed '{}' outside its record", name);
    return offset;
  };
  auto setConstant = [&](const std::string &name, double value) {
    store(constants.data(), locate(name), static_cast<float>(value));
  };

  sampleIds = locate("sample_ids", batchSize);
  sampleRows = locate("sample_rows", batchSize);
  entryRows = locate("entry_rows", batchSize);
  sampleWeights = locate("sample_weights", batchSize);
  lossWeights = locate("loss_weights", batchSize);
  lr = locate("lr");
  beta1Correction = locate("beta1_correction");
  beta2Correction = locate("beta2_correction");
  averageRate = locate("average_rate");
  mirrors = locate("mirrors");
  zeroIsPadding = locate("zero_is_padding");
  epochKey = locate("epoch_key");
  periodKey = locate("period_key");
  memoMeasuring = locate("memo_measuring");
  memoReusing = locate("memo_reusing");
  memoCount = locate("memo_count");

  setConstant("momentum", settings.momentum);
  setConstant("weight_decay", settings.weightDecay);
  setConstant("l1_decay", settings.l1Decay);
  setConstant("clip_norm", settings.clipNorm);
  setConstant("label_smoothing", settings.labelSmoothing);
  setConstant("meprop", static_cast<double>(settings.meprop));
  setConstant("beta1", settings.beta1);
  setConstant("beta2", settings.beta2);
  setConstant("beta1_complement", 1 - settings.beta1);
  setConstant("beta2_complement", 1 - settings.beta2);
  setConstant("epsilon", settings.epsilon);
  setConstant("memo_threshold", settings.memoThreshold);
  for (const auto &[name, value] : settings.layerSettings)
    setConstant(name, value);
  if (!unknown.empty())
    fail("the manifest has the unknown feed '{}'", unknown.begin()->first);
}

void FeedBuilder::declareTargetPadding() {
  store(constants.data(), zeroIsPadding, 1.0F);
}

void FeedBuilder::layOut(Slice samples, std::span<const std::byte> common,
                         std::span<const float> gains) {
  size_t steps = (samples.size() + batchSize - 1) / batchSize;
  records.resize(steps * common.size());
  for (size_t step = 0; step < steps; ++step) {
    std::byte *record = &records[step * common.size()];
    std::memcpy(record, common.data(), common.size());
    Slice batch = samples.part(step * batchSize, batchSize);
    storeBatch(record, sampleIds, batch.ids, batchSize);
    storeBatch(record, sampleRows, batch.rows, batchSize);
    storeBatch(record, entryRows, batch.entryRows, batchSize);
    if (sampleWeights)
      storeRepeated(record + *sampleWeights, batch.size(),
                    1 / static_cast<float>(batch.size()));
    for (size_t slot = 0; lossWeights && slot < batch.size(); ++slot)
      store(record + slot * sizeof(float), lossWeights,
            (gains.empty() ? 1 : gains[batch.ids[slot]]) /
                static_cast<float>(batch.size()));
  }
}

static uint32_t maskKey(uint64_t seed, uint64_t epoch) {
  return static_cast<uint32_t>(RandomStream(seed, "masks", epoch).next());
}

/// 1 - beta^t, without the slow path that `pow` takes when it underflows.
static double biasOf(double beta, uint64_t step) {
  auto t = static_cast<double>(step + 1);
  return t * (1 - beta) > 40 ? 1 : 1 - std::pow(beta, t);
}

std::span<const std::byte> FeedBuilder::forTraining(Slice samples,
                                                    RunPosition first) {
  const MemoPhase &memo = first.memo;
  std::vector<std::byte> common = constants;
  store(common.data(), epochKey, maskKey(settings.seed, first.epoch));
  store(common.data(), periodKey,
        maskKey(settings.seed, first.epoch - memo.intoPeriod));
  store(common.data(), memoMeasuring, memo.measures ? 1.0F : 0.0F);
  store(common.data(), memoReusing, memo.reuses ? 1.0F : 0.0F);
  store(common.data(), memoCount, static_cast<float>(memo.count));
  layOut(samples, common, first.gains);

  uint64_t step = first.step;
  for (size_t at = 0; at < records.size(); at += common.size(), ++step) {
    double factor = settings.schedule.factor(step, first.totalSteps);
    store(&records[at], lr, static_cast<float>(settings.lr * factor));
    // The average starts with the weights after the first step.
    store(&records[at], averageRate,
          static_cast<float>(step == 0 ? 1 : 1 - settings.averageDecay));
    if (beta1Correction)
      store(&records[at], beta1Correction,
            static_cast<float>(1 / biasOf(settings.beta1, step)));
    if (beta2Correction)
      store(&records[at], beta2Correction,
            static_cast<float>(1 / std::sqrt(biasOf(settings.beta2, step))));
  }
  return records;
}

std::span<const std::byte> FeedBuilder::forEvaluation(Slice samples) {
  layOut(samples, constants);
  return records;
}

std::span<const std::byte> FeedBuilder::forFilling(Slice samples,
                                                   bool mirrorsThem) {
  std::vector<std::byte> common = constants;
  store(common.data(), mirrors, mirrorsThem ? 1.0F : 0.0F);
  layOut(samples, common);
  return records;
}
