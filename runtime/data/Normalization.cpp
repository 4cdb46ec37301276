//===- Normalization.cpp - How bytes become a model's inputs --------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "runtime/data/Normalization.h"

#include "runtime/Safetensors.h"
#include "runtime/Text.h"
#include "runtime/data/Caffe.h"
#include "runtime/data/Element.h"
#include "runtime/data/Image.h"

#include <algorithm>
#include <cmath>
#include <utility>

using namespace stan;

namespace {
/// A value for each channel. Element i of a sample is in channel
/// i / stride % values.size().
struct ChannelValues {
  std::vector<double> values;
  size_t stride = 1;

  size_t getChannel(size_t element) const {
    return element / stride % values.size();
  }
};

struct Moments {
  ChannelValues mean;
  ChannelValues variance;
};
} // namespace

/// Gives each of `values` an equal run of the elements.
static ChannelValues makeContiguous(std::vector<double> values,
                                    size_t elements) {
  size_t stride = elements / values.size();
  return {std::move(values), stride};
}

static ChannelValues makeZeroChannels(const Shape &shape, ChannelAxis axis) {
  size_t elements = elementCount(shape);
  if (axis == ChannelAxis::Last)
    return {std::vector<double>(shape.back())};
  if (axis == ChannelAxis::EachElement)
    return {std::vector<double>(elements)};
  bool hasChannels = axis == ChannelAxis::First && shape.size() > 1;
  return makeContiguous(std::vector<double>(hasChannels ? shape.front() : 1),
                        elements);
}

static ElementSums sumTrainingSamples(const Dataset &data) {
  if (data.trainingSums)
    return *data.trainingSums;
  ElementSums sums(elementCount(data.storedShape), data.inputsAreBytes);
  const Rows rows = data.inputRows();
  rows.forEachBlock(data.trainCount, [&](size_t, auto block) {
    for (size_t at = 0; at < block.size(); at += rows.rowBytes())
      sums.add(block.subspan(at, rows.rowBytes()));
  });
  return sums;
}

static Moments measure(const ElementSums &sums, const Shape &shape,
                       ChannelAxis axis) {
  size_t elements = elementCount(shape);
  auto average = [&](const auto &getValue) {
    ChannelValues result = makeZeroChannels(shape, axis);
    for (size_t i = 0; i < elements; ++i)
      result.values[result.getChannel(i)] += getValue(i);
    size_t channelSize = elements / result.values.size();
    for (double &value : result.values)
      value /= static_cast<double>(channelSize);
    return result;
  };
  ChannelValues mean = average([&](size_t i) { return sums.getMean(i); });
  // The variance within each element, plus that between the elements' means.
  return {mean, average([&](size_t i) {
            double distance = sums.getMean(i) - mean.values[mean.getChannel(i)];
            return sums.getVariance(i) + distance * distance;
          })};
}

/// A number, or an array with one for each channel.
static ChannelValues listedValues(const RecipeValue &value, double factor,
                                  const InputSpec &input,
                                  const Shape &storedShape,
                                  std::string_view name,
                                  std::string_view words) {
  std::vector<double> values;
  if (const auto *number = std::get_if<double>(&value))
    values = {*number};
  else if (const auto *list = std::get_if<std::vector<double>>(&value))
    values = *list;
  if (values.empty() || !std::ranges::all_of(values, fitsFloat))
    fail("the {} of '{}' must be a number, a number for each channel, {}, but "
         "is '{}'",
         name, input.name, words, formatValue(value));
  for (double &each : values)
    each *= factor;
  if (isChannelsLast(input.shape) && values.size() == input.shape.back())
    return {values};
  // A flat input does not say how many channels it had.
  bool fits = input.shape.size() > 1
                  ? values.size() == 1 || values.size() == input.shape.front()
                  : elementCount(input.shape) % values.size() == 0;
  if (!fits)
    fail("the {} of '{}' has {} values, but must have one for each channel of "
         "{}",
         name, input.name, values.size(), formatShape(input.shape));
  return makeContiguous(values, elementCount(storedShape));
}

/// A value for each channel, or the middle of a mean image.
static ChannelValues readMeanValues(const Path &path, const Dataset &data) {
  MeanImage mean = readMeanImage(path);
  const Shape &shape = mean.shape;
  size_t elements = elementCount(data.storedShape);
  if (data.imageShape.empty() && mean.values.size() == elements)
    return {mean.values};
  const ImageLayout layout(data.imageShape.empty() ? Shape(3)
                                                   : data.imageShape);
  if (shape[0] == layout.channels && mean.values.size() == shape[0])
    return {mean.values, layout.hasChannelsLast ? 1 : elements / shape[0]};
  if (shape[0] != layout.channels || shape[1] < layout.height ||
      shape[2] < layout.width)
    fail("the mean in '{}' has shape {}, but the samples have shape {}",
         path.string(), formatShape(shape), formatShape(data.storedShape));

  size_t corner =
      (shape[1] - layout.height) / 2 * shape[2] + (shape[2] - layout.width) / 2;
  Shape strides = {shape[1] * shape[2], shape[2], 1};
  if (layout.hasChannelsLast)
    std::ranges::rotate(strides, strides.begin() + 1);
  ChannelValues result;
  forEachOffset(data.imageShape, strides, [&](size_t offset) {
    result.values.push_back(mean.values[corner + offset]);
  });
  return result;
}

