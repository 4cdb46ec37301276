//===- Manifest.cpp - What a compiled model says of itself ----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/Manifest.h"

#include "runtime/File.h"
#include "runtime/RecipeJson.h"
#include "runtime/Text.h"
#include "runtime/parallel/WholeModel.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <bit>

using namespace stan;
using nlohmann::json;

static constexpr int ManifestVersion = 1;

// Each is in the order of its enumeration.
using Names = std::span<const std::string_view>;
static constexpr std::array<std::string_view, 9> RoleNames = {
    "parameter", "optimizer", "input_shift", "input_scale", "metric",
    "output",    "average",   "decoder",     "probe"};
static constexpr std::array<std::string_view, 3> InitNames = {
    "constant", "uniform", "normal"};
static constexpr std::array<std::string_view, 3> TargetNames = {
    "labels", "values", "none"};
static constexpr std::array<std::string_view, 2> BinaryOutputNames = {
    "logits", "probabilities"};

std::string_view Variable::roleName() const {
  return RoleNames[static_cast<size_t>(role)];
}

static size_t extentOf(const Shape &shape, const Shape &strides) {
  size_t last = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim)
    last += (shape[dim] - 1) * strides[dim];
  return last + 1;
}

size_t Variable::extent() const { return extentOf(shape, strides); }

float EntryMatrix::numberAt(std::span<const std::byte> row,
                            size_t index) const {
  // A bf16 is the upper half of an fp32.
  size_t width = bits / 8;
  std::array<std::byte, sizeof(float)> number{};
  std::ranges::copy(row.subspan(offset + index * width, width),
                    number.end() - width);
  return std::bit_cast<float>(number);
}

bool Manifest::readsFeed(std::string_view feed) const {
  return std::ranges::count(feeds, feed, &FeedField::name) != 0;
}

template <class Enum>
static Enum parseEnum(const json &object, const char *key, Names names) {
  auto name = object.at(key).get<std::string>();
  auto found = std::ranges::find(names, name);
  if (found == names.end())
    fail("the manifest has the unknown {} '{}'", key, name);
  return static_cast<Enum>(found - names.begin());
}

static std::optional<TokenSpec> parseTokens(const json &object) {
  if (!object.contains("tokens"))
    return std::nullopt;
  return TokenSpec{
      object.at("tokens"), object.value("split", "") == "character",
      object.value("padded", true), object.value("end_token", true)};
}

static InputSpec parseInput(const json &object) {
  InputSpec input;
  object.at("name").get_to(input.name);
  object.at("shape").get_to(input.shape);
  input.crop = object.value("crop", false);
  input.isBgr = object.value("bgr", false);
  if (object.contains("mean") && object.at("mean").is_object())
    input.meanFile = object.at("mean").at("file").get<std::string>();
  else if (object.contains("mean"))
    input.mean = parseValue(object.at("mean"));
  if (object.contains("scale"))
    input.scale = parseValue(object.at("scale"));
  input.tokens = parseTokens(object);
  return input;
}

static TargetSpec parseTarget(const json &object) {
  TargetSpec target;
  target.kind = parseEnum<TargetSpec::Kind>(object, "kind", TargetNames);
  if (target.kind == TargetSpec::Kind::Labels)
    object.at("classes").get_to(target.classes);
  if (target.kind == TargetSpec::Kind::Values)
    object.at("shape").get_to(target.shape);
  target.tokens = parseTokens(object);
  target.hasClassLogits = object.value("class_logits", false);
  if (object.contains("binary"))
    target.binary = parseEnum<TargetSpec::BinaryOutputs>(object, "binary",
                                                         BinaryOutputNames);
  return target;
}

static Variable parseVariable(const json &object, const Manifest &manifest) {
  Variable variable;
  object.at(object.contains("of") ? "of" : "name").get_to(variable.name);
  variable.role = parseEnum<Variable::Role>(object, "role", RoleNames);
  object.at("offset").get_to(variable.offset);
  object.at("shape").get_to(variable.shape);
  object.at("strides").get_to(variable.strides);
  variable.sourceShape = object.value("source_shape", variable.shape);
  variable.wholeRows = object.value("whole_rows", size_t{0});
  if (object.contains("init")) {
    const json &init = object.at("init");
    variable.init = parseEnum<Variable::Init>(init, "kind", InitNames);
    init.at("scale").get_to(variable.initScale);
    variable.initMean = init.value("mean", 0.0);
    variable.initDensity = init.value("density", 1.0);
    if (init.contains("zero_row"))
      variable.initZeroRow = init.at("zero_row").get<size_t>();
  }

  size_t count = elementCount(variable.shape);
  if (count == 0 || count != elementCount(variable.sourceShape) ||
      variable.strides.size() != variable.shape.size() ||
      variable.offset + variable.extent() * sizeof(float) > manifest.stateBytes)
    fail("the manifest's layout of '{}' does not fit its shape or the state",
         variable.name);
  return variable;
}

