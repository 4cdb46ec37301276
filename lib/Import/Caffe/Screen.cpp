//===- Screen.cpp - Finds what STAN cannot compute ------------------------===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Screen.h"

#include "LayerRules.h"
#include "Parameters.h"
#include "llvm/ADT/StringSet.h"

#include <google/protobuf/util/message_differencer.h>

using namespace mlir;
using namespace mlir::stan;
using namespace mlir::stan::caffe;
using google::protobuf::util::MessageDifferencer;

void caffe::screen(ArrayRef<UnknownField> fields, StringRef owner,
                   UnsupportedList &unsupported) {
  for (const UnknownField &field : fields)
    unsupported.add(field.description, owner, field.location);
}

//===----------------------------------------------------------------------===//
// Layers and their settings
//===----------------------------------------------------------------------===//

static void screenSettings(const Layer &layer, UnsupportedList &unsupported) {
  auto refuseIf = [&](bool condition, StringRef group, StringRef field,
                      const Twine &what) {
    if (condition)
      unsupported.add(layer->type() + " with " + what, layer->name(),
                      layer.place.at(group).at(field).getLoc());
  };
  auto requireChannelAxis = [&](int axis, StringRef group) {
    refuseIf(axis != 1, group, "axis", "an axis other than 1");
  };
  auto requireSampleAxis = [&](bool isBatch, StringRef group) {
    refuseIf(isBatch, group, "axis", "the batch as its axis");
  };
  requireChannelAxis(layer->convolution_param().axis(), "convolution_param");
  requireChannelAxis(layer->inner_product_param().axis(),
                     "inner_product_param");
  if (layer->type() == "SoftmaxWithLoss")
    requireChannelAxis(layer->softmax_param().axis(), "softmax_param");
  else
    requireSampleAxis(layer->softmax_param().axis() == 0, "softmax_param");
  requireSampleAxis(layer->concat_param().axis() == 0, "concat_param");
  requireSampleAxis(layer->slice_param().axis() == 0, "slice_param");
  requireSampleAxis(layer->flatten_param().axis() == 0, "flatten_param");

  refuseIf(layer->convolution_param().kernel_size_size() > 2,
           "convolution_param", "kernel_size", "more than two dimensions");
  refuseIf(layer->pooling_param().pool() == proto::PoolingParameter::STOCHASTIC,
           "pooling_param", "pool", "pool: STOCHASTIC");
  refuseIf(layer->type() == "Pooling" && layer->top_size() > 1, "top", "",
           "a second top");
  refuseIf(layer->loss_param().has_ignore_label(), "loss_param", "ignore_label",
           "ignore_label");
  refuseIf(layer->type() == "Dropout" && layer->has_phase(), "phase", "",
           "a phase of its own");

  auto screenFiller = [&](const proto::FillerParameter &filler, StringRef group,
                          StringRef field) {
    if (!isKnownFiller(filler.type()))
      unsupported.add("filler " + filler.type(), layer->name(),
                      layer.place.at(group).at(field).getLoc());
  };
  auto screenFillers = [&](const auto &settings, StringRef group) {
    screenFiller(settings.weight_filler(), group, "weight_filler");
    screenFiller(settings.bias_filler(), group, "bias_filler");
  };
  screenFillers(layer->convolution_param(), "convolution_param");
  screenFillers(layer->inner_product_param(), "inner_product_param");
  screenFiller(layer->scale_param().filler(), "scale_param", "filler");
  screenFiller(layer->scale_param().bias_filler(), "scale_param",
               "bias_filler");
  screenFiller(layer->bias_param().filler(), "bias_param", "filler");
  screenFiller(layer->prelu_param().filler(), "prelu_param", "filler");
}

void caffe::screen(const Net &net, UnsupportedList &unsupported) {
  llvm::StringSet<> data;
  llvm::StringSet<> parameterNames;
  for (const Layer &layer : net.layers) {
    if (!findRule(layer->type())) {
      unsupported.add("layer type " + layer->type(), layer->name(),
                      layer.place.at("type").getLoc());
      continue;
    }
    screen(layer.unknownFields, layer->name(), unsupported);
    screenSettings(layer, unsupported);

    for (auto [bottom, passesGradient] :
         llvm::zip(layer->bottom(), layer->propagate_down()))
      if (!passesGradient && !data.contains(bottom))
        unsupported.add("propagate_down: false", layer->name(),
                        layer.place.at("propagate_down").getLoc());
    for (const proto::ParamSpec &spec : layer->param())
      if (layer->type() == "BatchNorm" && !spec.name().empty() &&
          !parameterNames.insert(spec.name()).second)
        unsupported.add("BatchNorm with shared statistics", layer->name(),
                        layer.place.at("param").getLoc());
    for (const std::string &top : layer->top()) {
      if (isDataLayer(layer))
        data.insert(top);
      else
        data.erase(top);
    }
  }
}