static std::vector<float> spread(const ChannelValues &channels,
                                 size_t elements) {
  std::vector<float> values(elements);
  for (size_t i = 0; i < elements; ++i)
    values[i] = static_cast<float>(channels.values[channels.getChannel(i)]);
  return values;
}

static RecipeValue getDefaultScale(const Dataset &data) {
  if (data.decisions.standardizes)
    return "std";
  if (data.decisions.pixelRange > 0)
    return 1 / data.decisions.pixelRange;
  return data.inputsAreBytes ? 1.0 / 255 : 1.0;
}

Normalization Normalization::make(const InputSpec &input, const Dataset &data) {
  const DataDecisions &decisions = data.decisions;
  const Shape &shape = data.storedShape;
  size_t elements = elementCount(shape);
  if (!data.inputsAreRaw)
    return {std::vector<float>(elements, 0), std::vector<float>(elements, 1)};

  std::optional<ElementSums> sums;
  auto measureAlong = [&](ChannelAxis axis) {
    if (!sums)
      sums = sumTrainingSamples(data);
    return measure(*sums, shape, axis);
  };
  auto findShift = [&] {
    RecipeValue mean = input.mean.value_or(
        decisions.standardizes ? RecipeValue("channel") : RecipeValue(0.0));
    if (input.meanFile)
      return readMeanValues(*input.meanFile, data);
    if (mean == RecipeValue("channel"))
      return measureAlong(decisions.channelAxis).mean;
    if (mean == RecipeValue("image"))
      return measureAlong(ChannelAxis::EachElement).mean;
    return listedValues(mean, decisions.pixelUnit, input, shape, "mean",
                        R"("channel" or "image")");
  };
  auto findScale = [&] {
    RecipeValue scale = input.scale.value_or(getDefaultScale(data));
    if (scale != RecipeValue("std"))
      return listedValues(scale, input.scale ? 1 / decisions.pixelUnit : 1,
                          input, shape, "scale", R"(or "std")");
    ChannelValues scales = measureAlong(decisions.channelAxis).variance;
    for (double &value : scales.values)
      value = value >= FLT_MIN ? 1 / std::sqrt(value) : 1;
    return scales;
  };
  Normalization result = {spread(findShift(), elements),
                          spread(findScale(), elements),
                          decisions.featureOffsets};
  // An offset is the feature's mean, to more digits than it is measured here.
  for (size_t i = 0; i < result.offsets.size(); ++i)
    if (result.offsets[i] != 0)
      result.shift[i] = 0;
  if (decisions.zeroesIdColumns)
    for (size_t index : decisions.idColumns)
      result.scale[index] = 0;
  return result;
}

std::vector<std::string> stan::getNormalizationPresetNames() {
  return {"none", "standard", "imagenet"};
}

void stan::applyNormalizationPreset(std::string_view preset, InputSpec &input) {
  if (input.tokens)
    fail<UsageError>("--normalize does not apply to '{}', which holds tokens",
                     input.name);
  input.meanFile.reset();
  if (preset == "none") {
    input.mean = 0.0;
    input.scale = 1.0;
  } else if (preset == "standard") {
    input.mean = "channel";
    input.scale = "std";
  } else {
    if (input.shape.size() != 3 || ImageLayout(input.shape).channels != 3)
      fail("the input '{}' has shape {}, but --normalize imagenet is for "
           "images of 3 channels",
           input.name, formatShape(input.shape));
    // torchvision's and timm's figures, which are for pixels from 0 to 1, times
    // 255.
    input.mean = std::vector{123.675, 116.28, 103.53};
    input.scale = std::vector{1 / 58.395, 1 / 57.12, 1 / 57.375};
    input.isBgr = false;
  }
}

void Normalization::save(const Shape &shape, const Path &path) const {
  std::vector<float> totalShift = shift;
  for (size_t i = 0; i < offsets.size(); ++i)
    totalShift[i] += static_cast<float>(offsets[i]);
  const TensorEntry tensors[] = {
      {"shift", "F32", shape, bytesOf(shift).size()},
      {"scale", "F32", shape, bytesOf(scale).size()}};
  AtomicFile file(path);
  file.append(bytesOf(makeSafetensorsHeader(
      tensors, {{"stan_format", "preprocessing"}, {"stan_version", "1"}})));
  file.append(bytesOf(totalShift));
  file.append(bytesOf(scale));
  file.commit();
}

Normalization Normalization::load(const Shape &shape, const Path &path) {
  SafetensorsReader reader(path);
  auto read = [&](const char *name) {
    auto found = reader.tensors().find(name);
    if (found == reader.tensors().end() || found->second.shape != shape)
      fail("'{}' is from another model: it has no '{}' of shape {}",
           path.string(), name, formatShape(shape));
    return reader.readFloats(found->second);
  };
  return {read("shift"), read("scale")};
}
