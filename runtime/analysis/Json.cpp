//===- Json.cpp - An analysis as analysis.json ----------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/analysis/Analysis.h"

#include <nlohmann/json.hpp>

using namespace stan;
using namespace stan::analysis;
using nlohmann::json;

static constexpr int AnalysisVersion = 1;

static json encode(const StepTime &time) {
  return {{"best", time.best}, {"median", time.median}};
}

static json encode(const Prediction &prediction) {
  return {{"recording_seconds", prediction.recording},
          {"saved_seconds", prediction.saved},
          {"speed_up", prediction.speedUp()}};
}

static json encode(const Probe &trial) {
  return {{"layers", trial.layers},
          {"likely", encode(trial.likely)},
          {"cautious", encode(trial.cautious)}};
}

static json encode(const Trace &trace) {
  return {
      {"sample", trace.sample}, {"neuron", trace.neuron}, {"dots", trace.dots}};
}

static json encode(const Reuse &reuse) {
  return {{"threshold", reuse.threshold},
          {"share", reuse.share},
          {"error", reuse.error}};
}

static json encode(const LayerAnalysis &layer);

template <class Item>
static json encodeEach(const std::vector<Item> &items) {
  json list = json::array();
  for (const Item &item : items)
    list.push_back(encode(item));
  return list;
}

static json encode(const LayerAnalysis &layer) {
  const LayerStatistics &statistics = layer.statistics;
  json guards;
  for (size_t i = 0; i < GuardNames.size(); ++i)
    guards[GuardNames[i]] = {{"entry_bytes", layer.entryBytes[i]},
                             {"reuse", encodeEach(statistics.reuse[i])}};
  return {{"name", layer.name},
          {"neurons", layer.neurons},
          {"followed", layer.followed},
          {"lowering", layer.lowering},
          {"autocorrelation",
           {{"histogram", statistics.histogram},
            {"median", statistics.medianCorrelation},
            {"share_above_half", statistics.shareAboveHalf},
            {"share_constant", statistics.shareConstant}}},
          {"traces", encodeEach(statistics.examples)},
          {"guards", guards},
          {"skipped_seconds", layer.skippedSeconds},
          {"apportioned", encode(layer.prediction)}};
}

std::string Analysis::toJson() const {
  Recommendation advice = recommend();
  json root = {
      {"version", AnalysisVersion},
      {"model", model.name},
      {"device", guarded.device},
      {"precision", model.precision},
      {"batch_size", model.batchSize},
      {"training_samples", guarded.trainingSamples},
      {"used_samples", guarded.usedSamples},
      {"train_loss", guarded.losses},
      {"step_seconds",
       {{"forward", encode(dense.forward)},
        {"dense", encode(dense.dense)},
        {"measuring", encode(guarded.measuring)},
        {"reusing", encode(guarded.reusing)},
        {"reusing_nothing", encode(guarded.reusingNothing)}}},
      {"share_above_half", shareAboveHalf()},
      {"layers", encodeEach(layers)},
      {"trials", encodeEach(trials)},
      {"recommendation", {{"flags", advice.flags}, {"reason", advice.reason}}}};
  return root.dump(2) + "\n";
}