//===----------------------------------------------------------------------===//
// The test net
//===----------------------------------------------------------------------===//

static bool usesStoredStatistics(const Layer &layer, proto::Phase phase) {
  const proto::BatchNormParameter &settings = layer->batch_norm_param();
  if (settings.has_use_global_stats())
    return settings.use_global_stats();
  return (layer->has_phase() ? layer->phase() : phase) == proto::TEST;
}

/// Without what only training reads.
static proto::LayerParameter getForwardSettings(const Layer &layer) {
  proto::LayerParameter fields = layer.fields;
  fields.clear_include();
  fields.clear_exclude();
  fields.clear_phase();
  fields.clear_param();
  fields.clear_loss_weight();
  fields.clear_propagate_down();
  fields.clear_dropout_param();
  fields.mutable_batch_norm_param()->clear_use_global_stats();
  fields.mutable_batch_norm_param()->clear_moving_average_fraction();
  auto clearFillers = [](auto &settings) {
    settings.clear_weight_filler();
    settings.clear_bias_filler();
  };
  clearFillers(*fields.mutable_convolution_param());
  clearFillers(*fields.mutable_inner_product_param());
  return fields;
}

static void mergeLayer(Layer &training, const Layer &test,
                       UnsupportedList &unsupported) {
  bool isAlike = MessageDifferencer::Equivalent(getForwardSettings(training),
                                                getForwardSettings(test));
  if (training->type() == "BatchNorm") {
    const bool inTraining = usesStoredStatistics(training, proto::TRAIN);
    const bool inTests = usesStoredStatistics(test, proto::TEST);
    isAlike &= inTests || !inTraining;
    auto &settings = *training.fields.mutable_batch_norm_param();
    settings.clear_use_global_stats();
    if (inTraining == inTests)
      settings.set_use_global_stats(inTests);
  }
  if (!isAlike)
    unsupported.add("a layer that differs between the phases", test->name(),
                    test.place.getLoc());
}

static void compareTransformations(const Layer &training, const Layer &test) {
  proto::TransformationParameter expected = training->transform_param();
  expected.set_mirror(test->transform_param().mirror());
  if (!MessageDifferencer::Equivalent(expected, test->transform_param()))
    emitWarning(test.place.at("transform_param").getLoc())
        << "validation takes the crop size, mean and scale of training, and "
           "not these";
}

/// A layer is matched across the phases by its name and its first top.
using LayerKey = std::pair<StringRef, StringRef>;
static LayerKey getKey(const Layer &layer) {
  return {layer->name(), layer->top().empty() ? StringRef() : layer->top(0)};
}

/// Lists the layers that only `net` has, if they feed one that both have.
static void screenExtraLayers(const Net &net, const Net &other,
                              UnsupportedList &unsupported) {
  DenseSet<LayerKey> shared;
  for (const Layer &layer : other.layers)
    shared.insert(getKey(layer));
  llvm::StringMap<const Layer *> extraWriters;
  for (const Layer &layer : net.layers) {
    if (layer->type() == "Accuracy" || layer->type() == "Silence")
      continue;
    const bool isShared = shared.contains(getKey(layer));
    for (const std::string &bottom : layer->bottom())
      if (const Layer *extra = extraWriters.lookup(bottom); extra && isShared)
        unsupported.add(
            "a layer on the way to the prediction in only one phase",
            (*extra)->name(), extra->place.getLoc());
    if (layer->type() == "Dropout" && net.phase == proto::TRAIN && !isShared)
      continue;
    for (const std::string &top : layer->top())
      extraWriters[top] = isShared || isDataLayer(layer) ? nullptr : &layer;
  }
}

void caffe::mergeTestNet(Net &training, const Net &test,
                         UnsupportedList &unsupported) {
  screenExtraLayers(training, test, unsupported);
  screenExtraLayers(test, training, unsupported);
  // Layers with one key are paired in order, from the back of each list.
  DenseMap<LayerKey, SmallVector<const Layer *, 1>> tested;
  llvm::StringMap<const Layer *> testedData;
  for (const Layer &layer : llvm::reverse(test.layers)) {
    if (isDataLayer(layer))
      testedData[getKey(layer).second] = &layer;
    else
      tested[getKey(layer)].push_back(&layer);
  }
  for (Layer &layer : training.layers) {
    if (auto &twins = tested[getKey(layer)]; !twins.empty())
      mergeLayer(layer, *twins.pop_back_val(), unsupported);
    else if (const Layer *data = testedData.lookup(getKey(layer).second);
             data && isDataLayer(layer))
      compareTransformations(layer, *data);
  }
}
