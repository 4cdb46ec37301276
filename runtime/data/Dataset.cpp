//===- Dataset.cpp - Samples as the device wants them ---------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Dataset.h"

#include "runtime/HostMemory.h"
#include "runtime/Random.h"
#include "runtime/Text.h"
#include "runtime/data/Catalog.h"
#include "runtime/data/FeatureOffsets.h"
#include "runtime/data/Fit.h"
#include "runtime/data/Image.h"
#include "runtime/data/InputScaling.h"
#include "runtime/data/KeepOnDisk.h"
#include "runtime/data/LabelMapping.h"
#include "runtime/data/TokenRows.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

using namespace stan;
using Table = std::vector<std::byte>;

/// One sample in so many is held out when the data has no validation split.
static constexpr size_t HoldOutRatio = 10;
/// For each sample: its place in an epoch's order, and in a table on disk.
static constexpr size_t IndexBytes = 2 * sizeof(int32_t);

static void append(Table &table, std::span<const std::byte> bytes) {
  table.insert(table.end(), bytes.begin(), bytes.end());
}

static void appendOneHot(const SampleArray &array, size_t classes,
                         Table &table) {
  Table labels;
  array.appendLabels(classes, labels);
  std::vector<float> row(classes);
  for (size_t sample = 0; sample < array.count; ++sample) {
    uint32_t label = 0;
    std::memcpy(&label, &labels[sample * sizeof(label)], sizeof(label));
    row[label] = 1;
    append(table, bytesOf(row));
    row[label] = 0;
  }
}

static void appendTargets(const SampleArray &array, const TargetSpec &target,
                          Table &table) {
  if (target.kind == TargetSpec::Kind::Labels)
    array.appendLabels(target.classes, table);
  else if (needsOneHot(array, target))
    appendOneHot(array, target.shape[0], table);
  else if (target.kind == TargetSpec::Kind::Values)
    array.appendValues(false, table);
}

/// Moves the rows in `chosen`, which is sorted, to the end. Both parts keep
/// their order.
static void moveRowsToEnd(std::span<std::byte> table, size_t rows,
                          std::span<const int32_t> chosen) {
  if (table.empty())
    return;
  size_t rowBytes = table.size() / rows;
  Table moved;
  size_t kept = 0;
  for (size_t row = 0; row < rows; ++row) {
    auto bytes = table.subspan(row * rowBytes, rowBytes);
    if (!chosen.empty() && static_cast<size_t>(chosen.front()) == row) {
      append(moved, bytes);
      chosen = chosen.subspan(1);
    } else {
      std::memmove(&table[kept++ * rowBytes], bytes.data(), rowBytes);
    }
  }
  std::ranges::copy(moved, &table[kept * rowBytes]);
}

/// The rows that validate, in order, if the data has no split of its own.
static std::vector<int32_t> chooseHeldOut(const Dataset &data) {
  if (data.validationCount > 0)
    return {};
  std::vector<int32_t> chosen(data.trainCount);
  std::iota(chosen.begin(), chosen.end(), 0);
  RandomStream(data.splitSeed, "hold-out").shuffle(chosen);
  chosen.resize(std::max<size_t>(1, data.trainCount / HoldOutRatio));
  std::ranges::sort(chosen);
  return chosen;
}

static void holdOut(Dataset &data, std::vector<int32_t> chosen) {
  data.validationCount = chosen.size();
  data.trainCount -= chosen.size();
  data.isValidationHeldOut = true;
  // The test rows stay last.
  for (size_t row = data.size() - data.testCount; row < data.size(); ++row)
    chosen.push_back(static_cast<int32_t>(row));
  moveRowsToEnd(data.inputs, data.size(), chosen);
  moveRowsToEnd(data.targets, data.size(), chosen);
  for (DiskTable *table : {data.inputsOnDisk.get(), data.targetsOnDisk.get()})
    if (table)
      table->moveRowsToEnd(chosen);
  auto keys = std::as_writable_bytes(std::span(data.lengthKeys));
  moveRowsToEnd(keys, data.size(), chosen);
}

size_t stan::roomForSamples(const DataOptions &options) {
  // A CPU trainer has two copies for a moment, and the model needs room too.
  return std::min(options.memoryLimit, availableHostBytes() / 3);
}

/// Decides which tables stay on disk. The others take address space only; pages
/// are touched as samples really arrive.
static void placeTables(Dataset &data, const DataRequest &request,
                        bool areTargetsLabels) {
  size_t inputRow = elementCount(data.storedShape) *
                    (data.inputsAreBytes ? 1 : sizeof(float));
  size_t targetRow = request.target.kind == TargetSpec::Kind::None
                         ? 0
                         : elementCount(request.target.shape) * sizeof(float);
  size_t room = roomForSamples(request.options);
  if (saturatingProduct(data.size(), inputRow + targetRow) > room) {
    data.inputsOnDisk = std::make_shared<DiskTable>(std::exchange(inputRow, 0));
    // Labels become indices, so they must stay as they were when checked.
    if (targetRow > 0 && !areTargetsLabels)
      data.targetsOnDisk =
          std::make_shared<DiskTable>(std::exchange(targetRow, 0));
  }
  checkHostMemory(
      saturatingProduct(data.size(), inputRow + targetRow + IndexBytes),
      request.path);
  data.inputs.reserve(data.size() * inputRow);
  data.targets.reserve(data.size() * targetRow);
}

