//===- DataSchema.cpp - The run folder's data.json ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/DataSchema.h"

#include "runtime/Text.h"
#include "runtime/data/Image.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

using namespace stan;
using nlohmann::json;

static constexpr int SchemaVersion = 2;

static constexpr std::array<std::string_view, 4> ChannelAxisNames = {
    "first", "last", "each_element", "whole_sample"};

/// Calls `visit` with the JSON key and the value of each plain field.
template <class Decisions, class Visitor>
static void forEachDecision(Decisions &decisions, const Visitor &visit) {
  visit("all_image_formats", decisions.listsAllImageFormats);
  visit("image_bit_depth", decisions.imageBitDepth);
  visit("normalizes_text", decisions.normalizesText);
  visit("detects_row_names", decisions.detectsRowNames);
  visit("id_columns", decisions.idColumns);
  visit("zeroes_id_columns", decisions.zeroesIdColumns);
  visit("label_values", decisions.labelValues);
  visit("feature_offsets", decisions.featureOffsets);
  visit("normalizes_arrays", decisions.normalizesArrays);
  visit("standardizes", decisions.standardizes);
  visit("pixel_range", decisions.pixelRange);
  visit("pixel_unit", decisions.pixelUnit);
}

template <class Summary, class Visitor>
static void forEachStatistic(Summary &summary, const Visitor &visit) {
  visit("sample_count", summary.sampleCount);
  visit("element_count", summary.elementCount);
  visit("log_peak_mean", summary.logPeakMean);
  visit("log_peak_deviation", summary.logPeakDeviation);
  visit("negative_fraction", summary.negativeFraction);
}

static auto makeFieldWriter(json &object) {
  return [&object](const char *key, const auto &value) { object[key] = value; };
}

static auto makeFieldReader(const json &object) {
  return
      [&object](const char *key, auto &value) { object.at(key).get_to(value); };
}

static void writeDecisions(const DataDecisions &decisions, json &root) {
  forEachDecision(decisions, makeFieldWriter(root));
  root["channel_axis"] =
      ChannelAxisNames[static_cast<size_t>(decisions.channelAxis)];
  if (decisions.inputScale)
    forEachStatistic(*decisions.inputScale,
                     makeFieldWriter(root["input_scale"]));
}

static DataDecisions readDecisions(const json &root, const Shape &storedShape,
                                   const Path &path) {
  DataDecisions decisions;
  forEachDecision(decisions, makeFieldReader(root));
  const auto *axis = std::ranges::find(
      ChannelAxisNames, root.at("channel_axis").get<std::string>());
  decisions.channelAxis =
      static_cast<ChannelAxis>(axis - ChannelAxisNames.begin());
  if (root.contains("input_scale"))
    forEachStatistic(decisions.inputScale.emplace(),
                     makeFieldReader(root.at("input_scale")));

  auto require = [&](bool isValid, const char *key) {
    if (!isValid)
      fail("'{}' is damaged: '{}' has an invalid value", path.string(), key);
  };
  require(axis != ChannelAxisNames.end(), "channel_axis");
  require(decisions.imageBitDepth == 8 || decisions.imageBitDepth == 16,
          "image_bit_depth");
  require(decisions.featureOffsets.empty() ||
              decisions.featureOffsets.size() == elementCount(storedShape),
          "feature_offsets");
  require(!decisions.zeroesIdColumns ||
              std::ranges::all_of(decisions.idColumns,
                                  [&](size_t index) {
                                    return index < elementCount(storedShape);
                                  }),
          "id_columns");
  return decisions;
}

void DataSchema::save(const Path &path) const {
  json root;
  root["version"] = SchemaVersion;
  root["classes"] = classNames;
  root["features"] = featureNames;
  if (!inputWords.empty()) {
    root["input_words"] = inputWords;
    root["target_words"] = targetWords;
  }
  root["stored_shape"] = storedShape;
  root["image_shape"] = imageShape;
  root["bgr"] = isBgr;
  root["bytes"] = inputsAreBytes;
  root["raw"] = inputsAreRaw;
  writeDecisions(decisions, root);
  // A folder's name need not be UTF-8.
  writeTextFile(path, root.dump(2, ' ', false, json::error_handler_t::replace) +
                          "\n");
}

DataSchema DataSchema::load(const Path &path) {
  auto limitDepth = [&](int depth, json::parse_event_t, json &) {
    if (depth > 8)
      fail("'{}' is damaged: it is nested too deeply", path.string());
    return true;
  };
  DataSchema schema;
  try {
    json root = json::parse(readTextFile(path), limitDepth);
    const int version = root.at("version");
    if (version < 1 || version > SchemaVersion)
      fail("'{}' has version {}, but this STAN reads versions 1 to {}",
           path.string(), version, SchemaVersion);
    root.at("classes").get_to(schema.classNames);
    root.at("features").get_to(schema.featureNames);
    if (root.contains("input_words")) {
      root.at("input_words").get_to(schema.inputWords);
      root.at("target_words").get_to(schema.targetWords);
    }
    root.at("stored_shape").get_to(schema.storedShape);
    root.at("image_shape").get_to(schema.imageShape);
    root.at("bgr").get_to(schema.isBgr);
    root.at("bytes").get_to(schema.inputsAreBytes);
    root.at("raw").get_to(schema.inputsAreRaw);
    if (version > 1)
      schema.decisions = readDecisions(root, schema.storedShape, path);
  } catch (const json::exception &error) {
    fail("'{}' is damaged: {}", path.string(), error.what());
  }
  if (schema.imageShape != asImageShape(schema.imageShape))
    fail("'{}' is damaged: {} is not the shape of an image", path.string(),
         formatShape(schema.imageShape));
  return schema;
}
