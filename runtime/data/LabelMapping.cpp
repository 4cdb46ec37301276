//===- LabelMapping.cpp - Integer labels as class indices -----------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/LabelMapping.h"

#include "runtime/Text.h"
#include "runtime/data/ElementSums.h"
#include "runtime/data/Fit.h"

#include <algorithm>
#include <numeric>
#include <set>

using namespace stan;

static std::vector<double> readLabelValues(const SampleArray &array) {
  std::vector<double> labels;
  array.read([&](std::span<const std::byte> chunk) {
    std::ranges::copy(array.type.decode(chunk), std::back_inserter(labels));
  });
  return labels;
}

static bool isIntegerLabel(double label) {
  return std::isfinite(label) && label == std::floor(label);
}

/// Adding 0 turns -0 into 0.
static std::string formatLabel(double label) {
  return formatText("{:.0f}", label + 0.0);
}

std::vector<double> stan::findDistinctLabels(const Catalog &catalog) {
  std::set<double> distinct;
  for (const SplitFiles *split : {&catalog.training, &catalog.validation}) {
    for (const ArrayRef &array : split->targets) {
      if (array->sampleElements() != 1)
        continue;
      array->checkSize();
      std::vector<double> labels = readLabelValues(*array);
      if (auto bad = std::ranges::find_if_not(labels, isIntegerLabel);
          bad != labels.end())
        fail("sample {} of '{}' has the label {}, which is not a whole number",
             bad - labels.begin(), array->path,
             std::isnan(*bad) ? "NaN" : formatText("{}", *bad));
      distinct.insert(labels.begin(), labels.end());
    }
  }
  return {distinct.begin(), distinct.end()};
}

/// A single output under binary cross-entropy also takes probabilities, which
/// `checkProbabilities` checks.
static bool hasClassLabels(const Catalog &catalog, const TargetSpec &target) {
  if (catalog.training.targets.empty() || catalog.hasIndexLabels)
    return false;
  const SampleArray &array = *catalog.training.targets.front();
  if (target.kind == TargetSpec::Kind::Labels || needsOneHot(array, target))
    return true;
  if (!target.binary || elementCount(target.shape) != 1)
    return false;
  for (const SplitFiles *split : {&catalog.training, &catalog.validation})
    for (const ArrayRef &each : split->targets)
      if (!std::ranges::all_of(readLabelValues(*each), isIntegerLabel))
        return false;
  return true;
}

/// Empty if the labels are class indices already.
static std::vector<double> chooseLabelValues(const Catalog &catalog,
                                             const DataRequest &request) {
  std::vector<double> labels = findDistinctLabels(catalog);
  size_t classCount = countClasses(request.target);
  bool areOneBased = !labels.empty() && labels.front() >= 1 &&
                     labels.back() == static_cast<double>(classCount);
  // Otherwise the training split decides, as -1 is a placeholder in some
  // others.
  if (!areOneBased &&
      std::ranges::all_of(catalog.training.targets, [&](const ArrayRef &array) {
        auto [min, max] = std::ranges::minmax(readLabelValues(*array));
        return min >= 0 && max < static_cast<double>(classCount);
      }))
    return {};

  const std::string &path = catalog.training.targets.front()->path;
  std::vector<std::string> names(labels.size());
  std::ranges::transform(labels, names.begin(), formatLabel);
  if (labels.size() > classCount)
    fail("'{}' has {} different labels ({}), but the model has {} classes; "
         "change its last layer with --head auto, or to predict values, use "
         "--loss mse",
         request.path.string(), labels.size(), formatNames(names), classCount);

  size_t nameCount = catalog.schema.classNames.size();
  if (nameCount == 0) {
    checkClasses(names, path, request);
  } else if (labels.front() >= 1 &&
             labels.back() <= static_cast<double>(nameCount)) {
    labels.resize(nameCount);
    std::iota(labels.begin(), labels.end(), 1.0);
  } else if (labels.size() != nameCount) {
    fail("'{}' has the labels {}, which do not match its {} class names; "
         "number them from 0 to {}",
         path, formatNames(names), nameCount, nameCount - 1);
  }
  return labels;
}

static ArrayRef convertToIndices(const SampleArray &array,
                                 std::span<const double> labelValues) {
  std::vector<int32_t> indices;
  for (double label : readLabelValues(array)) {
    auto found = std::ranges::lower_bound(labelValues, label);
    if (found == labelValues.end() || *found != label)
      fail("sample {} of '{}' has the label {}, which no training sample has",
           indices.size(), array.path, label);
    indices.push_back(static_cast<int32_t>(found - labelValues.begin()));
  }
  return makeLabelArray(array.path, std::move(indices));
}

void stan::mapLabels(Catalog &catalog, const DataRequest &request) {
  std::vector<double> &labelValues = catalog.schema.decisions.labelValues;
  if (!request.options.storedDecisions &&
      hasClassLabels(catalog, request.target))
    labelValues = chooseLabelValues(catalog, request);
  if (labelValues.empty())
    return;
  if (std::vector<std::string> &names = catalog.schema.classNames;
      names.empty())
    std::ranges::transform(labelValues, std::back_inserter(names), formatLabel);
  for (SplitFiles *split :
       {&catalog.training, &catalog.validation, &catalog.test})
    for (ArrayRef &array : split->targets)
      array = convertToIndices(*array, labelValues);
}

void stan::checkProbabilities(std::span<const std::byte> values,
                              std::string_view source) {
  for (size_t i = 0; i < values.size() / sizeof(float); ++i)
    if (double value = getStoredValue(values, i, /*areBytes=*/false);
        value < 0 || value > 1)
      fail("{} hold {:g}, but binary cross-entropy needs targets from 0 to 1; "
           "rescale them, or use --loss mse",
           source, value);
}