static void readTargets(Dataset &data, const Catalog &catalog,
                        const TargetSpec &target) {
  auto inspect = [&](std::span<const std::byte> row) {
    data.checksum = checksumOf(row, data.checksum);
  };
  for (const SplitFiles *split : catalog.getSplits()) {
    for (const ArrayRef &array : split->targets) {
      if (data.targetsOnDisk)
        keepOnDisk(*array, /*asBytes=*/false, *data.targetsOnDisk, inspect);
      else
        appendTargets(*array, target, data.targets);
    }
  }
  data.checksum = checksumOf(data.targets, data.checksum);
}

static bool isMeasured(const std::optional<RecipeValue> &setting) {
  return setting && std::holds_alternative<std::string>(*setting);
}

/// Only inputs whose mean is to be subtracted anyway get offsets.
static void chooseFeatureOffsets(Dataset &data, const Catalog &catalog,
                                 const DataRequest &request,
                                 std::span<const int32_t> heldOut) {
  const InputSpec &input = request.input;
  bool isCentred = input.mean ? isMeasured(input.mean) : !input.scale;
  if (isCentred && !input.meanFile && !input.tokens &&
      !request.options.storedDecisions)
    data.decisions.featureOffsets =
        findFeatureOffsets(*catalog.training.inputs.front(), heldOut);
}

static void readInputs(Dataset &data, const Catalog &catalog,
                       const InputSpec &input,
                       std::span<const int32_t> heldOut) {
  if (data.inputsOnDisk && (isMeasured(input.mean) || isMeasured(input.scale)))
    data.trainingSums.emplace(elementCount(data.storedShape),
                              data.inputsAreBytes);
  size_t number = 0;
  auto inspect = [&](std::span<const std::byte> row) {
    data.checksum = checksumOf(row, data.checksum);
    if (data.trainingSums && number < data.trainCount &&
        !std::ranges::binary_search(heldOut, static_cast<int32_t>(number)))
      data.trainingSums->add(row);
    ++number;
  };
  for (const SplitFiles *split : catalog.getSplits()) {
    for (const ArrayRef &source : split->inputs) {
      ArrayRef array =
          subtractFeatureOffsets(source, data.decisions.featureOffsets);
      if (data.inputsOnDisk)
        keepOnDisk(*array, data.inputsAreBytes, *data.inputsOnDisk, inspect);
      else
        array->appendValues(data.inputsAreBytes, data.inputs);
    }
  }
  data.checksum = checksumOf(data.inputs, data.checksum);
}

static void measureLengths(Dataset &data, const DataRequest &request) {
  auto add = [&](const Rows &rows, bool areBytes, const TokenSpec &tokens,
                 const char *what) {
    const std::vector<uint32_t> lengths = measureTokens(
        rows, data.size(), areBytes, tokens,
        formatText("the {} in '{}'", what, request.path.string()));
    data.lengthKeys.resize(data.size());
    for (size_t i = 0; i < data.size(); ++i)
      data.lengthKeys[i] = data.lengthKeys[i] << 32 | lengths[i];
  };
  if (request.input.tokens)
    add(data.inputRows(), data.inputsAreBytes, *request.input.tokens, "inputs");
  if (request.target.tokens)
    add(data.targetRows(), false, *request.target.tokens, "targets");
}

static DataSchema completeSchema(const Catalog &catalog,
                                 const InputSpec &input) {
  const SampleArray &first = *catalog.training.inputs.front();
  DataSchema schema = catalog.schema;
  schema.inputsAreBytes = true;
  for (const SplitFiles *split : catalog.getSplits())
    for (const ArrayRef &array : split->inputs)
      schema.inputsAreBytes &= array->type.isByte();
  schema.inputsAreRaw |= schema.inputsAreBytes;
  schema.storedShape = findStoredShape(first, input);
  schema.imageShape = asImageShape(schema.storedShape);
  if (schema.imageShape.empty())
    schema.imageShape = asImageShape(first.sampleShape);
  return schema;
}

Shape stan::findShapeBeforeCrop(const Path &path, const InputSpec &input,
                                const DataOptions &options) {
  std::vector<std::string> unread;
  Catalog catalog = Catalog::scan({path, input, TargetSpec(), options, unread});
  return findStoredShape(*catalog.training.inputs.front(), input);
}