static std::vector<EntryMatrix> parseEntries(const json &list,
                                             size_t rowBytes) {
  std::vector<EntryMatrix> matrices;
  for (const json &object : list)
    matrices.push_back({object.at("name"), object.at("offset"), 0,
                        object.at("bits"), object.at("shape"),
                        object.at("strides")});
  std::ranges::sort(matrices, {}, &EntryMatrix::offset);
  for (size_t i = 0; i < matrices.size(); ++i) {
    EntryMatrix &matrix = matrices[i];
    size_t end = i + 1 < matrices.size() ? matrices[i + 1].offset : rowBytes;
    matrix.bytes = end - std::min(end, matrix.offset);
    if (elementCount(matrix.shape) == 0 ||
        matrix.strides.size() != matrix.shape.size() ||
        extentOf(matrix.shape, matrix.strides) * matrix.bits > matrix.bytes * 8)
      fail("the manifest's layout of '{}' does not fit its shape or the row",
           matrix.name);
  }
  return matrices;
}

static FeedField parseFeed(const json &object) {
  FeedField field;
  object.at("name").get_to(field.name);
  object.at("offset").get_to(field.offset);
  if (object.contains("value"))
    field.value = object.at("value").get<double>();
  return field;
}

static Manifest parseRoot(json root) {
  if (int version = root.at("version"); version != ManifestVersion)
    fail("the manifest has version {}, but this runtime reads version {}; "
         "rebuild the trainer",
         version, ManifestVersion);

  Manifest manifest;
  root.at("name").get_to(manifest.name);
  manifest.source = root.value("source", "");
  manifest.defaults = root.value("defaults", manifest.defaults);
  manifest.loss = root.value("loss", "");
  manifest.frozen = root.value("frozen", manifest.frozen);
  root.at("device").get_to(manifest.device);
  root.at("precision").get_to(manifest.precision);
  root.at("optimizer").get_to(manifest.optimizer);
  root.at("guard").get_to(manifest.guard);
  root.at("batch_size").get_to(manifest.batchSize);
  manifest.hasBatchStatistics = root.value("batch_statistics", false);
  root.at("state_bytes").get_to(manifest.stateBytes);
  root.at("arena_bytes").get_to(manifest.arenaBytes);
  root.at("feed_bytes").get_to(manifest.feedBytes);
  root.at("entry_row_bytes").get_to(manifest.entryRowBytes);
  manifest.input = parseInput(root.at("input"));
  manifest.target = parseTarget(root.at("target"));
  if (manifest.batchSize == 0 || manifest.feedBytes == 0 ||
      elementCount(manifest.input.shape) == 0)
    fail("the manifest has an empty batch, feed or input");

  manifest.recipe = parseRecipe(root["recipe"]);
  for (const json &object : root.at("variables"))
    manifest.variables.push_back(parseVariable(object, manifest));
  manifest.entries = parseEntries(root["entries"], manifest.entryRowBytes);
  if (root.contains("fill"))
    manifest.fill = {root["fill"].at("program"), root["fill"].at("reads")};
  for (const json &object : root.at("feeds"))
    manifest.feeds.push_back(parseFeed(object));
  for (const json &object : root["launches"])
    manifest.launches.push_back(
        {object.at("stages"), object.at("layers"), object.value("kind", ""),
         object.value("summaries", std::vector<std::string>()),
         object.value("flops", 0.0), object.value("bytes", 0.0),
         object.value("queue", 0), 1e-9 * object.value("start_ns", 0.0),
         1e-9 * object.value("finish_ns", 0.0)});
  for (const json &object : root["layers"])
    manifest.layers.push_back({object.at("name"), object.at("parameters"),
                               object.at("state_bytes"),
                               object.at("arena_bytes")});
  for (const json &object : root["probes"])
    manifest.probes.push_back(
        {object.at("layer"), object.at("op"), object.at("parameters")});

  // Offsets and sizes stay out of it: they vary with the GPU and the release.
  manifest.checksum = checksumOf(bytesOf(root.value("fingerprint", "")));
  return manifest;
}

Manifest Manifest::parse(std::string_view text) {
  try {
    const json root = json::parse(text);
    if (!root.contains("sharding"))
      return parseRoot(root);
    const json &sharding = root.at("sharding");
    return joinShards(parseRoot(root),
                      {sharding.at("ranks"), sharding.at("scheme"),
                       checksumOf(bytesOf(text)), nullptr},
                      sharding.at("batch_size"));
  } catch (const json::exception &error) {
    fail("the manifest is malformed: {}", error.what());
  }
}
