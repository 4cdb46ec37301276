//===- Fit.cpp - Whether files suit a model, by their headers -------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Fit.h"

#include "runtime/HostMemory.h"
#include "runtime/Text.h"
#include "runtime/data/Image.h"

#include <algorithm>

using namespace stan;

/// Sample ids are 32-bit.
static constexpr size_t MaxSamples = INT32_MAX;

size_t stan::countSamples(const std::vector<ArrayRef> &arrays) {
  size_t count = 0;
  for (const ArrayRef &array : arrays)
    count += array->count;
  return count;
}

size_t stan::countClasses(const TargetSpec &target) {
  if (target.kind == TargetSpec::Kind::Labels)
    return target.classes;
  return std::max<size_t>(2, elementCount(target.shape));
}

bool stan::needsOneHot(const SampleArray &array, const TargetSpec &target) {
  return target.kind == TargetSpec::Kind::Values && target.shape.size() == 1 &&
         !target.tokens && target.shape[0] > 1 && array.sampleElements() == 1;
}

/// The distances at which the row-major order moves along some dimension.
static Shape cutsOf(const Shape &shape) {
  Shape cuts = {1};
  for (size_t dim = shape.size(); dim-- > 0;)
    if (shape[dim] != 1)
      cuts.push_back(saturatingProduct(cuts.back(), shape[dim]));
  return cuts;
}

bool stan::differsByFlattening(const Shape &a, const Shape &b) {
  Shape cutsA = cutsOf(a);
  Shape cutsB = cutsOf(b);
  return cutsA.back() == cutsB.back() && (std::ranges::includes(cutsA, cutsB) ||
                                          std::ranges::includes(cutsB, cutsA));
}

static void checkShape(const SampleArray &array, const Shape &wanted,
                       std::string_view what) {
  if (differsByFlattening(array.sampleShape, wanted))
    return;
  Shape channelsFirst = array.sampleShape;
  if (!channelsFirst.empty())
    std::rotate(channelsFirst.begin(), channelsFirst.end() - 1,
                channelsFirst.end());
  std::string_view advice;
  if (channelsFirst == wanted && wanted.size() == 3)
    advice = "; the file has its channels last (HWC) and the model first "
             "(CHW), so save it with transpose(0, 3, 1, 2)";
  else if (array.sampleElements() == elementCount(wanted))
    advice = "; transpose or reshape the data to match";
  fail("'{}' has samples of shape {}, but {} has shape {}{}", array.path,
       formatShape(array.sampleShape), what, formatShape(wanted), advice);
}

Shape stan::findStoredShape(const SampleArray &array, const InputSpec &input) {
  Shape stored = asImageShape(array.sampleShape);
  const Shape &wanted = input.shape;
  if (input.crop && wanted.size() == 3 && !stored.empty()) {
    const ImageLayout actual(stored);
    const ImageLayout cropped(wanted);
    Shape resized = cropped.getResizedShape(actual.height, actual.width);
    if (asImageShape(resized) == stored && actual.height >= cropped.height &&
        actual.width >= cropped.width)
      return resized;
  }
  checkShape(array, wanted, formatText("the model's input '{}'", input.name));
  return wanted;
}

void stan::checkClasses(std::span<const std::string> classes, const Path &where,
                        const DataRequest &request) {
  size_t wanted = countClasses(request.target);
  if (classes.size() > wanted)
    fail("'{}' has {} classes ({}), but the model has {}", where.string(),
         classes.size(), formatNames(classes), wanted);
  if (classes.size() < wanted)
    request.notes.push_back(formatText(
        "'{}' has only {} of the model's {} classes: {}", where.string(),
        classes.size(), wanted, formatNames(classes)));
}

static void checkTargets(const SampleArray &array, const TargetSpec &target) {
  if (target.kind == TargetSpec::Kind::Values && !needsOneHot(array, target))
    checkShape(array, target.shape, "the model's target");
  if (target.kind == TargetSpec::Kind::Labels && array.sampleElements() != 1)
    fail("'{}' has targets of shape {}, but the model needs one class number "
         "a sample; if they are one-hot, save them with argmax(1)",
         array.path, formatShape(array.sampleShape));
}

static void checkSplit(const SplitFiles &split, const Path &folder,
                       const InputSpec &input, const TargetSpec &target) {
  for (const ArrayRef &array : split.inputs) {
    array->checkSize();
    findStoredShape(*array, input);
  }
  if (target.kind == TargetSpec::Kind::None)
    return;

  if (split.inputs.empty() && !split.targets.empty())
    fail("'{}' has no file of inputs to go with it", split.targets[0]->path);
  if (split.targets.empty() && !split.inputs.empty())
    fail("the model needs {}, but '{}' has none to go with '{}'",
         target.kind == TargetSpec::Kind::Labels ? "labels" : "targets",
         folder.string(), Path(split.inputs[0]->path).filename().string());
  for (const ArrayRef &array : split.targets) {
    array->checkSize();
    checkTargets(*array, target);
  }
  if (countSamples(split.inputs) != countSamples(split.targets))
    fail("'{}' has {} samples, but '{}' has {}", split.inputs[0]->path,
         countSamples(split.inputs), split.targets[0]->path,
         countSamples(split.targets));
}

void stan::checkFit(const Catalog &catalog, const Path &folder,
                    const InputSpec &input, const TargetSpec &target) {
  std::vector<ArrayRef> inputs;
  for (const SplitFiles *split : catalog.getSplits()) {
    checkSplit(*split, folder, input, target);
    inputs.insert(inputs.end(), split->inputs.begin(), split->inputs.end());
  }

  const SampleArray &first = *inputs.front();
  for (const ArrayRef &array : inputs) {
    if (findStoredShape(*array, input) != findStoredShape(first, input))
      fail("'{}' has samples of shape {}, but '{}' has {}; save both at one "
           "size",
           first.path, formatShape(first.sampleShape), array->path,
           formatShape(array->sampleShape));
  }
  size_t count = countSamples(inputs);
  if (count > MaxSamples)
    fail("'{}' has {} samples, but the limit is {}", folder.string(), count,
         MaxSamples);
}

void stan::checkHostMemory(size_t bytes, const Path &folder) {
  if (size_t limit = availableHostBytes(); bytes > limit)
    fail("the data in '{}' needs {}, but this process may have {} of memory; "
         "use fewer samples",
         folder.string(), formatBytes(bytes), formatBytes(limit));
}