static Dataset readDataset(const DataRequest &request, Catalog catalog,
                           uint64_t seed) {
  const auto &[path, input, target, options, notes] = request;
  checkFit(catalog, path, input, target);
  Dataset data;
  data.isValidationTestSplit =
      !options.reservesTestSplit && !catalog.test.inputs.empty();
  if (data.isValidationTestSplit)
    std::swap(catalog.validation, catalog.test);
  mapLabels(catalog, request);
  static_cast<DataSchema &>(data) = completeSchema(catalog, input);
  data.trainCount = countSamples(catalog.training.inputs);
  data.validationCount = countSamples(catalog.validation.inputs);
  data.testCount = countSamples(catalog.test.inputs);
  const std::optional<HeldOutSplit> &inherited = options.inheritedSplit;
  data.splitSeed = inherited && inherited->sampleCount == data.trainCount
                       ? inherited->seed
                       : seed;
  if (data.trainCount + data.validationCount < 2)
    fail("'{}' has one sample, but training and validation each need one",
         path.string());
  bool isOneHot = !catalog.training.targets.empty() &&
                  needsOneHot(*catalog.training.targets.front(), target);
  data.areTargetsOneHot = isOneHot;
  placeTables(data, request,
              isOneHot || target.kind == TargetSpec::Kind::Labels);

  // Targets are small, so a bad one is found before the inputs are read.
  data.checksum = static_cast<uint32_t>(data.trainCount);
  readTargets(data, catalog, target);
  if (target.binary && !options.storedDecisions)
    data.targetRows().forEachBlock(data.size(), [&](size_t, auto block) {
      checkProbabilities(
          block, formatText("the targets in '{}'", request.path.string()));
    });
  std::vector<int32_t> heldOut = chooseHeldOut(data);
  chooseFeatureOffsets(data, catalog, request, heldOut);
  readInputs(data, catalog, input, heldOut);
  measureLengths(data, request);

  if (isOneHot)
    notes.push_back(formatText("the model's target is {} values, so each label "
                               "becomes a one-hot vector",
                               target.shape[0]));
  if (!heldOut.empty()) {
    holdOut(data, heldOut);
    notes.push_back(formatText(
        "'{}' has no validation split, so {} of its {} {}samples are held out, "
        "chosen by --split-seed {}",
        path.string(), data.validationCount,
        data.trainCount + data.validationCount,
        data.testCount > 0 ? "training " : "", data.splitSeed));
  }
  chooseInputScaling(data, catalog, request);
  return data;
}

Dataset stan::loadDataset(const Path &path, const InputSpec &input,
                          const TargetSpec &target, uint64_t seed,
                          std::vector<std::string> &notes,
                          const DataOptions &options) {
  const size_t noteCount = notes.size();
  try {
    const DataRequest request = {path, input, target, options, notes};
    return readDataset(request, Catalog::scan(request), seed);
  } catch (const Error &error) {
    if (!options.reservesTestSplit)
      throw;
    // Beside a validation split the test split is optional. A competition's has
    // no labels, or placeholders for them.
    DataOptions withoutTest = options;
    withoutTest.reservesTestSplit = false;
    notes.resize(noteCount);
    const DataRequest request = {path, input, target, withoutTest, notes};
    Catalog catalog = Catalog::scan(request);
    if (catalog.validation.inputs.empty())
      throw;
    Dataset data = readDataset(request, std::move(catalog), seed);
    notes.push_back(
        formatText("there will be no test score: {}", error.what()));
    return data;
  }
}

size_t stan::findClassCount(const Path &path, const DataOptions &options) {
  constexpr size_t MostClasses = size_t{1} << 24;
  const TargetSpec anyLabels = {TargetSpec::Kind::Labels, MostClasses, {}};
  std::vector<std::string> unread;
  Catalog catalog =
      Catalog::scan({path, InputSpec(), anyLabels, options, unread});
  if (catalog.validation.inputs.empty())
    std::swap(catalog.validation, catalog.test);
  std::vector<double> labels = findDistinctLabels(catalog);
  if (labels.empty())
    fail("'{}' has no class labels to count; give --head a number",
         path.string());

  size_t nameCount = catalog.schema.classNames.size();
  const std::optional<DataDecisions> &stored = options.storedDecisions;
  // Without a mapping, each index up to the largest label is a class.
  if (catalog.hasIndexLabels || (stored && stored->labelValues.empty()))
    return std::max(nameCount, static_cast<size_t>(std::clamp<double>(
                                   labels.back() + 1, 1, MostClasses)));
  return std::max(nameCount, labels.size());
}

Shape stan::findSampleShape(const Path &path, const DataOptions &options) {
  // Loading the data gives these notes again.
  std::vector<std::string> notes;
  Catalog catalog =
      Catalog::scan({path, InputSpec(), TargetSpec(), options, notes});
  const Shape &shape = catalog.training.inputs.front()->sampleShape;
  if (shape.empty())
    return {1};
  Shape image = asImageShape(shape);
  return image.empty() ? shape : image;
}
